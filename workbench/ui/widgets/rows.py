"""A list that lays out only the rows that are on the screen, however many and long they are."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.cache import LRUCache
from textual.geometry import Size

from workbench.ui.base import BaseApp
from workbench.ui.keys import Section
from workbench.ui.render import Drawable, Line, Painter, Spread, blank
from workbench.ui.widgets.canvas import Canvas

Content = Drawable | Callable[[], Drawable]
_Place = tuple[int, int]
"""A row's index, and a line within it."""

_SCROLL_LINES = 3
_MARGINS = 4
"""The columns taken by the cursor's mark, the fold's mark and its space, and the scroll bar."""


@dataclass(eq=False)
class Row:
    head: Content
    body: Callable[[], Sequence[Row]] | None = None
    """A function that returns the rows to show when this row is unfolded."""
    key: Hashable = None
    """The row's identity, which the cursor and the folds follow when the rows are rebuilt."""
    is_open: bool = False
    words: str | Callable[[], str] = ""
    """The text to search and copy, if that is more than `head`."""
    style: str = ""
    gap: bool = False
    """Whether a blank line comes before the row."""

    @cached_property
    def inside(self) -> Sequence[Row]:
        return self.body() if self.body else ()

    @property
    def content(self) -> Drawable:
        return self.head() if callable(self.head) else self.head

    @property
    def text(self) -> str:
        head = self.head.left if isinstance(self.head, Spread) else self.head
        words = self.words() if callable(self.words) else self.words
        return words or (head.plain if isinstance(head, Text) else "")


_bind = Section.LISTS.bind
MOVEMENT = [
    _bind("j down", "down", "down", "Go down"),
    _bind("k up", "up", "up", "Go up"),
    _bind("pagedown ctrl+d", "page_down", "page down", "Go a page down"),
    _bind("pageup ctrl+u", "page_up", "page up", "Go a page up"),
]


