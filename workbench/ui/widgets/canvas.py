"""A widget that draws its own lines, and sends the terminal only those that have changed.

Dragging the mouse selects and copies text. Textual's own selection would need each line's position
in its styles, so no line could be reused after a scroll.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby, starmap, zip_longest
from operator import is_not
from textwrap import dedent
from typing import Self

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.cache import LRUCache
from textual.containers import Vertical
from textual.geometry import Offset, Region, Size
from textual.strip import Strip
from textual.widget import Widget

from workbench.ui.base import WidgetMixin
from workbench.ui.render import Line


class CachedWidget(Widget):
    """A widget that reuses its lines until it is refreshed.

    Textual asks every widget for its lines in every frame, and is slow to add a border to them.
    """

    _rendered: tuple[Region, list[Strip]] | None = None

    def refresh(self, *regions: Region, **options: bool) -> Self:
        self._rendered = None
        return super().refresh(*regions, **options)

    def notify_style_update(self) -> None:
        self._rendered = None
        super().notify_style_update()

    def render_lines(self, crop: Region) -> list[Strip]:
        if not self._rendered or self._rendered[0] != crop:
            self._rendered = crop, super().render_lines(crop)
        return self._rendered[1]


class Frame(CachedWidget, Vertical):
    """A container that may have a border."""


class Canvas(CachedWidget, WidgetMixin):
    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._strips: list[Strip] = []
        self._made: LRUCache[tuple[Line, Style], Strip] = LRUCache(300)
        """A cache of strips, which are slow to make and which cache their own terminal output."""
        self._drawn_at: Size | None = None
        self._style: Style | None = None
        self._is_stale = False
        self._drag: tuple[Offset, Offset] | None = None
        """Where the mouse button went down, and where the mouse is now."""

    def draw(self, size: Size) -> list[Line]:
        """Return the lines from the top, each of the full width. Missing lines are blank."""
        raise NotImplementedError

    def redraw(self) -> None:
        """Schedule a redraw for when the widget is idle. Repeated calls cause only one."""
        self._is_stale = True
        self.check_idle()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._style = None
        self.redraw()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        place = event.get_content_offset_capture(self)
        self._drag = (place, place) if event.button == 1 else None

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._drag and event.button == 1:
            self._drag = (self._drag[0], event.get_content_offset_capture(self))
            self.capture_mouse()
            self.redraw()

    def on_mouse_up(self) -> None:
        spans, self._drag = self._selected(), None
        self.release_mouse()
        if spans:
            parts = (self._strips[y].crop(*span).text.rstrip() for y, span in spans.items())
            self.suppress_click()
            self.workbench.copy(dedent("\n".join(parts)))
            self.redraw()

    def text_columns(self) -> tuple[int, int]:
        """Return the start and the end of the columns that can be selected."""
        return 0, self.size.width

    def _selected(self) -> dict[int, tuple[int, int]]:
        """Return the start and the end of the selection in each line that has a part of it."""
        if not self._drag or self._drag[0] == self._drag[1]:
            return {}
        (first, last), (left, right) = (
            sorted(self._drag, key=lambda p: (p.y, p.x)),
            self.text_columns(),
        )
        return {
            y: (
                max(first.x * (y == first.y), left),
                min(last.x + 1, right) if y == last.y else right,
            )
            for y in range(max(first.y, 0), min(last.y + 1, len(self._strips)))
        }

    def on_idle(self) -> None:
        if not self._is_stale:
            return
        is_shown = all(node.display for node in self.ancestors_with_self)
        if not is_shown or (size := self.size) != self._drawn_at:
            self._drawn_at, self._is_stale = None, False
            self.refresh()
            return
        before = self._strips
        self._draw(size)
        if changed := list(_changed_regions(before, self._strips, size.width)):
            self.refresh(*changed)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Return the cached lines. Textual calls this for every frame, so it must be quick."""
        # The size without the border is slow to look up, and most canvases have no border.
        if self._drawn_at != self.outer_size and self._drawn_at != (size := self.size):
            self._draw(size)
        is_whole = self._drawn_at == self.outer_size and crop == self.outer_size.region
        if is_whole and not self.get_line_filters():
            return self._strips
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(0)

    def _draw(self, size: Size) -> None:
        self._drawn_at, self._is_stale, self._rendered = size, False, None
        style = self._style = self._style or self.rich_style
        lines = self.draw(size) if size.area else []
        blanks = [(Segment(" " * size.width),)] * (size.height - len(lines))
        self._strips = [self._strip(line, style) for line in (*lines, *blanks)]
        for y, (start, end) in self._selected().items():
            whole, tint = self._strips[y], self.workbench.painter.style("selected")
            lit = Strip(Segment.apply_style(whole.crop(start, end), post_style=tint))
            self._strips[y] = Strip.join([whole.crop(0, start), lit, whole.crop(max(start, end))])

    def _strip(self, line: Line, style: Style) -> Strip:
        if (strip := self._made.get((line, style))) is None:
            strip = self._made[line, style] = Strip(Segment.apply_style(line, style))
        return strip


def _changed_regions(before: list[Strip], after: list[Strip], width: int) -> Iterator[Region]:
    """Yield a region for each run of lines that differ."""
    top = 0
    for has_changed, run in groupby(starmap(is_not, zip_longest(before, after))):
        height = len(list(run))
        if has_changed:
            yield Region(0, top, width, height)
        top += height
