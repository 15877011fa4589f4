import pytest

from tests.support.regions import merged, symbols, touched

SOURCE = '''\
"""Sums."""

import math
from os.path import join

LIMIT = 3


# Adds.
@cache
def add(a, b):
    def twice(x):
        return 2 * x

    total = a + b
    return total


class Stack:
    """Last in, first out."""

    size: int = 0

    @property
    def top(self):
        return 1

    @top.setter
    def top(self, item):
        pass

    def pop(self):
        return 2


if __name__ == "__main__":
    x = add(1, 2)
'''
POP = "        return 2\n"
GUARD = '\n\nif __name__ == "__main__":'


def changed(*pairs, source=SOURCE):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert source.count(old) == 1
        source = source.replace(old, new)
    return source


def test_a_region_takes_in_its_decorators_and_leading_comments():
    assert symbols("m.py", SOURCE) == [
        ("LIMIT", 6, 6),
        ("add", 9, 16),
        ("add.twice", 12, 13),
        ("Stack", 19, 33),
        ("Stack.size", 22, 22),
        ("Stack.top", 24, 26),
        ("Stack.top", 28, 30),
        ("Stack.pop", 32, 33),
    ]


@pytest.mark.parametrize(
    ("old", "new", "regions"),
    [
        ("a + b", "b + a", {"add"}),
        ("2 * x", "x + x", {"add.twice"}),
        ("# Adds.", "# Sums.", {"add"}),
        ("LIMIT = 3", "LIMIT = 4", {"LIMIT"}),
        ("        pass", "        return", {"Stack.top"}),
        ("first out", "first off", {"Stack.(body)"}),
        ("class Stack:", "class Stack(list):", {"Stack.(body)"}),
        ("class Stack:", "class Pile:", {"Stack", "Pile"}),
        ("size: int = 0\n", "size: int = 0\n    cap: int = 9\n", {"Stack.cap", "Stack.(order)"}),
        (POP, POP + "\n    def peek(self):\n        pass\n", {"Stack.peek"}),
        ("add(1, 2)", "add(2, 1)", {"(top)"}),
        ("import math\n", "import math\nimport re as regex\n", {"regex+"}),
        ("import join", "import join, split", {"split+"}),
        ("import join", "import (\n    join,\n)", {"(imports)"}),
        ("import math\n", "", {"math"}),
        ("from os.path import", "from shlex import", {"join"}),
        ("LIMIT = 3\n", "LIMIT = 3\n\n", {"(spacing)+"}),
        ("total = a + b", "total = (a + b", {"add"}),
        ("        return 1", '        return """1', {"Stack.top"}),
        (POP, POP + "        oops(\n", {"Stack.pop"}),
    ],
)
def test_a_change_claims_the_difference_it_makes(old, new, regions):
    assert touched("m.py", SOURCE, changed(old, new)) == regions


def test_moving_a_definition_writes_its_name():
    moved = changed("LIMIT = 3\n", "", GUARD, "\nLIMIT = 3\n" + GUARD)
    assert touched("m.py", SOURCE, moved) == {"LIMIT"}


def test_a_blank_line_in_a_string_is_content():
    assert touched("m.py", 'X = """a\nb"""\n', 'X = """a\n\nb"""\n') == {"X"}


def test_an_error_in_the_base_widens_only_its_own_region():
    broken = changed("return 1", "return 1 $ 1")
    assert touched("m.py", broken, changed("a + b", "b + a", source=broken)) == {"add"}


