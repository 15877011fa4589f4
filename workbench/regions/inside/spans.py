"""Finding the parts of a file that both sides changed, and merging each of them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from tree_sitter import Node

from workbench.regions.align import Piece, align
from workbench.regions.inside.code import CodeMerge
from workbench.regions.inside.counts import adds_up
from workbench.regions.inside.elements import Elements, nodes_within
from workbench.regions.inside.parameters import NewCalls
from workbench.regions.inside.prose import merge_prose
from workbench.regions.parse.grammars import Grammar, syntax_tree
from workbench.regions.parse.outline import Outline, RegionKind, unqualified
from workbench.regions.three_way import Matches, Texts, hunks

_ORDERED_STRUCT = re.compile(rb"#\[(repr\(|derive\([^)]*Ord\b)")
"""The attributes in Rust that give the order of a struct's fields a meaning."""


@dataclass(frozen=True)
class Span:
    """Corresponding rows of the base, our version and theirs."""

    region: str
    rows: tuple[range, ...]


@dataclass(frozen=True)
class MergedSpan:
    span: Span
    texts: Texts


@dataclass(frozen=True)
class Inside:
    """The result of merging inside the regions that both sides changed."""

    outlines: Sequence[Outline]
    spans: Sequence[MergedSpan]
    """The spans, from the top of the file down."""

    @property
    def conflicts(self) -> list[str]:
        return sorted({found.span.region for found in self.spans if not found.texts.is_merged})

    def sources(self, side: int | None = None) -> Texts:
        """Return the three files, each with what was merged.

        Where there is a conflict, each keeps its own text, or else all take that of `side`.
        """
        return Texts(*(b"".join(self.parts(n, n if side is None else side)) for n in range(3)))

    def parts(self, version: int, side: int) -> Iterator[bytes]:
        """Yield the text of `version` between the spans, and that of `side` for each span."""
        lines, row = self.outlines[version].lines, 0
        for found in self.spans:
            rows = found.span.rows[version]
            yield from (b"".join(lines[row : rows.start]), found.texts[side])
            row = rows.stop
        yield b"".join(lines[row:])


def merge_inside(grammar: Grammar, outlines: Sequence[Outline], calls: NewCalls) -> Inside:
    """Merge each region that both sides changed. `outlines` are the base, ours and theirs."""
    files = [_File(grammar, outline.source) for outline in outlines]
    spans = _contested([Piece.whole(outline) for outline in outlines], grammar, calls)
    merged = [MergedSpan(span, _merge(grammar, files, outlines, span, calls)) for span in spans]
    inside = Inside(outlines, merged)
    return inside if grammar.is_prose else Inside(outlines, list(_checked(inside, files)))


@dataclass(frozen=True)
class _File:
    grammar: Grammar
    source: bytes

    @cached_property
    def root(self) -> Node:
        return syntax_tree(self.grammar, self.source)

    def nodes(self, place: slice) -> list[Node]:
        return list(nodes_within(self.root, place.start, place.stop))

    def elements(self, place: slice) -> Elements:
        # With a line break moved from the end to the start, every statement has one before it.
        text = (b"\n" + self.source[place])[:-1]
        return Elements.read(self.nodes(place), text, place.start - 1)


def _byte_ranges(outlines: Sequence[Outline], span: Span) -> list[slice]:
    """Return the bytes that the span covers in each version."""
    located = zip(outlines, span.rows, strict=True)
    return [slice(found.offsets[rows.start], found.offsets[rows.stop]) for found, rows in located]


def _merge(
    grammar: Grammar,
    files: Sequence[_File],
    outlines: Sequence[Outline],
    span: Span,
    calls: NewCalls,
) -> Texts:
    located = list(zip(files, _byte_ranges(outlines, span), strict=True))
    texts = Texts(*(file.source[place] for file, place in located))
    if grammar.is_prose or texts.simplified().is_merged:
        return merge_prose(texts, is_document=True)
    if any(row in rows for o, rows in zip(outlines, span.rows, strict=True) for row in o.errors):
        return texts
    try:
        merged = CodeMerge(calls).statements(*(file.elements(place) for file, place in located))
    except RecursionError:
        return texts
    return Texts(*((text + b"\n")[1:] for text in merged))


