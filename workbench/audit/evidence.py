"""Verifying checks and the evidence for landings, by the rules that a log was written under."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from workbench.changes.existing_tests import old_tests_for
from workbench.events import CheckFinished, LandingPrepared, TaskLanded, Topic
from workbench.sessions.scheduler import evidence
from workbench.sessions.scheduler.judging import judge, varies_by_task
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State
from workbench.workspace.objects import Objects


def has_first_rules(state: State) -> bool:
    """Return whether the log's engine judged checks only by exit statuses and failing tests."""
    return state.options.evidence == 1


def check_problems(state: State, check: CheckFinished) -> Iterator[str]:
    if check.passed and (check.status is None or (check.status == 0) == check.must_fail):
        yield f"`{check.command}` is recorded as passing, with the exit status {check.status}."
        return
    if has_first_rules(state):
        is_excused = _fails_as_on_head(state, check)
    else:
        judged = judge(state, check)
        is_excused = judged.excused and judged.failures == check.failures
        if check.passed and not judged.passed:
            why = judged.objection or "Its report has failing tests."
            yield f"`{check.command}` is recorded as passing, but did not pass. {why}"
    if check.excused and not is_excused:
        yield f"`{check.command}` is excused, but does not fail the same way on the head."


def old_tests_problems(
    objects: Objects, state: State, task: TaskRun, prepared: LandingPrepared
) -> Iterator[str]:
    onto = prepared.onto or state.head_tree
    expected = old_tests_for(objects, state.settings, task.task, onto, prepared.tree)
    if expected != prepared.old_tests:
        yield f"The log misstates which of the head's tests task {task.id} changes."


def landing_problems(
    state: State, task: TaskRun, landed: TaskLanded, named: Sequence[CheckFinished]
) -> Iterator[str]:
    """Yield what is wrong with a landing whose event names the checks `named`."""
    settings, tree = state.settings, landed.tested_as or landed.tree
    on_tree = (check for check in named if check.tree == tree and check.clean)
    valid = [check for check in on_tree if check.accepted and not check.must_fail]
    if has_first_rules(state):
        is_tested = _was_tested(state, task, valid)
    else:
        valid = [c for c in valid if c.task == task.id or not varies_by_task(c.command)]
        is_tested = evidence.is_tested(state, task, valid)
        yield from _flag_problems(state, task, landed, valid)
    for command in filter(None, (settings.test, *settings.checks)):
        if command not in (check.command for check in valid):
            yield f"The tree that task {task.id} landed has no passing check of `{command}`."
    if (landed.tested or settings.require_tests) and not is_tested:
        yield f"Task {task.id} had to land tested, but no check shows that it was tested."


def _flag_problems(
    state: State, task: TaskRun, landed: TaskLanded, checks: Sequence[CheckFinished]
) -> Iterator[str]:
    old_tests = task.landing and task.landing.old_tests
    if evidence.old_tests_to_run(state, task) or (old_tests and landed.tested_as):
        yield f"Task {task.id} changed tests, but their earlier version was not run on its code."
    if not set(evidence.landing_flags(state, task, checks)) <= set(landed.flags):
        yield f"Task {task.id} landed without a flag that its checks require."
    policy, answer = state.settings.changed_tests, task.answer
    is_approved = answer and answer.asked.topic is Topic.TESTS and answer.answered.yes
    is_allowed = policy == "flag" or (policy == "ask" and is_approved)
    if not is_allowed and evidence.weakening_flags(state, task):
        yield f"Task {task.id} weakened the tests, which `changed_tests` did not allow."


def _fails_as_on_head(state: State, check: CheckFinished) -> bool:
    """Return whether a run is excused under the first rules.

    It is excused if all its failures are the head's, or the head has no list of failures.
    """
    head, failures = state.baseline, check.failures
    if not head or head.passed or head.command != check.command:
        return False
    return head.failures is None or (failures is not None and set(failures) <= set(head.failures))


def _was_tested(state: State, task: TaskRun, checks: Sequence[CheckFinished]) -> bool:
    """Return whether a landing is tested under the first rules.

    It is tested if the suite or the task's own test passed, or had only the head's failures.
    """
    return state.settings.test is not None and any(
        check.passed or (check.excused and check.failures is not None)
        for check in checks
        if check.command in (state.settings.test, task.task.test)
    )
