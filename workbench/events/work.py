"""Events of goals and tasks on their way through the runbook, and of landing."""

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
    """A part of a stage ended by a decision, with no step of its own to say so."""

    type = "verdict.reached"
    verdict: Verdict

    @classmethod
    def of(cls, passed: bool, note: str = "") -> Self:
        return cls(verdict=Verdict(passed=passed, note=note))


class TasksAdded(Event):
    type = "tasks.added"
    tasks: tuple[Task, ...]


class TaskMoved(Event):
    """A task's work was carried over to a newer head."""

    type = "task.moved"
    base: ObjectId
    tree: ObjectId
    displaced: tuple[str, ...] = ()
    """The paths whose changes did not merge."""
    rework_reason: Annotated[str | None, stored_as("setback")] = None
    """Set where that sends the task back for repair."""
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
    """In a batch, what it was merged onto instead: the tree of the task ahead of it."""
    tree: ObjectId
    claims: tuple[Claim, ...]
    old_tests: OldTests | None = None
    """Set if the task changes existing tests, or the configuration of their runner."""
    secrets: tuple[str, ...] = ()
    """Each known secret that the task adds to a file, as `NAME in PATH`."""
    combined: tuple[Resource, ...] = ()
    """What both the task and the work that it was merged onto have changed."""
    unreviewed: tuple[Resource, ...] = ()
    """The code among those whose other changes the task's coder has not seen."""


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
    type = "landing.refused"
    reason: str
    contested: tuple[Resource, ...] = ()
    """What the task has shared and must now repair, because another task changed it too."""


class TaskLanded(Event):
    type = "task.landed"
    commit: ObjectId | None = None
    """None where the task changed nothing."""
    tree: ObjectId
    tested: bool
    tested_as: ObjectId | None = None
    """Set where the checks ran on this tree, the last of its batch, and not on its own."""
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
    """Its number within its goal or task, if it goes on in the background."""


class CommandFinished(Event):
    """A runbook's own `run` ended."""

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
    BASELINE = "baseline"
    STAGE = "stage"
    LANDING = "landing"
    OLD_TESTS = "old_tests"
    """The head's version of the tests, run on a task's new code."""
    REFERENCE = "reference"
    """A task's check, run without the task's change to see whether that change is to blame."""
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
    """It ran in a worktree that held nothing but `tree`, included files and what setup made."""
    must_fail: bool = False
    status: int | None = None
    """The exit status, or None after a timeout."""
    passed: bool
    excused: bool = False
    """It did not pass, but the head fails in the same way."""
    retried: bool = False
    failures: tuple[str, ...] | None = None
    """The failing tests, if the report is good enough to compare with another."""
    report: Report | None = None
    rewrote: tuple[str, ...] = ()
    """The tracked files that the command changed."""
    objection: str | None = None
    """Why it does not vouch for the tree, whatever its exit status."""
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