def _checked(inside: Inside, files: Sequence[_File]) -> Iterator[MergedSpan]:
    """Parse the result, and undo the merge of each span that fails the count check."""
    parts = list(inside.parts(1, 1))
    result = _File(files[0].grammar, b"".join(parts))
    ends = list(accumulate(map(len, parts)))
    for found, start, end in zip(inside.spans, ends[::2], ends[1::2], strict=False):
        located = list(zip(files, _byte_ranges(inside.outlines, found.span), strict=True))
        texts = Texts(*(file.source[place] for file, place in located))
        versions = (file.nodes(place) for file, place in (*located, (result, slice(start, end))))
        is_new = found.texts.is_merged and not texts.simplified().is_merged
        yield replace(found, texts=texts) if is_new and not adds_up(*versions) else found


def _contested(pieces: Sequence[Piece], grammar: Grammar, calls: NewCalls) -> Iterator[Span]:
    """Yield the smallest spans of a region that hold all that both sides have changed in it."""
    base, ours, theirs = pieces
    scope = base.region
    if Texts(*(piece.text for piece in pieces)).simplified().is_merged or scope.is_listing:
        return
    own, order = (
        _both_changed([p.own_content for p in pieces]),
        _both_changed([p.region.order for p in pieces]),
    )
    is_scope = scope.kind in (RegionKind.FILE, RegionKind.CLASS)
    if not all(piece.members for piece in pieces) or (own and not is_scope):
        if scope.kind is not RegionKind.CLASS or not any(p.region.order for p in pieces):
            rows = tuple(range(piece.region.start, piece.region.end) for piece in pieces)
            yield Span(scope.own, rows)
        return
    kinds = [RegionKind.LINE] if own else []
    kinds += [RegionKind.FIELD] if order and _fields_commute(pieces, grammar, calls) else []
    for hunk in hunks(base.members, ours.members, theirs.members, _match_members):
        old, *sides = ([m.content for m in side if m.region.kind in kinds] for side in hunk)
        if any(side != old for side in sides):
            starts = [m.region.end for m in hunk.before or ()] or [p.region.start for p in pieces]
            ends = [m.region.start for m in hunk.after or ()] or [p.region.end for p in pieces]
            yield Span(scope.own, tuple(map(range, starts, ends)))
        if hunk.after:
            yield from _contested(hunk.after, grammar, calls)


def _both_changed(versions: Sequence[object]) -> bool:
    base, ours, theirs = versions
    return base != ours != theirs != base


def _match_members(old: Sequence[Piece], new: Sequence[Piece]) -> Matches:
    """Match the definitions and imports that have stayed in place."""
    alignment = align(tuple(old), tuple(new))
    return {
        origin: index
        for index, origin in alignment.origins.items()
        if index not in alignment.moved and new[index].region.kind is not RegionKind.LINE
    }


def _fields_commute(pieces: Sequence[Piece], grammar: Grammar, calls: NewCalls) -> bool:
    """Return whether the sides only add fields, and nothing depends on the order of those."""
    base, *sides = pieces
    known, header = base.region.order, base.outline.lines[base.region.row]
    if any(tuple(n for n in side.region.order if n in known) != known for side in sides):
        return False
    if grammar.queries != ("python",):
        is_struct = grammar.queries in (("go",), ("rust",)) and re.search(rb"\bstruct\b", header)
        return bool(is_struct) and not any(_ORDERED_STRUCT.search(p.text) for p in pieces)
    # The fields of a Python class are the parameters of its constructor.
    are_optional = all(
        side.region.order[: len(known)] == known
        and all(
            _has_default(member.text)
            for member in side.members
            if member.region.kind is RegionKind.FIELD
            and unqualified(member.region.name) not in known
        )
        for side in sides
    )
    if not are_optional or re.search(rb"(Enum|Flag|Choices|Structure|NamedTuple)\b", header):
        return False
    return not calls.pass_more_than(len(known), [unqualified(base.region.name), "cls"])


def _has_default(field: bytes) -> bool:
    """Return whether a field has a value, and not one such as `auto()` that only declares it."""
    is_declared = re.search(rb"=\s*(\w+\.)*(auto|ib|attrib|\w*[fF]ield)\(", field)
    return bool(re.search(rb"default|factory", field)) if is_declared else b"=" in field
