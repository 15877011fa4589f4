"""Regions by key for JSON, TOML and YAML files: listing keys, comparing them, and merging them."""

from workbench.regions.data.changes import KeyChange, changed_keys
from workbench.regions.data.document import Key, is_data, keys
from workbench.regions.data.merge import merge_keys

__all__ = ["Key", "KeyChange", "changed_keys", "is_data", "keys", "merge_keys"]
