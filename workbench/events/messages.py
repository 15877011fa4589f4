"""The parts of a conversation with a model."""

from __future__ import annotations

import json
from typing import Literal

from pydantic import JsonValue

from workbench.events.value import Value

_OVERHEAD = 40


class ToolCall(Value):
    id: str
    name: str
    arguments: str
    """The arguments exactly as the model sent them. They may not be valid JSON."""
    opaque: dict[str, JsonValue] | None = None
    """Fields that the provider wants back unchanged, such as signatures."""

    def parsed(self) -> dict[str, JsonValue] | None:
        """Return the arguments, or None if they are not a JSON object."""
        return parsed_object(self.arguments)


def parsed_object(text: str) -> dict[str, JsonValue] | None:
    try:
        value = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


class Message(Value):
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    answers: str | None = None
    """The id of the call that a tool message is the result of."""
    opaque: dict[str, JsonValue] | None = None
    model: str | None = None

    @property
    def size(self) -> int:
        """The length in characters, with an allowance for the overhead of each message and call."""
        return (
            len(self.text) + sum(len(call.arguments) + _OVERHEAD for call in self.calls) + _OVERHEAD
        )


class Usage(Value):
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = None
