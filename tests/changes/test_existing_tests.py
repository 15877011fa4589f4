"""Which changes need the head's tests to be run on the new code, and what that tree holds."""

import json

import pytest

from workbench.changes.added_tests import only_adds_tests
from workbench.changes.existing_tests import old_tests_for
from workbench.events.plans import Chore, Task
from workbench.events.settings import Settings

PYTHON = "from calc import add\n\n\nclass T:\n    def test_a(self):\n        assert add(1, 1)\n"
SCRIPT = """\
import { add } from './calc';

describe('calc', () => {
  it('a', () => {
    add();
  });
});
"""
GO = 'package calc\n\nimport (\n\t"testing"\n)\n\nfunc TestA(t *testing.T) {\n\tadd()\n}\n'
RUST = """\
pub fn one() -> i32 { 1 }

#[cfg(test)]
mod tests {
    #[test]
    fn a() { assert_eq!(super::one(), 1) }
}
"""


def in_suite(text):
    return SCRIPT.removesuffix("});\n") + f"\n  {text}\n}});\n"


def with_row(path, source, row):
    """Return a case in which a table's `row` is repeated with another value."""
    return (
        path,
        source.replace("ROWS", row),
        source.replace("ROWS", f"{row}, {row.replace('1', '2')}"),
    )


ADDITIONS = [
    with_row("t.py", "@mark.parametrize('n', [ROWS])\ndef test_a(n): ...\n", "1"),
    with_row("t.py", "ALL = [ROWS]\n@mark.parametrize(('a', 'b'), ALL)\ndef test_a(): ...\n", "1"),
    with_row("t.js", "const all = {ROWS};\nfor (const c in all) {\n  f(c);\n}\n", "a1: 0"),
    with_row("t.js", "test.each([ROWS])('a', (n) => {});\n", "1"),
    with_row("t.ts", "const all: C[] = [ROWS];\nfor (const c of all) {\n  f(c);\n}\n", "{ n: 1 }"),
    with_row("t.go", "func T() {\n\tall := []C{ROWS}\n\tfor _, c := range all {\n\t}\n}\n", "{1}"),
    ("t.py", PYTHON, PYTHON + "\n    # Why.\n    def test_b(self):\n        pass\n"),
    ("t.py", PYTHON, "import os\n" + PYTHON.replace("import add", "import add, sub") + "N = 1\n"),
    ("t.py", PYTHON, PYTHON + "class U:\n    def setUp(self):\n        pass\n"),
    ("t.py", PYTHON, PYTHON + "@pytest.fixture\ndef data():\n    return 1\n"),
    ("t.js", SCRIPT, in_suite("it('b', () => {\n    add();\n  });")),
    ("t.js", SCRIPT, SCRIPT + "describe('b', () => {\n  beforeEach(() => {});\n});\n"),
    ("t.go", GO, GO.replace('\t"testing"', '\t"os"\n\t"testing"') + "\nfunc TestB() {}\n"),
    ("t.snap", "a = 1;\n\nc = 3;\n", "a = 1;\n\nb = 2;\n\nc = 3;\n"),
]
CHANGES = [
    with_row(
        "t.py", "def test_a():\n    expected = [ROWS]\n    assert f() == expected\n", "(1, 0)"
    ),
    with_row("t.py", "def test_a():\n    for n in [ROWS]:\n        push(n)\n", "1"),
    with_row("t.js", "const all = {ROWS};\nfor (const c in all) {\n  f(c);\n}\n", "a: 1"),
    ("t.js", "test.each([1])('a', f);\n", "test.each([2])('a', f);\n"),
    ("t.py", PYTHON, PYTHON.replace("    def", "    @skip\n    def")),
    ("t.py", PYTHON, PYTHON.replace("class", "@skip\nclass")),
    ("t.py", PYTHON, PYTHON.replace("        assert", "        return\n        assert")),
    ("t.py", PYTHON, PYTHON + "    def setUp(self):\n        pass\n"),
    ("t.py", PYTHON, PYTHON + "def add(a, b):\n    return 2\n"),
    ("t.py", PYTHON, PYTHON + "from fake import add\n"),
    ("t.py", PYTHON, PYTHON + "class T:\n    pass\n"),
    ("t.py", PYTHON, PYTHON + "del T\n"),
    ("t.py", PYTHON, PYTHON + "pytestmark = skip\n"),
    ("t.py", PYTHON, PYTHON + "@pytest.fixture(autouse=True)\ndef data():\n    pass\n"),
    ("t.js", SCRIPT, SCRIPT.replace("it(", "it.skip(")),
    ("t.js", SCRIPT, in_suite("it.only('b', () => {});")),
    ("t.js", SCRIPT, SCRIPT + "describe.only('b', () => {\n  it('b', () => {});\n});\n"),
    ("t.js", SCRIPT, SCRIPT + "jest.mock('./calc');\n"),
    ("t.go", GO, GO + "\nfunc TestMain(m *testing.M) {}\n"),
    ("t.snap", "a = `\n1\n`;\n", "a = `\n1\n2\n`;\n"),
    ("expected.txt", "1\n", "1\n2\n"),
]


