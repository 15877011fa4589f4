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


@pytest.mark.thorough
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


def edit_all(before, old, new):
    return EditFile(path="f", old=old, new=new, all=True).apply(before)


def append(before, content):
    return WriteFile(path="f", content=content, append=True).apply(before)


@given(st.text("ab\n"), st.text("ab\n", min_size=1, max_size=3), st.text("abc\n", max_size=4))
def test_all_replaces_what_str_replace_does(text, old, new):
    assume(old in text)
    assert edit_all(text.encode(), old, new) == text.replace(old, new).encode()


def test_all_gives_new_lines_the_ending_of_each_match():
    assert edit_all(b"x x\r\nx\nx\r\nx", "x", "1\n2") == b"1\r\n2 1\r\n2\r\n1\n2\n1\r\n2\r\n1\r\n2"


def test_all_reports_the_count_and_is_offered_for_a_repeated_passage():
    tool = EditFile(path="f", old="aa", new="b", all=True)
    assert tool.describe("f", b"aaaaa") == "Changed f in 2 places."
    with pytest.raises(ToolError, match="all=true"):
        edit(b"aaaaa", "aa", "b")
    with pytest.raises(ToolError, match="is not in f"):
        edit_all(b"text", "aa", "b")


def test_all_refuses_a_result_that_would_fill_the_memory():
    with pytest.raises(ToolError, match="over 10 MB"):
        edit_all(b"a" * 100_000, "a", "b" * 1_000_000)


@pytest.mark.parametrize(("mark", "encoding"), ENCODINGS)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_appended_text_takes_the_files_encoding_and_ending(mark, encoding, ending):
    def stored(text):
        return mark + text.replace("\n", ending).encode(encoding)

    assert append(stored("café\n"), "\ufeffné\r\ntwo\n") == stored("café\nné\ntwo\n")


def test_appending_keeps_mixed_endings_creates_a_file_and_refuses_a_binary_one():
    assert append(b"a\r\nb\nc\r\n", "d\n") == b"a\r\nb\nc\r\nd\r\n"
    assert append(None, "a\n") == b"a\n"
    with pytest.raises(ToolError, match="not text"):
        append(b"\0\1", "a")


def test_appending_says_when_it_continues_the_last_line():
    tool = WriteFile(path="f", content="b\n", append=True)
    assert tool.describe("f", b"a\n") == "Appended to f."
    assert "continues that line" in tool.describe("f", b"a")


@pytest.mark.parametrize("old", ["2\tb = 2", "1\ta = 1\n2\tb = 2\n", "    2\tb = 3"])
def test_line_numbers_in_old_are_named_as_the_cause(old):
    with pytest.raises(ToolError, match="line numbers"):
        edit(b"a = 1\nb = 2\n", old, "")
