"""What the user is looking at, which the views and the actions share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from workbench import Session
from workbench.audit.timeline import first_agent
from workbench.events import Reason
from workbench.events.plans import Task
from workbench.events.roles import task_of
from workbench.sessions.state.questions import Question
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State
from workbench.ui.backend import Backend
from workbench.ui.feed import Feed
from workbench.ui.plan_draft import PlanDraft

_Result = TypeVar("_Result")


@dataclass
class ViewState:
    feed: Feed
    backend: Backend
    task_id: str | None = None
    """The selected task. None stands for the planner and the session as a whole."""
    is_chosen: bool = False
    """Whether the user has selected a task. Until then, the selection follows the active task."""
    chosen_agent: str | None = None
    chosen_question: int | None = None
    seq: int | None = None
    """The moment that the timeline shows, or None for the present."""
    _was_at_break: bool = False
    _drafts: dict[tuple[Task, ...], PlanDraft] = field(default_factory=dict)

    @property
    def state(self) -> State:
        return self.feed.state

    @property
    def task(self) -> TaskRun | None:
        return self.state.tasks.get(self.task_id or "")

    @property
    def agents(self) -> list[str]:
        """The selected task's agents that can be sent a message."""
        return [name for name in self.state.addressees() if task_of(name) == self.task_id]

    @property
    def agent(self) -> str | None:
        return self.chosen_agent or self.usual_agent(self.task_id)

    def usual_agent(self, task_id: str | None) -> str | None:
        """Return the agent that is working on a task, or else the task's first agent."""
        task = self.state.tasks.get(task_id or "")
        runs = [task] if task else self.state.open_goals
        return next((run.agent for run in runs if run.agent), first_agent(self.state, task_id))

    @property
    def question(self) -> Question | None:
        questions = self.state.questions
        number = self.chosen_question if self.chosen_question in questions else None
        number = number or next(iter(questions), None)
        return Question.at(self.state, number) if number else None

    def draft_of(self, plan: tuple[Task, ...]) -> PlanDraft:
        """Return the user's changes to a plan. They outlast a talk with the planner about it."""
        return self._drafts.setdefault(plan, PlanDraft(plan))

    async def steer(self, action: Callable[[Session], _Result]) -> _Result:
        """Act on the session, on the thread that keeps such actions in order."""
        try:
            return await self.backend.steer(self.feed.session, action)
        finally:
            self.feed.poll_now()

    def go_to(self, seq: int | None) -> None:
        """Show the moment just after event `seq`, or the present if `seq` is past the last."""
        self.seq = None if seq is None or seq > self.state.seq else max(seq, 1)

    def select(self, task: str | None) -> None:
        self.task_id, self.is_chosen, self.chosen_agent = task, True, None

    def task_beside(self, direction: int) -> str | None:
        """Return the entry below (1) or above (-1) the selected one in the task list."""
        ids = [None, *self.state.tasks]
        return ids[(ids.index(self.task_id) + direction) % len(ids)]

    def follow_active_task(self) -> None:
        state, task = self.state, self.task
        is_at_break = state.reason is Reason.BREAKPOINT and not self.feed.is_running
        if is_at_break and not self._was_at_break:
            self._go_to_breakpoint()
        self._was_at_break = is_at_break
        if self.is_chosen or (task and not task.status.has_ended):
            return
        working = (id for id in state.live if state.plane.is_working(id))
        self.task_id = next(working, self.task_id if state.live else None)

    def _go_to_breakpoint(self) -> None:
        """Select a task that is at a breakpoint, preferring the one that is selected already."""
        stopped = [
            run.id if isinstance(run, TaskRun) else None
            for run in self.state.live_runs
            if run.at_breakpoint
        ]
        if stopped:
            self.select(self.task_id if self.task_id in stopped else stopped[0])