@pytest.mark.parametrize("case", ADDITIONS + CHANGES)
def test_additions_are_told_from_changes(case):
    path, before, after = case
    assert only_adds_tests(path, before.encode(), after.encode()) == (case in ADDITIONS)


@pytest.fixture
def restored(trees):
    """Return the files of the tree with the head's tests, or None if none is needed."""

    def files(before, changes, test="pytest", chore=None):
        head, tree = trees(before), trees(before | changes)
        given = chore and Chore(kind="sync", base=head, tree=trees(before | chore))
        task = Task(id="a", title="A", writes=(), chore=given)
        old = old_tests_for(trees.objects, Settings(test=test), task, head, tree)
        read = trees.objects.read
        return old and {
            path: read(entry.id).decode() for path, entry in trees.objects.walk(old.tree)
        }

    return files


@pytest.mark.parametrize(
    ("path", "before", "after", "test"),
    [
        ("tests/test_a.py", PYTHON, None, "pytest"),
        ("pytest.ini", None, "[pytest]\n", "pytest"),
        ("src/conftest.py", None, "def pytest_runtest_call(): pass\n", "pytest"),
        ("pyproject.toml", "", "[tool.pytest.ini_options]\naddopts = '-k x'\n", "pytest"),
        ("web/vitest.config.ts", "a", "b", "npm test"),
        ("Makefile", "a", "b", "make -s check"),
        ("GNUmakefile", None, "test:\n", "make test"),
        ("ci/all", "a", "b", "./ci/all --fast"),
        ("run.py", "a", "b", "'/usr/bin/python3.11' -B run.py"),
    ],
)
def test_tests_and_how_they_run_are_restored(restored, path, before, after, test):
    head = {"calc.py": "old"} | ({} if before is None else {path: before})
    assert restored(head, {"calc.py": "new", path: after}, test) == head | {"calc.py": "new"}


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("tests/test_b.py", None, "import sys\nsys.path.append('.')\n"),
        ("tests/conftest.py", None, "@pytest.fixture\ndef data(): pass\n"),
        ("tests/data.json", None, "{}"),
        ("pyproject.toml", "[project]\n", "[project]\ndependencies = ['x']\n"),
        ("package.json", '{"scripts": {"test": "jest"}}', '{"scripts": {"test": "jest", "b": ""}}'),
        ("Makefile", "a", "b"),
        ("src/lib.rs", RUST, RUST.replace("{ 1 }", "{ 2 }")),
        ("src/lib.rs", RUST, RUST.removesuffix("}\n") + "    #[test]\n    fn b() {}\n}\n"),
    ],
)
def test_other_changes_need_no_second_run(restored, path, before, after):
    assert restored({path: before}, {path: after}) is None


def test_a_script_is_restored_but_not_the_program_that_it_tests(restored):
    head = {"all.sh": "sh check.sh; python calc.py", "check.sh": "old", "calc.py": "old"}
    files = restored(head, {"check.sh": "new", "calc.py": "new"}, "sh all.sh")
    assert files == head | {"calc.py": "new"}


def test_a_package_keeps_its_new_dependencies(restored):
    new = {"scripts": {"test": "true", "b": "b"}, "dependencies": {"x": "1"}, "jest": {}}
    files = restored(
        {"package.json": '{"scripts": {"test": "jest"}}'}, {"package.json": json.dumps(new)}
    )
    assert json.loads(files["package.json"]) == {
        "scripts": {"test": "jest", "b": "b"},
        "dependencies": {"x": "1"},
    }


def test_the_tests_inside_a_rust_file_are_restored_beside_its_new_code(restored):
    files = restored({"src/lib.rs": RUST}, {"src/lib.rs": RUST.replace("1", "2")})
    assert files["src/lib.rs"].split() == RUST.replace("{ 1 }", "{ 2 }").split()


def test_only_an_agents_changes_to_the_tests_of_a_sync_count(restored):
    head, theirs = {"test_a.py": "a = 1\n"}, {"test_a.py": "a = 2\n"}
    assert restored(head, theirs, chore=theirs) is None
    assert restored(head, {"test_a.py": "a = 3\n"}, chore=theirs) == theirs
