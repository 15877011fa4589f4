"""The parts of the screen around the views: the status line, the task list and the tabs."""

from __future__ import annotations

from collections import Counter
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from rich.text import Text

from workbench.sessions.live import Activity
from workbench.sessions.state.runs import TaskRun, TaskStatus
from workbench.sessions.state.session import State
from workbench.sessions.summary import activity, elapsed, proposed_tasks
from workbench.text import counted, dollars, one_line
from workbench.ui.feed import Feed
from workbench.ui.keys import VIEWS, Keymap
from workbench.ui.marks import STATUS_MARKS, TASK_MARKS, attempt, mark_of
from workbench.ui.patches import plus_and_minus
from workbench.ui.render import Spread, Stack, button, line
from workbench.ui.view_state import ViewState
from workbench.ui.widgets.rows import Row

WHOLE = ""
"""The key of the first row among the tasks, which stands for the planner and the session."""

_ID_WIDTH = 16
_MODEL_WIDTH = 22
_DIVIDER = (" │ ", "rule")


class _Phase(NamedTuple):
    text: str
    style: str
    action: tuple[str] | tuple[str, None] | None = None
    """What a click runs, with its argument."""


def status(view_state: ViewState, name: str, width: int, *, is_compact: bool) -> tuple[Text, Text]:
    """Return both ends of the status line. The right, with cost and status, is never truncated."""
    state, feed = view_state.state, view_state.feed
    tally = Counter(task.status for task in state.tasks.values())
    is_stopped = not feed.is_running and not feed.is_bundle
    words = {TaskStatus.RUNNING: "paused"} if is_stopped else {}
    counts = [(f"{tally[s]} {words.get(s, s)}", TASK_MARKS[s][1]) for s in TaskStatus if tally[s]]
    if state.questions:
        counts.insert(0, (f"{len(state.questions)} needs you", "warning"))
    place = (one_line(name, 12) if is_compact else name, state.onto or "HEAD", feed.behind)
    right = _right_end(_model(view_state), _cost(state), _phase(view_state))
    return _left_end(*place, tuple(counts), state.options.sandboxed, width - right.cell_len), right


@lru_cache(maxsize=8)
def _left_end(
    name: str,
    branch: str,
    behind: int | None,
    counts: tuple[tuple[str, str], ...],
    is_sandboxed: bool,
    room: int,
) -> Text:
    """Return the place, any warning, and as many whole counts and remarks as fit in `room`."""
    shown = line((f" {name}", "title"), f"  {branch}", (f" +{behind}" if behind else "", "warning"))
    parts = [line("  " if index else _DIVIDER, count) for index, count in enumerate(counts)]
    if is_sandboxed:
        parts.append(line(_DIVIDER, ("sandboxed", "muted")))
    else:
        shown = line(shown, _DIVIDER, ("no sandbox", "warning"))
    for part in parts:
        if shown.cell_len + part.cell_len >= room:
            break
        shown = line(shown, part)
    return shown


@lru_cache(maxsize=8)
def _right_end(model: str, cost: str, phase: _Phase) -> Text:
    shown = line((phase.text, phase.style))
    if phase.action:
        button(shown, *phase.action)
    settings = button(line((f" {model}", "muted")), "settings")
    return line(settings, _DIVIDER, cost, _DIVIDER, shown, " ")


def _cost(state: State) -> str:
    """Return the session's own cost. The budget also counts what a fork has inherited."""
    own, whole = (dollars(u.cost) if u.calls else "$0" for u in (state.own_usage, state.usage))
    if not (budget := state.settings.budget):
        return own
    return f"{own} of ${budget:g}" if own == whole else f"{own} ({whole} of ${budget:g})"


def _model(view_state: ViewState) -> str:
    """Return the selected agent's model, without its provider."""
    state = view_state.state
    agent = state.agents.get(view_state.agent or "")
    model = state.model_of(agent) if agent else state.model_named(state.settings.model or "")
    return one_line(model.label.rpartition("/")[2] or "no model", _MODEL_WIDTH)


