"""The plan view: the tasks and their intents, each under the task that it depends on."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from textual.app import ComposeResult

from workbench.events.agents import Caveat
from workbench.events.plans import Task
from workbench.sessions.first_calls import Preview
from workbench.sessions.narration import describe_note
from workbench.sessions.state.questions import open_questions
from workbench.sessions.state.session import State
from workbench.sessions.state.wording import describe_flag
from workbench.sessions.summary import activity, proposed_tasks
from workbench.text import clip, listed
from workbench.ui.marks import mark_of
from workbench.ui.patches import preview_rows
from workbench.ui.prose import LONG
from workbench.ui.render import Drawable, facts, line, plain
from workbench.ui.view_state import ViewState
from workbench.ui.views.view import View
from workbench.ui.widgets.rows import Row

_MAX_DEPTH = 6


class _Progress(NamedTuple):
    mark: str
    style: str
    doing: str
    grown: str = ""
    """The claims that the task has gained since it was planned."""
    has_ended: bool = False


_PROPOSED = _Progress("◇", "accent", "proposed")


class PlanView(View):
    keys = ("message", "goal", "drop", "open fold")

    def __init__(self, view_state: ViewState) -> None:
        super().__init__(view_state)
        self._proposed: list[Task] = []
        self._warnings: list[str] = []

    def compose(self) -> ComposeResult:
        yield self.rows

    def update(self) -> None:
        state = self.view_state.state
        if (proposed := proposed_tasks(state)) != self._proposed:
            self._proposed, self._warnings = proposed, []
            self.rows.show([], afresh=True)
            if proposed and not self.view_state.feed.is_bundle:
                self.run_background(self._find_overlaps(proposed))
        warnings = [*self._warnings, *map(describe_flag, state.flags)]
        rows = [Row(plain(f"! {warning}", "warning")) for warning in warnings]
        rows += map(_note_row, state.notes)
        previews = {q.plan[0].id: q.preview for q in open_questions(state) if q.plan}
        started = [task.task for task in state.tasks.values()]
        for tasks, is_started in ((proposed, False), (started, True)):
            for depth, task in _as_tree(tasks):
                progress = _progress(state, task) if is_started else _PROPOSED
                rows.append(_row(task, depth, progress, has_gap=bool(rows) and not depth))
                if not is_started and (preview := previews.get(task.id)) is not None:
                    rows.append(_first_calls_row(preview))
        self.rows.show(rows or [Row(line(("There is no plan yet.", "muted")))])

    async def _find_overlaps(self, plan: list[Task]) -> None:
        warnings = await asyncio.to_thread(self.view_state.feed.session.plan_warnings, plan)
        if plan == self._proposed:
            self._warnings = warnings
            self.update()


def _as_tree(tasks: Sequence[Task]) -> Iterator[tuple[int, Task]]:
    ids, below = {task.id for task in tasks}, defaultdict[str | None, list[Task]](list)
    for task in tasks:
        below[next((id for id in reversed(task.after) if id in ids), None)].append(task)
    todo = [(0, task) for task in reversed(below[None])]
    while todo:
        depth, task = todo.pop()
        yield min(depth, _MAX_DEPTH), task
        todo += [(depth + 1, child) for child in reversed(below[task.id])]


def _progress(state: State, task: Task) -> _Progress:
    run, grant = state.tasks[task.id], state.plane.grants.get(task.id)
    grown = [c for c in grant.intent.writes if c.resource not in task.changes] if grant else []
    return _Progress(*mark_of(run), activity(state, run), listed(grown, 20), run.status.has_ended)


@lru_cache(maxsize=1024)
def _row(task: Task, depth: int, progress: _Progress, *, has_gap: bool) -> Row:
    head = line(
        ("  " * (depth - 1) + "└ " if depth else "", "rule"),
        (f"{progress.mark} {task.id}  ", progress.style),
        (task.title, "bold"),
        (f"  {progress.doing}", "muted"),
    )
    return Row(
        head,
        lambda: [Row(partial(_intent, task, depth, progress.grown), words=task.instructions)],
        key=(task.id, progress is _PROPOSED),
        is_open=not progress.has_ended,
        gap=has_gap,
    )


@lru_cache(maxsize=256)
def _note_row(note: Caveat) -> Row:
    text = describe_note(note)
    return Row(plain(clip(text, LONG), "accent"), words=text)


@lru_cache(maxsize=4)
def _first_calls_row(preview: str) -> Row:
    head = line(("First calls", "bold"), ("  not run if you edit or reject the plan", "muted"))
    body = partial(preview_rows, Preview.of(preview))
    return Row(head, body, key=("first calls", preview), is_open=True, gap=True)


def _intent(task: Task, depth: int, grown: str) -> Drawable:
    return facts(
        9,
        indent=2 + 2 * depth,
        does=task.instructions[:LONG],
        writes=plain(listed(task.writes, 200), "code.keyword"),
        grew_by=grown,
        shares=plain(listed(task.shares, 200), "code.keyword"),
        may_write=listed(task.may_write, 200),
        reads=listed(task.reads, 200),
        after=listed(task.after, 200),
        test=task.test,
        skips=listed(task.skip, 200),
    )
