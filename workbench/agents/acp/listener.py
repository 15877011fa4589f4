"""A hosted agent's reports and requests during a turn, independent of the protocol's types."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Protocol

from pydantic import JsonValue

from workbench.events.messages import Usage


class HostedAgentError(Exception):
    """Raised when the agent cannot continue. The message is shown to the user."""


class AgentDeclined(HostedAgentError):
    """Raised when the agent returns an error that may be temporary, such as a usage limit."""


class LoginNeeded(AgentDeclined):
    """Raised when the agent requires the user to log in."""


class AgentLost(HostedAgentError):
    """Raised when the agent exits or stops responding in the middle of a turn."""


@dataclass(frozen=True)
class ReportedEdit:
    path: str
    old: str | None
    """The whole old file or a part of it, depending on the agent. None for a new file."""
    new: str


@dataclass
class ReportedCall:
    """A call to one of the agent's own tools, with the details reported so far."""

    kind: str = "other"
    title: str = ""
    input: JsonValue = None
    output: str = ""
    terminal: str = ""
    """The output of the call's command, if the agent sends it separately from `output`."""
    paths: list[str] = field(default_factory=list)
    edits: list[ReportedEdit] = field(default_factory=list)
    ok: bool = True


@dataclass(frozen=True)
class TurnResult:
    reason: str
    usage: Usage


class TurnListener(Protocol):
    """The engine's handler for one turn. A method refuses a request by raising `ToolError`."""

    def on_text(self, text: str) -> None: ...

    async def on_call(self, report: ReportedCall) -> None: ...

    async def on_permission_request(self, report: ReportedCall) -> None: ...

    async def read(self, path: str) -> str: ...

    async def write(self, path: str, content: str) -> None: ...

    async def call(self, tool: str, arguments: dict[str, JsonValue]) -> str:
        """Run one of workbench's own tools, which the agent calls over MCP."""
