"""Lines that both sides add to a docstring, a doc comment or a section of a document."""

import pytest

from tests.support.edits import assert_merges, assert_refused

DOCUMENTED = {
    "py": ('def f():\n    """Do it.\n\nLINES    """\n', "    "),
    "js": ("/**\n * Do it.\n *\nLINES */\nfunction f() {}\n", " * "),
    "ts": ("/**\n * Do it.\n *\nLINES */\nexport function f(): void {}\n", " * "),
    "go": ("package m\n\n// Do it.\n//\nLINESfunc f() {}\n", "// "),
    "rs": ("/// Do it.\n///\nLINES#[inline]\nfn f() {}\n", "/// "),
    "java": ("class M {\n  /**\n   * Do it.\n   *\nLINES   */\n  void f() {}\n}\n", "   * "),
    "cs": ("class M {\n  /// Do it.\n  ///\nLINES  void F() {}\n}\n", "  /// "),
    "c": ("/*\n * Do it.\n *\nLINES */\nvoid f(void) {}\n", " * "),
    "cpp": ("/// Do it.\n///\nLINESvoid f() {}\n", "/// "),
    "rb": ("# Do it.\n#\nLINESdef f\nend\n", "# "),
    "md": ("# Title\n\nDo it.\n\nLINES\n## Next\n", "- "),
    "rst": ("Title\n=====\n\nDo it.\n\nLINES\nNext\n----\n", "- "),
}


def documented(language, lines):
    """A file's path and text. In `lines`, `>` stands for the start of a line of documentation."""
    text, prefix = DOCUMENTED[language]
    return f"m.{language}", text.replace("LINES", lines.replace(">", prefix))


@pytest.mark.parametrize("language", DOCUMENTED)
@pytest.mark.parametrize(
    ("lines", "both"),
    [
        (">Old.\n«>One.\n»⟦>Two.\n⟧", ">Old.\n>One.\n>Two.\n"),
        ("«>One.\n»>Old.\n⟦>Two.\n⟧", ">One.\n>Old.\n>Two.\n"),
        (">Old.\n«>Same.\n>One.\n»⟦>Same.\n>Two.\n⟧", ">Old.\n>Same.\n>One.\n>Two.\n"),
        (">Old.\n«>One.\n>Same.\n»⟦>Same.\n⟧", ">Old.\n>One.\n>Same.\n"),
        (">Old.\n«>One.\n>Same.\n»⟦>Two.\n>Same.\n⟧", ">Old.\n>One.\n>Two.\n>Same.\n"),
    ],
)
def test_added_lines_are_each_kept_once(language, lines, both):
    assert_merges(*documented(language, lines), documented(language, both)[1])


@pytest.mark.parametrize("language", DOCUMENTED)
@pytest.mark.parametrize(
    "lines",
    [
        "«>Same.\n»>Old.\n⟦>Same.\n⟧",
        ">«Old→New» ⟦words→text⟧.\n",
        ">Old.\n«>size: In bytes.\n»⟦>size: In lines.\n⟧",
        ">Old.\n«>@param size In bytes.\n»⟦>@param size In lines.\n⟧",
        ">Old.\n«>`size`: In bytes.\n»⟦>`size`: In lines.\n⟧",
    ],
)
def test_what_would_be_said_twice_or_in_two_ways_is_refused(language, lines):
    assert_refused(*documented(language, lines))


@pytest.mark.parametrize(
    ("lines", "both"),
    [
        (
            "«\n\n    :param a: A.\n    »⟦\n\n    :param b: B.\n    ⟧",
            "\n\n    :param a: A.\n    :param b: B.\n    ",
        ),
        (
            "\n«\n    Args:\n        a: A.\n»⟦\n    Args:\n        b: B.\n⟧    ",
            "\n\n    Args:\n        a: A.\n        b: B.\n    ",
        ),
        (
            "\n\n    :param z: Z.\n«    :param a: A.\n\n    .. versionadded:: 2\n»"
            "⟦    :param b: B.\n\n    .. versionadded:: 2\n⟧    ",
            "\n\n    :param z: Z.\n    :param a: A.\n    :param b: B.\n\n"
            "    .. versionadded:: 2\n    ",
        ),
    ],
)
def test_the_entries_of_a_docstring_form_one_list(lines, both):
    text = 'def f():\n    """Do it.{}"""\n'
    assert_merges("m.py", text.format(lines), text.format(both))


def test_a_string_that_is_no_docstring_is_not_prose():
    assert_refused("m.py", 'def f():\n    return """\n    a\n«    b\n»⟦    c\n⟧    """\n')


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("m.md", "# T\n\nOld.\n«\nOne.\n»⟦\nTwo.\n⟧"),
        ("m.md", "# T\n\n| A | B |\n|---|---|\n«| x | 1 |\n»⟦| y | 1 |\n⟧"),
        ("m.md", "# T\n\nOld.\n«\n```sh\nrun one\n```\n»⟦\n```sh\nrun two\n```\n⟧"),
        ("m.md", "# T\n\nOld.\n⟦\nMore.\n⟧«\n## New\n\nOne.\n»"),
        ("m.rst", "T\n=\n\nOld.\n«\n.. note::\n\n    One.\n»⟦\n.. note::\n\n    Two.\n⟧"),
        ("m.rst", "Top\n===\n\nOld.\n⟦\nMore.\n⟧«\nNew\n---\n\nOne.\n»"),
    ],
)
def test_the_blocks_of_a_document_stay_whole_and_under_their_headings(path, text):
    assert_merges(path, text)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("m.md", "# T\n\n| A | B |\n|---|---|\n«| x | 1 |\n»⟦| x | 2 |\n⟧"),
        ("m.md", "# T\n\n[a]: a.md\n«[b]: one.md\n»⟦[b]: two.md\n⟧"),
        ("m.rst", "Top\n===\n\n«New\n---\n\nOne.\n\n»Old\n---\n\nText.\n⟦\nNew\n---\n\nTwo.\n⟧"),
    ],
)
def test_one_row_link_or_heading_twice_is_refused(path, text):
    assert_refused(path, text)
