"""The messages of an agent's conversation, their size, and how compaction replaces them.

The texts in this module are sent to models, so rewording one changes what an old log says was sent.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from workbench import events
from workbench.events.messages import Message
from workbench.text import clip

PRUNED_RESULT = "[This output was dropped to make room. Make the call again if you need it.]"
RESULT_IMAGES = "These images are part of the results above."
_PLAIN_REASONING = ("reasoning", "reasoning_content")


class CompactionLevel(Enum):
    """What has been done to shorten a conversation since it was last sent."""

    PRUNED = auto()
    SUMMARISED = auto()


@dataclass(frozen=True)
class Inherited:
    """The prefix of a conversation that was inherited from another agent."""

    agent: str
    length: int
    """The number of inherited messages."""
    cached: int
    """How many of them were in that agent's last request, and so in the provider's cache."""


@dataclass
class Conversation:
    """The messages that an agent's model has been sent or has written, and their size."""

    messages: list[Message] = field(default_factory=list)
    """Only ever appended to, so a prefix can be shared. Compaction starts a new list."""
    characters: int = 0
    compaction: CompactionLevel | None = None
    overflows: int = 0
    """How many requests in a row the provider has refused as too long."""
    measured: tuple[int, int] = (0, 0)
    """The size of the latest request, in tokens as the provider counted them and in characters."""
    inherited: Inherited | None = None

    def add(self, *messages: Message) -> None:
        self.messages += messages
        self.characters += sum(message.size for message in messages)

    def compact(
        self, messages: list[Message], event: events.ContextPruned | events.ContextSummarised
    ) -> None:
        """Replace the messages, and drop signed reasoning, which is valid only for the old ones."""
        is_pruned = isinstance(event, events.ContextPruned)
        self.compaction = CompactionLevel.PRUNED if is_pruned else CompactionLevel.SUMMARISED
        self.messages, self.characters = [], 0
        fields = _PLAIN_REASONING if event.keeps_reasoning else ()
        for message in messages:
            if message.opaque:
                kept = {name: value for name, value in message.opaque.items() if name in fields}
                message = message.model_copy(update={"opaque": kept or None})
            self.add(message)

    def estimate_tokens(self, characters: int) -> int:
        """Return a high estimate of the tokens in a request of this many characters."""
        tokens, measured = self.measured
        # New text counts 3 characters to a token. Removed text scales the last count down.
        added = characters - measured
        guess = tokens + added // 3 if added >= 0 else tokens * characters // measured
        return max(guess, characters // 4, 1)


def pruned(history: list[Message], event: events.ContextPruned) -> list[Message]:
    """Return `history` with old tool results replaced by a note, and recent ones shortened."""

    def shortened(index: int, message: Message) -> Message:
        if message.text == RESULT_IMAGES and index < event.through:
            return Message(role="user", text=PRUNED_RESULT)
        text = PRUNED_RESULT if index < event.through else clip(message.text, event.limit)
        is_shorter = message.role == "tool" and len(text) < len(message.text)
        return message.model_copy(update={"text": text}) if is_shorter else message

    return [shortened(index, message) for index, message in enumerate(history)]
