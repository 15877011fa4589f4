"""Printing to the terminal. Outside text is never parsed as markup or control characters."""

from __future__ import annotations

import json
import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

from rich.console import Console
from rich.text import Text

from workbench.text import printable

if TYPE_CHECKING:
    from pydantic import BaseModel

    from workbench.sessions.narration import Line

_MIN_LAST_WIDTH = 30
"""The minimum width of a row's last cell. With less room, that cell moves to its own line."""


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Discard further output, as after `| head`, so that the command exits normally."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())
        self.quiet = True


out = _Console(markup=False, highlight=False, emoji=False)
errors = _Console(markup=False, highlight=False, emoji=False, stderr=True)

_TONES = {"detail": "dim", "plain": "", "good": "green", "warning": "yellow", "bad": "red"}
_DIFF_STYLES = {
    "diff ": "bold",
    "+++": "bold",
    "---": "bold",
    "@@": "cyan",
    "+": "green",
    "-": "red",
    "[…": "bold yellow",
}


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def say(console: Console, text: str | Text = "", style: str = "") -> None:
    """Print text, wrapped in a terminal. Lines stay whole in a pipe, so that grep works."""
    print_table(console, [[plain(text, style) if isinstance(text, str) else text]])


def print_table(console: Console, rows: Sequence[Sequence[Text | str]], indent: int = 0) -> None:
    """Print aligned columns. Only the last column wraps, and only in a terminal."""
    cells = [[plain(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    room = console.width - indent - _MIN_LAST_WIDTH if console.is_terminal else math.inf
    widths, too_wide = _columns(cells, room)
    for number, (*leads, last) in enumerate(cells):
        lead = Text(" " * indent)
        if number in too_wide:
            _print_row(console, lead, Text("  ").join(cell for cell in leads if cell))
            if last:
                _print_row(console, Text(" " * (indent + 4)), last)
            continue
        for cell, width in zip(leads, widths, strict=True):
            lead.append_text(cell).pad_right(width - cell.cell_len)
        _print_row(console, lead, last)


def _columns(rows: Sequence[Sequence[Text]], room: float) -> tuple[list[int], set[int]]:
    """Return the widths of all columns but the last, and the rows that do not fit in `room`."""
    needs = [[cell.cell_len + 2 for cell in row[:-1]] for row in rows]
    widths, too_wide = [0] * len(needs[0]) if needs else [], set()
    for number in sorted(range(len(needs)), key=lambda number: sum(needs[number])):
        wider = [max(pair) for pair in zip(widths, needs[number], strict=True)]
        if wider and sum(wider) > room:
            too_wide.add(number)
        else:
            widths = wider
    return widths, too_wide


def _print_row(console: Console, lead: Text, text: Text) -> None:
    margin = lead.cell_len
    lines = text.wrap(console, max(console.width - margin, 1)) if console.is_terminal else None
    for line in lines or text.split() or [text]:
        row = lead + line
        row.rstrip()
        console.print(row, soft_wrap=True)
        lead = Text(" " * margin)


def print_facts(facts: Mapping[str, object]) -> None:
    print_table(out, [(plain(label, "dim"), str(fact)) for label, fact in facts.items() if fact])


def print_line(console: Console, lead: str, line: Line) -> None:
    who, text = plain(line.who.ljust(16), "bold"), plain(line.text, _TONES[line.tone.value])
    print_table(console, [(plain(lead, "dim"), who, text)])


def print_json(value: BaseModel | Sequence[BaseModel]) -> None:
    data = [v.model_dump() for v in value] if isinstance(value, Sequence) else value.model_dump()
    print_bytes(f"{json.dumps(data, indent=2)}\n".encode())


def print_exactly(text: str) -> None:
    """Print text without wrapping it, for output that will be copied or saved."""
    print_bytes(printable(text).encode())


def print_bytes(data: bytes) -> None:
    with binary_output() as stream:
        stream.write(data)


@contextmanager
def binary_output() -> Iterator[BinaryIO]:
    try:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.flush()
    except BrokenPipeError:
        out.on_broken_pipe()


def print_patch(patch: bytes) -> None:
    """Print a patch, coloured in a terminal. A pipe gets the exact bytes, for `git apply`."""
    if not out.is_terminal:
        print_bytes(patch)
        return
    print_diff(out, patch.decode(errors="replace"))


def print_diff(console: Console, diff: str) -> None:
    for line in printable(diff).splitlines():
        style = next((style for start, style in _DIFF_STYLES.items() if line.startswith(start)), "")
        console.print(Text(line, style), soft_wrap=True)
