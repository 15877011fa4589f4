"""Conflict markers. Each conflict has a number, which stays the same while others are resolved."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

GIT_OPTIONS = ("--diff3", "--marker-size=47", "-L", "head", "-L", "base", "-L", "task")
"""The options of `git merge-file` for `numbered`. The long markers cannot be mistaken for text."""

_SIDE = rb"((?:.*\n)*?)"
_ONE_SIDE = rb"((?:(?!<{7} head \(conflict ).*\n)*?)"
"""Lines up to the next conflict at most, since an edit may have removed a marker."""
_GIT_CONFLICT = re.compile(
    rb"^<{47} head(\r?\n)%b\|{47} base\r?\n%b={47}\r?\n%b>{47} task\r?\n" % (_SIDE, _SIDE, _SIDE),
    re.MULTILINE,
)
_CONFLICT = re.compile(
    rb"^<{7} head \(conflict (\d+)\)\r?\n%b\|{7} base\r?\n%b>{7} task(?:\r?\n|\Z)"
    % (_ONE_SIDE, _ONE_SIDE),
    re.MULTILINE,
)
_SEPARATOR = re.compile(rb"^={7}\r?\n", re.MULTILINE)
_LABELLED_SEPARATOR = re.compile(rb"^={7} task\r?\n", re.MULTILINE)
# The labels `session` and `incoming` are in the files of sessions that an earlier release started.
_MARKER = re.compile(
    rb"^(?:<{7} (?:head|session)|\|{7} base|={7} task|>{7} (?:task|incoming))\b", re.MULTILINE
)


class Conflict(NamedTuple):
    number: int
    head: bytes
    task: bytes
    start: int
    end: int
    """The offsets of the whole conflict, with its markers."""


def numbered(merged: bytes) -> bytes:
    """Return git's merge with markers of the usual length, and a number for each conflict."""
    numbers = count(1)

    def rewritten(found: re.Match[bytes]) -> bytes:
        ending, head, base, task = found.groups()
        # A heading's underline can look like the separator.
        separator = b"======= task" if _SEPARATOR.search(base + task) else b"======="
        markers = (b"<<<<<<< head (conflict %d)" % next(numbers), b"||||||| base", separator)
        sides = zip((*markers, b">>>>>>> task"), (head, base, task, b""), strict=True)
        return b"".join(marker + ending + text for marker, text in sides)

    return _GIT_CONFLICT.sub(rewritten, merged)


def conflicts(content: bytes) -> Iterator[Conflict]:
    for found in _CONFLICT.finditer(content) if b"<<<<<<< head" in content else ():
        number, head, rest = found.groups()
        if separator := _LABELLED_SEPARATOR.search(rest) or _SEPARATOR.search(rest):
            yield Conflict(int(number), head, rest[separator.end() :], *found.span())


def task_side(content: bytes, *, keep_rows: bool = False) -> bytes:
    """Return `content` with the task's side of each conflict. `keep_rows` blanks the rest."""
    parts, done = [], 0
    for conflict in conflicts(content):
        rows = content.count(b"\n", conflict.start, conflict.end) - conflict.task.count(b"\n")
        parts += [content[done : conflict.start], b"\n" * rows * keep_rows, conflict.task]
        done = conflict.end
    return b"".join([*parts, content[done:]])


def count_markers(content: bytes, *, is_prose: bool) -> int:
    """Count the lines that are markers. In prose, a separator alone may be an underline."""
    return len(_MARKER.findall(content)) + (0 if is_prose else len(_SEPARATOR.findall(content)))
