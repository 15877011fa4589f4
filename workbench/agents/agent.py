"""An agent's state, and how each event changes it. An agent is data, not a coroutine.

The texts in this module are sent to models, so rewording one changes what an old log says was sent.
"""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from workbench import events
from workbench.agents.conversation import (
    PRUNED_RESULT,
    RESULT_IMAGES,
    Conversation,
    Inherited,
    pruned,
)
from workbench.agents.seen import SeenFiles
from workbench.events import SESSION_SCOPE, Scope
from workbench.events.agents import Parent
from workbench.events.messages import Attached, Image, Message, ToolCall, Usage
from workbench.events.roles import Writes, is_hosted
from workbench.text import clip

_NOT_RUN = "Not run: it came after the plan, and was not handed to a task."
_USER_MESSAGES_KEPT = 10


class Problem(Enum):
    """A problem in a call's result, which the model must see before it may finish."""

    FAILED_COMMAND = auto()
    FAILED_CALL = auto()
    WARNING = auto()


@dataclass
class UsageTotals:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    known_cost: float = 0.0
    unpriced: int = 0
    max_cost: float = 0.0

    def add(self, usage: Usage) -> None:
        self.calls += 1
        self.input_tokens += usage.input_tokens
        self.output_tokens += usage.output_tokens
        self.known_cost += usage.cost_usd or 0.0
        self.unpriced += usage.cost_usd is None
        self.max_cost = max(self.max_cost, usage.cost_usd or 0.0)

    @property
    def cost(self) -> float | None:
        """The total in dollars, or None unless every call had a price."""
        return round(self.known_cost, 6) if self.calls and not self.unpriced else None


@dataclass(frozen=True)
class QueuedMessage:
    """A message that waits for the agent's next model call."""

    seq: int
    text: str
    from_user: bool = False
    images: tuple[Image, ...] = ()
    has_instructions: bool = False

    @property
    def message(self) -> Message:
        preface = "The user says:\n\n" if self.from_user else ""
        return Message(role="user", text=preface + self.text, images=self.images)


@dataclass(frozen=True, slots=True)
class AgentSnapshot:
    """An agent at one moment. It shares the agent's append-only list of messages."""

    history: list[Message]
    length: int
    unsent: tuple[QueuedMessage, ...]
    pending: ToolCall | None
    inherited: Inherited | None

    @property
    def messages(self) -> list[Message]:
        return [*self.history[: self.length], *(queued.message for queued in self.unsent)]


