"""Finding the keys that a change touches."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from itertools import pairwise

from workbench.regions.data.document import read
from workbench.regions.data.entries import Entry
from workbench.regions.data.values import KeyPath, lookup, name_of


class KeyChange(Enum):
    ADDED = "added"
    REMOVED = "removed"
    EDITED = "edited"


def changed_keys(path: str, before: bytes, after: bytes) -> dict[str, KeyChange] | None:
    """Return the narrowest keys that differ, or None if either version has no keys to compare."""
    old, new = read(path, before), read(path, after)
    if not (old and new) or old.root.members is None or new.root.members is None:
        return None
    changes: dict[KeyPath, KeyChange] = {}
    for key in _differing(old.root, new.root):
        was, is_now = (lookup(document.data, key) is not None for document in (old, new))
        if was == is_now:
            changes[key] = KeyChange.EDITED
        else:
            changes[key] = KeyChange.ADDED if is_now else KeyChange.REMOVED
    if old.encoding != new.encoding or (before != after and not changes):
        changes[()] = KeyChange.EDITED
    whole = {key for key, change in changes.items() if change is not KeyChange.EDITED}
    return {
        name_of(key): change
        for key, change in changes.items()
        if not any(key[:length] in whole for length in range(len(key)))
    }


def _differing(old: Entry, new: Entry) -> Iterator[KeyPath]:
    """Yield the paths of the entries whose own text differs, or that only one version has."""
    if old.text == new.text:
        return
    if old.members is None or new.members is None:
        yield new.path
        return
    was, now = old.by_identity(), new.by_identity()
    is_reordered = [key for key in was if key in now] != [key for key in now if key in was]
    if is_reordered or old.lead != new.lead or _frame_differs(old, new):
        yield new.path
    neighbours = set(pairwise(was)) & set(pairwise(now))
    yield from (now[key].path for _, key in sorted(neighbours) if was[key].gap != now[key].gap)
    for key, member in (was | now).items():
        if key in was and key in now:
            yield from _differing(was[key], member)
        else:
            yield member.path


def _frame_differs(old: Entry, new: Entry) -> bool:
    """Return whether the text around the members differs by more than the members require."""
    if bool(old.members) != bool(new.members):
        return old.bare_frame != new.bare_frame
    was, now = ((e.head, e.foot, e.tail, e.has_trailing_comma) for e in (old, new))
    return was != now
