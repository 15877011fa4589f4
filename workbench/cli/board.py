"""The live table below a run's progress lines, which shows what each task is doing."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime

from rich.console import Group, RenderableType
from rich.table import Table

from workbench.cli.output import errors, plain
from workbench.cli.report import MARKS
from workbench.events import SESSION_SCOPE
from workbench.sessions.live import Activity
from workbench.sessions.state.session import State
from workbench.sessions.summary import activity, elapsed, spending, summarise_usage
from workbench.text import dollars, one_line


def board(state: State, activities: Sequence[Activity]) -> RenderableType:
    doing = {
        step.scope: plain(_latest(step), "dim") for step in activities if not step.is_background
    }
    table = Table.grid(padding=(0, 2), expand=True)
    for ratio in (None, None, None, None, 1):
        table.add_column(no_wrap=True, ratio=ratio, max_width=None if ratio else 24)
    for goal in (goal for goal in state.open_goals if goal.awaited is None):
        who, stage = plain(f"▸ {goal.agent or 'goal'}"), plain(goal.position.stage or "")
        table.add_row(who, stage, "", "", doing.get(goal.scope))
    if SESSION_SCOPE in doing:
        table.add_row("▸ base", "test", "", "", doing[SESSION_SCOPE])
    tasks = sorted(state.tasks.values(), key=lambda task: task.status.has_ended)
    for task in sorted(tasks[: max(errors.height - 6, 3)], key=lambda task: task.order):
        mark, style = MARKS[task.status]
        phase, _, wait = activity(state, task).partition(": ")
        table.add_row(
            plain(f"{mark} {task.id}", style),
            plain(phase, style),
            elapsed(task, datetime.now(UTC)),
            "" if task.usage.cost is None else dollars(task.usage.cost),
            plain(wait, "dim") if wait else doing.get(task.scope),
        )
    for step in (step for step in activities if step.is_background):
        table.add_row(
            plain(f"  {step.task or 'goal'}", "dim"),
            plain("background", "dim"),
            "",
            "",
            plain(step.doing, "dim"),
        )
    hint = f"pausing after these steps. {state.stop.detail}" if state.stop else "Ctrl-C pauses"
    return Group("", table, plain(f"{spending(summarise_usage(state.usage))} · {hint}", "dim"))


def _latest(step: Activity) -> str:
    return one_line(step.text.strip().rpartition("\n")[2][-70:]) or step.doing
