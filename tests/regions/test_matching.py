import random
from itertools import pairwise

import pytest

from workbench.regions.matching import matches


class Counted(int):
    """An element that counts how often it is looked up."""

    lookups = 0

    def __hash__(self):
        Counted.lookups += 1
        return super().__hash__()


@pytest.mark.parametrize("distinct", [1, 3, 50, 10_000])
def test_pairs_are_equal_and_in_order(distinct):
    chance = random.Random(distinct)
    old = [chance.randrange(distinct) for _ in range(600)]
    new = [chance.randrange(distinct) if chance.random() < 0.1 else value for value in old]
    pairs = matches(old, new)
    assert len(pairs) > 200 and all(old[i] == new[j] for i, j in pairs)
    assert all(a < c and b < d for (a, b), (c, d) in pairwise(pairs))


@pytest.mark.parametrize("period", [2, 10**6])
def test_the_work_grows_in_step_with_the_length(period):
    def lookups(length):
        old = [Counted(n % period) for n in range(length)]
        new = [Counted(-1) if n % 50 == 0 else value for n, value in enumerate(old)]
        Counted.lookups = 0
        assert matches(old, new)
        return Counted.lookups

    assert lookups(8000) < 10 * lookups(1000)
