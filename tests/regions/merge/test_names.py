"""Names that both sides define, where at least one of the definitions is not a region."""

import pytest

from tests.support.regions import Sample, merged
from workbench.regions.merge.verify import defines_twice

# In each file, one side adds its text at `<1>` and the other at `<2>`.
PYTHON = ("m.py", "class C:\n  def __init__(self):\n    pass\n<1>\n  def f(self):\n    pass\n<2>")
MODULE = ("m.py", "def f():\n  pass\n<1>\ndef g():\n  pass\n<2>")
SCRIPT = ("m.js", "class C {\n  constructor() {\n<1>  }\n  f() {}\n<2>}\n")
TYPED = ("m.ts", "class C {\n  constructor(\n<1>  ) {}\n  f() {}\n<2>}\n")
RUBY = ("m.rb", "class C\n<1>\n  def f\n  end\n<2>end\n")
METHODS = ("m.rb", "class C\n  def f\n<1>  end\n\n  def g\n<2>  end\nend\n")
C = ("m.c", "<1>int a;\n<2>")
CPP = ("m.cpp", "<1>int a;\n<2>")
GO = ("m.go", "package m\n\ntype T struct{ a int<1> }\n<2>")
JAVA = ("R.java", "record R(int a<1>) {\n  void f() {}\n<2>}\n")
CSHARP = ("R.cs", "record R(int a<1>) {\n  void F() {}\n<2>}\n")
MARKDOWN = ("m.md", "# T\n\n## A\n\nx\n<1>\n## B\n\ny\n<2>")
METHOD = "  def size(self): ...\n"


def filled(file, first="", second=""):
    return file[1].replace("<1>", first).replace("<2>", second)


@pytest.mark.parametrize(
    ("file", "ours", "theirs"),
    [
        (PYTHON, "    self.size = 0\n", METHOD),
        (PYTHON, "    self.size: int = 0\n", "  @property\n" + METHOD),
        (PYTHON, "    self.a, self.size = 0, 0\n", METHOD),
        (PYTHON, "    self.a = self.size = 0\n", "  size = 1\n"),
        (PYTHON, "    if a:\n      self.size = 0\n", "  class size: ...\n"),
        (PYTHON, "    self.size = 0\n", "    self.size = []\n"),
        (MODULE, "  global size\n  size = 1\n", "def size(): ...\n"),
        (MODULE, "a = 1; size = 2\n", "def size(): ...\n"),
        (SCRIPT, "    this.size = 0;\n", "  size() {}\n"),
        (SCRIPT, "    this.size = 0;\n", "  get size() {}\n"),
        (TYPED, "    private size: number,\n", "  size() {}\n"),
        (TYPED, "    readonly size?: number,\n", "  size = 1;\n"),
        (RUBY, "  alias_method :size, :f\n", "  def size; end\n"),
        (RUBY, "  define_method(:size) { 1 }\n", "  attr_reader :size\n"),
        (RUBY, "  delegate :a, :size, to: :b\n", "  def size; end\n"),
        (METHODS, "    @size = 0\n", "    @size ||= []\n"),
        (C, "enum x { NONE };\n", "enum y {\n  NONE,\n};\n"),
        (C, "typedef enum { NONE } x;\n", "typedef enum { NONE } y;\n"),
        (CPP, "enum x { NONE };\n", "enum { NONE };\n"),
        (GO, "; size int", "func (t T) size() {}\n"),
        (JAVA, ", int size", "  static int size;\n"),
        (CSHARP, ", int Size", "  int Size() => 1;\n"),
        (MARKDOWN, "\n[1]: x.md\n", "\n[1]: y.md\n"),
        (MARKDOWN, "\n[The  Docs]: x.md\n", "\n  [the docs]:\n  y.md\n"),
        (MARKDOWN, "\n[^1]: One note.\n", "\n[^1]: Another note.\n"),
        (MARKDOWN, '\nSee <a id="it"></a>.\n', "\n### It {#it}\n"),
    ],
)
def test_a_name_is_not_defined_twice(file, ours, theirs):
    path, sides = file[0], (filled(file, first=ours), filled(file, second=theirs))
    assert isinstance(merged(path, filled(file), *sides), set)
    assert isinstance(merged(path, filled(file), *reversed(sides)), set)


@pytest.mark.parametrize(
    ("file", "ours", "theirs"),
    [
        (PYTHON, "    self._size = 0\n", METHOD),
        (PYTHON, "    other.size = 0\n", METHOD),
        (PYTHON, "    self.size = 0\n", "class D:\n" + METHOD),
        (PYTHON, "    self.size = 0\n", "def size(): ...\n"),
        (SCRIPT, "    this.#size = 0;\n", "  size() {}\n"),
        (TYPED, "    size: number,\n", "  size() {}\n"),
        (RUBY, "  def g\n    @size = 0\n  end\n", "  def size; end\n"),
        (CPP, "enum class x { NONE };\n", "enum class y { NONE };\n"),
        (CPP, "struct x {\n  enum e { NONE };\n};\n", "struct y {\n  enum e { NONE };\n};\n"),
        (MARKDOWN, "\n[1]: x.md\n", "\n[1]: x.md\n"),
        (MARKDOWN, "\n[1]: x.md\n", "\n```\n[1]: y.md\n```\n"),
    ],
)
def test_a_name_in_another_scope_or_with_one_meaning_is_merged(file, ours, theirs):
    sides = filled(file, first=ours), filled(file, second=theirs)
    assert merged(file[0], filled(file), *sides) == filled(file, ours, theirs)


def test_both_sides_may_assign_to_an_existing_attribute():
    file = Sample("m.py", "class C:\n  def f(self):\n    self.n = 0\n")
    ours, theirs = (f"  def {name}(self):\n    self.n = 1\n" for name in "gh")
    file.assert_merges("0\n", "…" + ours, "…" + theirs, "…" + ours + theirs)


@pytest.mark.parametrize(
    ("file", "ours", "theirs"),
    [(PYTHON, "    self.size = 0\n", METHOD), (MARKDOWN, "\n[1]: x.md\n", "\n[1]: y.md\n")],
)
def test_a_merge_by_lines_is_checked_too(file, ours, theirs):
    versions = filled(file, ours, theirs), filled(file, first=ours), filled(file, second=theirs)
    assert defines_twice(file[0], *(version.encode() for version in versions))
