"""A widget that draws its own lines, and sends the terminal only those that have changed."""

from __future__ import annotations

from itertools import zip_longest

from rich.segment import Segment
from rich.style import Style
from textual.cache import LRUCache
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from workbench.ui.base import WidgetMixin
from workbench.ui.render import Line


class Canvas(Widget, WidgetMixin):
    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._strips: list[Strip] = []
        self._made: LRUCache[tuple[Line, Style], Strip] = LRUCache(300)
        """A cache of strips, which are slow to make and which cache their own terminal output."""
        self._drawn_at: Size | None = None
        self._is_stale = False

    def draw(self, size: Size) -> list[Line]:
        """Return the lines from the top, each of the full width. Missing lines are blank."""
        raise NotImplementedError

    def redraw(self) -> None:
        """Schedule a redraw for when the widget is idle. Repeated calls cause only one."""
        self._is_stale = True
        self.check_idle()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self.redraw()

    def on_idle(self) -> None:
        if not self._is_stale:
            return
        if (size := self.size) != self._drawn_at:
            self._drawn_at, self._is_stale = None, False
            self.refresh()
            return
        before = self._strips
        self._draw(size)
        pairs = enumerate(zip_longest(before, self._strips))
        if changed := [Region(0, y, size.width, 1) for y, (old, new) in pairs if old is not new]:
            self.refresh(*changed)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Return the cached lines. Textual calls this for every frame, so it must be quick."""
        if (size := self.size) != self._drawn_at:
            self._draw(size)
        if crop == size.region == self.outer_size.region and not self.get_line_filters():
            return self._strips
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(0)

    def _draw(self, size: Size) -> None:
        self._drawn_at, self._is_stale = size, False
        lines, style = self.draw(size) if size.area else [], self.rich_style
        blanks = [(Segment(" " * size.width),)] * (size.height - len(lines))
        self._strips = [self._strip(line, style) for line in (*lines, *blanks)]

    def _strip(self, line: Line, style: Style) -> Strip:
        if (strip := self._made.get((line, style))) is None:
            strip = self._made[line, style] = Strip(Segment.apply_style(line, style))
        return strip
