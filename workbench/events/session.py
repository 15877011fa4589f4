"""Events of the session as a whole, and of the user's questions, answers and requests."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import JsonValue

from workbench.events.agents import Caveat
from workbench.events.base import Event
from workbench.events.evidence import Flag
from workbench.events.intents import Claim
from workbench.events.plans import Task
from workbench.events.settings import Settings
from workbench.events.value import ObjectId, Value, stored_as

FORMAT = 3
"""The version of the log's format. Raise it when an older release would misread a new log."""


class Reason(StrEnum):
    """Why a session is paused."""

    QUESTION = "question"
    BREAKPOINT = "breakpoint"
    BUDGET = "budget"
    PROVIDER = "provider"
    FORKED = "forked"
    REQUESTED = "requested"
    BLOCKED = "blocked"
    INTERRUPTED = "interrupted"


class Topic(StrEnum):
    """What a question is about."""

    STAGE = "stage"
    AGENT = "agent"
    COMMAND = "command"
    NETWORK = "network"
    SCOPE = "scope"
    TRUST = "trust"
    TOOL = "tool"
    RETRY = "retry"
    TESTS = "tests"
    CUSTOMIZATIONS = "customizations"


class RunbookCopy(Value):
    """The runbook as it was when the session started."""

    text: str
    content: JsonValue
    path: str | None = None
    """The runbook's path in the repository, if it came from there."""


class RunOptions(Value):
    """The options of one engine process. They do not carry over to the next resume."""

    yes: bool = False
    trust: bool = False
    """Whether the repository's commands are trusted, by the flag or by an earlier answer."""
    trusts_all: bool = False
    """Whether `--trust` was given, which also covers commands that no question has named."""
    attended: bool = False
    """Whether a user can answer, so that the engine waits at a question instead of pausing."""
    sandboxed: bool = True
    step: bool = False
    step_agent: str | None = None
    step_until: Literal["model", "stage"] | None = None
    """Whether a step continues to the agent's next model call, or to the end of its stage."""
    regions: int = 0
    """The version of the rules by which this engine turns a change into claims."""
    evidence: int = 1
    """The version of the rules by which it judges checks."""

    @property
    def asks_optional_questions(self) -> bool:
        return self.attended and not (self.yes or self.trusts_all)


class Contribution(Value):
    """What one commit of a task does."""

    title: str
    description: str


class MergedSession(Value):
    """The goals and the landed work of a session at the time that it was merged."""

    session: str
    goals: tuple[str, ...]
    work: tuple[Contribution, ...]


class SessionStarted(Event):
    type = "session.started"
    format: int = FORMAT
    session: str
    branch: str | None = None
    base: ObjectId
    head: ObjectId
    head_tree: ObjectId
    parents: tuple[str, ...] = ()
    onto: str | None = None
    """The user's branch at the start."""
    settings: Settings
    runbook: RunbookCopy
    flags: tuple[Flag, ...] = ()
    """The flags on the work of the sessions that this one merges."""
    notes: tuple[Caveat, ...] = ()
    """What the agents of those sessions noted for the user."""
    merged: tuple[MergedSession, ...] = ()


class SessionForked(Event):
    type = "session.forked"
    session: str
    branch: str | None = None
    parent: str


class SettingsChanged(Event):
    type = "settings.changed"
    settings: Settings


class SessionResumed(Event):
    type = "session.resumed"
    options: Annotated[RunOptions, stored_as("drive")]


class PauseRequested(Event):
    type = "pause.requested"
    reason: Reason
    detail: str = ""
    breakpoint: str | None = None


class InterruptRequested(Event):
    """The user asks to stop the model call or command of `agent`, or of every agent."""

    type = "interrupt.requested"


class SessionPaused(Event):
    type = "session.paused"
    reason: Reason
    detail: str = ""


class SessionEnded(Event):
    type = "session.ended"
    passed: bool


class SessionApplied(Event):
    """The user's branch, at `commit`, has all of the session's work up to `head`."""

    type = "session.applied"
    head: ObjectId
    commit: ObjectId


class SessionPushed(Event):
    """A remote's branch, at `commit`, has all of the session's work up to `head`."""

    type = "session.pushed"
    remote: str
    branch: str
    head: ObjectId
    commit: ObjectId
    kept: ObjectId | None = None
    """The branch's latest commit that somebody else pushed. A later push must not drop it."""
    messages: dict[ObjectId, str] = {}
    """The new message of each commit that the user reworded."""


class PullRequestOpened(Event):
    type = "pull_request.opened"
    url: str


class SessionRenamed(Event):
    type = "session.renamed"
    name: str


class Noted(Event):
    """A notice for the user. A `lasting` notice stays in the summary."""

    type = "session.noted"
    text: str
    lasting: bool = True


class QuestionAsked(Event):
    """A question for the user. Later events refer to it by its sequence number."""

    type = "question.asked"
    topic: Topic
    text: str
    options: tuple[str, ...] = ()
    command: str | None = None
    claims: tuple[Claim, ...] = ()


class QuestionAnswered(Event):
    type = "question.answered"
    question: int
    yes: bool
    text: str = ""
    always: bool = False
    """Whether the approval lasts for the rest of the session."""
    plan: tuple[Task, ...] | None = None
    by: Literal["user", "flag", "setting"] = "user"

    @property
    def in_words(self) -> str:
        word = "Yes." if self.yes else "No."
        return self.text if self.yes and self.text else f"{word} {self.text}".strip()


class QuestionWithdrawn(Event):
    """A plan's question is closed while the planner replies to the user. It is asked again."""

    type = "question.withdrawn"
    question: int
