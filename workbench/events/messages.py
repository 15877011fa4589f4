"""The parts of a conversation with a model."""

from __future__ import annotations

import json
from typing import Literal

from pydantic import JsonValue

from workbench.events.value import ObjectId, Value

_OVERHEAD = 40
_PIXELS_PER_CHARACTER = 190
"""Providers count about 750 pixels, or 4 characters, as a token."""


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


class Image(Value):
    """An image that is ready to be sent to any provider."""

    name: str
    media_type: str
    blob: ObjectId
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.name}, {self.width}×{self.height}"


class Attached(Value):
    """The files that come with a goal or a message."""

    names: tuple[str, ...]
    text: str = ""
    """The text files, each under its name."""
    images: tuple[Image, ...] = ()


class Message(Value):
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    images: tuple[Image, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    answers: str | None = None
    """The id of the call that a tool message is the result of."""
    opaque: dict[str, JsonValue] | None = None
    model: str | None = None

    @property
    def size(self) -> int:
        """The length in characters, with an allowance for the overhead of each message and call."""
        calls = sum(len(call.arguments) + _OVERHEAD for call in self.calls)
        pixels = sum(image.width * image.height for image in self.images)
        return len(self.text) + calls + pixels // _PIXELS_PER_CHARACTER + _OVERHEAD


class Usage(Value):
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = None
