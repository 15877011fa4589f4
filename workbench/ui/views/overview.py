"""The whole run on a time axis, with a bar for each step of each agent."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from workbench import events
from workbench.audit.timeline import Moment, Timeline
from workbench.events import Scope
from workbench.ui.views.lanes import Cell, Lane, visible_lanes

LEGEND = "█ model  ▓ tool  ▒ tests  ░ waits for a claim"
_TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_TICK_WIDTH = 8


class _Bar(NamedTuple):
    start: float
    end: float
    look: tuple[str, str]
    seq: int


class Overview:
    """The axis leaves out the time for which the session was stopped, or waited for an answer."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._times: list[float] = []
        self._bars: dict[str, list[_Bar]] = defaultdict(list)
        self._latest: dict[Scope, float] = {}
        self._is_stopped = True
        self._scale = (0.0, 0)
        self._laid_out: dict[str, tuple[int, tuple[Cell, ...]]] = {}
        """The cells of each lane at that scale, with the number of bars that they show."""

    def lanes(self, chosen: Moment, columns: int, most: int) -> list[Lane]:
        """Return the axis, and then at most `most` lanes. The chosen moment's column is marked."""
        self.catch_up()
        columns = max(columns, _TICK_WIDTH) // _TICK_WIDTH * _TICK_WIDTH
        least = self._times[-1] * _TICK_WIDTH / columns
        tick = next((t for t in _TICK_SECONDS if t > least), (least // 3600 + 1) * 3600)
        unit = tick / _TICK_WIDTH
        cursor = int(self._times[chosen.seq - 1] / unit)
        axis = _axis(tick, columns)
        lanes = [Lane("", _marked(axis, cursor, Cell(axis[cursor].glyph, "chosen")))]
        for name in visible_lanes(list(self._timeline.lanes), chosen.lane, most):
            cells = self._cells(name, unit, columns)
            if is_chosen := name == chosen.lane:
                cells = _marked(cells, cursor, Cell("┃", "bold"))
            lanes.append(Lane(name, cells, is_chosen))
        return lanes

    def catch_up(self) -> None:
        """Add the bars of the events that are new."""
        moments = self._timeline.moments
        for moment in moments[len(self._times) :]:
            event, now = moment.event, self._times[-1] if self._times else 0.0
            if not (self._is_stopped or isinstance(event, events.QuestionAnswered)):
                now += max((moment.at - moments[moment.seq - 2].at).total_seconds(), 0)
            self._times.append(now)
            if isinstance(
                event, events.SessionResumed | events.SessionPaused | events.SessionEnded
            ):
                self._is_stopped = not isinstance(event, events.SessionResumed)
            if look := _look(event):
                start = self._latest.get(event.scope, now)
                self._bars[moment.lane].append(_Bar(start, now, look, moment.seq))
            if not isinstance(event, events.AgentTold):
                self._latest[event.scope] = now

    def _cells(self, name: str, unit: float, columns: int) -> tuple[Cell, ...]:
        """Return a lane's cells. Only the columns that its new bars reach are laid out again."""
        if self._scale != (unit, columns):
            self._scale, self._laid_out = (unit, columns), {}
        bars = self._bars[name]
        count, cells = self._laid_out.get(name, (0, (Cell(),) * columns))
        if count < len(bars):
            first = max(int(min(bar.start for bar in bars[count:]) / unit) - 1, 0)
            last = min(int(bars[-1].end / unit) + 2, columns)
            fresh = (_cell(bars, n * unit, (n + 1) * unit) for n in range(first, last))
            cells = (*cells[:first], *fresh, *cells[last:])
            self._laid_out[name] = len(bars), cells
        return cells


def _cell(bars: list[_Bar], left: float, right: float) -> Cell:
    """Return the cell for a span of time, which shows the longest of the first bars in it."""
    first = bisect_left(bars, left, key=attrgetter("end"))
    last = bisect_right(bars, right, first, key=attrgetter("end"))
    inside = (bar for bar in bars[first : min(last + 1, first + 20)] if bar.start < right)
    bar = max(inside, key=lambda b: min(b.end, right) - max(b.start, left), default=None)
    return Cell(*bar.look, bar.seq) if bar else Cell()


def _look(event: events.Event) -> tuple[str, str] | None:
    """Return the glyph and the style of the step that ends with `event`, if one does."""
    match event:
        case events.ModelReplied() | events.TurnEnded() | events.ContextSummarised():
            return "█", "accent"
        case events.ToolFinished(ok=is_good):
            return "▓", "code.keyword" if is_good else "warning"
        case events.CommandFinished() | events.SetupFinished():
            return "▓", "code.keyword"
        case events.CheckFinished(passed=is_good):
            return "▒", "good" if is_good else "bad"
        case events.IntentAdmitted():
            return "░", "muted"
    return None


@lru_cache(maxsize=8)
def _axis(tick: float, columns: int) -> tuple[Cell, ...]:
    labels = (f"╷{_label(number * tick)}" for number in range(columns // _TICK_WIDTH))
    ticks = "".join(label.ljust(_TICK_WIDTH)[:_TICK_WIDTH] for label in labels)
    return tuple(Cell(glyph, "muted") for glyph in ticks)


def _marked(cells: tuple[Cell, ...], column: int, mark: Cell) -> tuple[Cell, ...]:
    return (*cells[:column], mark, *cells[column + 1 :])


def _label(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    parts = zip((*divmod(minutes, 60), rest), "hms", strict=True)
    return "".join(f"{round(count, 1):g}{unit}" for count, unit in parts if count) or "0"
