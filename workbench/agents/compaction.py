"""Compaction: keeping a conversation within its model's context window.

Old tool results are pruned first. If that is not enough, the older messages are summarised.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from workbench import events
from workbench.agents.agent import Agent
from workbench.agents.conversation import CompactionLevel, pruned
from workbench.events.messages import Message
from workbench.text import clip

MAX_OVERFLOWS = 4
"""How many requests in a row a provider may refuse as too long before the session pauses."""

_THRESHOLD = 0.8
"""Compaction starts when a request fills this share of the window."""
_TARGET = 0.55
"""Above this share after pruning, the window would soon be full again, so a summary follows."""
_RECENT = 0.2
"""The share of the window that the latest turns keep, word for word."""
_MAX_PRUNED_SHARE = 0.95
"""Pruning is skipped unless it shrinks the conversation to less than this share of its size."""


class SummaryDue(NamedTuple):
    """The decision to summarise the older messages."""

    kept: int
    """How many of the latest messages stay as they are."""
    room: int
    """The window, in characters of this conversation."""


def next_compaction(agent: Agent, window: int | None) -> events.ContextPruned | SummaryDue | None:
    """Return the compaction that must precede the agent's next model call, if any."""
    threshold = _TARGET if agent.conversation.compaction is CompactionLevel.PRUNED else _THRESHOLD
    if (
        not window
        or agent.conversation.compaction is CompactionLevel.SUMMARISED
        or agent.tokens <= threshold * window
    ):
        return None
    history, room = agent.history, window * agent.characters // agent.tokens
    recent = int(room * _RECENT)
    turns = [index for index, message in enumerate(history) if message.role == "assistant"]
    start = _start_of_recent(history, turns, recent)
    if turns and agent.conversation.compaction is None:
        limit = max(recent // max(len(history[turns[-1]].calls), 1), 500)
        event = events.ContextPruned(
            agent=agent.name, through=min(start, turns[-1]), limit=limit, keeps_reasoning=True
        )
        if size(pruned(history, event)) < _MAX_PRUNED_SHARE * size(history):
            return event
    if turns and size(history[turns[-1] :]) <= 2 * recent:
        start = min(start, turns[-1])
    return SummaryDue(len(history) - start, room)


def size(messages: Sequence[Message]) -> int:
    return sum(message.size for message in messages)


def transcript(messages: Sequence[Message], room: int) -> str:
    """Return `messages` as text to summarise. An earlier summary comes first, so it is cut last."""
    entries = []
    for message in messages:
        calls = (f"\n{call.name} {clip(call.arguments, 400)}" for call in message.calls)
        limit = {"user": room // 3, "assistant": 2000}.get(message.role, 600)
        entries.append(f"[{message.role}] {clip(message.text, limit)}{''.join(calls)}")
    return clip("\n\n".join(entries), room)


def _start_of_recent(history: Sequence[Message], turns: Sequence[int], room: int) -> int:
    """Return the index at which the latest whole turns that fit in `room` begin."""
    start = len(history)
    for turn in reversed(turns):
        if (room := room - size(history[turn:start])) < 0:
            break
        start = turn
    return start
