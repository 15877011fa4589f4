"""The part of `fold` that follows a task's shared claims through review and repair."""

from __future__ import annotations

from workbench import events
from workbench.events import Verdict
from workbench.runbooks.machine import Position
from workbench.runbooks.model import Work
from workbench.sessions.state.runs import Review, Sharing, TaskRun
from workbench.sessions.state.session import State


def fold_sharing(state: State, task: TaskRun, event: events.Event) -> None:
    sharing = task.sharing
    match event:
        case events.IntentAdmitted() | events.IntentAmended():
            sharing.has_shared |= bool(state.plane.grants[task.id].intent.shares)
        case events.AgentTold(head=str(head)):
            sharing.shown = head
        case events.TaskMoved():
            sharing.shown, sharing.combined = None, ()
            sharing.marked.update(event.displaced)
        case events.LandingPrepared():
            sharing.combined = tuple(dict.fromkeys([*sharing.combined, *event.combined]))
            sharing.unreviewed = event.unreviewed
        case events.ReviewStarted():
            _start_review(state, task, event)
        case events.ReviewPassed():
            _end_review(task)
            if task.landing:  # the review has covered the tasks ahead of it too
                for ahead in state.batch[: state.batch.index(task) + 1]:
                    ahead.sharing.unreviewed = ()
        case events.LandingRefused(contested=contested):
            _end_review(task)
            sharing.contested = contested
            sharing.is_first_repair = bool(contested) and not sharing.repairs
            sharing.repairs += bool(contested)
        case events.IntentYielded(cause="repair"):
            sharing.contested = ()
        case events.ToolFinished(verdict=Verdict(passed=True, note=note)) if note:
            if sharing.review or sharing.is_first_repair:
                task.notes.pop()  # this note must not become the commit message
        case events.TaskFailed() | events.TaskDropped():
            _end_review(task)
        case events.TaskReopened():
            task.sharing = Sharing(has_shared=sharing.has_shared, marked=sharing.marked)


def _start_review(state: State, task: TaskRun, event: events.ReviewStarted) -> None:
    stage = state.runbook.repair_stage
    part = [type(part) for part in state.runbook.task_stages[stage].parts].index(Work)
    merged = event.base, task.merged_tree
    task.sharing.review = Review(event.resources, merged, task.work, task.position, part)
    task.base, task.tree = merged
    task.position = Position(stage, part)


def _end_review(task: TaskRun) -> None:
    """Restore the task's position, and its own files unless the review changed them."""
    if review := task.sharing.review:
        task.position, task.sharing.review = review.position, None
        if task.work == review.merged:
            task.base, task.tree = review.work