@dataclass
class Agent:
    name: str
    conversation: Conversation = field(default_factory=Conversation)
    inbox: list[QueuedMessage] = field(default_factory=list)
    """The messages that are queued for its next model call."""
    pending: list[ToolCall] = field(default_factory=list)
    usage: UsageTotals = field(default_factory=UsageTotals)

    scope: Scope = SESSION_SCOPE
    stage: str | None = None
    started_at: int = 0
    """The event at which it first saw the files: its first briefing, or its parent's plan."""
    briefed_at: int = 0
    tools: tuple[str, ...] = ()
    offered: tuple[str, ...] | None = None
    """The tool list of its requests, if it shares its conversation with other roles."""
    writes: Writes = "nothing"
    model: str | None = None
    candidate: int | None = None
    """Its candidate number, if it is a best-of-N candidate or has adopted one."""
    rung: int = 0
    """The index of its current model in its role's list of models."""

    idle_replies: int = 0
    """How many replies in a row have called no tool."""
    was_truncated: bool = False
    problems: frozenset[Problem] = frozenset()
    """The problems in the results of its latest reply's calls."""
    seen: SeenFiles = field(default_factory=SeenFiles)
    given: frozenset[str] = frozenset()
    """The keys of the instructions and skills that it has been given."""
    touched: frozenset[str] = frozenset()
    """The paths that it has worked on and whose instruction files it may not have yet."""
    repeats: int = 0
    """How many results of its latest call are in its context, since its files last changed."""
    turns: int = 0
    """The number of its turns as a hosted agent in this stage, except those that ended to wait."""
    user_messages: list[str] = field(default_factory=list)
    failure: str | None = None
    """Its latest failed command and the output, until that same command passes."""
    _results: dict[tuple[str, str], list[int]] = field(default_factory=dict)
    """For each call made since the files last changed, where its results are in the history."""

    @property
    def history(self) -> list[Message]:
        return self.conversation.messages

    @property
    def characters(self) -> int:
        return self.conversation.characters + sum(len(queued.text) for queued in self.inbox)

    @property
    def tokens(self) -> int:
        """An estimate of the size of its next request."""
        return self.conversation.estimate_tokens(self.characters)

    @property
    def messages(self) -> list[Message]:
        """The messages of the next request. Queued ones wait until every call has its result."""
        return self.snapshot().messages

    def snapshot(self) -> AgentSnapshot:
        unsent, call = ((), self.pending[0]) if self.pending else (tuple(self.inbox), None)
        inherited = self.conversation.inherited
        return AgentSnapshot(self.history, len(self.history), unsent, call, inherited)

    def copy(self) -> Agent:
        """Return the agent as it is now, for others to continue from. The messages are shared."""
        return replace(
            self,
            conversation=replace(self.conversation, messages=list(self.history)),
            inbox=list(self.inbox),
            pending=list(self.pending),
            user_messages=list(self.user_messages),
            seen=self.seen.copy(),
        )

    def inherit(self, parent: Agent, link: Parent) -> None:
        """Continue the conversation of `parent`, which is a copy from the event in `link`."""
        start = parent.copy()
        self.conversation, self.seen, self.started_at = start.conversation, start.seen, link.seq
        self.user_messages, self.given = start.user_messages, start.given
        self.touched = start.touched
        if link.runs_calls:
            self.pending, self.problems = start.pending, start.problems
        else:
            declined = (Message(role="tool", text=_NOT_RUN, answers=c.id) for c in start.pending)
            self.conversation.add(*declined)
        last_reply = max(n for n, message in enumerate(self.history) if message.role == "assistant")
        self.conversation.inherited = Inherited(parent.name, len(self.history), last_reply)

    def adopt(self, winner: Agent, scope: Scope) -> None:
        """Take the state of the candidate `winner`, but keep this name, usage and inbox."""
        inbox = [*winner.inbox, *self.inbox]
        own = {"name": self.name, "usage": self.usage, "inbox": inbox, "scope": scope}
        vars(self).update(vars(winner.copy()) | own)
        self._reset_repeats()
        replies = (n for n, message in enumerate(self.history) if message.role == "assistant")
        self.conversation.inherited = Inherited(
            winner.name, len(self.history), max(replies, default=0)
        )

    @property
    def is_running_inherited_calls(self) -> bool:
        """Whether its pending calls came with its parent's plan, and not in a reply of its own."""
        if not (self.pending and (inherited := self.conversation.inherited)):
            return False
        return not any(m.role == "assistant" for m in self.history[inherited.length :])

    @property
    def has_user_message(self) -> bool:
        return any(queued.from_user for queued in self.inbox)

    def apply(self, seq: int, event: events.Event, stage: str | None) -> None:
        match event:
            case events.AgentBriefed():
                self._add_briefing(seq, event, stage)
            case events.AgentTold():
                self._add_message(seq, event)
            case events.ModelReplied():
                self._add_reply(event)
            case events.ModelClimbed():
                self.rung = event.rung
            case events.TurnEnded():
                self.usage.add(event.usage)
                self.turns += not self.pending
            case events.CallEdited():
                edited = {"arguments": event.arguments}
                self.pending[0] = self._next_call(event.call).model_copy(update=edited)
            case events.WriteRefused(blocked=False):
                self.problems |= {Problem.FAILED_CALL}
            case events.ToolFinished():
                self._add_result(seq, event)
            case events.WindowLearned(overflow=str(), tokens=window):
                self.conversation.measured = (max(self.tokens, window + 1), self.characters)
                self.conversation.compaction = None
                self.conversation.overflows += 1
            case events.ContextPruned():
                self.conversation.compact(pruned(self.history, event), event)
                self._filter_results(lambda index: self.history[index].text != PRUNED_RESULT)
                self.seen.note_compaction(seq)
            case events.ContextSummarised():
                self._apply_summary(event)
                self.seen.note_compaction(seq)

    def _add_briefing(self, seq: int, event: events.AgentBriefed, stage: str | None) -> None:
        if event.system:
            self.conversation.add(Message(role="system", text=event.system))
        briefing = QueuedMessage(seq, event.text, False, event.images or (), bool(event.given))
        before_user = (i for i, queued in enumerate(self.inbox) if queued.from_user)
        self.inbox.insert(next(before_user, len(self.inbox)), briefing)
        self.given = self.given.union(event.given or ())
        for excerpt in event.shown or ():
            self.seen.add(seq, excerpt, by_call=False)
        self.candidate = event.candidate or self.candidate
        if event.scope != self.scope:  # each goal starts with the cheapest model again
            self.rung = 0
        self.scope, self.stage, self.briefed_at = event.scope, stage, seq
        self.started_at = self.started_at or seq
        self.tools, self.offered = event.tools, event.offered
        self.writes, self.model = event.writes, event.model
        self.idle_replies = self.turns = 0
        self._reset_repeats()

    def _add_message(self, seq: int, told: events.AgentTold) -> None:
        attached = told.attached or Attached(names=())
        text = f"{told.text}\n\n{attached.text}" if attached.text else told.text
        self.inbox.append(
            QueuedMessage(seq, text, told.by == "user", attached.images, bool(told.given))
        )
        self.given = self.given.union(told.given or ())

    def _add_result(self, seq: int, result: events.ToolFinished) -> None:
        call = self._next_call(result.call)
        del self.pending[0]
        self.conversation.add(Message(role="tool", text=result.result, answers=call.id))
        if result.images:  # some providers take images only in a user's message
            self.inbox.append(QueuedMessage(seq, RESULT_IMAGES, images=result.images))
        self.touched = self.touched.union(_paths_of(call, result))
        if result.change:
            self._reset_repeats()
        results = self._results.setdefault((call.name, call.arguments), [])
        results.append(len(self.history) - 1)
        self.repeats = len(results)
        if result.shown:
            self.seen.add(seq, result.shown, by_call=True)
        if call.name == "run":
            self._note_command(call, result)
        if not result.ok:
            has_run = call.name == "run" and result.seconds is not None
            self.problems |= {Problem.FAILED_COMMAND if has_run else Problem.FAILED_CALL}
        elif result.warns:
            self.problems |= {Problem.WARNING}

    def _filter_results(self, is_kept: Callable[[int], bool], shift: int = 0) -> None:
        """Drop the results that compaction removed, so that asking again is not a repeat."""
        self._results = {
            call: [index + shift for index in indexes if is_kept(index)]
            for call, indexes in self._results.items()
        }

    def _apply_summary(self, event: events.ContextSummarised) -> None:
        first_kept = len(self.history) - event.kept
        summary = Message(role="user", text=event.text, images=event.images or ())
        messages = [self.history[0], summary, *self.history[first_kept:]]
        self.conversation.compact(messages, event)
        self._filter_results(lambda index: index >= first_kept, shift=2 - first_kept)
        if inherited := self.conversation.inherited:
            kept = inherited.length - first_kept
            still = replace(inherited, length=2 + kept, cached=0) if kept > 0 else None
            self.conversation.inherited = still
        unsent = (queued for queued in self.inbox if queued.seq != self.briefed_at)
        self.inbox = [replace(queued, text=clip(queued.text, event.limit)) for queued in unsent]
        if event.usage:
            self.usage.add(event.usage)

    def _note_command(self, call: ToolCall, result: events.ToolFinished) -> None:
        """Record a failed command in `failure`, and clear it when the same command passes."""
        command = f"$ {(call.parsed() or {}).get('command')}\n"
        if not result.ok:
            self.failure = command + result.result
        elif self.failure and self.failure.startswith(command):
            self.failure = None

    def _add_reply(self, reply: events.ModelReplied) -> None:
        self.conversation.add(
            *(queued.message for queued in self.inbox if queued.seq <= reply.seen)
        )
        self.user_messages += [m.text for m in self.inbox if m.from_user and m.seq <= reply.seen]
        del self.user_messages[:-_USER_MESSAGES_KEPT]
        if reply.usage.input_tokens:
            self.conversation.measured = (reply.usage.input_tokens, self.conversation.characters)
        self.conversation.compaction, self.conversation.overflows = None, 0
        self.inbox = [queued for queued in self.inbox if queued.seq > reply.seen]
        self.conversation.add(
            Message(
                role="assistant",
                text=reply.text,
                calls=reply.calls,
                opaque=reply.opaque,
                model=reply.origin or reply.model,
            )
        )
        self.pending, self.problems = list(reply.calls), frozenset()
        if reply.spent:
            self.usage.add(reply.spent)
        self.idle_replies = 0 if reply.calls else self.idle_replies + 1
        self.was_truncated, self.repeats = reply.truncated, 0
        if not is_hosted(reply.model):  # a hosted agent's replies come in the middle of its turn
            self.touched = frozenset()

    def _next_call(self, id: str) -> ToolCall:
        if self.pending[0].id != id:
            raise LookupError(f"{id} is not the next call of {self.name}")
        return self.pending[0]

    def _reset_repeats(self) -> None:
        self._results = {}
        self.repeats = 0


def _paths_of(call: ToolCall, result: events.ToolFinished) -> Sequence[str]:
    """Return the paths that a call changed, read or named."""
    if result.change:
        return result.change.paths
    if result.shown:
        return [result.shown.path]
    path = (call.parsed() or {}).get("path") if result.ok and '"path"' in call.arguments else None
    return [posixpath.normpath(path)] if isinstance(path, str) else []
