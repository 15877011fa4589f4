"""The symbol and the style that show each status of a session or a task."""

from __future__ import annotations

from workbench.sessions.state.runs import TaskRun, TaskStatus
from workbench.sessions.state.session import Status
from workbench.sessions.summary import Summary

STATUS_MARKS = {
    Status.RUNNING: ("●", "accent"),
    Status.PAUSED: ("‖", "warning"),
    Status.DONE: ("✓", "good"),
    Status.FAILED: ("✗", "bad"),
}
TASK_MARKS = {
    TaskStatus.WAITING: ("○", "muted"),
    TaskStatus.RUNNING: ("●", "accent"),
    TaskStatus.LANDED: ("✓", "good"),
    TaskStatus.FAILED: ("✗", "bad"),
    TaskStatus.DROPPED: ("−", "muted"),
}


def session_mark(summary: Summary) -> tuple[str, str]:
    return ("?", "warning") if summary.question else STATUS_MARKS[summary.status]


def mark_of(task: TaskRun) -> tuple[str, str]:
    if task.status is TaskStatus.LANDED and (task.flags or not task.tested):
        return "!", "warning"
    return ("?", "warning") if task.question else TASK_MARKS[task.status]


def attempt(task: TaskRun) -> str:
    """Return which attempt at its stage a task is on, or nothing for the first."""
    number = task.position.trail.count(task.position.stage or "")
    return f"attempt {number}" if number > 1 and not task.status.has_ended else ""
