"""Events of goals and tasks: their stages, commands, checks and landings."""

from enum import StrEnum
from typing import Annotated, Self

from workbench.events.base import Event, Verdict
from workbench.events.evidence import Flag, OldTests
from workbench.events.intents import Change, Claim
from workbench.events.messages import Attached
from workbench.events.plans import Task
from workbench.events.reports import Report
from workbench.events.resources import Resource
from workbench.events.value import ObjectId, stored_as


class GoalAdded(Event):
    type = "goal.added"
    text: str
    attached: Attached | None = None
    folder: str | None = None
    """The folder that the user was in, unless that was the repository's root."""


class GoalEnded(Event):
    type = "goal.ended"
    verdict: Verdict


class StageEntered(Event):
    type = "stage.entered"
    stage: str
    refund: int = 0
    """How many of the latest entries no longer count as attempts."""


class VerdictReached(Event):
    """A part of a stage ended without a step whose own event could carry the verdict."""

    type = "verdict.reached"
    verdict: Verdict

    @classmethod
    def of(cls, passed: bool, note: str = "") -> Self:
        return cls(verdict=Verdict(passed=passed, note=note))


class TasksAdded(Event):
    type = "tasks.added"
    tasks: tuple[Task, ...]


class TaskMoved(Event):
    """A task's work was rebased onto a newer head."""

    type = "task.moved"
    base: ObjectId
    tree: ObjectId
    displaced: tuple[str, ...] = ()
    """The paths whose changes did not merge."""
    rework_reason: Annotated[str | None, stored_as("setback")] = None
    """Set if the conflicts send the task back for repair."""
    retry: ObjectId | None = None
    """If the change of a command that had to wait still merges, `tree` with that change."""


class TaskReady(Event):
    """A task joins the landing queue."""

    type = "task.ready"


class LandingPrepared(Event):
    """`tree` is the task merged onto `head`, and `claims` are what its whole change needs."""

    type = "landing.prepared"
    head: ObjectId
    onto: ObjectId | None = None
    """In a batch, the tree of the task ahead, onto which the task was merged instead."""
    tree: ObjectId
    claims: tuple[Claim, ...]
    old_tests: OldTests | None = None
    """Set if the task changes existing tests, or the configuration of their runner."""
    secrets: tuple[str, ...] = ()
    """Each known secret that the task adds to a file, as `NAME in PATH`."""
    combined: tuple[Resource, ...] = ()
    """The resources that were changed both by the task and by the work under it."""
    unreviewed: tuple[Resource, ...] = ()
    """The code in `combined` whose other changes the task's coder has not seen."""


class ReviewStarted(Event):
    """A task's coder reviews `resources`, and works on the task's merged tree while it does."""

    type = "review.started"
    base: ObjectId
    """A commit with the tree that the task was merged onto."""
    resources: tuple[Resource, ...]


class ReviewPassed(Event):
    type = "review.passed"


class LandingDeferred(Event):
    """The task does not merge onto those ahead of it, so it waits to see whether they land."""

    type = "landing.deferred"


class LandingRefused(Event):
    """A task leaves the merge queue and is sent back for repair."""

    type = "landing.refused"
    reason: str
    contested: tuple[Resource, ...] = ()
    """The shared resources that the task must repair, because another task changed them too."""


class TaskLanded(Event):
    type = "task.landed"
    commit: ObjectId | None = None
    """The new commit, or None if the task changed nothing."""
    tree: ObjectId
    tested: bool
    tested_as: ObjectId | None = None
    """The last tree of the batch, if the checks ran on that tree instead of the task's own."""
    checks: tuple[int, ...] = ()
    """The `check.finished` events that are its evidence."""
    flags: tuple[Flag, ...] = ()


class TaskFailed(Event):
    type = "task.failed"
    reason: str


class TaskDropped(Event):
    type = "task.dropped"


class TaskReopened(Event):
    type = "task.reopened"


class ShellOpened(Event):
    """The user has a shell on the task's files, so the task takes no steps."""

    type = "shell.opened"


class ShellClosed(Event):
    """The user changed the tree `before` into `tree`, if they changed anything."""

    type = "shell.closed"
    before: ObjectId | None = None
    tree: ObjectId | None = None


class EditFinished(Event):
    """The user's change has been through the gate. Without a `change`, it was refused."""

    type = "edit.finished"
    change: Change | None = None


class CommandStarted(Event):
    type = "command.started"
    command: str
    network: bool = False
    process: int | None = None
    """The process number within its goal or task, if the command runs in the background."""


class CommandFinished(Event):
    """The command of a stage's `run` ended."""

    type = "command.finished"
    command: str
    verdict: Verdict
    change: Change | None = None
    seconds: float
    peak_mb: int | None = None


class SetupFinished(Event):
    type = "setup.finished"
    command: str
    status: int | None = None
    output: str
    seconds: float
    peak_mb: int | None = None


class Purpose(StrEnum):
    """Why a check was run."""

    BASELINE = "baseline"
    STAGE = "stage"
    LANDING = "landing"
    OLD_TESTS = "old_tests"
    """The head's version of the tests, run on a task's new code."""
    REFERENCE = "reference"
    """A task's check, run without the task's change to see whether the change is the cause."""
    COMPARISON = "comparison"
    """A candidate's code, run with the tests of another candidate or of its base."""


class CheckFinished(Event):
    type = "check.finished"
    purpose: Purpose
    command: str
    tree: ObjectId
    commit: ObjectId
    """The commit that `tree` is a change to."""
    clean: bool
    """Whether the worktree held only `tree`, the included files and the output of setup."""
    must_fail: bool = False
    status: int | None = None
    """The exit status, or None after a timeout."""
    passed: bool
    excused: bool = False
    """Whether the check failed, but only in the same way as it fails on the head."""
    retried: bool = False
    failures: tuple[str, ...] | None = None
    """The failing tests, if the report is good enough to compare with another."""
    report: Report | None = None
    rewrote: tuple[str, ...] = ()
    """The tracked files that the command changed."""
    objection: str | None = None
    """Why the run is not valid evidence for the tree, whatever its exit status."""
    sandbox_cause: str | None = None
    """How the sandbox seems to have made the tests fail."""
    tests_of: int | None = None
    """In a comparison, the candidate whose tests were run, or 0 for those of the base."""
    output: str
    values: str | None = None
    """After a failure, the source of the changed code, with the values from a traced rerun."""
    seconds: float
    peak_mb: int | None = None

    @property
    def accepted(self) -> bool:
        return self.passed or self.excused


class NewTestsChecked(Event):
    """The tests that a task has added as of `tree` were run without the rest of its change."""

    type = "new_tests.checked"
    tree: ObjectId
    pass_either_way: tuple[str, ...] = ()
