"""The benchmark's judge of merges has to notice a wrong one, or its count of none means nothing."""

import pytest

from benchmarks import bindings
from benchmarks.second_opinion import faults

PYTHON = {
    "base": "import a\n\ndef f():\n    x = 1\n    y = 2\n",
    "ours": "import a\nimport b\n\ndef f():\n    x = 1\n    y = 2\n\n# G\ndef g():\n    pass\n",
    "theirs": "import a\nimport b\n\ndef f():\n    x = 1\n    y = 3\n\nH = 1\n",
    "merged": "import a, b\n\ndef f():\n    x = 1\n    y = 3\n\n# G\ndef g():\n    pass\n\nH = 1\n",
}
GO = {
    "base": 'package m\n\nimport "a"\n\nfunc F() {\n\tx()\n}\n',
    "ours": 'package m\n\nimport "a"\nimport "b"\n\nfunc F() {\n\tx()\n}\n\nfunc G() {\n}\n',
    "theirs": 'package m\n\nimport "a"\n\nfunc F() {\n\ty()\n}\n',
    "merged": 'package m\n\nimport (\n\t"a"\n\t"b"\n)\n\nfunc F() {\n\ty()\n}\n\nfunc G() {\n}\n',
}


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("m.py", "a, b", "a"),
        ("m.py", "a, b", "a, b, b"),
        ("m.py", "y = 3", "y = 2"),
        ("m.py", "    x = 1\n    y = 3\n", "    y = 3\n    x = 1\n"),
        ("m.py", "# G\n", ""),
        ("m.py", "# G\ndef g():\n    pass\n\nH = 1\n", "# G\nH = 1\n\ndef g():\n    pass\n"),
        ("m.py", "H = 1\n", "H = 1\nH = 1\n"),
        ("m.py", "H = 1\n", "    H = 1\n"),
        ("m.py", "H = 1\n", "H = (\n"),
        ("m.go", '\t"b"\n', ""),
        ("m.go", "y()", "x()"),
        ("m.go", "func F() {\n\ty()\n}\n\nfunc G() {\n}", "func G() {\n}\n\nfunc F() {\n\ty()\n}"),
    ],
)
def test_a_merge_passes_only_as_long_as_it_is_right(path, old, new):
    versions = PYTHON if path == "m.py" else GO
    assert not list(faults(path, **versions))
    assert list(faults(path, **versions | {"merged": versions["merged"].replace(old, new)}))


def edited(text, *changes):
    for old, new in changes:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


def versions(base, ours, theirs):
    """The two sides' edits, apart and then together."""
    sides = {"base": [], "ours": ours, "theirs": theirs, "merged": ours + theirs}
    return {name: edited(base, *changes) for name, changes in sides.items()}


SHARED_PYTHON = versions(
    '''class Box:
    def open(self, path):
        """Open it.

        :param path: Where.
        """
        mode = "r"
        if path:
            check(path)
        return load(path)
''',
    ours=[
        ("self, path", "self, path, retry=0"),
        ("Where.\n", "Where.\n        :param retry: How often.\n"),
        ("check(path)\n", "check(path)\n            # Once more.\n            again(retry)\n"),
        ("load(path", "load(path, retry=retry"),
    ],
    theirs=[
        ("):\n", ", quiet=False):\n"),
        ('        """\n', '        :param quiet: Whether to log.\n        """\n'),
        ("        return", "        if quiet:\n            check(path)\n        return"),
        ("return load(", "return load(\n            "),
    ],
)
SHARED_GO = versions(
    "package m\n\ntype T struct {\n\ta int\n}\n\nfunc F() {\n\tx()\n\tz()\n}\n",
    ours=[("\ta int\n", "\ta    int\n\tlong int\n"), ("x()\n", "x()\n\tif a {\n\t\tlog()\n\t}\n")],
    theirs=[("int\n}", "int\n\tb int\n}"), ("\tz()", "\tif b {\n\t\tlog()\n\t}\n\tz()")],
)
AGAIN = "            # Once more.\n            again(retry)\n"
QUIET = "        if quiet:\n            check(path)\n"
RETRY = "        :param retry: How often.\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "fault"),
    [
        ("m.py", ", quiet=False", "", "has lost `quiet = False`"),
        ("m.py", ", retry=retry", "", "has lost `retry=retry`"),
        ("m.py", RETRY, "", "has lost `:param retry: How often.`"),
        ("m.py", "            # Once more.\n", "", "has lost `# Once more.`"),
        ("m.py", QUIET, "        if quiet:\n            pass\n", "has lost `check()`"),
        ("m.py", "retry=0, ", "retry=0, *, ", "has lost `quiet = False`"),
        ("m.py", "            again(", "        again(", "has lost `again()`"),
        ("m.py", QUIET, QUIET * 2, "has `if quiet:` doubled"),
        ("m.py", RETRY, RETRY * 2, "has `:param retry: How often.` doubled"),
        ("m.py", QUIET, QUIET + "        del mode\n", "has `del mode` in excess"),
        ("m.py", "path, retry=0", "retry, path", "has lost `retry = 0`"),
        ("m.py", "self, path", "path, self", "has `path` reordered"),
        ("m.py", AGAIN + QUIET, QUIET + AGAIN, "has `again()` moved out of `if path:`"),
        ("m.go", "\tb int\n", "", "has lost `b int`"),
        ("m.go", "\tif b {\n\t\tlog()\n", "\tif b {\n", "has lost `log()`"),
        ("m.go", "\t}\n\tif b", "\tif b", "has lost `}`"),
        ("m.go", "\tlong int\n", "\tlong int\n" * 2, "has `long int` doubled"),
        ("m.go", "\ta    int\n\tlong int\n", "\tlong int\n\ta int\n", "has `long int` reordered"),
    ],
)
def test_a_fault_is_named_in_a_definition_that_both_sides_changed(path, old, new, fault):
    right = SHARED_PYTHON if path == "m.py" else SHARED_GO
    assert not list(faults(path, **right))
    wrong = right | {"merged": edited(right["merged"], (old, new))}
    assert any(found.endswith(fault) for found in faults(path, **wrong))


