"""The scheduler's entry point. `decide` is pure: the same state always gives the same action."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from workbench import events
from workbench.claims.admission import break_deadlock, next_grant
from workbench.events import SESSION_SCOPE, Purpose, Reason, Scope
from workbench.sessions.scheduler.approvals import close_question
from workbench.sessions.scheduler.effects import Action, CheckNewTests, Effect, InFlight, RunCheck
from workbench.sessions.scheduler.limits import apply_limits
from workbench.sessions.scheduler.merge_queue import next_landing_action
from workbench.sessions.scheduler.stages import (
    next_candidate_action,
    next_goal_action,
    next_task_action,
)
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State, Status
from workbench.sessions.state.wording import describe_set_up_problem

MAX_QUEUED = 64
"""How many tasks may wait in the claim queue. Further tasks stay in the backlog, at no cost."""


def decide(state: State, busy: InFlight) -> Action:
    """Return the next decision or effect, given the effects in flight, or None to wait."""
    if state.status is not Status.RUNNING:
        return None
    if stop := state.stop:
        return None if busy else events.SessionPaused(reason=stop.reason, detail=stop.detail)
    if hit := state.hit_breakpoint:
        detail = f"Stopped after the breakpoint {hit}."
        return events.PauseRequested(reason=Reason.BREAKPOINT, detail=detail, breakpoint=hit)
    if decision := close_question(state) or _pause_for_set_up(state) or _admission(state):
        return decision
    for due in _due_actions(state, busy):
        if action := apply_limits(state, due, busy) if isinstance(due, Effect) else due:
            return action
    return None if busy else _when_idle(state)


def _pause_for_set_up(state: State) -> events.PauseRequested | None:
    """Pause if tests are required, and the sandbox keeps them from passing."""
    head = state.baseline if state.knows_baseline else None
    if not (state.settings.require_tests and state.live and head and head.sandbox_cause):
        return None
    return events.PauseRequested(reason=Reason.BLOCKED, detail=describe_set_up_problem(head))


def _admission(state: State) -> events.Event | None:
    """Return the event that breaks a deadlock or grants the next claims, if one is due."""
    plane, tasks = state.plane, state.tasks
    if yielded := break_deadlock(plane, lambda task: tasks[task].order):
        return yielded
    # A task that waits for the user's answer does not use up a job.
    asked = (q.task for q in state.questions.values() if q.task and not q.candidate)
    asking = sum(map(plane.is_working, asked))
    if plane.working - asking >= state.settings.jobs:
        return None
    ready = state.backlog.next_ready if len(plane.queue) < MAX_QUEUED else None
    return next_grant(
        plane,
        lambda task: tasks[task].task,
        [ready.task] if ready else [],
        state.head,
        state.can_share,
    )


def _due_actions(state: State, busy: InFlight) -> Iterator[Action]:
    """Yield what each goal, the merge queue and each task would do next, by priority."""
    for goal in state.open_goals:
        if goal.scope not in busy and not goal.question:
            yield _stamped(goal.scope, next_goal_action(state, goal, busy))
    # Queued tasks come first: they may have to leave the merge queue, and other tasks wait on it.
    queued = state.landing_queue
    yield from _task_actions(state, [state.tasks[name] for name in queued], busy)
    yield next_landing_action(state, busy)
    yield from _task_actions(state, (t for t in state.backlog.active if t.id not in queued), busy)
    if SESSION_SCOPE not in busy:
        yield _background_check(state)


def _background_check(state: State) -> Effect | None:
    """Return a run of the suite to start in the background. A session with no tasks needs none."""
    if not (state.live and (test := state.settings.test)):
        return None
    if not state.knows_baseline:
        return RunCheck(SESSION_SCOPE, Purpose.BASELINE, test, state.head, state.head_tree)
    if state.baseline and state.baseline.report and not state.options.step:
        for task in state.backlog.active:
            if (tree := task.new_tests.due) and not task.sharing.review:
                return CheckNewTests(SESSION_SCOPE, task.id, test, task.work[0], tree)
    return None


def _task_actions(state: State, tasks: Iterable[TaskRun], busy: InFlight) -> Iterator[Action]:
    for task in tasks:
        if task.scope not in busy and not task.question and not task.is_in_shell:
            yield _stamped(task.scope, next_task_action(state, task, busy))
        for candidate in task.competing:
            if candidate.scope not in busy and not candidate.question:
                yield _stamped(candidate.scope, next_candidate_action(state, candidate))


def _stamped(scope: Scope, action: Action) -> Action:
    return scope.stamp(action) if isinstance(action, events.Event) else action


def _when_idle(state: State) -> events.Event | None:
    """End or pause a session in which nothing runs and nothing can start, or wait for the user."""
    options = state.options
    if not state.open_goals and not state.live:
        return events.SessionEnded(passed=not state.failures)
    if any(task.is_in_shell for task in state.backlog.active) and not options.step:
        return None
    if state.questions:
        waits = options.attended and not options.step
        return None if waits else events.SessionPaused(reason=Reason.QUESTION)
    if options.step:
        idle = f"{options.step_agent or 'The session'} has no step to take now."
        return events.SessionPaused(reason=Reason.REQUESTED, detail="" if state.stepped else idle)
    detail = "No task can continue. Use `workbench drop` to cancel a task that blocks the others."
    return events.SessionPaused(reason=Reason.BLOCKED, detail=detail)
