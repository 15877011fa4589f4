"""A diff as files, hunks and lines. Reading one runs git, so do that on a thread."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from itertools import groupby

from workbench.regions.parse.outline import Region
from workbench.regions.parse.reader import outline
from workbench.text import printable
from workbench.workspace.objects import Objects

WORDS = re.compile(r"\w+|\s+|.")

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_NOTE = re.compile(r"^(new file|deleted file|new mode|Binary)", re.MULTILINE)
_MAX_WIDTH = 500
_LOOKAHEAD = 20


@dataclass(eq=False, slots=True)
class Line:
    """A line of a hunk. On the side that lacks it, its number is that of the line that follows."""

    sign: str
    text: str
    old: int
    new: int
    partner: Line | None = None
    """The line that this one replaces, or is replaced by."""
    ending: str = "\n"


@dataclass(eq=False)
class Hunk:
    lines: list[Line] = field(default_factory=list)
    symbols: str = ""
    """The names of the functions or classes that its changed lines are in."""

    @property
    def changed(self) -> list[Line]:
        return [line for line in self.lines if line.sign != " "]

    def nearest_change(self, line: Line) -> Line:
        """Return the added line nearest to `line` or, if none was added, a removed one."""
        return min(self.changed, key=lambda other: (other.sign != "+", abs(other.new - line.new)))

    def pairs(self) -> Iterator[tuple[Line | None, Line | None]]:
        """Yield the old and the new line of each row of a side-by-side diff."""
        for is_context, group in groupby(self.lines, lambda line: line.sign == " "):
            lines = list(group)
            yield from zip(lines, lines, strict=True) if is_context else _aligned(lines)


@dataclass(eq=False)
class FileChange:
    path: str
    after: str
    """The commit or tree that the new lines are numbered in."""
    version: str
    """A digest of the path, and of the file before and after."""
    note: str
    hunks: list[Hunk]

    @cached_property
    def size(self) -> tuple[int, int]:
        """The number of lines added, and of lines removed."""
        signs = [line.sign for hunk in self.hunks for line in hunk.lines]
        return signs.count("+"), signs.count("-")


def read_changes(
    objects: Objects, before: str, after: str, *paths: str, known: Iterable[FileChange] = ()
) -> list[FileChange]:
    """Return the files that differ. Any that are among those `known` are not read again."""
    files, reusable = [], {(file.version, file.note): file for file in known}
    for section in f"\n{objects.patch(before, after, *paths)}".split("\ndiff --git ")[1:]:
        header, mark, body = section.partition("\n@@")
        path, note = _path(header), found[1].lower() if (found := _NOTE.search(header)) else ""
        sides = [objects.leaf(tree, path) for tree in (before, after)]
        ids = [f"{side.mode} {side.id}" if side else "" for side in sides]
        version = sha256(os.fsencode("\0".join([path, *ids]))).hexdigest()[:16]
        if not (file := reusable.pop((version, note), None)):
            file = FileChange(path, after, version, note, _hunks(mark.lstrip() + body))
            _name_hunks(objects, before, file)
        file.after = after
        files.append(file)
    return files


def moved(objects: Objects, path: str, number: int, before: str, after: str) -> int:
    """Return the number in `after` of a line of `before`, or of the line that took its place."""
    lines = (line for hunk in _hunks(objects.patch(before, after, path)) for line in hunk.lines)
    earlier = [line for line in lines if line.sign != "+" and line.old <= number]
    if not earlier:
        return number
    last = earlier[-1]
    return (last.partner or last).new + number - last.old


def _path(header: str) -> str:
    """Return the path in a diff header, whose first line has it twice: `a/PATH b/PATH`."""
    names = header.partition("\n")[0]
    name = names[: len(names) // 2]
    if name.startswith('"'):
        name = os.fsdecode(codecs.escape_decode(name[1:-1].encode())[0])
    return name.removeprefix("a/")


def _hunks(patch: str) -> list[Hunk]:
    hunks: list[Hunk] = []
    old = new = 0
    for text in patch.split("\n"):
        if start := _HUNK.match(text):
            old, new = (max(int(number), 1) for number in start.groups())
            hunks.append(Hunk())
        elif hunks and (sign := text[:1]) in ("+", "-", " "):
            shown = printable(text[1:_MAX_WIDTH].removesuffix("\r")).replace("\n", "\ufffd")
            hunks[-1].lines.append(Line(sign, shown + "…" * (len(text) > _MAX_WIDTH), old, new))
            hunks[-1].lines[-1].ending = "\r\n" if text.endswith("\r") else "\n"
            old, new = old + (sign != "+"), new + (sign != "-")
        elif hunks and text.startswith("\\"):  # no newline at the end of the file
            hunks[-1].lines[-1].ending = ""
    for removed, added in (pair for hunk in hunks for pair in hunk.pairs()):
        if removed and added and removed is not added:
            removed.partner, added.partner = added, removed
    return hunks


def _aligned(block: Sequence[Line]) -> Iterator[tuple[Line | None, Line | None]]:
    """Pair each line of a block's shorter side with the most similar line of the longer side."""
    removed, added = ([line for line in block if line.sign == sign] for sign in "-+")
    few, many = sorted((removed, added), key=len)
    start = 0
    pairs: list[tuple[Line | None, Line | None]] = []
    for index, line in enumerate(few):
        choices = range(start, min(len(many) - len(few) + index, start + _LOOKAHEAD) + 1)
        best = max(choices, key=lambda n: _likeness(line, many[n])) if choices[1:] else start
        pairs += [*((None, skipped) for skipped in many[start:best]), (line, many[best])]
        start = best + 1
    pairs += [(None, rest) for rest in many[start:]]
    return (pair if few is removed else (pair[1], pair[0]) for pair in pairs)


def _likeness(one: Line, other: Line) -> float:
    ours, theirs = (set(WORDS.findall(line.text)) for line in (one, other))
    return len(ours & theirs) / (len(ours | theirs) or 1)


def _name_hunks(objects: Objects, before: str, file: FileChange) -> None:
    """Name each hunk's symbols. Git would name the last one that starts above the hunk."""
    if file.note in ("new file", "deleted file"):
        return
    roots: dict[str, Region | None] = {}
    for hunk in file.hunks:
        names = []
        for line in hunk.changed:
            if line.text.strip() and not (line.sign == "-" and line.partner):
                tree, number = (file.after, line.new) if line.sign == "+" else (before, line.old)
                if tree not in roots:
                    parsed = outline(file.path, objects.file(tree, file.path) or b"")
                    roots[tree] = parsed.root if parsed else None
                names.append(_symbol_at(roots[tree], number - 1))
        hunk.symbols = ", ".join(dict.fromkeys(filter(None, names)))


def _symbol_at(region: Region | None, row: int) -> str:
    name = ""
    while region:
        name = region.name if region.is_symbol else name
        region = next((inner for inner in region.members if inner.start <= row < inner.end), None)
    return name
