"""Reading the tokens of a turn from a hosted agent's answer to a prompt.

Agents send them in the answer's `usage`, which the SDK's schema has dropped since its release 1.2.
"""

from __future__ import annotations

from acp.connection import StreamEvent
from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError
from pydantic.alias_generators import to_camel

from workbench.events.messages import Usage


class _Tokens(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    total_tokens: NonNegativeInt
    input_tokens: NonNegativeInt
    output_tokens: NonNegativeInt
    thought_tokens: NonNegativeInt | None = None
    cached_read_tokens: NonNegativeInt | None = None
    cached_write_tokens: NonNegativeInt | None = None


class UsageObserver:
    """Reads the token counts from a connection's raw messages."""

    def __init__(self) -> None:
        self._reported: object = None

    def __call__(self, event: StreamEvent) -> None:
        match event.message:
            case {"result": {"stopReason": _, "usage": reported}}:
                self._reported = reported

    def take(self, cost_usd: float | None) -> Usage:
        """Return the turn's usage, with cached tokens as input and reasoning tokens as output.

        Some agents count those tokens separately and some do not. The reported total shows which.
        """
        reported, self._reported = self._reported, None
        try:
            used = _Tokens.model_validate(reported)
        except ValidationError:
            return Usage(cost_usd=cost_usd)
        read, written = used.cached_read_tokens or 0, used.cached_write_tokens or 0
        uncounted = max(used.total_tokens - used.input_tokens - used.output_tokens, 0)
        cached = min(read + written, uncounted)
        thoughts = min(used.thought_tokens or 0, uncounted - cached)
        return Usage(
            input_tokens=used.input_tokens + cached,
            output_tokens=used.output_tokens + thoughts,
            cached_tokens=read,
            cost_usd=cost_usd,
        )
