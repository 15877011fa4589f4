"""An agent's part of the fold. An agent is this data, and never a suspended coroutine."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from workbench import events
from workbench.events import Scope
from workbench.events.messages import Message, ToolCall, Usage
from workbench.events.roles import Writes
from workbench.text import clip

_STUB = "[This output was dropped to make room. Make the call again if you need it.]"
_HEARD_KEPT = 10


class CompactionLevel(Enum):
    """What has been done to shorten a conversation since it was last sent."""

    PRUNED = auto()
    SUMMARISED = auto()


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
        """None unless every call had a price."""
        return round(self.known_cost, 6) if self.calls and not self.unpriced else None


@dataclass(frozen=True)
class QueuedMessage:
    seq: int
    text: str
    from_user: bool = False

    @property
    def message(self) -> Message:
        preface = "The user says:\n\n" if self.from_user else ""
        return Message(role="user", text=preface + self.text)


@dataclass(frozen=True, slots=True)
class AgentSnapshot:
    """An agent at one moment. It shares the list of messages, which is only ever added to."""

    history: list[Message]
    length: int
    unsent: tuple[QueuedMessage, ...]
    pending: ToolCall | None

    @property
    def messages(self) -> list[Message]:
        return [*self.history[: self.length], *(queued.message for queued in self.unsent)]


@dataclass
class Agent:
    name: str
    history: list[Message] = field(default_factory=list)
    inbox: list[QueuedMessage] = field(default_factory=list)
    """What it has been told and has not yet been sent."""
    pending: list[ToolCall] = field(default_factory=list)
    usage: UsageTotals = field(default_factory=UsageTotals)

    scope: Scope = field(default_factory=Scope)
    stage: str | None = None
    briefed_at: int = 0
    tools: tuple[str, ...] = ()
    writes: Writes = "nothing"
    model: str | None = None

    idle_replies: int = 0
    """How many of its latest replies, in a row, called no tool."""
    was_truncated: bool = False
    repeats: int = 0
    """How often it has made its latest call since its files last changed."""
    turns: int = 0
    """As a hosted agent in this stage, not counting those that ended to wait for something."""
    user_messages: list[str] = field(default_factory=list)
    failure: str | None = None
    """Its latest failed command and the output, until that same command passes."""
    compaction: CompactionLevel | None = None
    overflows: int = 0
    """How many of its latest requests, in a row, were refused as too long."""
    _calls_made: Counter[tuple[str, str]] = field(default_factory=Counter)
    _size: int = 0
    _measured: tuple[int, int] = (0, 0)
    """The tokens of its latest request, and the characters."""

    @property
    def characters(self) -> int:
        return self._size + sum(len(queued.text) for queued in self.inbox)

    @property
    def tokens(self) -> int:
        """Of its next request: what the provider last counted, and a high guess at the rest."""
        (counted, then), now = self._measured, self.characters
        # What was added since is taken at 3 characters a token. What was dropped scales it down.
        guess = counted + (now - then) // 3 if now >= then else counted * now // then
        return max(guess, now // 4, 1)

    @property
    def messages(self) -> list[Message]:
        """The conversation as the model gets it. Mail waits until every call has its result."""
        return self.snapshot().messages

    def snapshot(self) -> AgentSnapshot:
        if self.pending:
            return AgentSnapshot(self.history, len(self.history), (), self.pending[0])
        return AgentSnapshot(self.history, len(self.history), tuple(self.inbox), None)

    @property
    def has_user_message(self) -> bool:
        return any(queued.from_user for queued in self.inbox)

    def apply(self, seq: int, event: events.Event, stage: str | None) -> None:
        match event:
            case events.AgentBriefed():
                if event.system:
                    self._add(Message(role="system", text=event.system))
                before_user = (i for i, queued in enumerate(self.inbox) if queued.from_user)
                self.inbox.insert(
                    next(before_user, len(self.inbox)), QueuedMessage(seq, event.text)
                )
                self.scope, self.stage, self.briefed_at = event.scope, stage, seq
                self.tools, self.writes, self.model = event.tools, event.writes, event.model
                self.idle_replies = self.turns = 0
                self._reset_repeats()
            case events.AgentTold():
                self.inbox.append(QueuedMessage(seq, event.text, event.by == "user"))
            case events.ModelReplied():
                self._add_reply(event)
            case events.TurnEnded():
                self.usage.add(event.usage)
                self.turns += not self.pending
            case events.CallEdited():
                edited = {"arguments": event.arguments}
                self.pending[0] = self._next_call(event.call).model_copy(update=edited)
            case events.ToolFinished():
                call = self._next_call(event.call)
                del self.pending[0]
                self._add(Message(role="tool", text=event.result, answers=call.id))
                if event.change:
                    self._reset_repeats()
                self._calls_made[call.name, call.arguments] += 1
                self.repeats = self._calls_made[call.name, call.arguments]
                if call.name == "run":
                    self._note_command(call, event)
            case events.WindowLearned(overflow=str(), tokens=window):
                self._measured = (max(self.tokens, window + 1), self.characters)
                self.compaction, self.overflows = None, self.overflows + 1
            case events.ContextPruned():
                self._replace_history(pruned(self.history, event), CompactionLevel.PRUNED)
            case events.ContextSummarised():
                self._apply_summary(event)

    def _add(self, *messages: Message) -> None:
        self.history += messages
        self._size += sum(message.size for message in messages)

    def _replace_history(self, history: list[Message], compaction: CompactionLevel) -> None:
        """Signed thinking goes too, since it is valid only after the very messages it followed."""
        self.history, self._size, self.compaction = [], 0, compaction
        self._add(*(m.model_copy(update={"opaque": None}) if m.opaque else m for m in history))

    def _apply_summary(self, event: events.ContextSummarised) -> None:
        kept = self.history[len(self.history) - event.kept :]
        summary = Message(role="user", text=event.text)
        self._replace_history([self.history[0], summary, *kept], CompactionLevel.SUMMARISED)
        unsent = (queued for queued in self.inbox if queued.seq != self.briefed_at)
        self.inbox = [replace(queued, text=clip(queued.text, event.limit)) for queued in unsent]
        if event.usage:
            self.usage.add(event.usage)

    def _note_command(self, call: ToolCall, result: events.ToolFinished) -> None:
        command = f"$ {(call.parsed() or {}).get('command')}\n"
        if not result.ok:
            self.failure = command + result.result
        elif self.failure and self.failure.startswith(command):
            self.failure = None

    def _add_reply(self, reply: events.ModelReplied) -> None:
        self._add(*(queued.message for queued in self.inbox if queued.seq <= reply.seen))
        self.user_messages += [m.text for m in self.inbox if m.from_user and m.seq <= reply.seen]
        del self.user_messages[:-_HEARD_KEPT]
        if reply.usage.input_tokens:
            self._measured = (reply.usage.input_tokens, self._size)
        self.compaction, self.overflows = None, 0
        self.inbox = [queued for queued in self.inbox if queued.seq > reply.seen]
        self._add(
            Message(
                role="assistant",
                text=reply.text,
                calls=reply.calls,
                opaque=reply.opaque,
                model=reply.model,
            )
        )
        self.pending = list(reply.calls)
        if reply.spent:
            self.usage.add(reply.spent)
        self.idle_replies = 0 if reply.calls else self.idle_replies + 1
        self.was_truncated, self.repeats = reply.truncated, 0

    def _next_call(self, id: str) -> ToolCall:
        if self.pending[0].id != id:
            raise LookupError(f"{id} is not the next call of {self.name}")
        return self.pending[0]

    def _reset_repeats(self) -> None:
        self._calls_made.clear()
        self.repeats = 0


def pruned(history: list[Message], event: events.ContextPruned) -> list[Message]:
    def shortened(index: int, message: Message) -> Message:
        text = _STUB if index < event.through else clip(message.text, event.limit)
        is_shorter = message.role == "tool" and len(text) < len(message.text)
        return message.model_copy(update={"text": text}) if is_shorter else message

    return [shortened(index, message) for index, message in enumerate(history)]
