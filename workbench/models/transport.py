"""What every way of reaching a model has in common."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import quote

from workbench.models.chat_format import Json

STALL_SECONDS = 300
"""How long a provider may send nothing."""


@dataclass(frozen=True)
class ModelRequest:
    model: str
    agent: str
    messages: list[Json]
    tools: list[dict[str, Any]]

    @property
    def headers(self) -> dict[str, str]:
        return {"X-Workbench-Agent": quote(self.agent, safe=":")}


class Transport(Protocol):
    def stream(self, request: ModelRequest) -> AsyncGenerator[object]:
        """The reply, as Chat Completions chunks. Raises only `ProviderError`."""

    async def window(self, model: str) -> int | None:
        """How many tokens a request may hold, where that is known without asking."""

    async def close(self) -> None: ...
