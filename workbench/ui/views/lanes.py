"""The events around one moment, in a lane for each agent."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from rich.text import Text

from workbench import events
from workbench.audit.timeline import Moment, Timeline
from workbench.sessions.narration import Tone, narrate
from workbench.ui.render import button, line
from workbench.ui.transcript import TONES
from workbench.ui.widgets.rows import Row

LEGEND = "● reply  ■ edit  ▸ call  ◆ claim  ✓ passed  ! problem  ‖ break"
NAME_WIDTH = 18
_CELL = 2


class _Mark(NamedTuple):
    column: int
    glyph: str
    style: str
    seq: int


def lanes_around(timeline: Timeline, chosen: Moment, width: int, most: int) -> list[Row]:
    """Return the lanes around `chosen`. They scroll by pages, so mostly only the cursor moves."""
    room = max((width - NAME_WIDTH) // _CELL, 4)
    first = max((chosen.seq - 1) // (room // 2) * (room // 2) - room // 4, 0)
    marks: dict[str, list[_Mark]] = defaultdict(list)
    for index, moment in enumerate(timeline.moments[first : first + room]):
        glyph, style = _glyph(moment.event)
        style = "chosen" if moment is chosen else style
        marks[moment.lane].append(_Mark(index * _CELL, glyph, style, moment.seq))
    # Lanes with no visible events fill the remaining room, so that the others keep their places.
    idle = [name for name in timeline.lanes if name not in marks][: max(most - len(marks), 0)]
    names = [name for name in timeline.lanes if name in marks or name in idle]
    shown = visible_lanes(names, chosen.lane, most)
    return [_lane(name, tuple(marks[name]), is_chosen=name == chosen.lane) for name in shown]


def visible_lanes(names: list[str], chosen: str, most: int) -> list[str]:
    start = max(min(names.index(chosen) - most // 2, len(names) - most), 0)
    return names[start : start + most]


def lane_name(name: str, *, is_chosen: bool) -> Text:
    label = line((name, "title" if is_chosen else "muted"))
    label.truncate(NAME_WIDTH - 1, pad=True)
    return line(label, " ")


@lru_cache(maxsize=128)
def _lane(name: str, marks: tuple[_Mark, ...], *, is_chosen: bool) -> Row:
    lane, drawn = lane_name(name, is_chosen=is_chosen), 0
    for mark in marks:
        lane.append(("─" if drawn else " ") * (mark.column - drawn), "rule")
        lane.append_text(button(line((mark.glyph, mark.style)), "moment", mark.seq))
        drawn = mark.column + 1
    return Row(lane)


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
