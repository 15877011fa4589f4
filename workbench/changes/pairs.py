"""Checking whether two finished changes could have been made concurrently."""

from __future__ import annotations

from dataclasses import dataclass

from workbench.changes.footprint import footprint
from workbench.changes.merging import merge_trees
from workbench.events.resources import Resource
from workbench.events.settings import Settings
from workbench.workspace.objects import Objects


@dataclass(frozen=True)
class PairResult:
    admitted: bool
    """Whether both changes would have been allowed to hold their claims at the same time."""
    contested: tuple[Resource, ...]
    tree: str | None
    """The merged tree, or None unless both changes were admitted and landing would merge them."""


def compare(objects: Objects, settings: Settings, base: str, ours: str, theirs: str) -> PairResult:
    mine, other = (footprint(objects, settings, base, tree).claims for tree in (ours, theirs))
    wider = {
        min(first.resource, second.resource, key=lambda resource: len(resource.key))
        for first in mine
        for second in other
        if first.conflicts(second)
    }
    if wider:
        return PairResult(False, tuple(sorted(wider)), None)
    merged = merge_trees(objects, settings, base, ours, theirs)
    unmerged = tuple(resource for conflict in merged.conflicts for resource in conflict.resources)
    return PairResult(True, unmerged, None if unmerged else merged.tree)