@pytest.mark.parametrize(
    ("spot", "ours", "theirs", "both"),
    [
        ("import math\n", "{}import re\n", "{}import os\n", "{}import os\nimport re\n"),
        ("import join", "{}, split", "{}, isdir", "{}, isdir, split"),
        (
            "import join",
            "import (\n    join,\n    split,  # why\n)",
            "{}, sep",
            "import (\n    join,\n    sep,\n    split,  # why\n)",
        ),
        (
            "import join\n",
            "{}from re import sub\n",
            "{}from re import match\n",
            "{}from re import match, sub\n",
        ),
        (
            "import join\n",
            "{}\n\ndef one():\n    pass\n",
            "{}import re\n",
            "{}import re\n\n\ndef one():\n    pass\n",
        ),
        (
            POP,
            "{}\n\ndef one():\n    pass\n",
            "{}\n    def two(self):\n        pass\n",
            "{}\n    def two(self):\n        pass\n\n\ndef one():\n    pass\n",
        ),
        (
            POP,
            "{}\n    def one(self):\n        pass\n",
            "{}\n    # Two.\n    def two(self):\n        pass\n",
            "{}\n    def one(self):\n        pass\n"
            "\n    # Two.\n    def two(self):\n        pass\n",
        ),
        ("LIMIT = 3\n", "LIMIT = 4\n", "{}MORE = LIMIT + 1\n", "LIMIT = 4\nMORE = LIMIT + 1\n"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_additions_at_one_spot_merge_byte_for_byte(spot, ours, theirs, both, ending):
    base, left, right, expected = (
        changed(spot, text.format(spot)).replace("\n", ending)
        for text in ("{}", ours, theirs, both)
    )
    assert merged("m.py", base, left, right) == expected


def test_an_addition_stays_above_a_new_guard_and_below_a_new_docstring():
    base = "def a():\n    pass\n"
    ours = f'"""Doc."""\n\n{base}{GUARD}\n    a()\n'
    theirs = f"import os\n\n{base}\n\ndef b():\n    pass\n"
    expected = f'"""Doc."""\n\nimport os\n\n{base}\n\ndef b():\n    pass\n{GUARD}\n    a()\n'
    assert merged("m.py", base, ours, theirs) == merged("m.py", base, theirs, ours) == expected


def test_an_import_stays_below_the_changed_statement_that_it_needs():
    base = "import sys\nsys.path.append('a')\n"
    ours = "import sys\nsys.path.append(\n    'b'\n)\n"
    assert merged("m.py", base, ours, base + "import lib\n") == ours + "import lib\n"


def test_one_import_added_at_two_spots_is_kept_at_the_first():
    ours, theirs = (
        changed("LIMIT = 3\n", "LIMIT = 3\nimport re\n"),
        changed("math\n", "math\nimport re\n"),
    )
    assert merged("m.py", SOURCE, ours, theirs) == theirs


def test_one_import_under_two_conditions_is_not_the_same_import():
    base = "if A:\n    import a\n\nX = 1\n\nif B:\n    import b\n"
    ours, theirs = (
        changed(f"import {n}\n", f"import {n}\n    import c\n", source=base) for n in "ab"
    )
    assert merged("m.py", base, ours, theirs) == {"c"}


def test_a_byte_order_mark_and_a_missing_final_newline_are_kept():
    base = "\ufeffA = 1"
    assert merged("m.py", base, base + "\nB = 2", base + "\nC = 3") == base + "\nB = 2\nC = 3"


@pytest.mark.parametrize(
    ("ours", "theirs", "contested"),
    [
        (("2 * x", "x + x"), ("return total", "return -total"), "add"),
        (("math\n", "math\nfrom a import n\n"), ("LIMIT", "from b import n\nLIMIT"), "n"),
        (("math\n", "math\nimport n\n"), (GUARD, "\n\ndef n():\n    pass\n" + GUARD), "n"),
        (("class Stack:", "class Pile:"), (POP, POP + "\n    def n(self): ...\n"), "Stack"),
        (("= 0\n", "= 0\n    a: int\n"), (POP, POP + "\n    b: int\n"), "Stack.(order)"),
        (("import math\n", ""), ("a + b", "math.fsum([a, b])"), "math"),
        (
            ("LIMIT = 3\n", "", GUARD, "\nLIMIT = 3\n" + GUARD),
            ("# Adds.", "N = LIMIT\n\n# Adds."),
            "LIMIT",
        ),
    ],
)
def test_what_does_not_commute_is_refused_by_name(ours, theirs, contested):
    left, right = changed(*ours), changed(*theirs)
    assert merged("m.py", SOURCE, left, right) == merged("m.py", SOURCE, right, left) == {contested}


def test_the_very_same_change_on_both_sides_merges():
    both = changed("a + b", "b + a")
    ours, theirs = changed("= 3", "= 4", source=both), changed("return 1", "return 0", source=both)
    assert merged("m.py", SOURCE, ours, theirs) == changed("= 3", "= 4", source=theirs)
