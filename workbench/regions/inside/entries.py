"""Combining the entries that two sides add to a list of arguments, parameters, keys or fields."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from workbench.regions.inside.elements import Element, Three, changed_alone, is_same_code
from workbench.regions.inside.uses import Uses
from workbench.regions.three_way import Matches, equal_items, hunks

Key = Callable[[Element], bytes | None]


def combined(
    key: Key, base: Sequence[Element], ours: Sequence[Element], theirs: Sequence[Element]
) -> list[Three] | None:
    """Return the versions of each entry of the merged list, or None if the lists conflict.

    Entries with a key may be added. Only one side may change the others.
    """

    def by_key(old: Sequence[Element], new: Sequence[Element]) -> Matches:
        return equal_items(*([key(item) for item in side] for side in (old, new)))

    if len({sum(not key(item) for item in side) for side in (base, ours, theirs)}) > 1:
        return None
    if any(item.node.type == "rest_pattern" for item in (*ours, *theirs)):
        return None  # a new name takes its value out of the rest
    entries: list[Three] = []
    for hunk in hunks(base, ours, theirs, by_key):
        if hunk.base or not all(map(key, (*hunk.ours, *hunk.theirs))):
            return None
        if not _commute(key, hunk.ours, hunk.theirs):
            return None
        added: dict[bytes | None, Element] = {}
        for _, item in sorted((*_ranked(hunk.ours), *_ranked(hunk.theirs)), key=lambda r: r[0]):
            if (first := added.setdefault(key(item), item)) is item:
                entries.append((item, item, item))
            elif not is_same_code(first.node, item.node):
                return None
        entries += [hunk.after] if hunk.after else []
    return None if changed_alone(entries, 1) and changed_alone(entries, 2) else entries


def spacing(model: Sequence[Element], index: int) -> bytes:
    """Return the white space before entry `index` of a list that is laid out like `model`."""
    if not model or (index and len(model) == 1 and b"\n" not in model[0].lead):
        return b" " if index else b""
    lead = model[-1 if index else 0].lead
    return lead[max(lead.rfind(b"\n"), 0) :]


def separator(versions: Sequence[Sequence[Element]]) -> bytes:
    """Return the separator between two entries, such as a comma."""
    items = [item for side in versions for item in side]
    usual = b"" if any(item.node.type == "jsx_attribute" for item in items) else b","
    return next((item.separator.strip() for item in items if item.separator), usual)


def _commute(key: Key, ours: Sequence[Element], theirs: Sequence[Element]) -> bool:
    shared = {*map(key, ours)} & {*map(key, theirs)}
    mine, other = (Uses.of(e.node for e in side if key(e) not in shared) for side in (ours, theirs))
    return not (mine.affect(other) or other.affect(mine))


def _ranked(items: Sequence[Element]) -> Iterator[tuple[int, Element]]:
    """Rank new entries, so that a parameter stays on its side of a `*` and before a `**`."""
    rank = 0
    for item in items:
        if item.text.startswith(b"*"):
            rank = 3 if item.text.startswith(b"**") else 1
        yield rank, item
        rank = rank and max(rank, 2)
