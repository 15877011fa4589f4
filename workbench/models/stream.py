"""Assembling a streamed reply from its chunks."""

from __future__ import annotations

import json
import secrets
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import BeforeValidator, JsonValue, ValidationError

from workbench.events.messages import ToolCall, Usage, parsed_object
from workbench.events.value import Value
from workbench.models.chat_format import Json
from workbench.models.errors import ProviderError
from workbench.text import one_line

MAX_REPLY = 4 * 1024 * 1024
"""The maximum size of a reply in characters, counting text, reasoning and tool calls."""
MAX_CALLS = 256


def _as_json(arguments: object) -> object:
    """Return a call's arguments as JSON text. Some servers send an object instead."""
    return (
        json.dumps(arguments, ensure_ascii=False)
        if isinstance(arguments, dict | list)
        else arguments
    )


class _Function(Value):
    name: str | None = None
    arguments: Annotated[str | None, BeforeValidator(_as_json)] = None


class _CallDelta(Value):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    provider_specific_fields: Json | None = None
    extra_content: Json | None = None


class _Part(Value):
    """A piece of content that comes as a list, as Mistral's reasoning does."""

    type: str = "text"
    text: str | None = None
    thinking: JsonValue = None


class _Delta(Value):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_CallDelta] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    """A server uses this field or `reasoning`, and expects its reasoning back in the same one."""
    unsent_reasoning: str | None = None
    """Reasoning that the provider does not want back. This field is set by a transport."""
    reasoning_details: list[Json] | None = None
    """OpenRouter's format for signed reasoning."""

    @property
    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        return "".join(part.text or "" for part in self.content if part.type.endswith("text"))


class _Choice(Value):
    delta: _Delta | None = None
    finish_reason: str | None = None


class _Cached(Value):
    cached_tokens: int | None = None


class _Usage(Value):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Cached | None = None
    prompt_cache_hit_tokens: int | None = None
    cached_tokens: int | None = None
    cost: JsonValue = None

    def plain(self) -> Usage:
        details = self.prompt_tokens_details or _Cached()
        return Usage(
            input_tokens=self.prompt_tokens or 0,
            output_tokens=self.completion_tokens or 0,
            cached_tokens=details.cached_tokens
            or self.prompt_cache_hit_tokens
            or self.cached_tokens
            or 0,
            cost_usd=self.cost if isinstance(self.cost, int | float) and self.cost >= 0 else None,
        )


class _Chunk(Value):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: JsonValue = None
    opaque: Json | None = None
    """Data to send back in later requests. This field is set by a transport, not by a provider."""


@dataclass
class _Call:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    opaque: Json = field(default_factory=dict)

    def is_followed_by(self, id: str | None, name: str | None) -> bool:
        """Return whether a piece with this call's index starts another call.

        Some servers give every call the index 0, and others give every piece a new id.
        """
        if not (name and self.name) or (id and id == self.id):
            return False
        return name != self.name or parsed_object("".join(self.arguments) or "?") is not None


def reply_too_long() -> ProviderError:
    limits = f"{MAX_REPLY:,} characters or {MAX_CALLS} calls"
    return ProviderError(f"The reply exceeded {limits} and was discarded.", is_final=True)


