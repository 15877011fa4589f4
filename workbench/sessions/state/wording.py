"""Descriptions of commands, checks, flags and model changes.

The fold uses `describe_exit`, `describe_check` and `describe_weak_tests` for text that agents are
shown. Do not reword those three, or old logs will no longer fold to the same messages.
"""

from __future__ import annotations

from collections.abc import Sequence

from workbench.events import CheckFinished, ImagesRefused, ModelAbandoned
from workbench.events.evidence import Flag, FlagKind
from workbench.events.reports import Report
from workbench.text import counted, listed

OUT_OF_TIME = "A step ran past its time limit."

_FLAGS = {
    FlagKind.CHANGED_TESTS: (
        "Task {task} changed the tests or how they run, and the earlier version of the tests fails "
        "on the new code: {subjects}."
    ),
    FlagKind.LOST_TESTS: "After task {task}, tests that passed before no longer run: {subjects}.",
    FlagKind.OWN_TEST: (
        "The suite gives no evidence about task {task}. The task passed only a test that a model "
        "chose: `{subjects}`."
    ),
    FlagKind.SANDBOX: (
        "Task {task} is not tested, because the suite fails in the sandbox. {subjects}"
    ),
    FlagKind.SECRET: "Task {task} commits the value of a secret: {subjects}.",
}


def describe_exit(status: int | None, seconds: float) -> str:
    if status is None:
        return f"ran out of time after {seconds:.0f} s and was stopped"
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


def describe_check(check: CheckFinished) -> str:
    """Return the outcome of a check in a sentence, followed by its output."""
    outcome = f"`{check.command}` {describe_exit(check.status, check.seconds)}"
    if check.must_fail:
        wanted = "fail" if check.status == 0 else "show a new failure"
        outcome += ", as it should" if check.passed else f", but it must {wanted}"
    if failing := check.failures or (check.report and check.report.failed):
        outcome += f". Failing: {listed(failing)}"
    objection = f" {check.objection}" if check.objection else ""
    return f"{outcome}.{objection}\n\n{check.output}\n\n{check.values or ''}".strip()


def describe_set_up_problem(check: CheckFinished) -> str:
    return (
        f"`{check.command}` fails in the sandbox, which looks like a set-up problem. "
        f"{check.sandbox_cause} `workbench doctor` can try the command outside the sandbox, and "
        "`--sandbox off` runs every command without the sandbox."
    )


def describe_fallback(event: ModelAbandoned) -> str:
    return f"{event.model} did not answer, so {event.successor} takes over. {event.reason}"


def describe_weak_tests(tests: Sequence[str]) -> str:
    return (
        "These new tests pass with or without the rest of this task's change, so they do not show "
        f"that it works: {listed(tests, 30)}."
    )


def describe_flag(flag: Flag) -> str:
    return _FLAGS[flag.kind].format(task=flag.task, subjects=listed(flag.subjects, 20))


def describe_evidence(check: CheckFinished) -> str:
    """Return a sentence on how much evidence a run of the suite gives."""
    if not (report := check.report):
        return (
            f"`{check.command}` gave no report of single tests, so its exit status is all the "
            "evidence there is."
        )
    return f"`{check.command}` reported {describe_counts(report)}."


def describe_counts(report: Report) -> str:
    lists = {"passed": report.passed, "failed": report.failed, "skipped": report.skipped}
    counts = ", ".join(f"{len(tests):,} {name}" for name, tests in lists.items() if tests)
    return f"{counted(len(report.ids), 'test')}: {counts}" if counts else "no tests"


def describe_lack_of_vision(refused: ImagesRefused) -> str:
    return f"{refused.model} cannot see images, so they are left out. {refused.reason}"
