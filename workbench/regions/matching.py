"""Matching the equal elements of two sequences, in close to linear time."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher

_SMALL = 100 * 100
"""The largest product of two lengths that is left to `difflib`, which takes quadratic time."""

Pair = tuple[int, int]


def matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pair]:
    """Return (old, new) index pairs of equal elements. Both indexes rise from pair to pair."""
    numbers: dict[Hashable, int] = {}  # an element may be slow to hash, so each is hashed once
    olds, news = ([numbers.setdefault(e, len(numbers)) for e in side] for side in (old, new))
    return list(_matches(olds, news, range(len(old)), range(len(new))))


def gaps(pairs: Sequence[Pair], olds: range, news: range) -> Iterator[tuple[range, range]]:
    """Yield the indexes before each of `pairs` that are in no pair, then those after the last."""
    i, j = olds.start, news.start
    for next_i, next_j in (*pairs, (olds.stop, news.stop)):
        yield range(i, next_i), range(j, next_j)
        i, j = next_i + 1, next_j + 1


def _matches(
    old: Sequence[Hashable], new: Sequence[Hashable], olds: range, news: range
) -> Iterator[Pair]:
    if not (olds and news):
        return
    left, right = old[olds.start : olds.stop], new[news.start : news.stop]
    if len(left) * len(right) <= _SMALL:
        for i, j, size in SequenceMatcher(None, left, right, autojunk=False).get_matching_blocks():
            yield from zip(olds[i : i + size], news[j : j + size], strict=True)
    elif anchors := [(olds[i], news[j]) for i, j in _anchors(left, right)]:
        for index, gap in enumerate(gaps(anchors, olds, news)):
            yield from _matches(old, new, *gap)
            yield from anchors[index : index + 1]


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pair]:
    """Match the elements that occur once in both, or else the repeated ones in turn."""
    before, after = Counter(old), Counter(new)
    places = {element: i for i, element in enumerate(_numbered(old))}
    pairs = [(places[element], j) for j, element in enumerate(_numbered(new)) if element in places]
    return _longest_increasing(
        [(i, j) for i, j in pairs if before[old[i]] == after[new[j]] == 1] or pairs
    )


def _numbered(elements: Sequence[Hashable]) -> Iterator[tuple[Hashable, int]]:
    seen: Counter[Hashable] = Counter()
    for element in elements:
        seen[element] += 1
        yield element, seen[element]


def _longest_increasing(pairs: Sequence[Pair]) -> list[Pair]:
    """Return the longest subsequence of `pairs` in which the first index rises."""
    ends: list[Pair] = []
    previous: dict[Pair, Pair | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair)
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    chain = ends[-1:]
    while chain and (earlier := previous[chain[-1]]):
        chain.append(earlier)
    return chain[::-1]
