"""The rows of a diff, and the list that moves through them by hunk and by file."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from rich.text import Text
from textual.timer import Timer

from workbench.ui.patches import plus_and_minus
from workbench.ui.prose import highlighted
from workbench.ui.render import Spread, labelled, line, plain
from workbench.ui.views.diff.changes import FileChange, Hunk, Line
from workbench.ui.views.diff.code import Code, passages
from workbench.ui.views.diff.review import Comment
from workbench.ui.widgets.rows import Row, Rows

_FOLDED_OVER = 5000
"""A file with more changed lines than this starts folded."""
_PAUSE_SECONDS = 0.02
_ROWS_AT_ONCE = 6


@dataclass(eq=False, kw_only=True)
class DiffRow(Row):
    """The heading of a file or of a hunk, a row of code, or a comment on one."""

    file: FileChange
    hunk: Hunk | None = None
    lines: Sequence[Line] = ()
    """The lines that it shows or is about, the new one last."""
    comment: Comment | None = None

    @property
    def is_file(self) -> bool:
        return self.hunk is None

    @property
    def is_hunk(self) -> bool:
        return self.hunk is not None and not self.lines


def hunk_rows(file: FileChange, hunks: Sequence[Hunk], *, is_split: bool) -> list[DiffRow]:
    """Return the rows of a file's hunks. Only a file with added and removed lines is split."""
    highlighted("", file.path)  # load the lexer now, since that is slow
    is_split = is_split and all(file.size)
    ends = [max(hunk.lines[-1].old, hunk.lines[-1].new) for hunk in hunks]
    rows, digits = [], max(len(str(max(ends, default=0))), 3)
    for hunk in hunks:
        title = f"{'⋯':>{digits}} {hunk.symbols or f'line {hunk.changed[0].new}'}"
        rows.append(DiffRow(line((title, "accent")), key=hunk, file=file, hunk=hunk))
        colouring = passages(file.path, hunk)
        for sides in hunk.pairs() if is_split else zip(hunk.lines):
            lines = list(dict.fromkeys(filter(None, sides)))
            code, words = Code(sides, colouring, digits), "\n".join(one.text for one in lines)
            rows.append(
                DiffRow(code, key=lines[-1], words=words, file=file, hunk=hunk, lines=lines)
            )
    return rows


def file_row(
    file: FileChange, rows: Sequence[DiffRow], comments: Sequence[Comment], *, is_seen: bool
) -> DiffRow:
    """Return a file's heading, which unfolds to its `rows`. A file that is seen starts folded."""
    head = line((file.path, "bold"), "  ", facts_of(file, len(comments)))
    return DiffRow(
        line(head, ("  ✓ seen" * is_seen, "good")),
        (lambda: _with_comments(rows, comments)) if rows else None,
        key=(file, is_seen),
        is_open=not is_seen and sum(file.size) <= _FOLDED_OVER,
        words=file.path,
        style="raised",
        file=file,
    )


def listed_row(file: FileChange, comments: int, *, is_seen: bool) -> Row:
    """Return a file's row in the list of files. The name comes first, so that it is never cut."""
    folder, _, name = file.path.rpartition("/")
    mark = ("✓ ", "good") if is_seen else ("○ ", "muted")
    left = line(mark, (name, "muted" if is_seen else ""), (f"  {folder}", "muted"))
    return Row(Spread(left, facts_of(file, comments)), key=file, words=file.path)


def facts_of(file: FileChange, comments: int) -> Text:
    facts = (
        line((f"✎ {comments}" if comments else "", "warning")),
        line((file.note.removesuffix(" file"), "muted")),
        plus_and_minus(*file.size),
    )
    return line(" ").join(filter(None, facts))


def _with_comments(rows: Sequence[DiffRow], comments: Sequence[Comment]) -> list[DiffRow]:
    """Put each comment under the nearest line that has the text that it was written about."""
    shown = list(rows)
    for comment in comments:
        places = [
            (abs(one.new - comment.number), index)
            for index, row in enumerate(shown)
            for one in row.lines
            if (one.sign, one.text) == (comment.sign, comment.code)
        ]
        if places:
            above = shown[index := min(places)[1]]
            head = labelled(line(("    ✎", "warning")), plain(comment.text, "warning"))
            row = replace(above, head=head, key=comment, words=comment.text, comment=comment)
            shown.insert(index + 1, row)
    return shown


class DiffRows(Rows):
    """A list that can jump, and that draws ahead of the cursor so that a jump is quick."""

    def __init__(self, on_change: Callable[[], None], on_choose: Callable[[Row], None]) -> None:
        """`on_change` is called whenever the cursor may have moved, as by scrolling."""
        super().__init__(on_choose=on_choose)
        self._on_change = on_change
        self._ahead: Iterator[int] = iter(())
        self._timer: Timer | None = None
        self._jumped_to = 0

    @property
    def here(self) -> DiffRow | None:
        return self.current if isinstance(self.current, DiffRow) else None

    def redraw(self) -> None:
        super().redraw()
        if self.is_mounted:
            self._on_change()
            self._ahead = self._likely_next()
            self._draw_ahead_in(_PAUSE_SECONDS)

    def jump(self, wanted: Callable[[DiffRow], bool], direction: int = 0) -> bool:
        """Put the first wanted row at the top, and return whether there was one.

        The search goes from the cursor in `direction` or, with none, from the first row.
        """
        if (index := self._find(wanted, direction)) is not None:
            self._top, self._jumped_to = (index, 0), index
            self._move_to(index)
        return index is not None

    def keep_on(self, wanted: Callable[[DiffRow], bool]) -> None:
        """Move the cursor to the first wanted row, scrolling no more than is needed."""
        if (index := self._find(wanted, 0)) is not None:
            self._move_to(index)

    def _lowest_top(self) -> tuple[int, int]:
        """Let a jump scroll past the end, so that the fixed header is above its own file."""
        return max(super()._lowest_top(), (min(self._jumped_to, self.cursor), 0))

    def _find(self, wanted: Callable[[DiffRow], bool], direction: int) -> int | None:
        start = self.cursor + direction if direction else 0
        for index in range(start, -1 if direction < 0 else len(self._rows), direction or 1):
            if isinstance(row := self._rows[index], DiffRow) and wanted(row):
                return index
        return None

    def _likely_next(self) -> Iterator[int]:
        """Yield the rows that the next page, hunk or file would show, and then those before."""
        height = self._area.height
        jumps = (
            self._find(wanted, direction)
            for direction in (1, -1)
            for wanted in (lambda row: row.is_file, lambda row: row.is_hunk)
        )
        for start in chain([self._top[0] + height], jumps, [max(self._top[0] - height, 0)]):
            if start is not None:
                yield from range(start, min(start + height, len(self._rows)))

    def _draw_ahead_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer(seconds, self._draw_ahead)

    def _draw_ahead(self) -> None:
        """Lay out a few more rows. Keys are handled between one call and the next."""
        known = self._drawn.misses
        for index in self._ahead:
            self._height(index)
            if self._drawn.misses - known >= _ROWS_AT_ONCE:
                self._draw_ahead_in(0.001)
                return
