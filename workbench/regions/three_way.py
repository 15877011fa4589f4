"""The parts of a three-way merge that do not depend on what is being merged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from workbench.regions.matching import gaps, matches

T = TypeVar("T")

LineMerge = Callable[[bytes, bytes, bytes], bytes | None]
"""A function that runs git's three-way line merge, and returns None on a merge conflict."""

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
    return dict(matches(old, new))


def unmatched(found: Matches, old: int, new: int) -> list[tuple[range, range]]:
    """Return the indexes of each run of items that `found` leaves out, given the two lengths."""
    return [runs for runs in gaps(sorted(found.items()), range(old), range(new)) if all(runs)]


def counts_add_up(*versions: Iterable[Hashable]) -> bool:
    """Return whether the merge gained and lost each item as often as the two sides did.

    `versions` are the items of the base, ours, theirs and the merge. If both sides gained an item,
    or both lost it, that may be one change or two.
    """
    base, ours, theirs, merged = map(Counter, versions)
    for item in base | ours | theirs | merged:
        mine, other, result = (counts[item] - base[item] for counts in (ours, theirs, merged))
        overlapping = max(mine, other, key=abs) if mine * other > 0 else mine + other
        if not min(overlapping, mine + other) <= result <= max(overlapping, mine + other):
            return False
    return True
