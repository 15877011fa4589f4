"""What to do next. This is pure: the same state always gives the same answer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from workbench import events
from workbench.claims.admission import break_deadlock, next_grant
from workbench.events import Purpose, Reason, Scope
from workbench.events.plans import Task
from workbench.sessions.scheduler.approvals import answer_by_flag
from workbench.sessions.scheduler.effects import Action, Effect, RunCheck
from workbench.sessions.scheduler.limits import clear
from workbench.sessions.scheduler.merge_queue import next_landing_action
from workbench.sessions.scheduler.stages import next_goal_action, next_task_action
from workbench.sessions.state.runs import TaskRun, TaskStatus
from workbench.sessions.state.session import State, Status

InFlight = Mapping[Scope, Effect]


def decide(state: State, busy: InFlight) -> Action:
    """The next decision or effect, given the effects in flight. None means wait."""
    if state.status is not Status.RUNNING:
        return None
    if stop := state.stop:
        return None if busy else events.SessionPaused(reason=stop.reason, detail=stop.detail)
    if hit := state.tripped:
        detail = f"Stopped after {hit}."
        return events.PauseRequested(reason=Reason.BREAKPOINT, detail=detail, breakpoint=hit)
    if decision := answer_by_flag(state) or _admission(state):
        return decision
    for move in _candidates(state, busy):
        if cleared := clear(state, move, busy) if isinstance(move, Effect) else move:
            return cleared
    return None if busy else _standstill(state)


def _admission(state: State) -> events.Event | None:
    plane, tasks = state.plane, state.tasks
    if yielded := break_deadlock(plane, lambda task: tasks[task].order):
        return yielded
    asking = sum(plane.is_working(asked.task or "") for asked in state.questions.values())
    if plane.working - asking >= state.settings.jobs:
        return None
    return next_grant(plane, lambda task: tasks[task].task, _unadmitted(state), state.head)


def _unadmitted(state: State) -> Iterator[Task]:
    """Those whose dependencies have landed."""
    for task in state.unadmitted.values():
        waits = (state.tasks[name].status is not TaskStatus.LANDED for name in task.task.after)
        if task.started_at or not any(waits):
            yield task.task


def _candidates(state: State, busy: InFlight) -> Iterator[Action]:
    for goal in state.open_goals:
        if goal.scope not in busy and not goal.question:
            yield _stamped(goal.scope, next_goal_action(state, goal, busy))
    # A task can still be called back from the queue. Then the queue comes first: others wait on it.
    yield from _task_actions(state, [state.tasks[name] for name in state.landing_queue], busy)
    yield next_landing_action(state, busy)
    yield from _task_actions(state, state.live.values(), busy)
    # The baseline runs beside the first coders. A goal that is only a question never needs it.
    if state.live and state.settings.test and not state.knows_baseline and Scope() not in busy:
        yield RunCheck(Scope(), Purpose.BASELINE, state.settings.test, state.head, state.head_tree)


def _task_actions(state: State, tasks: Iterable[TaskRun], busy: InFlight) -> Iterator[Action]:
    for task in tasks:
        if task.scope not in busy and not task.question and not task.is_in_shell:
            yield _stamped(task.scope, next_task_action(state, task))


def _stamped(scope: Scope, move: Action) -> Action:
    return scope.stamp(move) if isinstance(move, events.Event) else move


def _standstill(state: State) -> events.Event | None:
    """Nothing is in flight and nothing can start, so the session ends or says why it stops."""
    if not state.open_goals and not state.live:
        return events.SessionEnded(passed=not state.failures)
    if any(task.is_in_shell for task in state.live.values()) and not state.options.step:
        return None
    if state.questions:
        waits = state.options.attended and not state.options.step
        return None if waits else events.SessionPaused(reason=Reason.QUESTION)
    if state.options.step:
        idle = f"{state.options.step_agent or 'The session'} has no step to take now."
        return events.SessionPaused(
            reason=Reason.REQUESTED, detail="" if state.has_stepped else idle
        )
    detail = "No task can go on. `workbench drop` cancels one that is in the way."
    return events.SessionPaused(reason=Reason.BLOCKED, detail=detail)
