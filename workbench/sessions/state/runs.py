"""The state of one goal or one task."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from workbench import events
from workbench.agents.agent import UsageTotals
from workbench.agents.seen import Revision
from workbench.events import CandidateScope, GoalScope, TaskScope, Topic, Verdict
from workbench.events.agents import Parent
from workbench.events.evidence import Flag
from workbench.events.intents import Claim
from workbench.events.messages import Attached
from workbench.events.plans import Task
from workbench.events.resources import Resource
from workbench.runbooks.machine import Position


class Note(NamedTuple):
    """The verdict of one part of a stage, which is shown to the agents of later parts."""

    seq: int
    author: str | None
    verdict: Verdict


class Remark(NamedTuple):
    """Something that the user or the planner said while they discussed a goal."""

    seq: int
    speaker: str | None
    """The agent's name, or None for the user."""
    text: str


class Answer(NamedTuple):
    asked: events.QuestionAsked
    answered: events.QuestionAnswered


@dataclass(kw_only=True, eq=False)
class Run:
    """The progress of a goal or a task through its stages."""

    scope: GoalScope | TaskScope
    added_at: int
    position: Position = field(default_factory=Position)
    notes: list[Note] = field(default_factory=list)
    agent: str | None = None
    """The agent that has started on the current part and has not finished."""
    wanted: set[str] = field(default_factory=set)
    """The agents that must run again, because the user has sent them a message."""
    question: int | None = None
    answer: Answer | None = None
    """The answer that the current step was waiting for. Read it with `answer_to`."""
    command: events.CommandStarted | None = None
    """A command that has started and has no result yet."""
    processes: int = 0
    """How many background processes it has started."""
    at_breakpoint: bool = False
    escalation_reason: str | None = None
    """The failure that sent the work back, and may cause a switch to a stronger model."""
    customizations: events.CustomizationsLoaded | None = None
    """The loaded customizations. Use `State.customizations`, since a task has its goal's."""
    usage: UsageTotals = field(default_factory=UsageTotals)

    def answer_to(
        self, topic: Topic, agent: str | None, command: str | None = None
    ) -> events.QuestionAnswered | None:
        """Return the user's answer to this question. An answer to any other is ignored."""
        if not self.answer:
            return None
        asked = self.answer.asked
        is_same = (asked.topic, asked.agent, asked.command) == (topic, agent, command)
        return self.answer.answered if is_same else None

    def conclude(
        self, seq: int, verdict: Verdict, author: str | None = None, *, by_person: bool = False
    ) -> None:
        """End the current part of the stage with `verdict`."""
        self.position.conclude(verdict, by_person=by_person)
        self.agent, self.answer, self.at_breakpoint = None, None, False
        if not verdict.passed:
            self.escalation_reason = verdict.note
        if verdict.note:
            self.notes.append(Note(seq, author, verdict))


@dataclass(kw_only=True, eq=False)
class GoalRun(Run):
    scope: GoalScope
    number: int
    text: str
    attached: Attached | None = None
    folder: str | None = None
    plan: tuple[Task, ...] | None = None
    """A plan that is proposed and has not started."""
    planner: str | None = None
    """The agent that submitted the latest plan."""
    is_under_discussion: bool = False
    """Whether the planner is replying to a message about a plan that awaits approval."""
    reply_about_plan: str | None = None
    is_rejected: bool = False
    is_edited: bool = False
    """Whether the user has changed the latest plan."""
    parent: Parent | None = None
    """The conversation in which the latest plan was made, if its tasks can continue it."""
    preview: str | None = None
    """What the calls that came with the plan would do."""
    discussion: list[Remark] = field(default_factory=list)
    awaited: dict[str, TaskRun] | None = None
    """The tasks that the current part waits for."""
    unfinished: set[str] = field(default_factory=set)
    """The ids of the awaited tasks that still have work to do."""
    reply: str | None = None
    """The planner's final reply, if it made no plan."""
    verdict: Verdict | None = None


