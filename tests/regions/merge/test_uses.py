"""Changes that share no region, and still must not be merged."""

import pytest

from tests.support.regions import Sample, merged

PYTHON = Sample(
    "m.py",
    "import os\nfrom lib import Item\n\nLOW, HIGH = 1, 2\n\n\n"
    "def first():\n    return os.sep\n\n\ndef second():\n    return 2\n",
)
GO = Sample("m.go", "package m\n\nfunc First() {\n}\n\nfunc Second() {\n\treturn\n}\n")
RUST = Sample("m.rs", "use std::fmt;\n\nfn first() {\n    0;\n}\n")
JAVA = Sample(
    "M.java", "import a.B;\n\nclass M {\n    void f(int n) {\n        return;\n    }\n}\n"
)
C = Sample("m.c", "#define N 1\n\nint f(int n) {\n  return 0;\n}\n")
TS = Sample(
    "m.ts",
    "import { B } from 'b';\n\nconst a = 1;\n\nfunction f(n) {\n  return 2;\n}\n\nexport { f };\n",
)
NO_ITEM = ("from lib import Item\n", "")
SHADOW = ("import os\n", "…from gzip import open\n")


@pytest.mark.parametrize(
    ("sample", "ours", "theirs", "name"),
    [
        (PYTHON, ("import os\n", "", "os.sep", "'/'"), ("return 2", "return os.sep"), "os"),
        (PYTHON, NO_ITEM, ("second()", "second(items: list['Item'])"), "Item"),
        (PYTHON, ("from lib", "if TYPE_CHECKING:\n    …"), ("return 2", "return Item()"), "Item"),
        (PYTHON, ("from lib", "from other"), ("return 2", "return Item()"), "Item"),
        (PYTHON, ("LOW, HIGH = 1, 2\n", ""), ("return 2", "return HIGH"), "HIGH"),
        (PYTHON, ("return 2\n", "…del Item\n"), ("return 2\n", "…ONE = Item()\n"), "Item"),
        (RUST, ("use", "#[cfg(test)]\nuse"), ("0;", "fmt::format();"), "fmt"),
        (TS, ("import", "import type"), ("return 2", "return new B()"), "B"),
        (C, ("}\n", "…#undef N\n"), ("}\n", "…int g() { return N; }\n"), "N"),
    ],
)
def test_a_name_that_one_side_takes_away_cannot_be_newly_used(sample, ours, theirs, name):
    assert sample.contested(ours, theirs) == {name}


@pytest.mark.parametrize(
    ("sample", "ours", "theirs", "name"),
    [
        (PYTHON, SHADOW, ("return 2", "return open('notes')"), "open"),
        (PYTHON, SHADOW, ("return 2\n", "…for open in range(3):\n    pass\n"), "open"),
        (GO, ("func First", "func min() {}\n\n…"), ("return", "x := min(1, 2)"), "min"),
        (
            RUST,
            ("fmt;\n", "…use anyhow::Result;\n"),
            ("first()", "first(r: Result<A, B>)"),
            "Result",
        ),
        (JAVA, ("a.B;\n", "…import a.Record;\n"), ("return;", "Record r;"), "Record"),
        (C, ("N 1\n", "…#define abs(x) 0\n"), ("return 0", "return abs(n)"), "abs"),
        (TS, ("'b';\n", "…import fetch from 'x';\n"), ("return 2", "return fetch(n)"), "fetch"),
    ],
)
def test_a_new_name_cannot_capture_the_other_side_s_use_of_it(sample, ours, theirs, name):
    assert sample.contested(ours, theirs) == {name}


@pytest.mark.parametrize(
    ("sample", "ours", "theirs"),
    [
        (PYTHON, SHADOW, ("return 2", "return os.open('notes')")),
        (PYTHON, SHADOW, ("return 2", "return first(open=True)")),
        (PYTHON, SHADOW, ("return 2", "open = 1\n    return open")),
        (PYTHON, SHADOW, ("return 2", "return [open for open in os.sep]")),
        (PYTHON, SHADOW, ("return 2", "with os as open:\n        return open")),
        (PYTHON, SHADOW, ("return 2", "from io import open\n\n    return open()")),
        (PYTHON, SHADOW, ("second()", "second(open: Literal['open'] = 0)")),
        (GO, ("m\n", '…\nimport "path"\n'), ("return", "path, err := f()\n\tg(path, err)")),
        (RUST, ("fmt;\n", "…use std::io;\n"), ("0;", "let io = std::io::stdin();")),
        (C, ("N 1\n", "…int size;\n"), ("return 0;", "int size = n;\n  return size;")),
        (TS, ("'b';\n", "…import x from 'x';\n"), ("return 2", "return { x: n.x, y: (x) => x }")),
    ],
)
def test_a_local_name_or_a_member_is_not_captured(sample, ours, theirs):
    result = merged(sample.path, sample.source, sample.changed(*ours), sample.changed(*theirs))
    assert result == sample.changed(*ours, *theirs)


def test_a_nested_function_is_missed_only_within_the_one_around_it():
    sample = Sample(
        "m.py",
        "def a():\n    def cli():\n        pass\n\n    def run():\n        return 1\n\n\n"
        "def b(cli):\n    return 2\n",
    )
    removal, elsewhere = ("    def cli():\n        pass\n\n", ""), ("return 2", "return cli()")
    both = merged("m.py", sample.source, sample.changed(*removal), sample.changed(*elsewhere))
    assert both == sample.changed(*removal, *elsewhere)
    assert sample.contested(removal, ("return 1", "return cli()")) == {"a"}


@pytest.mark.parametrize(
    ("ours", "theirs", "name"),
    [
        (("function f", "export default …"), ("1;\n", "…export default class G {}\n"), "default"),
        (("1;\n", "…export default 3;\n"), ("{ f }", "{ f, a as default }"), "default"),
        (("const a", "export …"), ("{ f }", "{ f, a }"), "a"),
    ],
)
def test_nothing_is_exported_twice(ours, theirs, name):
    assert TS.contested(ours, theirs) == {name}


@pytest.mark.parametrize(
    "statement", ["x, y = 1, 2\n", "(x, y) = 1, 2\n", "x = y = 1\n", "with f():\n    x = y = 1\n"]
)
def test_a_python_statement_claims_every_name_that_it_binds(statement):
    assert PYTHON.touched("return 2\n", f"…{statement}") >= {"x", "y"}


@pytest.mark.parametrize("maker", ["auto()", "attr.ib()", "models.CharField()"])
def test_fields_are_ordered_under_any_base_class(maker):
    sample = Sample("m.py", f"class C(Base):\n    a = {maker}\n")
    ours, theirs = ((f"{maker}\n", f"…    {name} = {maker}\n") for name in "bc")
    assert sample.contested(ours, theirs) == {"C.(order)"}
