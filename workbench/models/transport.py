"""The interface that every way of calling a model implements."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import quote

from workbench.models.chat_format import Json
from workbench.models.model import Model


@dataclass(frozen=True)
class ModelRequest:
    model: Model
    agent: str
    messages: list[Json]
    tools: list[dict[str, Any]]
    inherited: int = 0
    """How many of the messages come from another agent's conversation."""
    cached: int = 0
    """How many inherited messages were already sent in one request, and so are cached."""
    cache_key: str | None = None
    """A key that requests with the same prefix share, for the provider's prompt cache."""

    @property
    def headers(self) -> dict[str, str]:
        return {"X-Workbench-Agent": quote(self.agent, safe=":#")}


class Transport(Protocol):
    """A connection to one model."""

    def stream(self, request: ModelRequest) -> AsyncGenerator[object]:
        """Yield the reply as Chat Completions chunks. Raise only `ProviderError`."""

    async def context_window(self) -> int | None:
        """Return how many tokens a request may hold, if that is known without a request."""

    async def close(self) -> None: ...
