"""A goal or a task, on its way through the runbook."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from workbench import events
from workbench.agents.conversation import UsageTotals
from workbench.events import Scope, Verdict
from workbench.events.intents import Claim
from workbench.events.plans import Task
from workbench.runbooks.machine import Position


@dataclass(frozen=True)
class Note:
    """What one part of a stage has to tell the agents that come after it."""

    seq: int
    author: str | None
    verdict: Verdict


@dataclass(kw_only=True, eq=False)
class Run:
    scope: Scope
    added_at: int
    position: Position = field(default_factory=Position)
    notes: list[Note] = field(default_factory=list)
    agent: str | None = None
    """The agent that has been briefed for the current part, and has not finished."""
    wanted: set[str] = field(default_factory=set)
    """The agents that must come back, because the user has said something to them."""
    question: int | None = None
    answer: events.QuestionAnswered | None = None
    """The answer that the current step has been waiting for."""
    command: events.CommandStarted | None = None
    """A command that has started and has no result yet."""
    at_breakpoint: bool = False
    usage: UsageTotals = field(default_factory=UsageTotals)


@dataclass(kw_only=True, eq=False)
class GoalRun(Run):
    number: int
    text: str
    plan: tuple[Task, ...] | None = None
    """Proposed, and not yet started."""
    is_rejected: bool = False
    awaited: tuple[str, ...] | None = None
    """The tasks that the current part waits for."""
    reply: str | None = None
    """The planner's last word, where it made no plan."""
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


@dataclass(frozen=True)
class Evidence:
    seq: int
    check: events.CheckFinished


@dataclass(kw_only=True, eq=False)
class TaskRun(Run):
    task: Task
    order: int
    goal: int | None
    status: TaskStatus = TaskStatus.WAITING
    base: str | None = None
    tree: str | None = None
    last_parsed: dict[str, str] = field(default_factory=dict)
    """For each file that has a syntax error, the last tree in which it had none."""
    blocked_write: events.WriteRefused | None = None
    """A write that waits for the task to move to the head."""
    behind: bool = False
    """It came back with work from an earlier head."""
    rework_reason: str | None = None
    """Why it must go back for repair."""
    reopened_for: set[str] = field(default_factory=set)
    """The agents whose messages it was last reopened for. It is not reopened for them twice."""
    is_in_shell: bool = False
    edits: list[tuple[str, str]] = field(default_factory=list)
    """The user's changes that have yet to pass the gate, each as a tree before and after."""
    approved: set[Claim] = field(default_factory=set)
    declined: set[Claim] = field(default_factory=set)
    lost_leases: list[str] = field(default_factory=list)
    """Why it lost each."""
    has_run_commands: bool = False
    landing: events.LandingPrepared | None = None
    landing_checks: dict[str, Evidence] = field(default_factory=dict)
    is_deferred: bool = False
    """It is merged only once the landing queue has nothing ahead of it."""
    commits: list[str] = field(default_factory=list)
    tested: bool = False
    is_reverted: bool = False
    failure: str | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None

    @property
    def id(self) -> str:
        return self.task.id

    @property
    def work(self) -> tuple[str, str]:
        """The commit that it started from and its latest tree, once it has been admitted."""
        if self.base is None or self.tree is None:
            raise LookupError(f"task {self.id} has not been admitted")
        return self.base, self.tree

    @property
    def merged_tree(self) -> str:
        if self.landing is None:
            raise LookupError(f"task {self.id} has not been prepared for landing")
        return self.landing.tree
