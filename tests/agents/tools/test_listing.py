"""An excerpt shows the lines that were asked for, and knows which it showed."""

import re

import pytest

from workbench.agents.tools.base import ToolError
from workbench.agents.tools.listing import numbered_lines
from workbench.workspace.repository import Repository
from workbench.workspace.secrets import Secrets

CALC = b"""\
import math

print("loaded")


class Stack:
    "A stack."

    # Adds an item.
    @logged
    def push(self, item):
        self.items.append(item)

    @property
    def size(self):
        return 1

    def clear(self):
        pass

    @size.setter
    def size(self, value):
        pass


class Queue:
    def clear(self):
        pass

    def area(self):
        pass


def area(r):
    return math.pi * r * r
"""


@pytest.fixture
def secrets(bench):
    return Secrets(Repository.around(bench.root))


def numbers(found):
    return [int(number) for number in re.findall(r"(?m)^(\d+)\t", found.text)]


def covered(found):
    return [number for low, high in found.shown for number in range(low, high + 1)]


@pytest.mark.parametrize(
    ("symbol", "shown"),
    [
        ("Stack.push", ((9, 12),)),
        ("Stack::push", ((9, 12),)),
        ("push", ((9, 12),)),
        ("size", ((14, 16), (21, 23))),
        ("area", ((34, 35),)),
        ("Queue", ((26, 31),)),
        ("(imports)", ((1, 1),)),
        ("(top)", ((3, 3),)),
        ("Stack.(body)", ((6, 7),)),
    ],
)
def test_a_symbol_is_read_under_the_name_of_its_claim(secrets, symbol, shown):
    found = numbered_lines("calc.py", CALC, secrets, symbol=symbol)
    assert found.shown == shown and numbers(found) == covered(found)
    assert not found.stopped_early


@pytest.mark.parametrize(
    ("path", "symbol", "said"),
    [
        ("calc.py", "clear", "one of: Stack.clear, Queue.clear"),
        ("calc.py", "psuh", "closest are: Stack.push"),
        ("calc.py", "zzz", "It has: Stack, Stack.push"),
        ("calc.txt", "push", "has no symbols"),
    ],
)
def test_a_name_that_is_not_one_symbol_is_refused_with_choices(secrets, path, symbol, said):
    with pytest.raises(ToolError, match=said):
        numbered_lines(path, CALC, secrets, symbol=symbol)


@pytest.mark.parametrize("symbol", [None, "Stack", "size"])
def test_following_each_start_reads_every_line_once(secrets, symbol):
    pages = [numbered_lines("calc.py", CALC, secrets, symbol=symbol, limit=30)]
    while start := re.search(r"Give start=(\d+) ", pages[-1].text):
        pages.append(
            numbered_lines("calc.py", CALC, secrets, symbol=symbol, start=int(start[1]), limit=30)
        )

    whole = numbered_lines("calc.py", CALC, secrets, symbol=symbol)
    assert [number for page in pages for number in numbers(page)] == numbers(whole)
    assert all(numbers(page) == covered(page) for page in pages)
    assert len(pages) > 1 and [page for page in pages if not page.stopped_early] == pages[-1:]


def test_a_long_line_is_shortened_unless_it_is_read_alone(secrets):
    data = b"a\n" + b"x" * 5000 + b"\n"
    assert numbered_lines("f", data, secrets).shortened == (2,)
    alone = numbered_lines("f", data, secrets, start=2, end=2)
    assert alone.text == "2\t" + "x" * 5000 and not alone.shortened


def test_a_range_outside_the_lines_shows_none(secrets):
    past = numbered_lines("calc.py", CALC, secrets, start=99)
    beside = numbered_lines("calc.py", CALC, secrets, symbol="push", end=3)
    assert (past.text, beside.text) == ("It has 35 lines.", "It is on lines 9-12.")
    assert past.shown == beside.shown == ()


def test_the_beginning_of_a_large_file_has_stopped_early(secrets):
    assert numbered_lines("f", b"a\nb", secrets, size=99).stopped_early
    assert not numbered_lines("f", b"a\nb", secrets, size=99, end=1).stopped_early
