"""A plan's graph: which tasks run at once and which wait, drawn as git draws a history."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from graphlib import TopologicalSorter
from itertools import product
from typing import NamedTuple

from workbench.events.plans import Task
from workbench.text import listed

MAX_TASKS = 60
"""A larger plan is only listed."""


class GraphLine(NamedTuple):
    """A task, or with no task the heading of a group that can run at once."""

    edges: str
    """What comes before the task's mark. For a heading, it is all of the line's edges."""
    passing: str = ""
    """The edges that pass to the right of the mark."""
    task: Task | None = None
    text: str = ""


@lru_cache(maxsize=8)
def graph(tasks: tuple[Task, ...], jobs: int) -> list[GraphLine]:
    """Return the lines of the graph. An edge runs down from a task to each that waits for it."""
    waits = _waits(tasks)
    waiting = Counter(id for reasons in waits.values() for id in reasons)
    lanes: list[str | None] = []
    lines: list[GraphLine] = []
    for group in _groups(tasks, waits):
        count = f"{len(group)} at once" if len(group) <= jobs else f"{len(group)}, {jobs} at a time"
        heading = ("Then" if lines else "First") + (f", {count}" if len(group) > 1 else "")
        lines.append(GraphLine(_verticals(lanes), text=heading))
        for task in group:
            waiting.subtract(waits[task.id].keys())
            edges, column = _join(lanes, {id: waiting[id] > 0 for id in waits[task.id]})
            lanes[column] = task.id if waiting[task.id] else None
            reasons = listed(waits[task.id].values(), 3)
            lines.append(GraphLine(edges, _verticals(lanes[column + 1 :]), task, reasons))
    return lines


def _waits(tasks: Sequence[Task]) -> dict[str, dict[str, str]]:
    """Return, for each task, those that it waits for and why: it comes after, or claims clash."""
    ids = {task.id for task in tasks}
    waits = {task.id: {id: f"after {id}" for id in task.after if id in ids} for task in tasks}
    order = [task for group in _groups(tasks, waits) for task in group]
    before: dict[str, set[str]] = {}
    for index, task in enumerate(order):
        before[task.id] = {id for near in waits[task.id] for id in (near, *before[near])}
        for other in reversed(order[:index]):
            pairs = (*product(task.changes, other.writes), *product(task.writes, other.shares))
            clash = next((own for own, theirs in pairs if own.overlaps(theirs)), None)
            if clash and other.id not in before[task.id]:
                waits[task.id][other.id] = f"takes turns with {other.id} on {clash}"
                before[task.id] |= {other.id, *before[other.id]}
    return waits


def _groups(tasks: Sequence[Task], waits: dict[str, dict[str, str]]) -> Iterator[list[Task]]:
    sorter = TopologicalSorter(waits)
    sorter.prepare()
    while ready := sorter.get_ready():
        yield [task for task in tasks if task.id in ready]
        sorter.done(*ready)


def _join(lanes: list[str | None], sources: dict[str, bool]) -> tuple[str, int]:
    """Draw the edges into a task, and return them with its column.

    `sources` says of each task that it waits for whether that one's edge goes on. The lanes of
    those that do not are freed.
    """
    joined = [index for index, id in enumerate(lanes) if id in sources]
    goes_on = {index: sources[lanes[index] or ""] for index in joined}
    for index in joined:
        lanes[index] = lanes[index] if goes_on[index] else None
    first, last = (joined[0], joined[-1]) if joined else (len(lanes) + 1, 0)
    lanes.append(None)
    column = lanes.index(None, last)
    del lanes[max([column, *(index for index, id in enumerate(lanes) if id)]) + 1 :]

    def cell(index: int) -> str:
        if index in goes_on:
            return ("╰├" if index == first else "┴┼")[goes_on[index]] + "─"
        if index > first:
            return "│─" if lanes[index] else "──"
        return "│ " if lanes[index] else "  "

    return "".join(map(cell, range(column))), column


def _verticals(lanes: Sequence[str | None]) -> str:
    return "".join("│ " if id else "  " for id in lanes).rstrip()
