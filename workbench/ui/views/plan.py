"""The plan view: a graph of what runs at once and what waits, and then each task's intent."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from textual.app import ComposeResult

from workbench.errors import WorkbenchError
from workbench.events.agents import Caveat
from workbench.events.plans import Task
from workbench.sessions.first_calls import Preview
from workbench.sessions.narration import describe_note
from workbench.sessions.state.session import State
from workbench.sessions.state.wording import describe_flag
from workbench.sessions.summary import activity, proposed_tasks
from workbench.text import clip, listed
from workbench.ui.base import background
from workbench.ui.keys import Need, Section
from workbench.ui.marks import mark_of
from workbench.ui.patches import preview_rows
from workbench.ui.plan_draft import PlanDraft
from workbench.ui.prose import LONG, prose
from workbench.ui.render import Drawable, facts, line, plain
from workbench.ui.view_state import ViewState
from workbench.ui.views.plan_graph import MAX_TASKS, GraphLine, graph
from workbench.ui.views.task_form import TaskForm
from workbench.ui.views.view import View
from workbench.ui.widgets.rows import Row


class _Progress(NamedTuple):
    mark: str
    style: str
    doing: str
    grown: str = ""
    """The claims that the task has gained since it was planned."""
    has_ended: bool = False


class _Key(NamedTuple):
    task: str
    is_proposed: bool
    is_in_graph: bool = False


_PROPOSED = _Progress("◇", "accent", "proposed")
_EDITED = _Progress("◆", "accent", "edited by you")
_UNTICKED = _Progress("−", "muted", "unticked, so it will not run", has_ended=True)
_OPEN_PLAN = (Need.REPOSITORY, Need.PLAN)


class PlanView(View):
    BINDINGS = [
        Section.PLAN.bind(
            "u", "untick", "untick", "Exclude or include a proposed task", *_OPEN_PLAN
        ),
        Section.PLAN.bind("c", "change_task", "change", "Edit a proposed task", *_OPEN_PLAN),
    ]

    def __init__(self, view_state: ViewState) -> None:
        super().__init__(view_state)
        self._proposed: list[Task] = []
        self._warnings: list[str] = []

    def compose(self) -> ComposeResult:
        yield self.rows

    def offered_keys(self) -> Sequence[str]:
        if self._proposed:
            return ("down next", "untick", "change_task", "message ask the planner", "open fold")
        return ("message", "goal", "drop", "open fold")

    def update(self) -> None:
        state = self.view_state.state
        is_new = (proposed := proposed_tasks(state)) != self._proposed
        if is_new:
            self._proposed, self._warnings = proposed, []
            self.rows.show([], afresh=True)
            if proposed and not self.view_state.feed.is_bundle:
                self.run_background(self._find_overlaps(proposed))
        warnings = [*self._warnings, *map(describe_flag, state.flags)]
        rows = [Row(plain(f"! {warning}", "warning")) for warning in warnings]
        rows += map(_note_row, state.notes)
        for goal in state.open_goals:
            if goal.plan and not goal.is_rejected:
                draft = self.view_state.draft_of(goal.plan)
                rows += [_reply_row(goal.reply_about_plan)] if goal.reply_about_plan else []
                rows += _task_rows(state, _drafted(draft), is_proposed=True)
                if goal.preview is not None and not draft.is_changed:
                    rows.append(_first_calls_row(goal.preview))
        started = {run.task: _progress(state, run.task) for run in state.tasks.values()}
        rows += _task_rows(state, started, is_proposed=False)
        self.rows.show(rows or [Row(line(("There is no plan yet.", "muted")))])
        if is_new and (first := next((r.key for r in rows if isinstance(r.key, _Key)), None)):
            self.rows.select(first)

    def action_untick(self) -> None:
        with self.reporting_errors():
            draft, task = self._under_cursor()
            draft.toggle(task.id)
            self.page.update()

    @background
    async def action_change_task(self) -> None:
        await self.app.push_screen_wait(TaskForm(*self._under_cursor()))
        self.page.update()

    def _under_cursor(self) -> tuple[PlanDraft, Task]:
        question, key = self.view_state.question, self.rows.current and self.rows.current.key
        draft = self.view_state.draft_of((question and question.plan) or ())
        for task in draft.tasks:
            if len(draft.tasks) == 1 or (isinstance(key, _Key) and key.task == task.id):
                return draft, task
        raise WorkbenchError("The cursor is not on a proposed task.", "Move it to one.")

    async def _find_overlaps(self, plan: list[Task]) -> None:
        warnings = await asyncio.to_thread(self.view_state.feed.session.plan_warnings, plan)
        if plan == self._proposed:
            self._warnings = warnings
            self.update()


def _drafted(draft: PlanDraft) -> dict[Task, _Progress]:
    return {
        task: _UNTICKED if task.id in draft.unticked else _PROPOSED if task == old else _EDITED
        for task, old in zip(draft.tasks, draft.proposed, strict=True)
    }


def _progress(state: State, task: Task) -> _Progress:
    run, grant = state.tasks[task.id], state.plane.grants.get(task.id)
    grown = [c for c in grant.intent.writes if c.resource not in task.changes] if grant else []
    return _Progress(*mark_of(run), activity(state, run), listed(grown, 20), run.status.has_ended)


def _task_rows(state: State, tasks: dict[Task, _Progress], *, is_proposed: bool) -> Iterator[Row]:
    has_graph = 1 < len(tasks) <= MAX_TASKS
    for entry in graph(tuple(tasks), state.settings.jobs) if has_graph else ():
        yield _graph_row(entry, tasks[entry.task] if entry.task else None, is_proposed=is_proposed)
    for index, (task, progress) in enumerate(tasks.items()):
        yield _row(task, progress, is_proposed=is_proposed, has_gap=has_graph or bool(index))


@lru_cache(maxsize=256)
def _graph_row(entry: GraphLine, progress: _Progress | None, *, is_proposed: bool) -> Row:
    if not (entry.task and progress):
        return Row(
            line(
                (entry.edges, "accent"), (f" {entry.text}" if entry.edges else entry.text, "muted")
            )
        )
    is_out = progress is _UNTICKED
    head = line(
        (entry.edges, "accent"),
        (f"{progress.mark} ", progress.style),
        (f"{entry.passing} " if entry.passing else "", "accent"),
        ("[ ] " if is_out else "[x] " * is_proposed, "muted"),
        (f"{entry.task.id}  ", progress.style),
        (entry.task.title, "muted" if is_out else ""),
        (f"  {entry.text}", "muted"),
    )
    return Row(head, key=_Key(entry.task.id, is_proposed, is_in_graph=True))


@lru_cache(maxsize=1024)
def _row(task: Task, progress: _Progress, *, is_proposed: bool, has_gap: bool) -> Row:
    head = line(
        (f"{progress.mark} {task.id}  ", progress.style),
        (task.title, "bold"),
        (f"  {progress.doing}", "muted"),
    )
    key = _Key(task.id, is_proposed)
    intent = Row(partial(_intent, task, progress.grown), words=task.instructions)
    return Row(head, lambda: [intent], key, is_open=not progress.has_ended, gap=has_gap)


@lru_cache(maxsize=4)
def _reply_row(reply: str) -> Row:
    body = Row(partial(prose, clip(reply, LONG)), words=reply, style="raised")
    return Row(
        line(("The planner replies", "title")), lambda: [body], ("reply", reply), is_open=True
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


def _intent(task: Task, grown: str) -> Drawable:
    return facts(
        9,
        indent=2,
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
