"""Numbering git's conflict markers, and reading them back."""

import subprocess

import pytest

from workbench.regions.markers import GIT_OPTIONS, conflicts, count_markers, numbered, task_side

GAP = b"1\n2\n3\n4\n"


@pytest.fixture
def marked(tmp_path):
    def merge(base, head, task):
        for name, content in {"head": head, "base": base, "task": task}.items():
            (tmp_path / name).write_bytes(content)
        command = ["git", "merge-file", "-p", *GIT_OPTIONS, "head", "base", "task"]
        return numbered(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)

    return merge


def sides(content):
    return [(found.number, found.head, found.task) for found in conflicts(content)]


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_markers_have_the_usual_length_and_the_file_s_line_ending(marked, ending):
    content = marked(*(b"top\n%b\n".replace(b"\n", ending) % x for x in (b"a", b"b", b"c")))
    expected = b"top\n<<<<<<< head (conflict 1)\nb\n||||||| base\na\n=======\nc\n>>>>>>> task\n"
    assert content == expected.replace(b"\n", ending)
    assert sides(content) == [(1, b"b" + ending, b"c" + ending)]


def test_a_conflict_keeps_its_number_when_another_is_resolved(marked):
    content = marked(*(x + GAP + x for x in (b"a\n", b"b\n", b"c\n")))
    first, _ = conflicts(content)
    assert sides(content[first.end :]) == [(2, b"b\n", b"c\n")]


@pytest.mark.parametrize("underlined", range(3))
def test_an_underline_is_not_taken_for_the_separator(marked, underlined):
    base, head, task = (b"Title %d\n" % n + b"=======\n" * (n == underlined) for n in range(3))
    assert sides(marked(base, head, task)) == [(1, head, task)]


def test_a_side_can_be_empty_or_lack_a_final_newline(marked):
    assert sides(marked(b"top\na\n", b"top\n", b"top\nc")) == [(1, b"", b"c\n")]


def test_the_task_s_side_can_keep_the_rows_of_what_follows(marked):
    content = marked(*(x + GAP for x in (b"a\n", b"b\n", b"c\n")))
    assert task_side(content) == b"c\n" + GAP
    assert task_side(content, keep_rows=True) == b"\n" * 6 + b"c\n" + GAP
    assert task_side(GAP) == GAP


def test_a_conflict_that_lost_its_end_does_not_swallow_the_next(marked):
    content = marked(*(x + GAP + x for x in (b"a\n", b"b\n", b"c\n")))
    assert sides(content.replace(b">>>>>>> task\n", b"", 1)) == [(2, b"b\n", b"c\n")]


def test_every_leftover_marker_counts_but_an_underline_in_prose(marked):
    content = marked(b"a\n", b"b\n", b"c\n")
    assert count_markers(content, is_prose=False) == 4
    assert count_markers(content, is_prose=True) == 3
    assert count_markers(b"Title\n=======\n", is_prose=True) == 0
