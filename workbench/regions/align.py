"""Matching the members of a scope between two versions of a file."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from workbench.regions.matching import gaps, matches
from workbench.regions.parse.outline import Outline, Rank, Region, RegionKind


@dataclass(frozen=True, eq=False)
class Piece:
    """A region in one version of a file.

    A merge compares the same versions many times, so their pieces and alignments are cached.
    """

    outline: Outline
    region: Region

    @staticmethod
    @lru_cache(maxsize=16)
    def whole(outline: Outline) -> Piece:
        return Piece(outline, outline.root)

    @cached_property
    def members(self) -> tuple[Piece, ...]:
        return tuple(Piece(self.outline, member) for member in self.region.members)

    @cached_property
    def text(self) -> bytes:
        return self.outline.text(self.region)

    @cached_property
    def content(self) -> tuple[bytes, ...]:
        return self.outline.content(self.region)

    @property
    def own_content(self) -> tuple[bytes, ...]:
        return self.outline.own_content(self.region)

    @property
    def signatures(self) -> list[str]:
        """Return the signatures of the imported or exported items, ignoring order and layout."""
        return sorted(item.signature for item in self.region.items)


@dataclass(frozen=True)
class Alignment:
    origins: Mapping[int, int]
    """Maps the index of each new member to the index of the old member that it matches."""
    moved: frozenset[int]
    """The indexes of the new members that have moved."""


_Key = Callable[[Piece], Hashable]


@lru_cache(maxsize=32)
def align(old: tuple[Piece, ...], new: tuple[Piece, ...]) -> Alignment:
    """Match the members of two versions of a scope, first in order and then as moves."""
    keys = (_by_content, _by_name, _as_line)
    origins = dict(_in_order(old, new, range(len(old)), range(len(new)), keys))
    in_place = set(origins)
    for key in keys[:2]:
        unmatched: dict[Hashable, deque[int]] = {}
        for index in sorted(set(range(len(old))) - set(origins.values())):
            if old[index].region.kind is not RegionKind.LINE:
                unmatched.setdefault(key(old[index]), deque()).append(index)
        for index, part in enumerate(new):
            if index not in origins and (candidates := unmatched.get(key(part))):
                origins[index] = candidates.popleft()
    return Alignment(origins, frozenset(origins.keys() - in_place))


def moved_symbols(before: Outline, after: Outline) -> set[str]:
    return set(_moved_in(Piece.whole(before), Piece.whole(after)))


def _moved_in(before: Piece, after: Piece) -> Iterator[str]:
    if before.text == after.text:
        return
    olds, news = before.members, after.members
    alignment = align(olds, news)
    for index, origin in alignment.origins.items():
        if index in alignment.moved and news[index].region.is_symbol:
            yield news[index].region.name
        yield from _moved_in(olds[origin], news[index])


def _in_order(
    old: Sequence[Piece], new: Sequence[Piece], olds: range, news: range, keys: Sequence[_Key]
) -> Iterator[tuple[int, int]]:
    """Yield (new, old) index pairs that match by the first key, then by later keys in the gaps."""
    if not (keys and olds and news):
        return
    # Match from the end, because code added after a statement must follow its last line.
    if keys[0] is _as_line:
        olds, news = olds[::-1], news[::-1]
    pairs = matches([keys[0](old[i]) for i in olds], [keys[0](new[j]) for j in news])
    yield from ((news[j], olds[i]) for i, j in pairs)
    for left, right in gaps(pairs, range(len(olds)), range(len(news))):
        if left and right:
            rest = olds[left.start : left.stop], news[right.start : right.stop]
            yield from _in_order(old, new, *rest, keys[1:])


def _by_content(part: Piece) -> Hashable:
    return part.region.kind, part.region.name, part.content


def _by_name(part: Piece) -> Hashable:
    return (part.region.kind, part.region.name) if part.region.name else object()


def _as_line(part: Piece) -> Hashable:
    # A statement ceases to be an epilogue if a definition is added below it.
    is_line = part.region.kind is RegionKind.LINE
    return min(part.region.rank, Rank.ORDINARY) if is_line else object()