class Reply:
    """A model's reply, which is built up one chunk at a time."""

    def __init__(self) -> None:
        self.usage = Usage()
        self.finish_reason: str | None = None
        self.size = 0
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._reasoning_content: list[str] = []
        self._refusal: list[str] = []
        self._details: list[Json] = []
        self._opaque: Json = {}
        self._calls: list[_Call] = []
        self._fallback_id = f"call_{secrets.token_hex(8)}"

    @property
    def text(self) -> str:
        return _joined(self._text)

    @property
    def refusal(self) -> str | None:
        """Return why the model or its provider declined to answer, if one did."""
        if self._refusal or self.finish_reason == "refusal":
            reason = _joined(self._refusal) or self.text or "it gave no reason."
            return f"The model refused: {reason}"
        is_filtered = self.finish_reason == "content_filter"
        return "The provider's content filter stopped the reply." if is_filtered else None

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(
            ToolCall(
                id=call.id or f"{self._fallback_id}_{number}",
                name=call.name or "unnamed",
                arguments=_joined(call.arguments),
                opaque=call.opaque or None,
            )
            for number, call in enumerate(self._calls)
        )

    @property
    def opaque(self) -> Json | None:
        """Return the data that the provider expects back with this reply in later requests."""
        reasoning: Json = {
            # OpenRouter repeats here what its signed blocks hold.
            "reasoning": "" if self._details else _joined(self._reasoning),
            "reasoning_content": _joined(self._reasoning_content),
            "reasoning_details": list(self._details),
        }
        opaque = self._opaque | {name: value for name, value in reasoning.items() if value}
        return opaque or None

    def add(self, raw: object) -> str:
        """Add one chunk to the reply, and return the chunk's text."""
        try:
            chunk = _Chunk.model_validate(raw)
        except ValidationError as error:
            raise ProviderError(
                f"The stream contained an invalid chunk: {one_line(str(raw), 200)}"
            ) from error
        choice = chunk.choices[0] if chunk.choices else _Choice()
        if chunk.error or choice.finish_reason == "error":
            raise _stream_error(chunk.error)
        self._opaque |= chunk.opaque or {}
        self.usage = chunk.usage.plain() if chunk.usage else self.usage
        self.finish_reason = choice.finish_reason or self.finish_reason
        delta = choice.delta or _Delta()
        self._add_reasoning(delta)
        for part in delta.tool_calls or ():
            self._add_to_call(part)
        self._extend(self._text, delta.text)
        self._extend(self._refusal, delta.refusal)
        return delta.text

    def _add_reasoning(self, delta: _Delta) -> None:
        self._extend(self._reasoning, delta.reasoning)
        self._extend(self._reasoning_content, delta.reasoning_content)
        self._count(delta.unsent_reasoning)
        for part in delta.content if isinstance(delta.content, list) else ():
            self._count(str(part.thinking or ""))
        for detail in delta.reasoning_details or ():
            last = self._details[-1] if self._details else {}
            text_key = "summary" if detail.get("type") == "reasoning.summary" else "text"
            self._count(str(detail.get(text_key) or detail))
            is_same = all(last.get(name) == detail.get(name) for name in ("type", "index"))
            # A block arrives in pieces, which are joined because its signature covers all of them.
            if is_same and text_key in last and not last.get("signature"):
                whole = f"{last[text_key] or ''}{detail.get(text_key) or ''}"
                last |= {name: value for name, value in detail.items() if value} | {text_key: whole}
            else:
                self._details.append(detail)

    def _add_to_call(self, part: _CallDelta) -> None:
        function = part.function or _Function()
        call = next((call for call in reversed(self._calls) if call.index == part.index), None)
        if call is None or call.is_followed_by(part.id, function.name):
            call = _Call(part.index)
            self._calls.append(call)
        call.id, call.name = call.id or part.id or "", call.name or function.name or ""
        call.opaque |= part.model_dump(exclude={"index", "id", "function"}, exclude_none=True)
        self._count(function.name)
        self._extend(call.arguments, function.arguments)

    def _extend(self, pieces: list[str], piece: str | None) -> None:
        self._count(piece)
        if piece:
            pieces.append(piece)

    def _count(self, text: str | None) -> None:
        self.size += len(text or "")
        if self.size > MAX_REPLY or len(self._calls) > MAX_CALLS:
            raise reply_too_long()


def _joined(pieces: list[str]) -> str:
    """Join `pieces`, recombining surrogate pairs.

    JSON writes a character beyond U+FFFF as a surrogate pair, which may be split across two chunks.
    """
    return "".join(pieces).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _stream_error(error: JsonValue) -> ProviderError:
    """Return a `ProviderError` for an error in the stream, with the status code that it contains.

    Once a response has started with HTTP 200, the real status can only be sent inside the stream.
    """
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and 400 <= code < 600 else None
    return ProviderError(f"The stream failed: {error or 'no cause was given.'}", status)
