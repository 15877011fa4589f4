"""Reading a changelog as a tree of sections, be it Markdown, reStructuredText or plain text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

BULLET = re.compile(rb"[-*+] ")
_FENCE = re.compile(rb"\s*```")
_MARKED = re.compile(rb"(#+|=+) +\S")
_RULE = re.compile(rb"""([-=~^+*#"'])\1{2,}\s*$""")
_RELEASE = re.compile(rb"(?i)(version |release |v)?\[?(\d+\.\d+|\d{4}-\d\d-\d\d|unreleased\b)")
_RELEASE_LEVEL, _LABEL_LEVEL = 10, 11
"""The levels of headings without markup, such as `1.2.0` and `Fixed:`."""


@dataclass
class Section:
    title: bytes = b""
    """The heading's words in lower case, without markup."""
    level: int = 0
    gap: Sequence[bytes] = ()
    """The blank lines above the heading."""
    heading: Sequence[bytes] = ()
    body: list[bytes] = field(default_factory=list)
    children: list[Section] = field(default_factory=list)

    def walk(self, *above: bytes) -> Iterator[tuple[tuple[bytes, ...], Section]]:
        """Yield this section and all below it, each with the titles that lead to it."""
        yield (*above, self.title), self
        for child in self.children:
            yield from child.walk(*above, self.title)

    def lines(self) -> list[bytes]:
        lines: list[bytes] = []
        for _, section in self.walk():
            lines += [*(section.gap if lines else ()), *section.heading, *section.body]
        return lines


class _Heading(NamedTuple):
    text: bytes
    level: int
    rows: range


def sections(lines: Sequence[bytes]) -> Section:
    """Return the section without a heading that holds all of `lines`."""
    headings = list(_headings(lines))
    starts = [_above_gap(lines, heading.rows.start) for heading in headings] + [len(lines)]
    root = Section(body=list(lines[: starts[0]]))
    around = [root]
    gap: Sequence[bytes] = ()
    found: list[Section] = []
    for index, (text, level, rows) in reversed(list(enumerate(headings))):
        # A heading on the first line borrows the next one's gap, in case it does not stay first.
        gap = lines[starts[index] : rows.start] if rows.start else gap
        title = b" ".join(re.sub(rb"[#=*:\[\]]", b" ", text.lower()).split())
        body = list(lines[rows.stop : starts[index + 1]])
        found.append(Section(title, level, gap, lines[rows.start : rows.stop], body))
    for section in reversed(found):
        while around[-1].level >= section.level:
            around.pop()
        around[-1].children.append(section)
        around.append(section)
    return root


def _above_gap(lines: Sequence[bytes], row: int) -> int:
    """Return the first of the blank rows above `row`, unless the file starts with them."""
    return next((above + 1 for above in reversed(range(row)) if lines[above].strip()), row)


def _headings(lines: Sequence[bytes]) -> Iterator[_Heading]:
    underlines: dict[tuple[bytes, int], int] = {}
    in_code, end = False, 0
    for row, line in enumerate(lines):
        in_code ^= bool(_FENCE.match(line))
        if in_code or row < end or line[:1].isspace() or BULLET.match(line) or _RULE.match(line):
            continue
        rows, starts_paragraph = range(row, row + 1), row == end or not lines[row - 1].strip()
        if marked := _MARKED.match(line):
            level = len(marked[1])
        elif row + 1 < len(lines) and (rule := _RULE.match(lines[row + 1])):
            rows = range(row - (row > end and lines[row - 1] == lines[row + 1]), row + 2)
            level = underlines.setdefault((rule[1], len(rows)), len(underlines) + 1)
        elif starts_paragraph and _RELEASE.match(line):
            level = _RELEASE_LEVEL
        elif starts_paragraph and _list_follows(lines, row):
            level = _LABEL_LEVEL
        else:
            continue
        end = rows.stop
        yield _Heading(line, level, rows)


def _list_follows(lines: Sequence[bytes], row: int) -> bool:
    below = b"".join(lines[row + 1 : row + 3])
    return bool(BULLET.match(below.lstrip()))
