"""The text of a file as a tree of entries, in which every byte belongs to exactly one key."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from workbench.regions.data.values import KeyPath

_MAX_DEPTH = 50
_COMMENT = b"\0"
_FILLER = b" \t\r\n" + _COMMENT
_BLANK_LINES = re.compile(rb"(?:[ \t\r]*+\n)*+")


@dataclass(frozen=True)
class Span:
    """A key with its value, as a reader finds it. `start` and `end` are byte offsets."""

    key: KeyPath
    """The path from the enclosing mapping, which has several parts for a dotted key in TOML."""
    start: int
    end: int
    members: Sequence[Span] | None = None
    """None unless the value is a mapping."""
    has_braces: bool = False
    is_section: bool = False
    """Whether this is a TOML table, which contains every key that is written after it."""


@dataclass(frozen=True)
class Syntax:
    """The positions of the keys and comments of a file."""

    root: Span
    comments: Sequence[tuple[int, int]]
    is_strict: bool = False
    """Whether this is JSON with no comments and no trailing commas."""


class Identity(NamedTuple):
    """The key by which the members of two versions of a mapping are matched."""

    path: KeyPath
    is_section: bool
    occurrence: int
    """Above 0 only for an array of tables that TOML continues after another table."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A key with its value and comments.

    Its text is `gap`, `lead`, `head`, the members, `foot`, a comma if it needs one, and `tail`.
    """

    path: KeyPath
    head: bytes
    """The indentation, key and value. For a mapping, it stops before the first member."""
    members: tuple[Entry, ...] | None = None
    """None unless the value is a mapping whose layout allows its members to be moved."""
    foot: bytes = b""
    """What follows the last member, such as a closing brace."""
    gap: bytes | None = None
    """The blank lines above it, or the comma and spaces before it if it shares its line.

    The first member of a mapping has none.
    """
    lead: bytes = b""
    """The comment lines above it."""
    tail: bytes = b""
    """The rest of its last line, and the comment lines that are attached below that."""
    rows: range = range(0)
    is_section: bool = False
    has_braces: bool = False
    is_inline: bool = False
    """Whether the members share lines with each other or with the braces."""
    has_trailing_comma: bool = False

    @property
    def body(self) -> bytes:
        """The text of the key and its value."""
        pieces = [self.head]
        for number, member in enumerate(self.members or (), 1):
            is_last = number == len(self.members or ())
            comma = self.has_trailing_comma if is_last else self.has_braces and not self.is_inline
            gap = member.gap if member.gap and number > 1 else b""
            pieces += gap, member.lead, member.body, b"," * comma, member.tail
        return b"".join([*pieces, self.foot])

    @property
    def text(self) -> bytes:
        """The text without the gap and the comma, which depend on the entry's neighbours."""
        return self.lead + self.body + self.tail

    @property
    def bare_frame(self) -> bytes:
        """The text around the members, without the spaces and braces that an empty one changes."""
        return (self.head + self.foot + self.tail).translate(None, b" \t\r\n{}")

    def by_identity(self) -> dict[Identity, Entry]:
        """Return the members, in order."""
        seen: Counter[KeyPath] = Counter()
        members = {}
        for member in self.members or ():
            members[Identity(member.path, member.is_section, seen[member.path])] = member
            seen[member.path] += 1
        return members

    def descendants(self) -> Iterator[Entry]:
        for member in self.members or ():
            yield member
            yield from member.descendants()


def divide(text: bytes, syntax: Syntax) -> Entry:
    """Return the entry of a whole file, whose text is empty or ends in a newline."""
    return _Divider(text, syntax).entry(syntax.root, (), 0, len(text))


