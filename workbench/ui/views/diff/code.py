"""Drawing the lines of a hunk, with syntax colours and with the changed words marked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate, groupby, zip_longest

from rich.cells import cell_len, chop_cells
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment

from workbench.ui.prose import highlighted
from workbench.ui.views.diff.changes import WORDS, Hunk, Line

_BACKGROUNDS = {"+": "added", "-": "removed", " ": "none"}
_SIGNS = {"+": "good", "-": "bad", " ": "none"}
_ENDINGS = {"\n": "", "\r\n": " [CRLF]", "": " [no newline]"}
_PASSAGE_LINES = 60
_MIN_LIKENESS = 0.4
"""Lines that have less than this in common get no marks, since most words would have one."""


@dataclass
class Passage:
    """Lines of one side that are coloured together, so that a string or comment can span them."""

    path: str
    lines: Sequence[Line]

    @cached_property
    def colours(self) -> dict[Line, list[str]]:
        """The style of each character of each line."""
        texts = [_expanded(line) for line in self.lines]
        code = "\n".join(texts)
        styles = ["none"] * len(code)
        for start, end, style in highlighted(code, self.path).spans:
            styles[start:end] = [str(style)] * (end - start)
        starts = accumulate((len(text) + 1 for text in texts), initial=0)
        placed = zip(self.lines, texts, starts, strict=False)
        return {line: styles[start : start + len(text)] for line, text, start in placed}


def passages(path: str, hunk: Hunk) -> dict[Line, Passage]:
    """Return the passage of each line. An unchanged line is coloured with the new side."""
    found: dict[Line, Passage] = {}
    for other_side in "+-":
        side = [line for line in hunk.lines if line.sign != other_side]
        for start in range(0, len(side), _PASSAGE_LINES):
            passage = Passage(path, side[start : start + _PASSAGE_LINES])
            found |= dict.fromkeys(passage.lines, passage)
    return found


@dataclass
class Code:
    """One line, or an old and a new line side by side. It makes segments directly, for speed."""

    sides: Sequence[Line | None]
    passages: dict[Line, Passage]
    digits: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = options.max_width
        if len(self.sides) == 1:
            rows = self._side(console, self.sides[0], width, is_old=False)
        else:
            half, rule = (width - 1) // 2, Segment("│", console.get_style("rule"))
            left = self._side(console, self.sides[0], half, is_old=True)
            right = self._side(console, self.sides[1], width - half - 1, is_old=False)
            rows = ([*old, rule, *new] for old, new in _padded(left, right, half))
        for row in rows:
            yield from row
            yield Segment.line()

    def _side(
        self, console: Console, line: Line | None, width: int, *, is_old: bool
    ) -> Iterator[list[Segment]]:
        if line is None:
            return
        style, back = console.get_style, _BACKGROUNDS[line.sign]
        text, plain = _expanded(line), style(back)
        backs = [back] * len(text)
        for start, end in changed_words(line):
            backs[start:end] = [f"{back}.word"] * (end - start)
        looks = list(zip(self.passages[line].colours[line], backs, strict=True))
        number = line.old if is_old else "" if line.sign == "-" else line.new
        lead = [
            Segment(f"{number:>{self.digits}} ", plain + style("muted")),
            Segment(f"{line.sign} ", plain + style(_SIGNS[line.sign])),
        ]
        room, at = max(width - self.digits - 3, 2), 0
        for piece in [text] if cell_len(text) <= room else chop_cells(text, room):
            row = lead
            for (colour, behind), run in groupby(looks[at : at + len(piece)]):
                end = at + len(list(run))
                row.append(Segment(text[at:end], style(behind) + style(colour)))
                at = end
            yield [*row, Segment(" " * (room - cell_len(piece)), plain)]
            lead = [Segment(" " * (self.digits + 3), plain)]


def changed_words(line: Line) -> list[tuple[int, int]]:
    """Return the ranges of characters in which a line differs from its partner."""
    if not line.partner:
        return []
    pair = (line, line.partner) if line.sign == "-" else (line.partner, line)
    old, new = (WORDS.findall(_expanded(one)) for one in pair)
    edits = SequenceMatcher(None, old, new).get_opcodes()
    kept = "".join(word for tag, a, b, _, _ in edits if tag == "equal" for word in old[a:b])
    shorter = min(len("".join(one.text.split())) for one in pair)
    if len("".join(kept.split())) < _MIN_LIKENESS * shorter:
        return []
    offsets = [0, *accumulate(map(len, old if line.sign == "-" else new))]
    spans = (edit[1:3] if line.sign == "-" else edit[3:] for edit in edits if edit[0] != "equal")
    return [(offsets[start], offsets[end]) for start, end in spans if start < end]


def _expanded(line: Line) -> str:
    """Return a line as it is drawn. If its ending has changed, that is spelled out."""
    has_new_ending = line.partner and line.partner.ending != line.ending
    return line.text.expandtabs(4) + (_ENDINGS[line.ending] if has_new_ending else "")


def _padded(
    left: Iterator[list[Segment]], right: Iterator[list[Segment]], width: int
) -> Iterator[tuple[list[Segment], list[Segment]]]:
    for old, new in zip_longest(left, right):
        yield old or [Segment(" " * width)], new or []
