"""Merging a file's import and export lists item by item."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from workbench.regions.diff import listed_items
from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.merge.order import prepares
from workbench.regions.parse.outline import Item, Outline, Region
from workbench.regions.parse.reader import outline

_Key = tuple[str, str]
_ALONE_AFTER = re.compile(rb"[ \t]*(,?)[ \t]*((?:#|//|/\*).*)?\r?\n")


def wanted_items(base: Outline, ours: Outline, theirs: Outline) -> Counter[_Key]:
    """Return the items that the merged file should list. An item both sides added counts once."""
    before, mine, other = listed_items(base), listed_items(ours), listed_items(theirs)
    return before + ((mine - before) | (other - before)) - ((before - mine) | (before - other))


def reconcile(path: str, source: bytes, base: Outline, ours: Outline, theirs: Outline) -> bytes:
    """Return `source` with surplus items removed and missing items added, one at a time."""
    wanted = wanted_items(base, ours, theirs)
    distance: int | None = None
    while current := outline(path, source):
        listed = listed_items(current)
        surplus, missing = listed - wanted, wanted - listed
        remaining = surplus.total() + missing.total()
        if not remaining or (distance is not None and remaining >= distance):
            break
        distance = remaining
        if missing:
            source = _add_item(current, next(iter(missing)), (theirs, ours))
        else:
            source = _remove_item(current, next(iter(surplus)))
    return source


def _all_items(outline: Outline) -> Iterator[tuple[Region, Item]]:
    return ((region, item) for region in outline.root.walk() for item in region.items)


def _key(item: Item) -> _Key:
    return item.name, item.signature


def _add_item(current: Outline, key: _Key, sides: Sequence[Outline]) -> bytes:
    side, statement, item = next(
        (side, region, item)
        for side in sides
        for region, item in _all_items(side)
        if _key(item) == key
    )
    siblings = {_key(sibling) for sibling in statement.items}
    lists = [
        [other for other in region.items if other.holder == item.holder]
        for region in current.root.walk()
        if item.holder and (region.kind, region.name) == (statement.kind, statement.name)
    ]
    neighbours = max(lists, key=lambda items: len(siblings & set(map(_key, items))), default=[])
    if not neighbours:
        raise MergeConflict("the merged file has no import or export list to add it to", item.name)
    index = _position(neighbours, statement.items, item)
    return _inserted(current.source, neighbours, index, side.source, item)


def _position(neighbours: Sequence[Item], wanted: Sequence[Item], item: Item) -> int:
    """Return the index in `neighbours` at which to insert `item`.

    The item goes after the items that it followed on its own side, and in sorted order among the
    other side's new items.
    """
    earlier = {_key(other) for other in wanted[: wanted.index(item)]}
    known = set(map(_key, wanted))
    index = max((i + 1 for i, other in enumerate(neighbours) if _key(other) in earlier), default=0)
    while index < len(neighbours) and _key(neighbours[index]) not in known:
        if neighbours[index].signature > item.signature:
            break
        index += 1
    return index


def _inserted(source: bytes, items: Sequence[Item], index: int, side: bytes, item: Item) -> bytes:
    text, beside = side[item.start : item.end], items[max(index - 1, 0)]
    if not (line := _line_of_its_own(source, beside)):
        at, addition = (beside.end, b", " + text) if index else (beside.start, text + b", ")
        return source[:at] + addition + source[at:]
    start, rest = line
    had_line = _line_of_its_own(side, item)
    comma = b"," if item.commas and (rest[1] or not index) else b""
    comment = b"  " + had_line[1][2].rstrip() if had_line and had_line[1][2] else b""
    ending = b"\r\n" if rest[0].endswith(b"\r\n") else b"\n"
    addition = source[start : beside.start] + text + comma + comment + ending
    if not index:
        return source[:start] + addition + source[start:]
    separator = b"," if item.commas and not rest[1] else b""
    return source[: beside.end] + separator + rest[0] + addition + source[rest.end() :]


def _remove_item(current: Outline, key: _Key) -> bytes:
    """Return the source without one copy of the item `key`.

    The last copy is removed, so that the name is still bound before its first use. If a statement
    between the copies may prepare the import, the first copy is removed instead.
    """
    copies = [place for place in _all_items(current) if _key(place[1]) == key]
    first, last = copies[0][0], copies[-1][0]
    between = (member for member in current.root.members if first.start < member.start < last.start)
    is_prepared = not last.ordered and any(m.ordered or prepares(current, m) for m in between)
    region, item = copies[0 if is_prepared else -1]
    source, lines = current.source, current.lines
    if len(region.items) == 1 and not region.is_symbol:
        start = region.start
        ends_paragraph = region.end == len(lines) or not lines[region.end].strip()
        while ends_paragraph and start and not lines[start - 1].strip():
            start -= 1
        return b"".join((*lines[:start], *lines[region.end :]))
    if line := _line_of_its_own(source, item):
        return source[: line[0]] + source[line[1].end() :]
    if comma := re.compile(rb"\s*,[ \t]*").match(source, item.end):
        return source[: item.start] + source[comma.end() :]
    return source[: item.start].rstrip().removesuffix(b",") + source[item.end :]


def _line_of_its_own(source: bytes, item: Item) -> tuple[int, re.Match[bytes]] | None:
    """Return the offset of the item's line and a match for the rest of the line after the item.

    Return None if there is other code on that line.
    """
    start = source.rfind(b"\n", 0, item.start) + 1
    rest = _ALONE_AFTER.match(source, item.end)
    return (start, rest) if rest and not source[start : item.start].strip() else None
