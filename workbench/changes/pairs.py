"""Checking whether two finished changes could have been made concurrently."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.changes.footprint import footprint
from workbench.changes.merging import merge_trees
from workbench.events.intents import Claim, exclusive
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
    shared_tree: str | None
    """The merged tree if they had shared what is contested, or None if they do not merge."""


def compare(objects: Objects, settings: Settings, base: str, ours: str, theirs: str) -> PairResult:
    """Return whether the changes from `base` to `ours` and `theirs` conflict, and their merge."""
    mine, other = (footprint(objects, settings, base, tree).claims for tree in (ours, theirs))
    contested = _contested(exclusive(mine), exclusive(other))
    merged = merge_trees(objects, settings, base, ours, theirs)
    unmerged = tuple(resource for conflict in merged.conflicts for resource in conflict.resources)
    tree = None if unmerged else merged.tree
    return PairResult(not contested, contested or unmerged, None if contested else tree, tree)


def _contested(mine: Sequence[Claim], other: Sequence[Claim]) -> tuple[Resource, ...]:
    """Return the wider resource of each pair of conflicting claims."""
    wider = {
        min(first.resource, second.resource, key=lambda resource: len(resource.key))
        for first in mine
        for second in other
        if first.conflicts(second)
    }
    return tuple(sorted(wider))
