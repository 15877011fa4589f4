"""Merging two versions of one file by region. A result that fails verification is refused."""

from __future__ import annotations

import codecs
from collections.abc import Callable

from workbench.events.intents import Claim
from workbench.regions.align import Piece
from workbench.regions.diff import touches
from workbench.regions.insertions import merge_insertions, merge_removal, with_final_newline
from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.merge.imports import reconcile
from workbench.regions.merge.structured import merge_structured
from workbench.regions.merge.uses import verify_uses
from workbench.regions.merge.verify import verify, verify_insertions
from workbench.regions.parse.outline import Outline
from workbench.regions.parse.reader import outline

LineMerge = Callable[[bytes, bytes, bytes], bytes | None]
"""A function that runs git's three-way line merge, and returns None on a merge conflict."""


def merge_file(
    path: str, base: bytes, ours: bytes, theirs: bytes, by_lines: LineMerge, *, shared: bool = False
) -> bytes:
    """Return the file with both sides' changes, or raise `MergeConflict` naming the regions."""
    if theirs in (base, ours) or ours == base:
        return theirs if ours == base else ours
    sources = (base, ours, theirs)
    if len({source.startswith(codecs.BOM_UTF8) for source in sources if source}) > 1:
        raise MergeConflict("one side changed its encoding")
    normalized = [with_final_newline(source.removeprefix(codecs.BOM_UTF8)) for source in sources]
    is_a_list = shared and b"\0" not in ours + theirs
    merged = (merge_insertions(*normalized) or merge_removal(*normalized)) if is_a_list else None
    if merged is None:
        merged = _by_region(path, normalized, by_lines)
    else:
        verify_insertions(path, ours, theirs, merged)
    was, mine, other = (not source or source.endswith(b"\n") for source in sources)
    ends_in_newline = other if mine == was else mine
    if not ends_in_newline:
        merged = merged.removesuffix(b"\n").removesuffix(b"\r")
    return codecs.BOM_UTF8 + merged if ours.startswith(codecs.BOM_UTF8) else merged


def _by_region(path: str, sources: list[bytes], by_lines: LineMerge) -> bytes:
    base, ours, theirs = (outline(path, source) for source in sources)
    if not (base and ours and theirs):
        raise MergeConflict("both sides changed it")
    _refuse_contested(path, base, ours, theirs)
    verify_uses(path, base, ours, theirs)
    verify_uses(path, base, theirs, ours)
    whole, mine, other = map(Piece.whole, (base, ours, theirs))
    strategies: list[Callable[[], bytes | None]] = [
        lambda: by_lines(*sources),
        lambda: merge_structured(whole, mine, other),
        lambda: merge_structured(whole, other, mine),
    ]
    conflicts: list[MergeConflict] = []
    for strategy in strategies:
        try:
            if (text := strategy()) is not None:
                merged = outline(path, reconcile(path, text, base, ours, theirs))
                if not merged:
                    raise MergeConflict("the merged file is too large to verify")
                verify(path, base, ours, theirs, merged)
                return merged.source
        except MergeConflict as conflict:
            conflicts.append(conflict)
    raise conflicts[0]


def _refuse_contested(path: str, base: Outline, ours: Outline, theirs: Outline) -> None:
    """Raise `MergeConflict` if the sides' claims conflict, unless both made the same change."""
    mine, other = (touches(path, base.source, side.source) for side in (ours, theirs))
    differing = touches(path, ours.source, theirs.source)

    def differs(claim: Claim) -> bool:
        return any(claim.resource.overlaps(found.resource) for found in differing)

    contested = {
        min(first.resource.symbol, second.resource.symbol, key=len)
        for first in mine
        for second in other
        if first.conflicts(second) and (first != second or differs(first))
    }
    if contested:
        raise MergeConflict("both sides changed it", *sorted(contested))
