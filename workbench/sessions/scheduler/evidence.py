"""The evidence for a landing: the checks that it needs, whether it is tested, and its flags."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from workbench.events import SESSION_SCOPE, CheckFinished
from workbench.events.evidence import Flag, FlagKind
from workbench.sessions.scheduler.effects import InFlight, RunCheck
from workbench.sessions.scheduler.judging import lost_tests, varies_by_task
from workbench.sessions.state.runs import Evidence, Run, TaskRun
from workbench.sessions.state.session import State


def is_head_passing(state: State) -> bool:
    return bool(state.settings.test and state.baseline and state.baseline.passed)


def may_test_early(state: State, busy: InFlight) -> bool:
    """Return whether a task's tests may start while the suite is still running on the head.

    A lone task would otherwise wait for two runs in a row. Several tasks wait, to share one run.
    """
    running = busy.get(SESSION_SCOPE)
    is_running = isinstance(running, RunCheck) and running.command == state.settings.test
    return is_running and len(state.live) == 1


def earlier_pass(state: State, run: Run, tree: str, command: str) -> Evidence | None:
    """Return an earlier pass of `command` on `tree` that `run` may reuse, if there is one."""
    found = state.passes.get((tree, command))
    # A script can read an item's name from the environment without the command showing it.
    is_task_specific = varies_by_task(command) or (isinstance(run, TaskRun) and run.task.item)
    return None if found and is_task_specific and found.check.scope != run.scope else found


def required_checks(state: State, task: TaskRun) -> dict[str, Evidence | None]:
    """Return the result of each check that a landing needs, or None for one that has yet to run.

    A task's own test is needed only if the suite fails on the head.
    """
    settings, tree = state.settings, task.merged_tree
    commands = [None if is_head_passing(state) else task.task.test, settings.test, *settings.checks]
    return {
        command: task.landing_checks.get(command) or earlier_pass(state, task, tree, command)
        for command in filter(None, commands)
    }


def is_tested(state: State, task: TaskRun, checks: Sequence[CheckFinished]) -> bool:
    """Return whether `checks` are enough evidence to record the task's landing as tested."""
    return _is_tested_by_suite(state, checks) or _is_tested_by_own_test(state, task, checks)


def old_tests_to_run(state: State, task: TaskRun) -> str | None:
    """Return the tree with the head's tests and the task's code, if the suite must run on it."""
    old_tests, suite = task.landing and task.landing.old_tests, _suite_result(state, task)
    if not (old_tests and suite) or (not suite.passed and suite.failures is None):
        return None  # if the suite fails with no report, a second failure would show nothing
    return None if (old_tests.tree, suite.command) in state.results else old_tests.tree


def old_tests_result(state: State, task: TaskRun) -> CheckFinished | None:
    """Return the result of the head's tests on the task's code, if they have run."""
    old_tests = task.landing and task.landing.old_tests
    return state.results.get((old_tests.tree, state.settings.test or "")) if old_tests else None


def weakening_flags(state: State, task: TaskRun) -> list[Flag]:
    """Return the flags for the head's tests that a task has changed to pass, or has disabled."""
    if not (suite := _suite_result(state, task)) or not suite.accepted:
        return []
    old = old_tests_result(state, task)
    found = {
        FlagKind.CHANGED_TESTS: _failing_old_tests(task, suite, old) if old else (),
        FlagKind.LOST_TESTS: () if task.task.chore else _lost_tests(state, suite, old),
    }
    return [
        Flag(task=task.id, kind=kind, subjects=tuple(tests))
        for kind, tests in found.items()
        if tests
    ]


def landing_flags(state: State, task: TaskRun, checks: Sequence[CheckFinished]) -> Iterator[Flag]:
    """Yield every flag of a task that lands with `checks` as its evidence."""
    yield from weakening_flags(state, task)
    if task.landing and task.landing.secrets:
        yield Flag(task=task.id, kind=FlagKind.SECRET, subjects=task.landing.secrets)
    if _is_tested_by_suite(state, checks):
        return
    if _is_tested_by_own_test(state, task, checks):
        yield Flag(task=task.id, kind=FlagKind.OWN_TEST, subjects=(task.task.test or "",))
    elif state.baseline and (cause := state.baseline.sandbox_cause):
        yield Flag(task=task.id, kind=FlagKind.SANDBOX, subjects=(cause,))


def _suite_result(state: State, task: TaskRun) -> CheckFinished | None:
    found = required_checks(state, task).get(state.settings.test or "")
    return found.check if found else None


def _is_tested_by_suite(state: State, checks: Sequence[CheckFinished]) -> bool:
    """Return whether the suite passed, or failed only in tests that really fail on the head."""
    has_sandbox_problem = state.baseline is not None and state.baseline.sandbox_cause is not None
    return any(
        _passed_tests(check)
        or (check.excused and check.failures is not None and not has_sandbox_problem)
        for check in checks
        if check.command == state.settings.test
    )


def _is_tested_by_own_test(state: State, task: TaskRun, checks: Sequence[CheckFinished]) -> bool:
    """Return whether the task's own test passed, and may replace the suite as evidence."""
    settings = state.settings
    if settings.require_tests or not settings.test:
        return False
    if state.baseline and state.baseline.sandbox_cause:
        return False
    return any(_passed_tests(check) for check in checks if check.command == task.task.test)


def _passed_tests(check: CheckFinished) -> bool:
    return check.passed and (check.report is None or check.report.ran > 0)


def _failing_old_tests(task: TaskRun, suite: CheckFinished, old: CheckFinished) -> Sequence[str]:
    """Return the tests that fail only in their old version, or else the files that hold them."""
    still_failing = set(suite.report.failed if suite.report else ())
    failed = [
        test for test in (old.report.failed if old.report else ()) if test not in still_failing
    ]
    is_explained = not suite.passed and old.report is not None and old.report.is_complete
    if failed or old.passed or is_explained or not (task.landing and task.landing.old_tests):
        return failed
    return task.landing.old_tests.paths


def _lost_tests(state: State, suite: CheckFinished, old: CheckFinished | None) -> list[str]:
    """Return the head's tests that are now skipped, or missing even in their old version.

    A test that the task has removed or renamed is not lost if it still passes on the new code.
    """
    before = state.baseline.report if state.baseline else None
    if not (before and suite.report and suite.report.is_complete) or varies_by_task(suite.command):
        return []
    lost = lost_tests(before, suite.report)
    if not (old and lost):
        return lost
    is_complete = old.report is not None and old.report.is_complete
    missing = lost_tests(before, old.report) if old.report and is_complete else []
    return sorted(set(lost) & {*missing, *suite.report.skipped})
