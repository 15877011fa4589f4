"""The client side of ACP: handlers for the requests and notifications of a hosted agent."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from acp import RequestError, schema
from pydantic import JsonValue

from workbench.agents.acp.listener import ReportedCall, ReportedEdit, TurnListener
from workbench.agents.tools.base import ToolError
from workbench.workspace.file_text import LINE

_REFUSED = -32003
"""A custom error code, because the protocol has none for a refused write."""
_MAX_TERMINAL = 1_000_000

_Update = schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate


class Callbacks:
    """The methods that the ACP SDK calls. They pass each request to the turn's listener."""

    def __init__(self) -> None:
        self.listener: TurnListener | None = None
        """The handler of the current turn, or None between turns."""
        self.cost_usd: float | None = None
        """The cost of the agent's whole session so far, if the agent reports it."""
        self._reports: dict[str, ReportedCall] = defaultdict(ReportedCall)

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                if self.listener:
                    self.listener.on_text(text)
            case schema.UsageUpdate(cost=schema.Cost(amount=amount, currency="USD")):
                self.cost_usd = amount
            case schema.ToolCallStart() | schema.ToolCallProgress():
                report = self._apply_update(update)
                if update.status in ("completed", "failed"):
                    del self._reports[update.tool_call_id]
                    report.ok = update.status == "completed"
                    if self.listener:
                        await self.listener.on_call(report)

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """Allow or reject a tool call once.

        The "always" options are never chosen, because the agent would remember them beyond this
        claim.
        """
        try:
            await self._require_listener().on_permission_request(self._apply_update(tool_call))
            wanted = "allow_once"
        except ToolError:
            wanted = "reject_once"
        chosen = next((option.option_id for option in options if option.kind == wanted), None)
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen)
            if chosen
            else schema.DeniedOutcome(outcome="cancelled")
        )

    async def read_text_file(
        self, path: str, line: int | None = None, limit: int | None = None, **_: Any
    ) -> schema.ReadTextFileResponse:
        try:
            with _as_request_errors():
                lines = LINE.findall(await self._require_listener().read(path))
        except FileNotFoundError:
            raise RequestError.resource_not_found(path) from None
        return schema.ReadTextFileResponse(content="".join(lines[max(line or 1, 1) - 1 :][:limit]))

    async def write_text_file(
        self, path: str, content: str, **_: Any
    ) -> schema.WriteTextFileResponse:
        with _as_request_errors():
            await self._require_listener().write(path, content)
        return schema.WriteTextFileResponse()

    async def call_tool(self, tool: str, arguments: dict[str, JsonValue]) -> str:
        return await self._require_listener().call(tool, arguments)

    def _require_listener(self) -> TurnListener:
        if self.listener is None:
            raise ToolError("It is not your turn.")
        return self.listener

    def _apply_update(self, update: _Update) -> ReportedCall:
        """Return the call's report after applying `update`, which has only the changed fields."""
        report = self._reports[update.tool_call_id]
        report.kind, report.title = update.kind or report.kind, update.title or report.title
        report.input = update.raw_input or report.input
        report.paths = [place.path for place in update.locations or ()] or report.paths
        texts, edits = [], []
        for part in update.content or ():
            match part:
                case schema.FileEditToolCallContent():
                    edits.append(ReportedEdit(part.path, part.old_text, part.new_text))
                case schema.ContentToolCallContent(content=schema.TextContentBlock(text=text)):
                    texts.append(text)
        raw = json.dumps(update.raw_output, ensure_ascii=False) if update.raw_output else ""
        report.edits = edits or report.edits
        report.terminal = (report.terminal + _terminal_output(update))[-_MAX_TERMINAL:]
        report.output = report.terminal or "\n".join(texts) or raw or report.output
        return report


def _terminal_output(update: _Update) -> str:
    """Return the piece of a command's output that an update carries in an extension of ACP."""
    match update.field_meta:
        case {"terminal_output_delta": {"data": str(text)}}:
            return text
        case {"terminal_output": {"data": str(text)}}:
            return text
    return ""


@contextmanager
def _as_request_errors() -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        raise RequestError(_REFUSED, str(error)) from error