class Rows(Canvas, can_focus=True):
    """A scrolling list of rows that can be folded.

    `on_choose` and `on_move` are callbacks, because a message could arrive after the next key.
    """

    BINDINGS = [
        *MOVEMENT,
        _bind("home", "top", "top", "Go to the top"),
        _bind("end G", "bottom", "end", "Go to the end, and follow new rows"),
        _bind("enter space", "open", "open", "Unfold, fold or choose the row, or edit the runbook"),
        _bind("/", "app.search", "search", "Search the list", id="search"),
        _bind("C", "copy", "copy", "Copy the text of the row"),
    ]

    def __init__(
        self,
        *,
        id: str | None = None,
        classes: str | None = None,
        follows: bool = False,
        on_choose: Callable[[Row], None] | None = None,
        on_move: Callable[[Row], None] | None = None,
    ) -> None:
        """With `follows`, the list stays scrolled to its end until the user scrolls away."""
        super().__init__(id=id, classes=classes)
        self.cursor, self.shows_cursor = 0, True
        self._may_follow = self._is_following = follows
        self._on_choose, self._on_move = on_choose, on_move
        self._given: Sequence[Row] = ()
        self._rows: list[Row] = []
        self._toggled: set[Hashable] = set()
        self._top: _Place = (0, 0)
        self._must_reveal = False
        self.sought = ""
        self._area = Size(0, 0)
        self._screen: list[_Place] | None = None
        self._drawn: LRUCache[tuple[Row, int, Painter], list[Line]] = LRUCache(1000)

    @cached_property
    def _app(self) -> BaseApp:
        """The app, which is slow to look up for every line."""
        return self.workbench

    @property
    def current(self) -> Row | None:
        return self._rows[self.cursor] if self._rows else None

    def show(self, rows: Sequence[Row], *, afresh: bool = False) -> None:
        """Replace the rows. The cursor and the scroll position are kept unless `afresh` is set."""
        key, shown = self.current.key if self.current and not afresh else None, self._rows
        if afresh:
            self.cursor, self._top, self._is_following = 0, (0, 0), self._may_follow
        self._given, self._rows = rows, self._unfolded(rows)
        last = max(len(self._rows) - 1, 0)
        self.cursor = last if self._is_following else min(self.cursor, last)
        if key is not None and not self._is_following:
            self.cursor = self._index_of(key)
        if afresh or self._rows != shown:
            self._redraw()
            if self.styles.is_auto_height:
                self.refresh(layout=True)

    def prepare(self, rows: Sequence[Row]) -> None:
        """Lay out the first screen of `rows` ahead of time, so that `show` is quick for them."""
        height, rows = 0, self._unfolded(rows)
        for row in reversed(rows) if self._may_follow else rows:
            if (height := height + len(self._lines(row, self._area.width))) >= self._area.height:
                break

    def select(self, key: Hashable) -> None:
        if (index := self._index_of(key)) != self.cursor:
            self.cursor, self._must_reveal = index, True
            self._redraw()

    def action_down(self) -> None:
        self._step(1)

    def action_up(self) -> None:
        self._step(-1)

    def action_page_down(self) -> None:
        self._scroll(self._area.height - 1)

    def action_page_up(self) -> None:
        self._scroll(1 - self._area.height)

    def action_top(self) -> None:
        self._move_to(0)

    def action_bottom(self) -> None:
        self._move_to(len(self._rows) - 1)
        self._is_following = self._may_follow

    def action_open(self) -> None:
        if (row := self.current) and row.body:
            self._toggled ^= {row.key or row}
            self._is_following = False
            self.show(self._given)
        elif row and self._on_choose:
            self._on_choose(row)

    def action_copy(self) -> None:
        if self.current and self.current.text:
            self.workbench.copy(self.current.text)
        else:
            self.toast("There is no text under the cursor.")

    def search(self, text: str) -> None:
        """Move to the next row that contains `text`."""
        self.sought, count = text, len(self._rows)
        for index in ((self.cursor + offset) % count for offset in range(1, count + 1)):
            if text.casefold() in self._rows[index].text.casefold():
                self._move_to(index)
                return
        self.toast(f"'{text}' was not found.")

    def on_click(self, event: events.Click) -> None:
        place, shown = event.get_content_offset(self), self._lay_out()
        if place is not None and place.y < len(shown) and "action" not in event.style.meta:
            self._move_to(shown[place.y][0])
            self.action_open()

    def on_mouse_scroll_down(self) -> None:
        self._scroll(_SCROLL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-_SCROLL_LINES)

    def on_focus(self) -> None:
        self.redraw()

    on_blur = on_focus

    def watch_has_focus(self, _has_focus: bool) -> None:
        """Restyling is slow, and only a border looks different with the focus."""
        if self.styles.border:
            super().watch_has_focus(_has_focus)

    def text_columns(self) -> tuple[int, int]:
        return _MARGINS - 1, self.size.width - 1

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return sum(len(self._lines(row, width)) for row in self._rows[: viewport.height])

    def draw(self, size: Size) -> list[Line]:
        self._screen, self._area, painter = None, size, self.workbench.painter
        shown, thumb = self._lay_out(), self._thumb()
        accent, muted, rule = map(painter.style, ("accent", "muted", "rule"))
        # A list that cannot take the focus still shows a cursor if other keys choose from it.
        is_steered = self.has_focus or self._on_move or (self._on_choose and not self.can_focus)
        cursors = Segment(" ", accent), Segment("▌", accent)
        folds = Segment("▸ ", muted), Segment("▾ ", muted)
        no_fold, bars = Segment("  ", muted), (Segment(" ", rule), Segment("▐", rule))
        marked, drawn = self.cursor if is_steered and self.shows_cursor else None, []
        for y, (index, offset) in enumerate(shown):
            row = self._rows[index]
            lines = self._lines(row, size.width)
            is_marked = index == marked and offset >= row.gap
            fold = folds[self._is_open(row)] if row.body and offset == row.gap else no_fold
            whole = (cursors[is_marked], fold, *lines[offset], bars[y in thumb])
            is_lit = is_marked and len(lines) == 1 + row.gap
            drawn.append(painter.over("cursor", whole) if is_lit else whole)
        return drawn if size.width > _MARGINS else []

    def _unfolded(self, rows: Sequence[Row]) -> list[Row]:
        unfolded, toggled = [], self._toggled
        for row in rows:
            unfolded.append(row)
            if (row.is_open or toggled) and row.body and self._is_open(row):
                unfolded += self._unfolded(row.inside)
        return unfolded

    def _is_open(self, row: Row) -> bool:
        return row.is_open != ((row.key or row) in self._toggled)

    def _index_of(self, key: Hashable) -> int:
        if self.current and self.current.key == key:
            return self.cursor
        return next((index for index, row in enumerate(self._rows) if row.key == key), self.cursor)

    def _lines(self, row: Row, width: int) -> list[Line]:
        painter, room = self._app.painter, max(width - _MARGINS, 1)
        if (lines := self._drawn.get((row, room, painter))) is None:
            lines = painter.lines(row.content, room, row.style) or [blank(room)]
            lines = self._drawn[row, room, painter] = [blank(room)] * row.gap + lines
        return lines

    def _height(self, index: int) -> int:
        return len(self._lines(self._rows[index], self._area.width))

    def _shifted(self, place: _Place, lines: int) -> _Place:
        index, offset = place[0], place[1] + lines
        while offset < 0 and index > 0:
            index -= 1
            offset += self._height(index)
        while index < len(self._rows) and offset >= self._height(index):
            offset -= self._height(index)
            index += 1
        return index, max(offset, 0)

    def _top_to_end_at(self, index: int) -> _Place:
        return self._shifted((index + 1, 0), -self._area.height)

    def _lowest_top(self) -> _Place:
        """Return how far down the list can be scrolled."""
        return self._top_to_end_at(len(self._rows) - 1)

    def _lay_out(self) -> list[_Place]:
        if self._screen is not None:
            return self._screen
        if not self._rows or not self._area.height:
            return []
        self._screen = []
        if self._must_reveal:
            if self._shifted(self._top, self._area.height)[0] <= self.cursor:  # it ends below
                self._top = max(self._top, self._top_to_end_at(self.cursor))
            self._top, self._must_reveal = min(self._top, (self.cursor, 0)), False
        if self._is_following or self._top[0] + self._area.height >= len(self._rows):
            last = self._lowest_top()
            self._top = last if self._is_following else min(self._top, last)
        index, offset = self._top
        while index < len(self._rows) and len(self._screen) < self._area.height:
            end = min(self._height(index), offset + self._area.height)
            self._screen += [(index, number) for number in range(offset, end)]
            index, offset = index + 1, 0
        del self._screen[self._area.height :]
        return self._screen

    def _thumb(self) -> range:
        """Return the lines that the scroll bar's thumb covers, or none if every row is visible."""
        shown, count, height = self._lay_out(), len(self._rows), self._area.height
        if not shown or (shown[0], shown[-1]) == ((0, 0), (count - 1, self._height(-1) - 1)):
            return range(0)
        return range(shown[0][0] * height // count, ((shown[-1][0] + 1) * height - 1) // count + 1)

    def _step(self, direction: int) -> None:
        """Move the cursor by a row. A row taller than the screen is scrolled through first."""
        if not (shown := self._lay_out()):
            return
        edge = (0, -1)[direction > 0]
        beyond = self._shifted(self._top, len(shown) if direction > 0 else -1)
        if shown[edge][0] == beyond[0] == self.cursor and beyond != self._top:
            self._scroll(direction * _SCROLL_LINES)
        elif self.cursor + direction >= len(self._rows):
            self._is_following = self._may_follow
        else:
            self._move_to(self.cursor + direction)

    def _scroll(self, lines: int) -> None:
        self._top, self._is_following = self._shifted(self._top, lines), False
        wanted, self._screen = self._top, None
        if shown := self._lay_out():
            self._is_following = self._may_follow and lines > 0 and self._top < wanted
            self.cursor = max(shown[0][0], min(self.cursor, shown[-1][0]))
        self.redraw()

    def _move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self._rows) - 1))
        self._is_following, self._must_reveal = False, True
        self._redraw()
        if self._on_move and self.current:
            self._on_move(self.current)

    def _redraw(self) -> None:
        self._screen = None
        self.redraw()
