"""The timeline's chart: a lane for each agent, in which a click selects an event."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from textual.events import Click
from textual.geometry import Size

from workbench import events
from workbench.audit.timeline import Moment, Timeline
from workbench.sessions.narration import Tone, narrate
from workbench.ui.render import Line, Painter, line
from workbench.ui.transcript import TONES
from workbench.ui.widgets.canvas import Canvas

LEGEND = "● reply  ■ edit  ▸ call  ◆ claim  ✓ passed  ! problem  ‖ break"
_INDENT, _NAME_WIDTH = 3, 18
MARGINS = _INDENT + _NAME_WIDTH + 1
"""The columns of the chart that hold no cells."""


class Cell(NamedTuple):
    glyph: str = " "
    style: str = ""
    seq: int = 0
    """The event that a click selects, or 0."""


class Lane(NamedTuple):
    name: str
    cells: tuple[Cell, ...]
    is_chosen: bool = False


class LaneChart(Canvas):
    def __init__(self, on_choose: Callable[[int], None]) -> None:
        super().__init__(id="lanes")
        self._on_choose = on_choose
        self._lanes: Sequence[Lane] = ()

    def show(self, lanes: Sequence[Lane]) -> None:
        if lanes != self._lanes:
            self._lanes = lanes
            self.redraw()

    def draw(self, size: Size) -> list[Line]:
        return [_drawn(lane, size.width, self.workbench.painter) for lane in self._lanes]

    def on_click(self, event: Click) -> None:
        if (place := event.get_content_offset(self)) is not None and place.y < len(self._lanes):
            cells, column = self._lanes[place.y].cells, place.x - _INDENT - _NAME_WIDTH
            if 0 <= column < len(cells) and cells[column].seq:
                self._on_choose(cells[column].seq)


def lanes_around(timeline: Timeline, chosen: Moment, columns: int, most: int) -> list[Lane]:
    """Return the events around `chosen`. They scroll by pages, so mostly only the cursor moves."""
    room = max(columns // 2, 4)
    first = max((chosen.seq - 1) // (room // 2) * (room // 2) - room // 4, 0)
    cells: dict[str, list[Cell]] = defaultdict(list)
    for index, moment in enumerate(timeline.moments[first : first + room]):
        glyph, style = _glyph(moment.event)
        lane = cells[moment.lane]
        lane += [Cell("─", "rule") if lane else Cell()] * (2 * index - len(lane))
        lane.append(Cell(glyph, "chosen" if moment is chosen else style, moment.seq))
    # Lanes with no visible events fill the remaining room, so that the others keep their places.
    idle = [name for name in timeline.lanes if name not in cells][: max(most - len(cells), 0)]
    names = [name for name in timeline.lanes if name in cells or name in idle]
    shown = visible_lanes(names, chosen.lane, most)
    return [Lane(name, tuple(cells[name]), name == chosen.lane) for name in shown]


def visible_lanes(names: list[str], chosen: str, most: int) -> list[str]:
    """Return the page of at most `most` lanes that includes `chosen`."""
    start = max(min(names.index(chosen) // most * most, len(names) - most), 0)
    return names[start : start + most]


@lru_cache(maxsize=128)
def _drawn(lane: Lane, width: int, painter: Painter) -> Line:
    label = line((lane.name, "title" if lane.is_chosen else "muted"))
    label.truncate(_NAME_WIDTH - 1, pad=True)
    text = line(" " * _INDENT, label, " ")
    for style, cells in groupby(lane.cells, itemgetter(1)):
        text.append("".join(cell.glyph for cell in cells), style)
    return painter.lines(text, width)[0]


def _glyph(event: events.Event) -> tuple[str, str]:
    match event:
        case events.ModelReplied():
            return "●", "accent"
        case events.ToolFinished(ok=False):
            return "!", "warning"
        case events.ToolFinished(change=change, passed_on=None):
            return ("■", "code.keyword") if change else ("▸", "")
        case events.IntentAdmitted() | events.IntentAmended() | events.IntentNarrowed():
            return "◆", "muted"
        case events.CheckFinished(passed=True):
            return TONES[Tone.GOOD]
        case events.PauseRequested(breakpoint=str()):
            return "‖", "bad"
    return TONES[narrate(event).tone]
