"""Additions whose place has a meaning. Either side may come first."""

import pytest

from tests.support.regions import Sample, merged

# A file with one gap, the lines that belong to one neighbour of the gap, and the other addition.
BELONGS_ABOVE = [
    ("m.py", "A = 1\n§", '"""About A."""\n', "B = 2\n"),
    ("m.py", "A = 1\n§Z = 9\n", '"""About A.\n\nMore.\n"""\n', "B = 2\n"),
    ("m.py", "A = 1\n§", '\n"""About it."""\n', "import os\n"),
    ("m.py", "class C:\n    a = 1\n§    z = 9\n", '    """About it."""\n', "    b = 2\n"),
    ("m.py", "def f(): ...\n§\n\ndef z(): ...\n", "# fmt: on\n", "def g(): ...\n"),
    ("m.py", "def f(): ...\n§def z(): ...\n", "f.hidden = True\n", "def g(): ...\n"),
    ("m.py", "class C:\n  def a(s): ...\n§", "  @a.setter\n  def a(s, v): ...\n", "  b = 1\n"),
    ("m.rb", "class C\n  def f; end\n§  def z; end\nend\n", "  private :f\n", "  def g; end\n"),
    ("m.rb", "class C\n  def f; end\n§end\n", "\n  memoize :f\n", "\n  def g; end\n"),
    ("m.rb", "def f; end\n§", "ruby2_keywords :f\n", "def g; end\n"),
    ("m.c", "int a;\n§int z;\n", "/**< About it. */\n", "int b;\n"),
    ("m.c", "int f() {}\n§\nint z;\n", "EXPORT_SYMBOL(f);\n", "\nint g() {}\n"),
    ("m.cpp", "int a;\n§int z;\n", "#pragma GCC diagnostic pop\n", "int b;\n"),
    ("m.cs", "class C {\n  int a;\n§  int z;\n}\n", "#pragma warning restore 1\n", "  int b;\n"),
    ("m.js", "const A = {};\n§function z() {}\n", "Object.freeze(A);\n", "function g() {}\n"),
]
BELONGS_BELOW = [
    ("m.py", "A = 1\n§def f(x): ...\n", "@overload\ndef f(x: int): ...\n", "def g(): ...\n"),
    ("m.py", "class C:\n§  def f(s): ...\n", "  @overload\n  def f(s): ...\n", "  b = 1\n"),
    ("m.py", "import a\n§import z\n", "# pylint: disable-next=all\n", "import b\n"),
    ("m.py", "A = 1\n§run()\nimport z\n", "# pylint: disable-next=all\n", "B = 2\n"),
    ("m.ts", "let a;\n§function f(x) {}\n", "function f(x: A): void;\n", "function g() {}\n"),
    ("m.ts", "class C {\n§  f(x) {}\n}\n", "  f(x: A): void;\n", "  g() {}\n"),
    ("m.ts", "let a;\n§run();\nfunction z() {}\n", "// @ts-expect-error\n", "let b;\n"),
    ("m.ts", "import a from 'a';\n§import z from 'z';\n", "// Slow.\n", "import b from 'b';\n"),
    ("m.js", "let a;\n\n§function f() {}\n", "/** @deprecated */\n\n", "function g() {}\n\n"),
    ("m.c", "int a;\n§int f() {}\n", "#pragma omp declare simd\n", "int g() {}\n"),
    ("m.c", "int a;\n\n§int f() {}\n", "#pragma acc routine\n\n", "int g() {}\n\n"),
    ("m.c", "§int f() {}\n", "#pragma CODE_SECTION(f)\n", "int g() {}\n"),
    ("m.c", "#include <a.h>\n§#include <z.h>\n", "// NOLINTNEXTLINE\n", "#include <b.h>\n"),
    ("m.cpp", "int a;\n\n§int f() {}\n", "/// About it.\n\n", "int g() {}\n\n"),
    ("m.cpp", "int a;\n\n§int f() {}\n", '_Pragma("inline");\n', "int g() {}\n\n"),
    ("m.cs", "class C {\n  int a;\n§  int z;\n}\n", "#pragma warning disable 1\n", "  int b;\n"),
    ("m.cs", "class C {\n§  int z;\n}\n", "  /// <summary/>\n\n", "  int b;\n"),
    ("m.go", "package m\n\n§var s string\n", "//go:embed a.txt\n\n", "var t string\n\n"),
    ("m.go", "package m\n\n§func f() {}\n", "//go:noinline\n", "func g() {}\n\n"),
    ("M.java", "class M {\n§  int z;\n}\n", "  /** About it. */\n\n", "  int b;\n\n"),
    ("M.java", "class M {\n§  int z;\n}\n", "  @Deprecated\n\n", "  int b;\n\n"),
    ("m.rs", "fn a() {}\n§make!();\n", "#[cfg(test)]\n", "fn g() {}\n"),
    ("m.rs", 'fn a() {}\n§extern "C" {\n    fn z();\n}\n', '#[link(name = "m")]\n', "fn g() {}\n"),
    ("m.rb", "class C\n  A = 1\n\n§  def f; end\nend\n", "  api :GET\n", "  def g; end\n\n"),
    ("m.rb", "class C\n§  def f; end\nend\n", "  memoize\n", "  def g; end\n"),
    ("m.rake", "A = 1\n§task :f do\nend\n", 'desc "Runs."\n', "def g; end\n"),
    ("m.md", "# T\n\n## A\n\nx\n\n§## Z\n", '<a name="z"></a>\n', "## B\n\ny\n\n"),
    ("m.md", "# T\n\n## A\n\nx\n\n§## Z\n", '<a id="z"></a>\n\n', "## B\n\ny\n\n"),
    ("m.md", "# T\n\n§## Z\n", "<!-- markdownlint-disable-next-line -->\n", "## B\n\n"),
]
STAYS_FIRST = [
    ("m.py", "§import z\n", "# Copyright A\n", "import b\n"),
    ("m.js", "§let z;\n", "/** @file Tools. */\n\n", "import b from 'b';\n"),
]
RUNS_THE_FILE = [
    ("m.py", "class A: ...\n§", "\nunittest.main()\n", "\nclass B: ...\n"),
    ("m.py", "app = App()\n§", "app.run(\n    1,\n)\n", "@app.get\ndef g(): ...\n"),
    ("m.py", "def a(): ...\n§", "# Go.\ncode = main()\nexit(code)\n", "def g(): ...\n"),
    ("m.py", "def a(): ...\n§", "try:\n    main()\nexcept E:\n    pass\n", "B = 2\n"),
    ("m.py", "def a(): ...\n§", "raise SystemExit(main())\n", "def g(): ...\n"),
    ("m.py", "def a(): ...\n§", "if '__main__' == __name__:\n    a()\n", "def g(): ...\n"),
    ("m.js", "function a() {}\n§", "main().catch(log);\n", "const B = 2;\n"),
    ("m.js", "function a() {}\n§", "if (require.main === module) {\n  a();\n}\n", "class B {}\n"),
    ("m.js", "test('a', f);\n§", "test.run();\n", "test('b', f);\n"),
    ("m.mjs", "function a() {}\n§", "(async () => {\n  await a();\n})();\n", "class B {}\n"),
    (
        "m.ts",
        "function a() {}\n§",
        "const server = listen();\nexport default server;\n",
        "let b;\n",
    ),
    ("m.rb", "class A; end\n§", "Minitest.run\n", "class B; end\n"),
    ("m.rb", "def a; end\n§", "main if $0 == __FILE__\n", "def g; end\n"),
    ("m.rb", "def a; end\n§", "a\n", "def g; end\n"),
]


