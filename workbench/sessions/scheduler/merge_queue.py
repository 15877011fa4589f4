"""The merge queue: the order in which finished tasks are merged, tested and landed.

The tasks at the front are merged one onto another, and the last tree is tested once for them all.
If that fails, bisection finds the first task that breaks it, and the tasks before that one land.
"""

from __future__ import annotations

import re
from collections.abc import Container, Sequence

from workbench import events
from workbench.events import Purpose, Scope
from workbench.sessions.scheduler.effects import Action, Land, PrepareLanding, RunCheck
from workbench.sessions.state.runs import Evidence, TaskRun
from workbench.sessions.state.session import State
from workbench.sessions.state.wording import describe_check

_PER_TASK = re.compile("WORKBENCH_(GOAL|TASK|ITEM|TEST)")


def next_landing_action(state: State, busy: Container[Scope]) -> Action:
    if not state.landing_queue or not state.knows_baseline:
        return None
    if joining := _joining(state):
        return None if joining.scope in busy else PrepareLanding(joining.scope)
    if any(task.scope in busy for task in state.batch):
        return None
    batch = state.batch[: _batch_limit(state)]
    failed = next((task for task in batch if _failure(state, task)), None)
    suspects = batch[: batch.index(failed)] if failed else batch
    if passed := [task for task in suspects if not _unchecked(state, task)]:
        return _land(state, batch[: batch.index(passed[-1]) + 1])
    if not suspects and (check := _failure(state, batch[0])):
        reason = f"Merged onto the head, {describe_check(check)}"
        return batch[0].scope.stamp(refusal(batch[0], reason))
    half_checked = (task for task in suspects if task.landing_checks)
    task = next(half_checked, suspects[(len(suspects) - 1) // 2 if failed else -1])
    command = _unchecked(state, task)[0]
    return RunCheck(task.scope, Purpose.LANDING, command, state.head, task.merged_tree)


def is_current(state: State, task: TaskRun, event: events.Event) -> bool:
    """Return whether a result still applies. The queue and the settings can change meanwhile."""
    if isinstance(event, events.LandingPrepared):
        ahead = state.batch
        is_next = state.landing_queue[len(ahead) :][:1] == [task.id]
        now = ahead[-1].merged_tree if ahead else state.head_tree
        return is_next and (event.onto == now if event.onto else not ahead)
    if isinstance(event, events.TaskLanded) and event.task == task.id:  # the last of its batch
        landed = event.model_copy(update={"commit": None})
        is_ready = task.landing is not None and not _unchecked(state, task)
        return is_ready and _land(state, [task]) == Land(task.scope, (landed,))
    return True


def is_tested(suite: str | None, own: str | None, checks: list[events.CheckFinished]) -> bool:
    """Return whether `checks` show a pass, or only failures that are known from the head."""
    return suite is not None and any(
        check.passed or (check.excused and check.failures is not None)
        for check in checks
        if check.command in (suite, own)
    )


def fails_as_on_head(state: State, command: str, failures: tuple[str, ...] | None) -> bool:
    """Return whether a run has no new failure. With no report for the head, none can be shown."""
    head = state.baseline
    if not head or head.passed or head.command != command:
        return False
    return head.failures is None or (failures is not None and set(failures) <= set(head.failures))


def refusal(task: TaskRun, reason: str) -> events.Event:
    """Send a task back for repair. A chore that no agent has worked on fails instead."""
    if task.task.chore and task.position.stage is None:
        return events.TaskFailed(reason=reason)
    return events.LandingRefused(reason=reason)


def _joining(state: State) -> TaskRun | None:
    """Return the next task in the queue, if it may be merged now. A chore lands alone."""
    batch = state.batch
    if len(batch) >= min(len(state.landing_queue), _batch_limit(state)):
        return None
    task = state.tasks[state.landing_queue[len(batch)]]
    waits = batch and (task.is_deferred or task.task.chore or batch[0].task.chore)
    return None if waits else task


def _batch_limit(state: State) -> int:
    """Return the largest batch. Tasks share a test run if the head passes and no command varies."""
    settings = state.settings
    varies = any(_PER_TASK.search(command or "") for command in (settings.test, *settings.checks))
    return settings.landing_batch if _is_green(state) and not (varies or state.options.step) else 1


def _land(state: State, tasks: Sequence[TaskRun]) -> Action:
    last, settings = tasks[-1], state.settings
    checks = [found.check for found in _evidence(state, last).values() if found]
    tested = is_tested(settings.test, last.task.test, checks)
    if settings.require_tests and not tested:
        why = "the suite fails on the head, and the task has no test of its own"
        failed = events.TaskFailed(reason=f"--require-tests refuses this landing: {why}.")
        return last.scope.stamp(failed)

    def landed(task: TaskRun) -> events.TaskLanded:
        witness = next(t for t in tasks[tasks.index(task) :] if not _unchecked(state, t))
        return events.TaskLanded(
            task=task.id,
            tree=task.merged_tree,
            tested=tested,
            tested_as=None if witness is task else witness.merged_tree,
            checks=tuple(found.seq for found in _evidence(state, witness).values() if found),
        )

    return Land(last.scope, tuple(map(landed, tasks)))


def _evidence(state: State, task: TaskRun) -> dict[str, Evidence | None]:
    """Return the result of each required check. A task's own test counts only if the head fails."""
    settings = state.settings
    gates = [None if _is_green(state) else task.task.test, settings.test, *settings.checks]
    return {
        command: task.landing_checks.get(command) or state.passes.get((task.merged_tree, command))
        for command in filter(None, gates)
    }


def _unchecked(state: State, task: TaskRun) -> list[str]:
    return [command for command, found in _evidence(state, task).items() if not found]


def _failure(state: State, task: TaskRun) -> events.CheckFinished | None:
    checks = (found.check for found in _evidence(state, task).values() if found)
    return next((check for check in checks if not check.accepted), None)


def _is_green(state: State) -> bool:
    return bool(state.settings.test and state.baseline and state.baseline.passed)
