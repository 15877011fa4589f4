"""What a hosted agent reports and asks for during a turn, free of the protocol's own types."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Protocol

from pydantic import JsonValue

from workbench.events.messages import Usage


class HostedAgentError(Exception):
    """The agent cannot go on. The text is for the user."""


class AgentDeclined(HostedAgentError):
    """It answered with an error, such as a limit on its plan, that may pass."""


class LoginNeeded(AgentDeclined):
    pass


class AgentLost(HostedAgentError):
    """It died or fell silent in the middle of a turn."""


@dataclass(frozen=True)
class ReportedEdit:
    path: str
    old: str | None
    """The file or a passage of it, as agents differ; None for a new file."""
    new: str


@dataclass
class ReportedCall:
    """A tool call of the agent's own, as far as it has told us."""

    kind: str = "other"
    title: str = ""
    input: JsonValue = None
    output: str = ""
    paths: list[str] = field(default_factory=list)
    edits: list[ReportedEdit] = field(default_factory=list)
    ok: bool = True


@dataclass(frozen=True)
class TurnResult:
    reason: str
    usage: Usage


class TurnListener(Protocol):
    """Whoever takes part in the turn for the engine. A refusal is a `ToolError`."""

    def on_text(self, text: str) -> None: ...

    async def on_call(self, report: ReportedCall) -> None: ...

    async def on_permission_request(self, report: ReportedCall) -> None: ...

    async def read(self, path: str) -> str: ...

    async def write(self, path: str, content: str) -> None: ...

    async def call(self, tool: str, arguments: dict[str, JsonValue]) -> str:
        """One of our own tools, which it calls over MCP."""
