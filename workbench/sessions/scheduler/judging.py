"""Judging one run of a check: whether it passed, and if not, whether the task is the cause.

The engine records the judgement with the facts, and replay computes it again from those facts.
"""

from __future__ import annotations

import re

from workbench.events import CheckFinished, Purpose, Scope
from workbench.events.reports import Report
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State
from workbench.text import counted, listed

COULD_NOT_START = (126, 127)
_PER_TASK = re.compile("WORKBENCH_(GOAL|TASK|ITEM|TEST)")


def judge(state: State, check: CheckFinished) -> CheckFinished:
    """Return `check` with the judgement of its exit status, its report and what it rewrote."""
    run = state.run(check.scope)
    is_gate = check.purpose in (Purpose.STAGE, Purpose.LANDING)
    task = run if isinstance(run, TaskRun) and is_gate else None
    report = check.report if is_test_command(state, check.scope, check.command) else None
    if check.must_fail:
        return _judge_expected_failure(state, task, check, report)
    # A failure in the report overrides the status, since `|| true` hides an exit status.
    has_failed = check.status != 0 or bool(report and report.failed)
    objection = task and (
        _rewrite_objection(state, check) or _missing_tests_objection(state, task, check)
    )
    if isinstance(run, TaskRun) and not has_failed and _must_be_complete(state, check):
        objection = _missing_tests_objection(state, run, check)
    is_excused = bool(
        has_failed and task and not objection and _fails_as_before(state, task, check)
    )
    # A report in which nothing passed, as after an import error, cannot be compared test by test.
    is_comparable = has_failed and check.status is not None and report and report.is_complete
    if is_excused and state.baseline and state.baseline.failures is None:
        is_comparable = False
    return check.model_copy(
        update={
            "passed": not has_failed and not objection,
            "excused": is_excused,
            "failures": report.failed if report and report.passed and is_comparable else None,
            "objection": objection,
        }
    )


def is_test_command(state: State, scope: Scope, command: str) -> bool:
    return command in (state.settings.test, state.test_for(state.run(scope)))


def varies_by_task(command: str | None) -> bool:
    """Return whether a command names a variable that differs from one task to the next."""
    return bool(_PER_TASK.search(command or ""))


def rewritten_by_task(state: State, check: CheckFinished) -> list[str]:
    """Return the files that a check rewrote, except those that it rewrites without the task too."""
    if check.must_fail or not check.clean or check.tree == state.trees.get(check.commit):
        return []
    reference = state.result_at(check.commit, check.command)
    return [path for path in check.rewrote if not reference or path not in reference.rewrote]


def lost_tests(before: Report, after: Report) -> list[str]:
    """Return the tests that passed before, and are now skipped or missing.

    Parameters can come from the code under test, so a test is not missing if it runs with others.
    """
    if not (absent := set(before.passed).difference(after.passed, after.failed)):
        return []
    running = {_without_parameters(test) for test in (*after.passed, *after.failed)}
    skipped = set(after.skipped)
    return sorted(t for t in absent if t in skipped or _without_parameters(t) not in running)


def _must_be_complete(state: State, check: CheckFinished) -> bool:
    """Return whether a run of other tests on a task's code passes only if it ran all of them.

    Such a pass clears the task of a flag, and can be reused as evidence for the same tree.
    """
    return check.purpose in (Purpose.OLD_TESTS, Purpose.COMPARISON) and state.options.evidence > 2


def _without_parameters(test: str) -> str:
    return re.sub(r"(?<=\w)\[.*\]( #\d+)?$", "", test)


def _rewrite_objection(state: State, check: CheckFinished) -> str | None:
    """Return an objection if the check changed tracked files because of the task."""
    if not (paths := rewritten_by_task(state, check)):
        return None
    return (
        f"It changed {listed(paths)}, so its result is not about the files that would land. Make "
        "those changes yourself, or stop it from making them."
    )


def _missing_tests_objection(state: State, task: TaskRun, check: CheckFinished) -> str | None:
    """Return an objection if a test run leaves out too many of the tests that the head runs."""
    suite, report = state.settings.test, check.report
    on_base = state.result_at(check.commit, suite)
    head = on_base or state.baseline
    if task.task.chore or not is_test_command(state, check.scope, check.command):
        return None  # a revert or a sync may well remove tests
    if not (head and head.report and head.report.ran):
        return None
    is_same = check.command == suite and not varies_by_task(suite)
    if check.status == 0 and (not report.ran if report else is_same):
        return f"It reported no tests, and the head has {counted(head.report.ran, 'test')}."
    if check.status == 0 and report and not report.is_complete and head.report.is_complete:
        return "It stopped before all the tests had run."
    if is_same and on_base and not head.passed and report and report.is_complete:
        lost = lost_tests(head.report, report)
        return f"These passed on the head, and did not run: {listed(lost)}." if lost else None
    return None


def _fails_as_before(state: State, task: TaskRun, check: CheckFinished) -> bool:
    """Return whether a failed run has no new failure, compared with the run on the head.

    If the head fails with no usable report, only a test known to pass there counts as new.
    """
    head, report = state.baseline, check.report
    failed = set(report.failed if report else ())
    if not head or head.passed or not failed.isdisjoint(task.reproduced):
        return False
    if check.command != head.command:
        # A task's own test has to pass, unless it is known which of its tests are the task's.
        if check.command != task.task.test or not (task.reproduced and failed and head.failures):
            return False
    elif head.failures is None:
        if head.report and head.report.is_complete and not head.report.ran:
            return not failed
        return failed.isdisjoint(head.report.passed if head.report else ())
    is_complete = check.status is not None and report is not None and report.is_complete
    return is_complete and failed <= set(head.failures or ())


def _judge_expected_failure(
    state: State, task: TaskRun | None, check: CheckFinished, report: Report | None
) -> CheckFinished:
    """Judge a check that must fail.

    If there is a report, it must have a newly failing test, or a failing test that the plan names.
    """
    has_failed = bool(check.status) and check.status not in COULD_NOT_START
    failures, objection = None, None
    if has_failed and report and report.is_complete:
        old = state.baseline.report if task and state.baseline else None
        new = tuple(test for test in report.failed if not old or test not in old.failed)
        failures = new or tuple(test for test in report.failed if task and _is_named(task, test))
        if not failures:
            objection = (
                "These fail on the head too, and the task names none of them."
                if report.failed
                else "No test failed."
            )
    return check.model_copy(
        update={
            "passed": has_failed and not objection,
            "excused": False,
            "failures": failures,
            "objection": objection,
        }
    )


def _is_named(task: TaskRun, test: str) -> bool:
    """Return whether the task's title, instructions or test command mention a test by name."""
    name = re.split(r"::| > ", _without_parameters(test))[-1]
    name = name if " " in name else name.rpartition(".")[2]
    plan = f"{task.task.test or ''}\n{task.task.title}\n{task.task.instructions}"
    return bool(name and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", plan))
