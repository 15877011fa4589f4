"""Finding the parts of a file that both sides changed, and merging each of them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from tree_sitter import Node, Parser

from workbench.regions.align import Piece, align
from workbench.regions.inside.code import CodeMerge
from workbench.regions.inside.elements import Elements, nodes_within
from workbench.regions.inside.parameters import NewCalls, parameter_names
from workbench.regions.inside.prose import merge_prose
from workbench.regions.inside.statements import Uses, names
from workbench.regions.inside.three_way import Matches, Texts, hunks
from workbench.regions.parse.grammars import Grammar, load
from workbench.regions.parse.outline import Outline, RegionKind


@dataclass(frozen=True)
class Span:
    """Rows of the base, of our version and of theirs that stand for one another."""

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

    @property
    def conflicts(self) -> list[str]:
        return sorted({found.span.region for found in self.spans if not found.texts.is_merged})

    def sources(self, side: int | None = None) -> Texts:
        """Return the three files, each with what was merged.

        Where there is a conflict, each keeps its own text, or else all take that of `side`.
        """
        return Texts(*(self._source(n, n if side is None else side) for n in range(3)))

    def _source(self, version: int, side: int) -> bytes:
        lines, parts, row = self.outlines[version].lines, [], 0
        for found in sorted(
            self.spans, key=lambda f: (f.span.rows[version].start, f.span.rows[version].stop)
        ):
            rows = found.span.rows[version]
            parts += [*lines[row : rows.start], found.texts[side]]
            row = rows.stop
        return b"".join([*parts, *lines[row:]])


def merge_inside(grammar: Grammar, outlines: Sequence[Outline], calls: NewCalls) -> Inside:
    """Merge each region that both sides changed. `outlines` are the base, ours and theirs."""
    files = [_File(grammar, outline) for outline in outlines]
    spans = _contested([Piece.whole(outline) for outline in outlines], grammar, calls)
    return Inside(outlines, [MergedSpan(s, _merge(grammar, files, s, calls)) for s in spans])


@dataclass(frozen=True)
class _File:
    grammar: Grammar
    outline: Outline

    @cached_property
    def root(self) -> Node:
        return Parser(load(self.grammar)[0]).parse(self.outline.source).root_node

    @cached_property
    def offsets(self) -> list[int]:
        return list(accumulate(map(len, self.outline.lines), initial=0))

    def elements(self, rows: range) -> Elements:
        start, end = self.offsets[rows.start], self.offsets[rows.stop]
        # With a line break moved from the end to the start, every statement has one before it.
        text = (b"\n" + self.outline.source[start:end])[:-1]
        return Elements.read(nodes_within(self.root, start, end), text, start - 1)


def _contested(pieces: Sequence[Piece], grammar: Grammar, calls: NewCalls) -> Iterator[Span]:
    """Yield the smallest spans of a region that hold all that both sides have changed in it."""
    base, ours, theirs = pieces
    scope = base.region
    if Texts(*(piece.text for piece in pieces)).simplified().is_merged or scope.is_listing:
        return
    own, order = _differ([p.own_content for p in pieces]), _differ([p.region.order for p in pieces])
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


def _differ(versions: Sequence[object]) -> bool:
    base, ours, theirs = versions
    return base != ours != theirs != base


def _match_members(old: Sequence[Piece], new: Sequence[Piece]) -> Matches:
    """Match the definitions and imports that have stayed in place."""
    alignment = align(old, new)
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
        return grammar.queries in (("go",), ("rust",)) and bool(re.search(rb"\bstruct\b", header))
    # The fields of a Python class are the parameters of its constructor.
    are_optional = all(
        side.region.order[: len(known)] == known
        and all(
            b"=" in member.text
            for member in side.members
            if member.region.kind is RegionKind.FIELD and _word(member.region.name) not in known
        )
        for side in sides
    )
    if not are_optional or re.search(rb"(Enum|Flag|Choices|Structure|NamedTuple)\b", header):
        return False
    return not calls.pass_more_than(len(known), [_word(base.region.name), "cls"])


def _merge(grammar: Grammar, files: Sequence[_File], span: Span, calls: NewCalls) -> Texts:
    located = list(zip(files, span.rows, strict=True))
    texts = Texts(*(b"".join(f.outline.lines[rows.start : rows.stop]) for f, rows in located))
    if grammar.is_prose or texts.simplified().is_merged:
        return merge_prose(texts, is_document=True)
    if any(row in rows for file, rows in located for row in file.outline.errors):
        return texts
    versions = [file.elements(rows) for file, rows in located]
    merged = Texts(*((text + b"\n")[1:] for text in CodeMerge(calls).statements(*versions)))
    if not merged.is_merged:
        return merged
    is_sound = _keeps_every_word(texts, merged.ours) and not _names_clash(versions, merged.ours)
    return merged if is_sound else texts


def _names_clash(versions: Sequence[Elements], merged: bytes) -> bool:
    """Return whether the sides disagree about a variable.

    One may newly use a variable that the other has renamed, or each may introduce it for itself.
    """
    nodes = [[item.node for item in side.items] for side in versions]
    before, mine, other = (Counter(names(side)) for side in nodes)
    old, ours, theirs = (Uses.of(side).writes for side in nodes)
    variables = {path[-1] for path in old} | set(parameter_names(nodes[0]))
    lost = ((mine - before).keys() - other.keys()) | ((other - before).keys() - mine.keys())
    if not lost.isdisjoint(variables):
        return True
    introduced = {path[-1] for path in ours & theirs} - before.keys() - {"_"}
    words = [_words(b"".join(item.whole for item in side.items)) for side in versions[1:]]
    return any(
        _words(merged)[n] > max(side[n] for side in words) for n in map(str.encode, introduced)
    )


def _keeps_every_word(texts: Texts, merged: bytes) -> bool:
    """Check a merge by counting words. Each side's change is made once, or both share it."""
    base, ours, theirs, result = map(_words, (*texts, merged))
    for word in base | ours | theirs | result:
        mine, other = ours[word] - base[word], theirs[word] - base[word]
        shared = min(mine, other, key=abs) if mine * other > 0 else 0
        low, high = sorted((mine + other, mine + other - shared))
        if not low <= result[word] - base[word] <= high:
            return False
    return True


def _words(text: bytes) -> Counter[bytes]:
    return Counter(re.findall(rb"\w+", text))


def _word(name: str) -> str:
    return name.rpartition(".")[2]
