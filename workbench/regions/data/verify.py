"""Checking a merged data file against both sides, from its data and comments alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator

from workbench.regions.data.document import Document
from workbench.regions.data.values import BLANK, KeyPath, Scalar, Value, name_of
from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.three_way import counts_add_up


def verify(
    base: Document | None, ours: Document, theirs: Document, merged: Document | None
) -> None:
    """Raise `MergeConflict` unless `merged` has the changes of both sides and no others."""
    if not merged or (ours.is_strict and theirs.is_strict and not merged.is_strict):
        raise MergeConflict("the merged file would not parse, or would repeat a key")
    if wrong := list(
        _wrong_keys((), base.data if base else None, ours.data, theirs.data, merged.data)
    ):
        raise MergeConflict("the changes of the two sides affect each other", *map(name_of, wrong))
    if not counts_add_up(
        base.comments if base else (), ours.comments, theirs.comments, merged.comments
    ):
        raise MergeConflict("the merged file would lose or repeat a comment")


def _wrong_keys(
    path: KeyPath,
    base: Value | None,
    ours: Value | None,
    theirs: Value | None,
    merged: Value | None,
) -> Iterator[KeyPath]:
    """Yield the keys whose values are not the three-way merge. None stands for a missing key."""
    was = {} if base in (None, BLANK) else base
    if (
        isinstance(was, dict)
        and isinstance(ours, dict)
        and isinstance(theirs, dict)
        and isinstance(merged, dict)
    ):
        for key in was | ours | theirs | merged:
            yield from _wrong_keys((*path, key), *(v.get(key) for v in (was, ours, theirs, merged)))
    elif theirs in (base, ours) or ours == base:
        if merged != (theirs if ours == base else ours):
            yield path
    elif not _is_line_merge(base, ours, theirs, merged):
        yield path


def _is_line_merge(*versions: Value | None) -> bool:
    """Return whether the last of four lists or strings has exactly the changes of both sides."""
    lists = [version for version in versions if isinstance(version, list)]
    scalars = [version for version in versions if isinstance(version, Scalar)]
    if len(lists) == len(versions):
        base, ours, theirs, merged = (Counter(map(repr, items)) for items in lists)
        if any(merged[item] > max(ours[item], theirs[item]) for item in (ours & theirs) - base):
            return False  # Both sides added one item, at different places.
        return counts_add_up(*(_words((), items) for items in lists))
    return len(scalars) == len(versions) and counts_add_up(*(_words((), text) for text in scalars))


def _words(path: KeyPath, value: Value) -> Iterator[Hashable]:
    """Yield each word of each scalar in the value, with the keys that lead to it."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _words((*path, key), member)
    elif isinstance(value, list):
        for item in value:
            yield from _words((*path, ""), item)
    else:
        yield from ((path, value.kind, word) for word in value.text.split() or [""])
