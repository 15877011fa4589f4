"""The parts of a three-way merge that do not depend on what is being merged."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

Matches = dict[int, int]
"""Maps the index of each item of the base that a side still has to its index on that side."""


class Texts(NamedTuple):
    """Three versions of some text. Merging makes them equal, except where they conflict."""

    base: bytes
    ours: bytes
    theirs: bytes

    @classmethod
    def merged(cls, text: bytes) -> Texts:
        return cls(text, text, text)

    @classmethod
    def joined(cls, parts: Iterable[Texts]) -> Texts:
        return cls(*map(b"".join, zip(cls.merged(b""), *parts, strict=True)))

    @property
    def is_merged(self) -> bool:
        return self.base == self.ours == self.theirs

    def simplified(self) -> Texts:
        """Return the merged text if at most one change was made, and otherwise these texts."""
        if self.ours == self.base:
            return Texts.merged(self.theirs)
        return Texts.merged(self.ours) if self.theirs in (self.base, self.ours) else self


@dataclass(frozen=True)
class Hunk(Generic[T]):
    """What each version has between two items that all of them have."""

    base: Sequence[T]
    ours: Sequence[T]
    theirs: Sequence[T]
    before: tuple[T, T, T] | None
    after: tuple[T, T, T] | None

    def __iter__(self) -> Iterator[Sequence[T]]:
        return iter((self.base, self.ours, self.theirs))


def hunks(
    base: Sequence[T],
    ours: Sequence[T],
    theirs: Sequence[T],
    match: Callable[[Sequence[T], Sequence[T]], Matches],
) -> Iterator[Hunk[T]]:
    """Yield the hunk before each item that both sides have kept, and then the last hunk."""
    mine, other = match(base, ours), match(base, theirs)
    i = j = k = 0
    before = None
    for index in sorted(mine.keys() & other.keys()):
        after = base[index], ours[mine[index]], theirs[other[index]]
        yield Hunk(base[i:index], ours[j : mine[index]], theirs[k : other[index]], before, after)
        i, j, k, before = index + 1, mine[index] + 1, other[index] + 1, after
    yield Hunk(base[i:], ours[j:], theirs[k:], before, None)


def equal_items(old: Sequence[Hashable], new: Sequence[Hashable]) -> Matches:
    """Match equal items, in order."""
    start = _common_length(old, new)
    end = _common_length(old[start:][::-1], new[start:][::-1])
    found = {index: index for index in range(start)}
    middle = SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end])
    for i, j, size in middle.get_matching_blocks():
        found |= {start + i + n: start + j + n for n in range(size)}
    return found | {len(old) - n: len(new) - n for n in range(end, 0, -1)}


def unmatched(found: Matches, old: int, new: int) -> Iterator[tuple[range, range]]:
    """Yield the indexes of each run of items that `found` leaves out, given the two lengths."""
    i = j = 0
    for next_i, next_j in [*sorted(found.items()), (old, new)]:
        if (i, j) != (next_i, next_j):
            yield range(i, next_i), range(j, next_j)
        i, j = next_i + 1, next_j + 1


def _common_length(old: Sequence[Hashable], new: Sequence[Hashable]) -> int:
    pairs = zip(old, new, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