class TaskStatus(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    LANDED = "landed"
    FAILED = "failed"
    DROPPED = "dropped"

    @property
    def has_ended(self) -> bool:
        return self not in (TaskStatus.WAITING, TaskStatus.RUNNING)


class Evidence(NamedTuple):
    """A check's result, with the number of the event that recorded it."""

    seq: int
    check: events.CheckFinished


class Landing(NamedTuple):
    """The circumstances in which a task made one of its commits."""

    seq: int
    session: str
    paths: tuple[str, ...]
    requests: tuple[str, ...]
    """What the user had told the task's agents since its previous landing."""


class Retry(NamedTuple):
    """The change of a command that had to wait, which is proposed again as `tree`."""

    refused: events.WriteRefused
    tree: str


@dataclass
class NewTests:
    """The state of the check that runs a task's new tests on its base."""

    have_changed: bool = False
    """Whether a test file has changed since an agent last finished."""
    due: str | None = None
    """The task's tree, if its new tests are to be run on its base."""
    advice: str | None = None
    """The message about that run for the task's tester and reviewers."""
    advised: set[str] = field(default_factory=set)


class Review(NamedTuple):
    """A coder's review of its merged task. Meanwhile, the task is at its repair stage."""

    resources: tuple[Resource, ...]
    merged: tuple[str, str]
    """The base commit and the tree that the review began with."""
    work: tuple[str, str]
    """The task's own base and tree, which it gets back unless the review changes something."""
    position: Position
    part: int


@dataclass
class Sharing:
    """The state of a task's merges with the other tasks that share its claims."""

    has_shared: bool = False
    shown: str | None = None
    """The head up to which its coder has been shown the others' changes."""
    combined: tuple[Resource, ...] = ()
    """The resources in which the task's landing is merged with other tasks' changes."""
    unreviewed: tuple[Resource, ...] = ()
    review: Review | None = None
    contested: tuple[Resource, ...] = ()
    """The resources to repair, until the task has requested exclusive claims on them."""
    repairs: int = 0
    is_first_repair: bool = False
    marked: set[str] = field(default_factory=set)
    """The files that have been given conflict markers."""


@dataclass(kw_only=True, eq=False)
class TaskRun(Run):
    scope: TaskScope
    task: Task
    order: int
    goal: int | None
    parent: Parent | None = None
    """The conversation in which the task was planned, if its agents can continue it."""
    status: TaskStatus = TaskStatus.WAITING
    base: str | None = None
    tree: str | None = None
    revisions: list[Revision] = field(default_factory=list)
    """The head when the task was added, and then each tree that it has had."""
    needed: dict[str, set[Claim]] = field(default_factory=dict)
    """For each changed file, the claims that its change needs."""
    undone: set[Claim] = field(default_factory=set)
    """The claims that the task gained and no longer needs. It is about to release them."""
    last_parsed: dict[str, str] = field(default_factory=dict)
    """For each file that has a syntax error, the last tree in which it had none."""
    blocked_write: events.WriteRefused | None = None
    """A write that cannot be tried again until the task is rebased."""
    retry: Retry | None = None
    behind: bool = False
    """Whether the task has work that is based on an earlier head, and must be rebased."""
    rework_reason: str | None = None
    """Why the task must return to the repair stage."""
    reopened_for: set[str] = field(default_factory=set)
    """The agents whose messages last reopened the task. They do not reopen it twice."""
    is_in_shell: bool = False
    edits: list[tuple[str, str]] = field(default_factory=list)
    """The user's changes that have yet to pass the gate, each as a tree before and after."""
    approved: set[Claim] = field(default_factory=set)
    declined: set[Claim] = field(default_factory=set)
    lost_leases: list[str] = field(default_factory=list)
    """The cause of each lease that the task has lost."""
    has_run_commands: bool = False
    reproduced: tuple[str, ...] = ()
    """The failing tests that showed the task's bug. A failure of these is never excused."""
    new_tests: NewTests = field(default_factory=NewTests)
    sharing: Sharing = field(default_factory=Sharing)
    candidates: list[Candidate] = field(default_factory=list)
    """Every candidate that the task has had, in any stage."""
    last_check: events.CheckFinished | None = None
    """Its latest run of a stage's tests or checks, with the output."""
    landing: events.LandingPrepared | None = None
    landing_checks: dict[str, Evidence] = field(default_factory=dict)
    is_deferred: bool = False
    """Whether the task must wait until nothing is ahead of it in the merge queue."""
    commits: list[str] = field(default_factory=list)
    landings: list[Landing] = field(default_factory=list)
    """The landing of each commit in `commits`."""
    requests: list[str] = field(default_factory=list)
    """What the user has told its agents since it last landed."""
    tested: bool = False
    flags: list[Flag] = field(default_factory=list)
    is_reverted: bool = False
    failure: str | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None

    @property
    def id(self) -> str:
        return self.task.id

    @property
    def competing(self) -> list[Candidate]:
        """The candidates among which it has yet to choose."""
        return [candidate for candidate in self.candidates if not candidate.is_closed]

    @property
    def unapplied(self) -> events.WriteRefused | None:
        """The write that had to wait, until it is applied or its agent is told that it was not."""
        return self.retry.refused if self.retry else self.blocked_write

    @property
    def work(self) -> tuple[str, str]:
        """The base commit and the latest tree of a task that has been admitted."""
        if self.base is None or self.tree is None:
            raise LookupError(f"task {self.id} has not been admitted")
        return self.base, self.tree

    def landing_at(self, seq: int, session: str) -> Landing:
        """Describe the landing that is prepared, as if it were event `seq` of `session`."""
        claims = self.landing.claims if self.landing else ()
        paths = dict.fromkeys(claim.resource.path for claim in claims)
        return Landing(seq, session, tuple(paths), tuple(self.requests))

    @property
    def merged_tree(self) -> str:
        if self.landing is None:
            raise LookupError(f"task {self.id} has not been prepared for landing")
        return self.landing.tree


@dataclass(kw_only=True, eq=False)
class Candidate(TaskRun):
    """One attempt at a stage of a task. It has the task's id and claims, and files of its own."""

    scope: CandidateScope
    name: str
    """The name of its agent."""
    verdict: Verdict | None = None
    """How its agent finished, or why it was stopped."""
    measured: events.CandidateMeasured | None = None
    suite: Verdict | None = None
    comparisons: dict[int, events.CheckFinished] = field(default_factory=dict)
    """The runs of other tests on its code, by `tests_of`."""
    is_closed: bool = False
    """Whether a candidate has been chosen, or the task has ended."""
    is_winner: bool = False

    @property
    def number(self) -> int:
        return self.scope.candidate

    @property
    def has_finished(self) -> bool:
        return bool(self.verdict and self.verdict.passed)

    @property
    def has_passed(self) -> bool:
        return self.has_finished and bool(self.suite and self.suite.passed)

    @property
    def is_stopped(self) -> bool:
        """Whether the candidate takes no more steps, so that any effect in flight is obsolete."""
        ends = (self.verdict, self.suite)
        return self.is_closed or any(verdict and not verdict.passed for verdict in ends)

    def conclude(
        self, seq: int, verdict: Verdict, author: str | None = None, *, by_person: bool = False
    ) -> None:
        """Record the verdict of the candidate's agent or, on the second call, of its tests."""
        if self.verdict:
            self.suite = verdict
        else:
            self.verdict = verdict
        self.agent, self.answer, self.at_breakpoint = None, None, False
