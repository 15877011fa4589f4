"""The order of the keys in a merged mapping."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import pairwise

from workbench.regions.data.entries import Entry, Identity

Members = Mapping[Identity, Entry]

_PUNCTUATION_FIRST = str.maketrans("_-:.@/", "\1\2\3\4\5\6")
_COLLATIONS: tuple[Callable[[str], str], ...] = (
    str,
    str.lower,
    lambda key: key.lower().translate(_PUNCTUATION_FIRST),  # as npm sorts
)


def merged_order(base: Members, ours: Members, theirs: Members) -> list[Identity] | None:
    """Return the keys of both sides in order, or None if they reordered them differently."""
    for collate in _COLLATIONS:
        rank = {key: (key.is_section, *map(collate, key.path)) for key in (*ours, *theirs)}
        if all(rank[a] <= rank[b] for side in (ours, theirs) for a, b in pairwise(side)):
            return sorted(rank, key=rank.__getitem__)
    kept = [key for key in base if key in ours and key in theirs]
    mine, other = (
        [key for key in side if key in base and key in ours and key in theirs]
        for side in (ours, theirs)
    )
    if other in (kept, mine):
        order = _interleave(ours, theirs)
    elif mine == kept:
        order = _interleave(theirs, ours)
    else:
        return None
    return sorted(order, key=lambda key: key.is_section)


def _interleave(first: Members, second: Members) -> list[Identity]:
    """Return the keys of `first`, with each further key of `second` after the one that it follows.

    Where both have new keys at one spot, those of `first` come first.
    """
    followers: defaultdict[Identity | None, list[Identity]] = defaultdict(list)
    previous = None
    for key in second:
        if key in first:
            previous = key
        else:
            followers[previous].append(key)
    order: list[Identity] = []
    waiting = followers[None]
    for key in first:
        if key in second:
            order += waiting
            waiting = followers[key]
        order.append(key)
    return order + waiting
