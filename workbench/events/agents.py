"""Events of an agent's conversation."""

from typing import Literal, Self

from pydantic import JsonValue

from workbench.events.base import Event, Verdict
from workbench.events.intents import Change
from workbench.events.messages import Attached, Image, ToolCall, Usage
from workbench.events.plans import Task
from workbench.events.roles import Writes, is_hosted
from workbench.events.value import ObjectId, Value


class Excerpt(Value):
    """The lines of one version of a file that an agent was shown, or wrote."""

    path: str
    blob: ObjectId
    lines: tuple[tuple[int, int], ...]
    """The first and the last line of each range, counted from 1."""
    total: int
    """How many lines the file has."""


class Parent(Value):
    """A link to the conversation of `agent` just after event `seq`, for another to continue."""

    agent: str
    seq: int
    runs_calls: bool = False
    """Whether the calls that were still pending then are run. Otherwise they are declined."""


class Caveat(Value):
    """A note that an agent left for the user when it finished."""

    task: str | None = None
    agent: str
    text: str


class AgentBriefed(Event):
    """An agent starts work on a stage."""

    type = "agent.briefed"
    system: str | None = None
    """The system prompt. It is set only when the conversation begins."""
    parent: Parent | None = None
    """Set in place of `system` if the conversation begins as another agent's."""
    text: str
    shown: tuple[Excerpt, ...] | None = None
    """The files that `text` shows in full."""
    given: tuple[str, ...] | None = None
    """A key for each instruction file and skill in `text`, so that none is given twice."""
    images: tuple[Image, ...] | None = None
    tools: tuple[str, ...]
    offered: tuple[str, ...] | None = None
    """The tool list of a conversation that several roles share. Only `tools` may be used."""
    writes: Writes
    model: str | None = None
    """The stage's model, if the stage overrides the session's."""


class AgentTold(Event):
    """A message for the agent's next model call."""

    type = "agent.told"
    text: str
    by: Literal["user", "workbench"] = "workbench"
    head: ObjectId | None = None
    """Set if the message shows the changes to shared regions that landed up to this commit."""
    given: tuple[str, ...] | None = None
    """As in `AgentBriefed`."""
    attached: Attached | None = None


class ModelReplied(Event):
    """An agent's model returned a reply."""

    type = "model.replied"
    model: str
    origin: str | None = None
    """The model together with its endpoint, if its profile has its own."""
    seen: int
    """The last event before the request was made. Later messages were not in it."""
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    opaque: dict[str, JsonValue] | None = None
    truncated: bool = False
    usage: Usage = Usage()
    seconds: float = 0

    @property
    def spent(self) -> Usage | None:
        """The usage to count. It is None for a hosted agent, whose usage is in `TurnEnded`."""
        return None if is_hosted(self.model) else self.usage


class ModelAbandoned(Event):
    """A model is out of quota or stays down, so agents use `successor` until the session pauses."""

    type = "model.abandoned"
    model: str
    successor: str
    reason: str


class ModelClimbed(Event):
    """An agent's work was sent back, so it switches to the next model of its role's ladder."""

    type = "model.climbed"
    rung: int
    """The index of `successor` in the ladder, from 0."""
    model: str
    successor: str
    reason: str


class ImagesRefused(Event):
    """A model cannot see images, so its requests say that each one is left out."""

    type = "images.refused"
    model: str
    reason: str


class TurnEnded(Event):
    """A hosted agent has stopped working on a prompt."""

    type = "turn.ended"

    reason: str
    usage: Usage
    seconds: float


class CallEdited(Event):
    """The user changed the arguments of the pending call."""

    type = "call.edited"
    call: str
    arguments: str


class StoredAttachment(Value):
    media_type: str
    blob: ObjectId


class ToolFinished(Event):
    """An agent's tool call has a result."""

    type = "tool.finished"
    call: str
    tool: str
    result: str
    ok: bool = True
    attachments: tuple[StoredAttachment, ...] | None = None
    """The parts of the result that are neither text nor `images`. No model is sent these."""
    images: tuple[Image, ...] | None = None
    warns: bool | None = None
    """Set if the call succeeded with a warning."""
    shown: Excerpt | None = None
    change: Change | None = None
    verdict: Verdict | None = None
    notes: str | None = None
    """The agent's caveats for the user."""
    plan: tuple[Task, ...] | None = None
    preview: str | None = None
    """What the calls after this plan would do, if they become its task's first calls."""
    passed_on: bool | None = None
    """Set on the planner's result for a call that was passed on to the plan's task."""
    interrupted: bool | None = None
    seconds: float | None = None
    peak_mb: int | None = None
    by: Literal["user"] | None = None
    """Set if the user skipped the call and supplied this result."""

    @classmethod
    def of(cls, agent: str, call: ToolCall, result: str, *, ok: bool = True) -> Self:
        return cls(agent=agent, call=call.id, tool=call.name, result=result, ok=ok)


class WindowLearned(Event):
    """The size of a model's context window became known."""

    type = "context.sized"

    model: str
    tokens: int
    overflow: str | None = None
    """The provider's error, if the size was learned from a request that was too long."""


class ContextPruned(Event):
    """Tool results before message `through` were dropped, and later ones truncated to `limit`."""

    type = "context.pruned"

    through: int
    limit: int
    keeps_reasoning: bool | None = None
    """Whether unsigned reasoning is kept. In older logs, all reasoning is dropped."""


class ContextSummarised(Event):
    """The summary `text` replaces all but the system prompt and the last `kept` messages."""

    type = "context.summarised"

    text: str
    kept: int
    limit: int
    """The length to which each unsent message is truncated."""
    usage: Usage | None = None
    keeps_reasoning: bool | None = None
    """As in `ContextPruned`."""
    images: tuple[Image, ...] | None = None
    """The images that came with the goal."""
