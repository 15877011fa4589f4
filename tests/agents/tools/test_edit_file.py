"""An edit changes the bytes that it names, and no others."""

import codecs

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from workbench.agents.tools.base import ToolError
from workbench.agents.tools.edit_file import EditFile, WriteFile

ENCODINGS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (b"", "latin-1"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
]


def edit(before, old, new):
    return EditFile(path="f", old=old, new=new).apply(before)


@pytest.mark.parametrize(("mark", "encoding"), ENCODINGS)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_new_lines_take_the_files_encoding_and_ending(mark, encoding, ending):
    def stored(text):
        return mark + text.replace("\n", ending).encode(encoding)

    after = edit(stored("café\none\ntwo\nlast"), "one\ntwo", "one\nné\ntwo")
    assert after == stored("café\none\nné\ntwo\nlast")


def test_mixed_endings_stay_mixed():
    assert edit(b"a\r\nb\nc\r\nd", "a\nb\nc\n", "a\nb\nc\nnew\n") == b"a\r\nb\nc\r\nnew\r\nd"


@given(st.binary(), st.binary())
def test_the_bytes_around_an_edit_are_kept(before, after):
    assume(b"\0" not in before + after and not before.startswith((b"\xff\xfe", b"\xfe\xff")))
    assert edit(before + b"<OLD>" + after, "<OLD>", "<NEW>") == before + b"<NEW>" + after


def test_a_rewritten_file_keeps_its_mark_and_ending():
    before = codecs.BOM_UTF8 + b"a\r\n"
    assert WriteFile(path="f", content="b\nc\n").apply(before) == codecs.BOM_UTF8 + b"b\r\nc\r\n"


@pytest.mark.parametrize(
    ("before", "old", "new", "said"),
    [
        (b"x = 1\ny\nx = 1\n", "x = 1", "", "lines 1, 3"),
        (b"aaa", "aa", "", "more than once"),
        (b"if x:\n\treturn 1\n", "    return 1", "", "has tabs:\n\treturn 1"),
        (b"text", "", "x", "`old` is empty"),
        (b"\x00\x01", "a", "b", "not text"),
        (None, "a", "b", "write_file"),
        ("café".encode("latin-1"), "caf", "→", "not UTF-8"),
    ],
)
def test_an_edit_that_cannot_be_made_says_why(before, old, new, said):
    with pytest.raises(ToolError) as refusal:
        edit(before, old, new)
    assert said in str(refusal.value)


def test_apply_still_gives_what_an_earlier_release_wrote_into_a_gbk_file():
    """The tool now refuses this edit, but replay has to reproduce it from an old log."""
    heading = "# 用户账号信息\n".encode("gbk")
    assert edit(heading + b"x = 1", "1", "密码") == heading + "x = 密码".encode()
