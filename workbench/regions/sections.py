"""Reading a changelog in Markdown, reStructuredText or plain text as a tree of sections."""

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
    gap_below_text: Sequence[bytes] = ()
    """The gap to use instead, if a merge puts text above a heading that had none above it."""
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
        is_below_text = False
        for _, section in self.walk():
            lines += section.gap or (section.gap_below_text if is_below_text else ())
            lines += [*section.heading, *section.body]
            is_below_text = bool(section.body)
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
    around, previous = [root], root
    gaps = [
        lines[start : heading.rows.start] for start, heading in zip(starts, headings, strict=False)
    ]
    usual_gap = next(filter(None, gaps), ())
    for (text, level, rows), gap, end in zip(headings, gaps, starts[1:], strict=True):
        title = b" ".join(re.sub(rb"[#=*:\[\]]", b" ", text.lower()).split())
        heading, body = lines[rows.start : rows.stop], list(lines[rows.stop : end])
        section = Section(title, level, gap, () if previous.body else usual_gap, heading, body)
        while around[-1].level >= level:
            around.pop()
        around[-1].children.append(section)
        around.append(previous := section)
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
