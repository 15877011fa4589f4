"""A diff as numbered rows, grouped by file. Lines are highlighted only when they are shown."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import unified_diff
from functools import cached_property, partial

from rich.text import Text

from workbench.sessions.first_calls import Preview
from workbench.text import printable
from workbench.ui.prose import highlighted, pieces
from workbench.ui.render import Drawable, labelled, line, plain
from workbench.ui.widgets.rows import Row
from workbench.workspace.objects import Objects

_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_STYLES = {"+": ("added", "good"), "-": ("removed", "bad"), " ": ("", "muted")}
_MAX_LINES = 20_000
_MAX_WIDTH = 500
_PASSAGE_LINES = 60


@dataclass(frozen=True)
class DiffLine:
    """A line of a diff. A removed line has the number of the line that follows it."""

    path: str
    number: int
    sign: str
    text: str


@dataclass
class _Passage:
    """Lines that are highlighted together, so that a string or a comment can span them."""

    path: str
    lines: list[str] = field(default_factory=list)

    @cached_property
    def coloured(self) -> list[Text]:
        return list(highlighted("\n".join(self.lines), self.path).split("\n", allow_blank=True))


def patch_rows(objects: Objects, before: str, after: str) -> list[Row]:
    """Return the rows of the diff between two trees. This runs git, so call it on a thread."""
    return _file_rows(objects.patch(before, after), _MAX_WIDTH)


def preview_rows(preview: Preview) -> list[Row]:
    """Return the rows of a plan's first calls. The user approves these, so no line is truncated."""
    calls = [
        Row(plain(piece, "code.keyword"), words=piece)
        for call in preview.calls
        for piece in pieces(call)
    ]
    return [*calls, *_file_rows(preview.patch, sys.maxsize)]


def _file_rows(patch: str, width: int) -> list[Row]:
    rows: list[Row] = []
    left = _MAX_LINES
    for section in patch.split("\ndiff --git "):
        header, mark, hunks = section.partition("\n@@")
        if not header:
            continue
        path, lines = _path(header), f"{mark.lstrip()}{hunks}".removesuffix("\n").split("\n")
        note = re.search(r"^(new file|deleted file|new mode|Binary)", header, re.MULTILINE)
        head = line((path, "bold"), "  ", tally(lines), (f"  {note[1]}" if note else "", "muted"))
        body = partial(hunk_rows, path, lines, width) if hunks else None
        left -= len(lines)
        highlighted("", path)  # load the lexer on this thread, since that is slow
        rows.append(Row(head, body, key=path, is_open=left > 0, gap=bool(rows)))
    return rows


def between(old: str, new: str) -> list[str]:
    """Return the diff lines between two texts whose line numbers are not known."""
    olds, news = old.splitlines()[:2000], new.splitlines()[:2000]
    return [text for text in list(unified_diff(olds, news, n=2))[2:] if not text.startswith("@@")]


def tally(lines: Iterable[str]) -> Text:
    signs = [text[:1] for text in lines]
    return plus_and_minus(signs.count("+"), signs.count("-"))


def plus_and_minus(added: int, removed: int) -> Text:
    counts = (("+", added, "good"), ("−", removed, "bad"))
    return line(" ").join(line((f"{sign}{n}", style)) for sign, n, style in counts if n)


def hunk_rows(path: str, lines: Iterable[str], width: int = _MAX_WIDTH) -> list[Row]:
    """Return the rows of a file's hunks, truncating lines to `width` characters."""
    return list(_rows(path, lines, width))


def _rows(path: str, lines: Iterable[str], width: int) -> Iterator[Row]:
    number, passage = 0, _Passage(path)
    for text in lines:
        if hunk := _HUNK.match(text):
            is_first, number, passage = not number, int(hunk[1]), _Passage(path)
            if not is_first:  # git's own heading often names the function before the change
                yield Row(line(("   ⋯", "muted")))
        elif text.startswith("[… "):  # part of the diff is left out, so line numbers are unknown
            number, passage = 0, _Passage(path)
            yield Row(line((text, "warning")))
        elif text[:1] in _STYLES:
            if len(passage.lines) >= _PASSAGE_LINES:
                passage = _Passage(path)
            shown = printable(text[1:width].removesuffix("\r")).replace("\n", "\ufffd")
            diff_line = DiffLine(path, number, text[0], shown + "…" * (len(text) > width))
            draw = partial(_line, diff_line, passage, len(passage.lines))
            passage.lines.append(diff_line.text)
            yield Row(draw, key=diff_line, words=diff_line.text, style=_STYLES[diff_line.sign][0])
            number += bool(number) and diff_line.sign != "-"


def _line(diff_line: DiffLine, passage: _Passage, index: int) -> Drawable:
    number = f"{diff_line.number if diff_line.sign != '-' else '':>4}" if diff_line.number else " "
    lead = line((number, "muted"), (f" {diff_line.sign}", _STYLES[diff_line.sign][1]))
    return labelled(lead, passage.coloured[index])


def _path(header: str) -> str:
    """Return the path in a diff header, whose first line has it twice: `a/PATH b/PATH`."""
    names = header.removeprefix("diff --git ").partition("\n")[0]
    return names[: len(names) // 2].strip('"').removeprefix("a/")