def both_ways(path, base, ours, theirs):
    return merged(path, base, ours, theirs), merged(path, base, theirs, ours)


def assert_ordered(path, file, first, second):
    for ending in ("\n", "\r\n"):
        texts = (file.replace("§", text) for text in ("", first, second, first + second))
        base, ours, theirs, expected = (text.replace("\n", ending) for text in texts)
        for result in both_ways(path, base, ours, theirs):
            assert isinstance(result, str), result
            assert result.split() == expected.split()


@pytest.mark.parametrize(("path", "file", "attached", "other"), BELONGS_ABOVE + STAYS_FIRST)
def test_an_addition_goes_below_what_belongs_to_the_code_above(path, file, attached, other):
    assert_ordered(path, file, attached, other)


@pytest.mark.parametrize(("path", "file", "attached", "other"), BELONGS_BELOW + RUNS_THE_FILE)
def test_an_addition_goes_above_what_belongs_to_the_code_below(path, file, attached, other):
    assert_ordered(path, file, other, attached)


@pytest.mark.parametrize(
    ("path", "source", "ours", "theirs", "name"),
    [
        ("m.py", "A = 1\nB = 2\n", ("2\n", '…"""About it."""\n'), ("B = 2\n", ""), "B"),
        ("m.c", "int a;\nint b;\n", ("int a", "#pragma weak\n…"), ("int a;\n", ""), "a"),
        ("m.py", "import a\nimport b\n", ("import b", "# Slow.\n…"), ("import b\n", ""), "(top)"),
        ("m.py", "def a(): ...\n\n# End.\n", ("# End", "a()\n\n…"), ("d.\n", "…\nB = 2\n"), "B"),
    ],
)
def test_a_place_that_cannot_be_kept_is_refused(path, source, ours, theirs, name):
    assert Sample(path, source).contested(ours, theirs) == {name}


