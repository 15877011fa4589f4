"""`find_symbol` finds a definition however many files use its name."""

import pytest

from tests.support.finding import answer
from workbench.agents.tools.symbols import FindSymbol

DEFINITIONS = {
    "z/a.py": ("def resize():\n    pass\n", "resize"),
    "z/b.py": ("class Image:\n    resize: bool\n", "Image.resize"),
    "z/c.js": ("class Image {\n  async resize(w) {\n  }\n}\n", "Image.resize"),
    "z/d.ts": ("export const resize = () => 1;\n", "resize"),
    "z/e.go": ("package z\n\nfunc (i *Image) resize() {\n}\n", "Image.resize"),
    "z/f.java": ("class Image {\n  public int[] resize(int w) {\n  }\n}\n", "Image.resize"),
    "z/g.c": ("static int *\nresize(int w)\n{\n}\n", "resize"),
    "z/h.rs": ("pub(crate) fn resize() {\n}\n", "resize"),
    "z/i.rb": ("class Image\n  def self.resize\n  end\nend\n", "Image.resize"),
}
USERS = {f"a/use_{n}.py": "from z import resize\n\nresize()\n" for n in range(150)}


def find(bench, name):
    return answer(bench, FindSymbol(name=name))


@pytest.mark.parametrize("name", ["resize", "Image.resize"])
def test_every_definition_is_found_among_many_uses(bench, name):
    bench.commit(USERS | {path: text for path, (text, _) in DEFINITIONS.items()})
    defined, used = find(bench, name).split("Used:")

    expected = {f"{path}::{s}" for path, (_, s) in DEFINITIONS.items() if s.endswith(name)}
    assert {row.split()[0] for row in defined.strip().splitlines()[1:]} == expected
    assert "a/use_0.py:3: resize()" in used and "59 more files" in used


def test_a_definition_that_does_not_look_like_one_is_found(bench):
    bench.commit(USERS | {"z/a.js": "const other = 1, resize = 2;\n"})
    assert "z/a.js::other" in find(bench, "resize")


def test_a_file_that_cannot_be_parsed_is_not_passed_over(bench):
    bench.commit(
        {
            "a.kt": "private fun resize() {}\n",
            "b.py": "def resize():\n    pass\n".encode("utf-16"),
            "c.py": "# Call resize here.\n",
        }
    )
    assert find(bench, "resize").splitlines() == [
        "Defined:",
        "b.py:1: def resize():",
        "a.kt:1: private fun resize() {}",
        "",
        "Used:",
        "Mentioned in c.py",
    ]


@pytest.mark.parametrize(("name", "said"), [("", "Give a symbol"), ("a[(+\\", "Defined:\nnowhere")])
def test_a_name_is_not_a_pattern(bench, name, said):
    assert said in find(bench, name)
