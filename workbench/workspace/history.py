"""Counting the commits that a branch has and other commits lack."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from workbench.workspace.repository import Repository


class Comparison(NamedTuple):
    branch: str
    others: tuple[str, ...]


def count_ahead(repository: Repository, comparison: Comparison) -> int | None:
    """Return the number of commits that only the branch has, or None if a name is unknown."""
    branch, others = comparison
    count = repository.git.ask("rev-list", "--count", branch, "--not", *others, "--")
    return int(count) if count else None


def count_all_ahead(repository: Repository, comparisons: Sequence[Comparison]) -> list[int | None]:
    """Return `count_ahead` for each comparison, from one walk of the history."""
    names = {name for branch, others in comparisons for name in (branch, *others)}
    ids = {name: id for name in names if (id := repository.objects.find(f"{name}^{{commit}}"))}
    bits = {id: 1 << index for index, id in enumerate(set(ids.values()))}
    # Each commit gets a mask, which has the bit of every named commit that it is reachable from.
    masks = defaultdict(int, bits)
    commits_by_mask: Counter[int] = Counter()
    for commit, *parents in _history(repository, bits):
        commits_by_mask[masks[commit]] += 1
        for parent in parents:
            masks[parent] |= masks[commit]

    def count(branch: str, others: tuple[str, ...]) -> int | None:
        if not ids.keys() >= {branch, *others}:
            return None
        wanted, unwanted = bits[ids[branch]], sum({bits[ids[name]] for name in others})
        counts = commits_by_mask.items()
        return sum(number for mask, number in counts if mask & wanted and not mask & unwanted)

    return [count(*comparison) for comparison in comparisons]


def _history(repository: Repository, tips: Collection[str]) -> Iterator[list[str]]:
    """Yield each commit that some of `tips` lack, followed by its parents. Children come first."""
    if tips:
        base = repository.git.ask("merge-base", "--octopus", *tips)
        shared = ["--not", base] if base else []
        listing = repository.git.run("rev-list", "--topo-order", "--parents", *tips, *shared, "--")
        yield from map(str.split, listing.text.splitlines())