@pytest.mark.parametrize(
    ("path", "first", "setup", "statement"),
    [
        ("m.py", "import os\n", "os.environ['A'] = '1'\n", "import lib\n"),
        ("m.py", "import sys\n", "sys.path.insert(\n    0, 'a'\n)\n", "from lib import a\n"),
        ("m.py", "import sys\n", "sys.path += ['a']\n", "import lib\n"),
        ("m.py", "import os\n", "if os.name:\n    patch()\n", "import lib\n"),
        ("m.py", "import pytest\n", "np = pytest.importorskip('np')\n", "import lib\n"),
        ("m.mjs", "import a from 'a';\n", "import './polyfill';\n", "import lib from 'lib';\n"),
    ],
)
def test_an_import_from_both_sides_is_kept_below_its_setup(path, first, setup, statement):
    prepared = first + setup + statement
    assert both_ways(path, first, prepared, statement + first) == (prepared, prepared)


def test_an_import_from_both_sides_is_kept_below_an_existing_setup():
    base = "import sys\nsys.path.append('a')\n"
    ours, theirs = base + "import lib\n", "import lib\n" + base
    assert both_ways("m.py", base, ours, theirs) == (ours, ours)


@pytest.mark.parametrize(
    ("path", "base", "below", "above"),
    [
        ("m.py", "import os\n", "setup()\nimport lib\n", "from lib import a\n"),
        ("m.py", "import os\n", "setup()\nfrom lib import a\n", "from lib import b\n"),
        ("m.py", "import os\n", "setup()\nimport lib\n", "import lib.part\n"),
        ("m.py", "import os\n", "setup()\nimport lib\n", "import lib\nA = lib.a\n"),
        ("m.js", "let a;\n", "process.env.A = 1;\nrequire('b');\n", "require('b');\n"),
        ("m.js", "let a;\n", "setup();\nconst b = require('b');\n", "const c = require('b');\n"),
        ("m.js", "setup();\n", "const b = require('b');\n", "const b = require('b');\n"),
        ("m.rb", "require 'a'\n", "$LOAD_PATH << 'a'\nrequire 'b'\n", "require 'b'\n"),
        ("m.rb", "ENV['A'] = '1'\n", "require 'b'\n", "require 'b'\n"),
        ("m.c", "#define WITH_B\n", "#include <b.h>\n", "#include <b.h>\n"),
    ],
)
def test_a_module_is_not_loaded_above_its_setup(path, base, below, above):
    for result in both_ways(path, base, base + below, above + base):
        assert isinstance(result, set), result


TRY = "try:\n    {}\nexcept ImportError:\n    pass\n"


@pytest.mark.parametrize(
    "block",
    [
        TRY,
        "try:\n    f()\nexcept E:\n    {}\n",
        "with quiet():\n    {}\n",
        "if (\n  ?\n):\n    {}\n",
    ],
)
def test_one_import_in_two_blocks_is_not_the_same_import(block):
    source = "".join(block.replace("?", name).format(f"import {name}") for name in "AB")
    ours, theirs = ((f"import {name}\n", "…    import json\n") for name in "AB")
    assert Sample("m.py", source).contested(ours, theirs) == {"json"}


def test_new_blocks_that_read_alike_are_not_joined():
    ours, theirs = (("os\n", "…" + TRY.format(f"import {name}")) for name in "ab")
    assert Sample("m.py", "import os\n").contested(ours, theirs) == {"a", "b"}


def test_additions_to_one_block_or_to_two_are_merged():
    file = Sample("m.py", TRY.format("from a import x") + TRY.format("from a import y"))
    file.assert_merges("x\n", "…    import b\n", "…    import c\n", "…    import b\n    import c\n")
    file.assert_merges("import y", "…, p", "…, q", "…, p, q")
    ours, theirs = ("import x", "…, p"), ("import y", "…, q")
    results = both_ways("m.py", file.source, file.changed(*ours), file.changed(*theirs))
    assert set(results) == {file.changed(*ours, *theirs)}


@pytest.mark.parametrize(
    ("path", "statement", "comment"),
    [
        ("m.py", "from a import {}{}\n", "  # type: ignore"),
        ("m.py", "import b  # noqa\nfrom a import {}{}\n", "  # noqa"),
        ("m.py", "from a import ({1}\n    {0}\n)\n", "  # noqa"),
        ("m.ts", "import {{ {} }} from 'a';{}\n", " // eslint-disable-line"),
        ("m.js", "const {{ {} }} = require('a');{}\n", " // Slow."),
        ("m.js", "export {{ {} }};{}\n", " // Old."),
        ("m.rs", "use a::{{{}}};{}\n", " // Old."),
    ],
)
@pytest.mark.parametrize("is_removed", [True, False])
def test_a_change_to_an_import_s_comment_is_kept(path, statement, comment, is_removed):
    old, new = (comment, "") if is_removed else ("", comment)
    versions = (("x", old), ("x, y", new), ("x, z", old))
    for result in both_ways(path, *(statement.format(*version) for version in versions)):
        assert result == statement.format("x, y, z", new)
