"""Computing the claims that a change to one file needs."""

from __future__ import annotations

import codecs
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from workbench.events.intents import ORDER, Claim, Mode, uncovered
from workbench.events.resources import Resource
from workbench.regions.align import Piece, align
from workbench.regions.insertions import only_inserts
from workbench.regions.parse.outline import IMPORTS, Outline, Region, RegionKind, indentation
from workbench.regions.parse.reader import outline

INSERTION = "inserted lines"
SPACING = "(spacing)"

_Touch = tuple[str, Mode | str | None]
"""A region's name, with the mode or the kind of commuting write, or None for an exclusive write."""


def touches(path: str, before: bytes, after: bytes, *, is_list: bool = False) -> tuple[Claim, ...]:
    """Return the weakest claims that allow changing the file from `before` to `after`.

    The claims depend only on the difference between the two. Every change needs at least one.
    """
    if before == after:
        return ()
    if is_list and only_inserts(before, after):
        return (Claim(resource=Resource(path), commutes=INSERTION),)
    old, new = outline(path, before), outline(path, after)
    bom_changed = before.startswith(codecs.BOM_UTF8) != after.startswith(codecs.BOM_UTF8)
    if not old or not new or bom_changed:
        return (Claim(resource=Resource(path)),)
    if len(new.errors) > len(old.errors):
        found = list(_by_lines(old, new))
    else:
        found = [*_by_regions(Piece.whole(old), Piece.whole(new)), *_by_items(old, new)]
    return uncovered(
        Claim(resource=Resource(path, name), mode=kind)
        if isinstance(kind, Mode)
        else Claim(resource=Resource(path, name), commutes=kind)
        for name, kind in found or [(SPACING, "blank lines")]
    )


def new_syntax_error(path: str, before: bytes, after: bytes) -> int | None:
    """Return the line number of a new syntax error, if `after` has more errors than `before`."""
    old, new = outline(path, before), outline(path, after)
    if not old or not new or len(new.errors) <= len(old.errors):
        return None
    known = {old.lines[row] for row in old.errors if row < len(old.lines)}
    fresh = [row for row in new.errors if row >= len(new.lines) or new.lines[row] not in known]
    return (fresh or new.errors)[0] + 1


def _by_regions(old: Piece, new: Piece) -> Iterator[_Touch]:
    if old.text == new.text:
        return
    scope, olds, news = new.region, old.members, new.members
    if old.own_content != new.own_content:
        yield scope.own, Mode.SHARED
    if old.region.order != scope.order:
        yield scope.member(ORDER), Mode.SHARED
    alignment = align(olds, news)
    kept = set(alignment.origins.values())
    for index, part in enumerate(olds):
        if index not in kept:
            yield from _by_member(part, scope, None)
    for index, part in enumerate(news):
        if index not in alignment.origins:
            yield from _by_member(part, scope, Mode.NEW)
            continue
        origin, region = olds[alignment.origins[index]], part.region
        yield from ((name, None) for name in sorted({*origin.region.aliases} ^ {*region.aliases}))
        if index in alignment.moved or (region.is_listing and _only_layout_differs(origin, part)):
            yield (region.name if region.is_symbol else scope.member(IMPORTS)), None
        elif region.is_symbol and not region.is_listing:
            yield from _by_regions(origin, part)


def _by_member(part: Piece, scope: Region, mode: Mode | None) -> Iterator[_Touch]:
    """Yield the regions touched by adding or removing a member. `mode` is for its names.

    Imports are claimed by the names that they bind, in `_by_items`.
    """
    if part.region.is_symbol:
        yield from ((name, mode) for name in part.region.names)
    elif part.region.kind is RegionKind.LINE:
        yield scope.own, Mode.SHARED
    elif not part.region.items:
        yield scope.member(IMPORTS), None


def _only_layout_differs(old: Piece, new: Piece) -> bool:
    return old.content != new.content and old.signatures == new.signatures


def _by_items(old: Outline, new: Outline) -> Iterator[_Touch]:
    before, after = listed_items(old), listed_items(new)
    yield from ((name, None) for name, _ in before - after)
    yield from after - before


def listed_items(outline: Outline) -> Counter[tuple[str, str]]:
    """Count the imported and exported items by name and signature."""
    items = (item for region in outline.root.walk() for item in region.items)
    return Counter((item.name, item.signature) for item in items)


def _by_lines(old: Outline, new: Outline) -> Iterator[_Touch]:
    """Yield the regions touched by a line diff, for use when `new` does not parse.

    Changed lines are assigned to the regions of `old`, so a syntax error does not widen the claims.
    """
    known = {region.name for region in old.symbols()}
    for tag, i, i_end, j, j_end in SequenceMatcher(None, old.lines, new.lines).get_opcodes():
        if tag == "equal":
            continue
        removed = [row for row in range(i, i_end) if old.lines[row].strip()]
        added = [row for row in range(j, j_end) if new.lines[row].strip()]
        yield from ((old.around(row).own, Mode.SHARED) for row in removed)
        fresh = [s.name for s in new.symbols() if j <= s.row < j_end and s.name not in known]
        yield from ((name, Mode.NEW) for name in fresh)
        if added and not removed and not fresh:
            yield _enclosing_region(old, i, new.lines[added[0]]).own, Mode.SHARED


def _enclosing_region(old: Outline, row: int, inserted: bytes) -> Region:
    """Return the region that a line inserted before `row` is inside or indented under."""
    above = next((r for r in reversed(range(row)) if old.lines[r].strip()), -1)
    enclosing = (
        region
        for region in old.symbols()
        if region.start <= above < region.end
        and (row < region.end or indentation(inserted) > indentation(old.lines[region.row]))
    )
    return [old.root, *enclosing][-1]
