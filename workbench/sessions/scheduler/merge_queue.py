"""The merge queue: the order in which finished tasks are merged, tested and landed.

The tasks at the front are merged one onto another, and the last tree is tested once for them all.
If that fails, bisection finds the first task that breaks it, and the tasks before that one land.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from workbench import events
from workbench.events import SESSION_SCOPE, Purpose, Topic
from workbench.events.resources import Resource
from workbench.sessions.scheduler.effects import (
    Action,
    InFlight,
    Land,
    PrepareLanding,
    RunCheck,
    StartReview,
)
from workbench.sessions.scheduler.evidence import (
    is_head_passing,
    is_tested,
    landing_flags,
    may_test_early,
    old_tests_result,
    old_tests_to_run,
    required_checks,
    weakening_flags,
)
from workbench.sessions.scheduler.judging import varies_by_task
from workbench.sessions.scheduler.sharing import shared_among
from workbench.sessions.state.runs import Evidence, TaskRun
from workbench.sessions.state.session import State
from workbench.sessions.state.wording import describe_check, describe_flag

_NOTHING_TO_COMPARE = "the suite also fails on the head, and gives no per-test report to compare"


def next_landing_action(state: State, busy: InFlight) -> Action:
    """Return the merge queue's next action: a merge, a review, a check, a refusal or a landing."""
    if not state.landing_queue or not (state.knows_baseline or may_test_early(state, busy)):
        return None
    if any(state.tasks[name].sharing.review for name in state.landing_queue):
        return _check_beside_review(state, busy)
    if joining := _next_to_merge(state):
        return None if joining.scope in busy else PrepareLanding(joining.scope)
    running = {effect.scope for effect in busy.values()}
    if any(task.scope in running or task.question for task in state.batch):
        return None
    if not state.knows_baseline:
        return _early_check(state, state.batch[0])
    batch = _tested_together(state)
    failed = next((task for task in batch if _failure(state, task)), None)
    # The tasks before the first known failure. Bisection looks for a pass among them.
    suspects = batch[: batch.index(failed)] if failed else batch
    reviewed = list(takewhile(lambda task: not task.sharing.unreviewed, suspects))
    if passed := [task for task in reviewed if not _pending_checks(state, task)]:
        return _land(state, batch[: batch.index(passed[-1]) + 1])
    if unreviewed := [task for task in suspects if task.sharing.unreviewed]:
        return StartReview(unreviewed[-1].scope, state.repair_agent(unreviewed[-1]) or "")
    if not suspects and (check := _failure(state, batch[0])):
        reason = f"Merged onto the head, {describe_check(check)}"
        return batch[0].scope.stamp(
            refusal(batch[0], reason, shared_among(state, batch[0], batch[0].sharing.combined))
        )
    half_checked = (task for task in suspects if task.landing_checks)
    task = next(half_checked, suspects[(len(suspects) - 1) // 2 if failed else -1])
    command = _pending_checks(state, task)[0]
    return RunCheck(task.scope, Purpose.LANDING, command, state.head, task.merged_tree)


def is_current(state: State, task: TaskRun, event: events.Event) -> bool:
    """Return whether a result still applies. The queue and the settings can change meanwhile."""
    if isinstance(event, events.CheckFinished) and event.purpose is Purpose.LANDING:
        return task.landing is not None and task.merged_tree == event.tree
    if isinstance(event, events.LandingPrepared):
        ahead = state.batch
        is_next = state.landing_queue[len(ahead) :][:1] == [task.id]
        now = ahead[-1].merged_tree if ahead else state.head_tree
        return is_next and (event.onto == now if event.onto else not ahead)
    if isinstance(event, events.ReviewStarted):
        return task in state.batch
    if isinstance(event, events.TaskLanded) and event.task == task.id:  # the last of its batch
        landed = event.model_copy(update={"commit": None})
        is_ready = task.landing is not None and not _pending_checks(state, task)
        return is_ready and _land(state, [task]) == Land(task.scope, (landed,))
    return True


def refusal(task: TaskRun, reason: str, contested: tuple[Resource, ...] = ()) -> events.Event:
    """Send a task back for repair. A chore that no agent has worked on fails instead."""
    if task.task.chore and task.position.stage is None:
        return events.TaskFailed(reason=reason)
    return events.LandingRefused(reason=reason, contested=contested)


def _check_beside_review(state: State, busy: InFlight) -> RunCheck | None:
    """Return the next check of the batch under review, unless the review has changed it."""
    batch = _tested_together(state)
    if SESSION_SCOPE in busy or not any(task.sharing.review for task in batch):
        return None
    last = batch[-1]
    if _failure(state, last) or not (commands := _pending_checks(state, last)):
        return None
    check = RunCheck(last.scope, Purpose.LANDING, commands[0], state.head, last.merged_tree)
    return replace(check, is_beside_review=True)


def _early_check(state: State, task: TaskRun) -> RunCheck | None:
    """Return the task's landing check, to start while the suite still runs on the head."""
    if not (suite := state.settings.test) or suite not in _pending_checks(state, task):
        return None
    return RunCheck(task.scope, Purpose.LANDING, suite, state.head, task.merged_tree, is_early=True)


def _next_to_merge(state: State) -> TaskRun | None:
    """Return the next task in the queue, if it may be merged now. A chore lands alone."""
    batch = state.batch
    if len(batch) >= min(len(state.landing_queue), _batch_limit(state)):
        return None
    task = state.tasks[state.landing_queue[len(batch)]]
    waits = batch and (task.is_deferred or task.task.chore or batch[0].task.chore)
    return None if waits else task


def _batch_limit(state: State) -> int:
    """Return the batch size limit. It is 1 unless the head passes and no command varies by task."""
    settings = state.settings
    is_alone = state.options.step or any(map(varies_by_task, (settings.test, *settings.checks)))
    return settings.landing_batch if is_head_passing(state) and not is_alone else 1


def _tested_together(state: State) -> list[TaskRun]:
    """Return the tasks that one test run may cover. A task that may weaken tests lands alone."""
    batch = state.batch[: _batch_limit(state)]
    together = list(takewhile(lambda task: task.landing and not task.landing.old_tests, batch))
    if not together or any(weakening_flags(state, task) for task in together):
        return batch[:1]
    return together


def _land(state: State, tasks: Sequence[TaskRun]) -> Action:
    """Land `tasks`, whose last has passed its checks, or return the action that must come first."""
    last, settings = tasks[-1], state.settings
    checks = [found.check for found in _results(state, last)]
    tested = is_tested(state, last, checks)
    if settings.require_tests and not tested:
        why = "the suite runs no tests" if is_head_passing(state) else _NOTHING_TO_COMPARE
        failed = events.TaskFailed(reason=f"--require-tests refuses this landing: {why}.")
        return last.scope.stamp(failed)
    if settings.test and (tree := old_tests_to_run(state, last)):
        return RunCheck(last.scope, Purpose.OLD_TESTS, settings.test, state.head, tree)
    if decision := _weakened_tests_decision(state, last):
        return last.scope.stamp(decision)

    def landed(task: TaskRun) -> events.TaskLanded:
        checked = next(t for t in tasks[tasks.index(task) :] if not _pending_checks(state, t))
        return events.TaskLanded(
            task=task.id,
            tree=task.merged_tree,
            tested=tested,
            tested_as=None if checked is task else checked.merged_tree,
            checks=tuple(found.seq for found in _results(state, checked)),
            flags=tuple(landing_flags(state, task, checks)),
        )

    return Land(last.scope, tuple(landed(task) for task in tasks))


def _weakened_tests_decision(state: State, task: TaskRun) -> events.Event | None:
    """Return the question or the refusal that the `changed_tests` setting calls for, if any."""
    policy = state.settings.changed_tests
    if policy == "flag" or not (flags := weakening_flags(state, task)):
        return None
    finding = " ".join(map(describe_flag, flags))
    why = "The `changed_tests` setting refuses this landing."
    if policy == "ask":
        if not (answer := task.answer_to(Topic.TESTS, None, finding)):
            text = f"{finding} Land the task anyway?"
            return events.QuestionAsked(topic=Topic.TESTS, text=text, command=finding)
        if answer.yes:
            return None
        why = f"The user refused this landing. {answer.text}".strip()
    output = old.output if (old := old_tests_result(state, task)) else ""
    return refusal(task, f"{finding} {why}\n\n{output}".strip())


def _results(state: State, task: TaskRun) -> list[Evidence]:
    return list(filter(None, required_checks(state, task).values()))


def _pending_checks(state: State, task: TaskRun) -> list[str]:
    return [command for command, found in required_checks(state, task).items() if not found]


def _failure(state: State, task: TaskRun) -> events.CheckFinished | None:
    checks = (found.check for found in _results(state, task))
    return next((check for check in checks if not check.accepted), None)