def test_a_statement_may_not_move_past_another():
    base = "def f():\n    a()\n    b()\n"
    right = versions(base, [("a()\n", "a()\n    x()\n")], [("b()\n", "b()\n    y()\n")])
    assert not list(faults("m.py", **right))
    wrong = right | {"merged": "def f():\n    a()\n    b()\n    x()\n    y()\n"}
    assert list(faults("m.py", **wrong)) == ["f has `b()` reordered"]


@pytest.mark.parametrize("line", ["    It is safe.\n", "    # Safe.\n", "    lock()\n"])
def test_what_both_sides_add_is_kept_once(line):
    base = 'def f():\n    """Do it.\n\n    Now.\n    """\n    a()\n    b()\n'
    spot = '    """\n' if "It" in line else "    a()\n"
    both = edited(base, (spot, line + spot))
    sides = versions(both, [("f()", "f(x=0)")], [("b()", "c()")]) | {"base": base}
    assert not list(faults("m.py", **sides))
    doubled = sides | {"merged": edited(sides["merged"], (line, line * 2))}
    assert any(fault.endswith("doubled") for fault in faults("m.py", **doubled))


def test_two_methods_of_one_name_are_not_both_kept():
    base, first, second = "class C:\n    x = 1\n", *(f"    def f(s): return {n}\n" for n in "12")
    found = faults("m.py", base, base + first, base + second, base + first + second)
    assert list(found) == ["C.f was added by both sides, in different forms"]


def test_two_replacements_of_one_statement_are_not_both_kept():
    sources = (f"def f():\n    {body}\n" for body in ("x = 1", "x = 2", "x = 3", "x = 2; x = 3"))
    assert list(faults("m.py", *sources)) == ["f has two replacements for `x = 1`"]


def test_each_side_may_replace_one_of_two_equal_statements():
    base = "def f():\n    x = 0\n    a()\n    x = 0\n"
    right = versions(base, [("0\n    a()", "1\n    a()")], [("a()\n    x = 0", "a()\n    x = 2")])
    assert not list(faults("m.py", **right))
    wrong = right | {"merged": right["merged"] + "    x = 0\n"}
    assert list(faults("m.py", **wrong)) == ["f has `x = 0` in excess"]


def test_arguments_merge_in_a_call_inside_a_comprehension():
    base = "def f():\n    return [x for x in g(a)]\n"
    right = versions(base, [("(a", "(b")], [(")]", ", k=1)]")])
    assert not list(faults("m.py", **right))
    assert list(faults("m.py", **right | {"merged": right["ours"]})) == ["f has lost `k=1`"]


def test_a_removal_does_not_hide_a_change():
    found = faults("m.py", "def f():\n    a()\n", "", "def f():\n    a()\n    b()\n", "")
    assert list(found) == ["f was removed by one side and changed by the other"]


@pytest.mark.parametrize(
    ("definition", "call"),
    [
        ("def f(a{}): ...", "f(1, {})"),
        ("class C:\n    def f(self, a{}): ...", "c.f(1, {})"),
        ("class C:\n    @staticmethod\n    def f(a{}): ...", "C.f(1, {})"),
        ("class C:\n    def __init__(self, a{}): ...", "lib.C(1, {})"),
        (
            "class C:\n    def __init__(self, a{}): ...",
            "class D(C):\n    def __init__(self):\n        super().__init__(1, {})",
        ),
    ],
)
def test_an_argument_in_another_file_keeps_its_parameter(definition, call):
    def found(argument, merged_parameters):
        ours = {"lib.py": definition.format(", x=0"), "use.py": ""}
        theirs = {"lib.py": definition.format(", y=0"), "use.py": call.format(argument)}
        merged = theirs | {"lib.py": definition.format(merged_parameters)}
        return list(bindings.faults(ours, theirs, merged))

    assert not found("2", ", y=0, x=0")
    assert not found("y=2", ", x=0, y=0")
    [shifted] = found("2", ", x=0, y=0")
    assert "passes `2` to x of lib.py::" in shifted
    assert shifted.endswith("not to y")
    [unknown] = found("y=2", ", x=0")
    assert "passes `y=2` to no parameter" in unknown


def test_an_argument_keeps_its_field_of_a_dataclass():
    def files(*fields, call=""):
        return {"m.py": "class C:\n" + "".join(f"    {name}: int\n" for name in fields) + call}

    found = bindings.faults(files("x"), files("y", call="C(2)"), files("x", "y", call="C(2)"))
    assert list(found) == ["m.py: passes `2` to x of m.py::C:__init__, not to y"]