def _phase(view_state: ViewState) -> _Phase:
    state, feed = view_state.state, view_state.feed
    if view_state.seq is not None:
        return _Phase(f" PAST · {view_state.seq} ", "alert", ("moment", None))
    if feed.has_died:
        return _Phase(" ✗ engine stopped ", "alert", ("pause",))
    mark, style = STATUS_MARKS[state.status]
    word = "pausing" if state.stop else "live" if feed.is_running else state.status
    return _Phase(f"{mark} {word}" + " · read-only" * feed.is_bundle, style)


def task_rows(feed: Feed) -> list[Row]:
    state = feed.state
    goal = next(iter(state.open_goals), None)
    stage = goal.position.stage if goal else None
    rows = [_whole_row("planner" if goal and goal.agent else "session", stage or "")]
    now = datetime.now(UTC) if feed.is_running else state.at
    steps = {step.task: step for step in feed.live.activities if not step.is_background}
    rows += [_task_row(feed, task, steps.get(task.id), now) for task in state.tasks.values()]
    if proposed := proposed_tasks(state):
        label = f"◇ {counted(len(proposed), 'task')} proposed"
        rows.append(Row(line((label, "muted")), key=("proposed",)))
    return rows


def _task_row(feed: Feed, task: TaskRun, step: Activity | None, now: datetime) -> Row:
    state, head = feed.state, (task.id, task.task.title, *mark_of(task))
    if task.status is TaskStatus.LANDED and task.commits:
        word = "reverted" if task.is_reverted else "landed" if task.tested else "not tested"
        return _row(*head, word, counts=feed.line_counts.get(tuple(task.commits), (0, 0)))
    if task.status.has_ended:
        return _row(*head, activity(state, task))
    if blockers := state.plane.waits_for(task.id):
        return _row(*head, f"waits for {blockers[0].holder}")
    doing = activity(state, task)
    doing += f": {step.doing}" if step and doing == task.position.stage else ""
    return _row(*head, doing, "  ".join(filter(None, [attempt(task), elapsed(task, now)])))


@lru_cache(maxsize=8)
def _whole_row(name: str, stage: str) -> Row:
    return Row(line(f"  {name}", (f"  {stage}", "muted")), key=WHOLE)


@lru_cache(maxsize=1024)
def _row(
    id: str,
    title: str,
    mark: str,
    style: str,
    doing: str,
    took: str = "",
    counts: tuple[int, int] = (0, 0),
) -> Row:
    """Return a row, cached by its content so that an unchanged row is not laid out again."""
    name = line((f"{mark} {one_line(id, _ID_WIDTH)}", style), f"  {title}")
    right = line((took, "muted"), plus_and_minus(*counts))
    return Row(Stack([name, Spread(line((f"  {doing}", "muted")), right)]), key=id, words=id)


def task_strip(view_state: ViewState, width: int) -> Text:
    """Return the tasks on one line, scrolled just far enough to show the selected task."""
    ids = [None, *view_state.state.tasks]
    first = last = ids.index(view_state.task_id) if view_state.task_id in ids else 0
    while first and sum(len(id or "session") + 4 for id in ids[first - 1 : last + 2]) < width:
        first -= 1
    strip = line("…" if first else "")
    for id in ids[first : first + width // 5]:
        task = view_state.state.tasks.get(id or "")
        mark, style = mark_of(task) if task else ("", "")
        label = f" {mark} {id} " if task else " session "
        entry = line((label, "chosen" if id == view_state.task_id else style))
        strip += button(entry, "select", id or WHOLE)
    return strip


@lru_cache(maxsize=32)
def tabs(current: str, keymap: Keymap, taken: tuple[str, ...]) -> Text:
    """Return the tabs. They do not show the keys in `taken`, which choose an option for now."""
    shown = line(" ")
    for view in VIEWS:
        key = " " if keymap.shown(view) in taken else keymap.shown(view)
        key, name = f" {key} ", f"{view.title()} "
        tab = line((key + name, "chosen")) if view == current else line((key, "muted"), name)
        shown += button(tab, view) + line(" ")
    return shown
