"""Merging two versions of one file by region. A result that fails verification is refused."""

from __future__ import annotations

import codecs
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from workbench.events.intents import Claim, exclusive
from workbench.regions.align import Piece
from workbench.regions.diff import touches
from workbench.regions.insertions import merge_insertions, merge_removal, with_final_newline
from workbench.regions.inside.parameters import NewCalls
from workbench.regions.inside.prose import merge_prose, repeats
from workbench.regions.inside.spans import Inside, merge_inside
from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.merge.imports import reconcile
from workbench.regions.merge.structured import merge_structured
from workbench.regions.merge.uses import verify_uses
from workbench.regions.merge.verify import verify, verify_insertions, verify_inside
from workbench.regions.parse.grammars import grammar_for, is_prose
from workbench.regions.parse.outline import Outline
from workbench.regions.parse.reader import outline
from workbench.regions.three_way import LineMerge, Texts


@dataclass(frozen=True)
class FileMerge:
    path: str
    by_lines: LineMerge
    is_list: bool = False
    """Whether inserted lines commute in this file, as in a changelog."""
    calls: NewCalls | None = None
    """The calls that the sides add to any file. By default, only this file is searched."""

    def merge(self, base: bytes, ours: bytes, theirs: bytes) -> bytes:
        """Return the file with both sides' changes, or raise `MergeConflict` naming the regions."""
        original = Texts(base, ours, theirs)
        if (simple := original.simplified()).is_merged:
            return simple.ours
        if any(b"\0" in source for source in original):
            raise MergeConflict("both sides changed it")
        if len({source.startswith(codecs.BOM_UTF8) for source in original if source}) > 1:
            raise MergeConflict("one side changed its encoding")
        sources = _normalized(original)
        try:
            return _restored(original, self._by_kind(sources))
        except RecursionError:
            raise MergeConflict("it is nested too deeply to verify") from None

    def conflicts_only(self, base: bytes, ours: bytes, theirs: bytes) -> Texts:
        """Return three versions of a file that does not merge, which differ as little as they can.

        A line merge of these has conflict markers only where the sides truly conflict.
        """
        original = Texts(base, ours, theirs)
        sources = _normalized(original)
        if not (inside := self._inside(sources)):
            narrowed = merge_prose(sources, is_document=True) if is_prose(self.path) else sources
        else:
            narrowed = inside.sources()
            with suppress(MergeConflict, RecursionError):
                narrowed = Texts(*(self._by_region(inside.sources(side)) for side in range(3)))
        return (
            original if narrowed.is_merged else Texts(*(_restored(original, t) for t in narrowed))
        )

    def _by_kind(self, sources: Texts) -> bytes:
        if self.is_list and (listed := merge_insertions(*sources) or merge_removal(*sources)):
            verify_insertions(self.path, sources.ours, sources.theirs, listed)
            return listed
        if inside := self._inside(sources):
            return self._with_regions(inside)
        if is_prose(self.path):
            return self._as_document(sources)
        # Code that is too large to parse cannot be verified.
        if grammar_for(self.path) or (merged := self.by_lines(*sources)) is None:
            raise MergeConflict("both sides changed it")
        return merged

    def _as_document(self, sources: Texts) -> bytes:
        prose = merge_prose(sources, is_document=True)
        merged = prose.ours if prose.is_merged else self.by_lines(*sources)
        if merged is None or repeats(sources, merged):
            raise MergeConflict("both sides changed it")
        verify_insertions(self.path, sources.ours, sources.theirs, merged)
        return merged

    def _inside(self, sources: Texts) -> Inside | None:
        outlines = list(filter(None, (outline(self.path, source) for source in sources)))
        if not (grammar := grammar_for(self.path)) or len(outlines) < len(sources):
            return None
        own = NewCalls(lambda: [(self.path, sources.base, side) for side in sources[1:]])
        return merge_inside(grammar, outlines, self.calls or own)

    def _with_regions(self, inside: Inside) -> bytes:
        if inside.conflicts:
            raise MergeConflict("both sides changed it", *inside.conflicts)
        merged = self._by_region(inside.sources())
        if inside.spans:
            base, ours, theirs = inside.outlines
            _verify_uses(self.path, base, ours, theirs)
            verify_inside(self.path, base, ours, theirs, _outline_of_merge(self.path, merged))
        return merged

    def _by_region(self, sources: Texts) -> bytes:
        """Merge sides that change different regions."""
        if (simple := sources.simplified()).is_merged:
            return simple.ours
        path = self.path
        base, ours, theirs = outlines = [_outline_of_merge(path, source) for source in sources]
        _refuse_contested(path, base, ours, theirs)
        _verify_uses(path, base, ours, theirs)
        whole, mine, other = map(Piece.whole, outlines)
        strategies: list[Callable[[], bytes | None]] = [
            lambda: self.by_lines(*sources),
            lambda: merge_structured(whole, mine, other),
            lambda: merge_structured(whole, other, mine),
        ]
        conflicts: list[MergeConflict] = []
        for strategy in strategies:
            try:
                if (text := strategy()) is not None:
                    merged = _outline_of_merge(path, reconcile(path, text, base, ours, theirs))
                    verify(path, base, ours, theirs, merged)
                    return merged.source
            except MergeConflict as conflict:
                conflicts.append(conflict)
        raise conflicts[0]


def _normalized(sources: Texts) -> Texts:
    """Return the sources with a final newline, and without a byte order mark or CRLF throughout."""
    if _use_crlf(sources):
        sources = Texts(*(source.replace(b"\r\n", b"\n") for source in sources))
    return Texts(*(with_final_newline(source.removeprefix(codecs.BOM_UTF8)) for source in sources))


def _restored(original: Texts, merged: bytes) -> bytes:
    """Undo `_normalized`, keeping a side's change to the final newline."""
    was, mine, other = (not source or source.endswith(b"\n") for source in original)
    if not (other if mine == was else mine):
        merged = merged.removesuffix(b"\n").removesuffix(b"\r")
    if _use_crlf(original):
        merged = merged.replace(b"\n", b"\r\n")
    return codecs.BOM_UTF8 + merged if original.ours.startswith(codecs.BOM_UTF8) else merged


def _use_crlf(sources: Texts) -> bool:
    text = b"".join(sources)
    return text.count(b"\n") == text.count(b"\r\n") > 0


def _outline_of_merge(path: str, merged: bytes) -> Outline:
    if not (found := outline(path, merged)):
        raise MergeConflict("the merged file is too large to verify")
    return found


def _verify_uses(path: str, base: Outline, ours: Outline, theirs: Outline) -> None:
    verify_uses(path, base, ours, theirs)
    verify_uses(path, base, theirs, ours)


def _refuse_contested(path: str, base: Outline, ours: Outline, theirs: Outline) -> None:
    """Raise `MergeConflict` if the sides' claims conflict, unless both made the same change."""
    mine, other = (exclusive(touches(path, base.source, side.source)) for side in (ours, theirs))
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