class _Divider:
    """Assigns the comments and the white space between spans to entries."""

    def __init__(self, text: bytes, syntax: Syntax) -> None:
        masked = bytearray(text)
        for start, end in syntax.comments:
            masked[start:end] = _COMMENT * (end - start)
        self.text = text
        self.masked = bytes(masked)
        """The text with `_COMMENT` for each byte of a comment, so that all formats look alike."""
        self.newlines = [found.start() for found in re.finditer(b"\n", text)]

    def entry(self, span: Span, parent: KeyPath, start: int, end: int) -> Entry:
        """Return the entry for `span`, which owns the text from `start` to `end`."""
        stop = self._end(span)
        entry = Entry(
            parent + span.key,
            head=self.text[start:stop],
            tail=self.text[stop:end].removeprefix(b","),
            rows=range(self._row(start), self._row(end - 1) + 1),
            is_section=span.is_section,
        )
        if span.members is None or len(entry.path) > _MAX_DEPTH:
            return entry
        if span.has_braces:
            mapping, limit = replace(entry, has_braces=True), stop - 1
        else:
            mapping, limit, stop = replace(entry, tail=b""), end, end
        opened = self._trim(start, span.members[0].start if span.members else limit)
        ends = [opened, *map(self._end, span.members)]
        starts = [*(member.start for member in span.members), limit]
        gaps = [self.masked[low:high] for low, high in zip(ends, starts, strict=True)]
        if _are_lines(gaps, span.has_braces, at_start=opened == 0):
            trailing = len(gaps) > 1 and gaps[-1].startswith(b",")
            members, first, last = self._lines(span.members, entry.path, opened, limit)
            mapping = replace(mapping, has_trailing_comma=trailing)
        elif span.has_braces and not any(_COMMENT in gap for gap in gaps):
            members = [
                replace(self.entry(member, entry.path, member.start, high), gap=gap)
                for member, high, gap in zip(
                    span.members, ends[1:], [None, *gaps[1:]], strict=False
                )
            ]
            first, last = min(starts[0], ends[-1]), ends[-1]
            mapping = replace(mapping, is_inline=True)
        else:
            return entry
        head, foot = self.text[start:first], self.text[last:stop]
        return replace(mapping, head=head, members=tuple(members), foot=foot)

    def _lines(
        self, spans: Sequence[Span], path: KeyPath, opened: int, limit: int
    ) -> tuple[list[Entry], int, int]:
        """Return members that each have their own lines, and where their text starts and ends."""
        first = self._next_line(opened) if opened else 0
        starts = [*(self._line_start(span.start) for span in spans), self._line_start(limit)]
        if spans:  # Comments above a blank line are about the whole mapping.
            blanks = (end for end, line in self._each_line(first, starts[0]) if not line.strip())
            first = max(blanks, default=first)
        members: list[Entry] = []
        position = first
        for span, (start, following) in zip(spans, pairwise(starts), strict=True):
            blank = _BLANK_LINES.match(self.masked, position, start)
            assert blank
            position = self._attached_end(span, following, is_last=span is spans[-1])
            members.append(
                replace(
                    self.entry(span, path, start, position),
                    gap=blank[0] if members else None,
                    lead=self.text[blank.end() : start],
                    rows=range(self._row(blank.end()), self._row(position)),
                )
            )
        return members, first, position

    def _attached_end(self, span: Span, following: int, *, is_last: bool) -> int:
        """Return the end of the span's last line, or of the comments below that belong to it.

        Those are comments that are indented further than its key, or that touch it and not the
        next key.
        """
        indent = span.start - self._line_start(span.start)
        touching = indented = self._next_line(self._end(span))
        is_touching = True
        for end, line in self._each_line(touching, following):
            if not line.lstrip().startswith(_COMMENT):
                is_touching = False
            elif line.index(_COMMENT) > indent:
                indented = end
            if is_touching:
                touching = end
        return indented if is_touching and not is_last else max(touching, indented)

    def _each_line(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        """Yield the end and the masked text of each line."""
        while start < end:
            stop = self._next_line(start)
            yield stop, self.masked[start:stop]
            start = stop

    def _end(self, span: Span) -> int:
        return self._trim(span.start, span.end)

    def _trim(self, start: int, end: int) -> int:
        """Return `end`, moved back over any space and comments."""
        return start + len(self.masked[start:end].rstrip(_FILLER))

    def _line_start(self, position: int) -> int:
        return self.masked.rfind(b"\n", 0, position) + 1

    def _next_line(self, position: int) -> int:
        return self.masked.index(b"\n", position) + 1

    def _row(self, position: int) -> int:
        return bisect_left(self.newlines, position)


def _are_lines(gaps: list[bytes], has_braces: bool, *, at_start: bool) -> bool:
    """Return whether the gaps around members give each its own lines, with any comma at its end."""
    if has_braces and any(b"," in gap[1:] for gap in gaps):
        return False
    return all(b"\n" in gap for gap in (gaps[1:] if at_start else gaps))
