"""One connection to an MCP server. The SDK takes seconds to import, so this is loaded on use."""

from __future__ import annotations

import asyncio
import base64
import json
import logging
from contextlib import AsyncExitStack, suppress
from tempfile import TemporaryFile
from typing import IO, Any

import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from pydantic import ValidationError

from workbench.agents.external import McpServer
from workbench.agents.tools.base import Attachment, ToolDefinition, ToolError, ToolResult
from workbench.models.proxies import proxy_for
from workbench.text import last, one_line, printable
from workbench.workspace.process import with_watchdog

START_SECONDS = 60
_MAX_ATTACHMENT_BYTES = 10 * 1024 * 1024
_MAX_PAGES = 50

logging.getLogger("mcp").addHandler(logging.NullHandler())


class McpConnection:
    def __init__(self, name: str, server: McpServer) -> None:
        self._name, self._server = name, server
        self._errors = TemporaryFile("w+", errors="replace")  # noqa: SIM115 - `close` closes it
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._is_done = asyncio.Event()
        self._has_listed = False
        self._status = 0
        """The HTTP status of the latest request, which the SDK leaves out of its errors."""
        # The SDK's connection must be opened and closed by one task.
        self._owner = asyncio.create_task(self._run())

    @property
    def is_open(self) -> bool:
        return not (self._owner.done() or self._is_done.is_set())

    async def tools(self) -> list[ToolDefinition]:
        found, cursor = [], None
        try:
            async with asyncio.timeout(min(START_SECONDS, self._server.timeout)):
                client = await asyncio.shield(self._client)
                for _ in range(_MAX_PAGES):
                    page = await client.list_tools(cursor=cursor)
                    found += page.tools
                    if not (cursor := page.next_cursor):
                        break
        except Exception as error:
            raise await self._failure("did not start", error) from error
        self._has_listed = True
        return [ToolDefinition(t.name, t.description or "", t.input_schema) for t in found]

    async def call(self, tool: str, arguments: dict[str, Any]) -> ToolResult:
        try:
            async with asyncio.timeout(self._server.timeout):
                result = await self._client.result().call_tool(tool, arguments)
        except Exception as error:
            # Other agents share the connection, so it is closed only if it has broken.
            if isinstance(error, TimeoutError):
                return ToolResult(
                    "The server did not answer in time. The call may have taken effect.", False
                )
            if isinstance(error, ValidationError):
                return ToolResult(
                    "The server's answer was not valid. The call may have taken effect.", False
                )
            if getattr(error, "code", types.CONNECTION_CLOSED) != types.CONNECTION_CLOSED:
                return ToolResult(
                    f"The server refused the call: {one_line(self._cause(error), 1000)}", False
                )
            raise await self._failure(
                "failed during the call, which may have taken effect", error
            ) from error
        parts = [_text_of(block) for block in result.content]
        if not _is_in_text(result.structured_content, parts):
            parts.append(json.dumps(result.structured_content, ensure_ascii=False))
        attachments = tuple(filter(None, map(_attachment_of, result.content)))
        return ToolResult(printable("\n".join(parts)), not result.is_error, attachments)

    async def close(self) -> None:
        self._is_done.set()
        if not self._client.done():
            self._owner.cancel()
        await asyncio.gather(self._owner, return_exceptions=True)
        self._errors.close()

    async def _run(self) -> None:
        """Open the connection, and keep it open until `close` is called."""
        try:
            async with AsyncExitStack() as stack:
                transport = await self._transport(stack, self._errors)
                # A result that violates its `outputSchema` is still useful to a model.
                client = Client(transport, validate_tool_results=False)
                self._client.set_result(await stack.enter_async_context(client))
                await self._is_done.wait()
        except Exception as error:
            if not self._client.done():
                self._client.set_exception(error)
            raise

    async def _transport(self, stack: AsyncExitStack, errors: IO[str]) -> Any:
        server = self._server
        if server.url:
            timeout = httpx2.Timeout(server.timeout, connect=15)
            http = httpx2.AsyncClient(
                headers=server.expanded(server.headers),
                timeout=timeout,
                # With a transport of its own, the client does not read every proxy variable.
                transport=httpx2.AsyncHTTPTransport(proxy=proxy_for(server.url)),
                event_hooks={"response": [self._note_status]},
            )
            return streamable_http_client(
                server.url, http_client=await stack.enter_async_context(http)
            )
        program, *words = with_watchdog(server.argv())
        folder = stack.enter_context(server.working_folder())
        launch = StdioServerParameters(
            command=program,
            args=words,
            env=server.expanded(server.env),
            cwd=folder,
            encoding_error_handler="replace",
        )
        return stdio_client(launch, errors)  # type: ignore[arg-type]

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._status = response.status_code

    def _cause(self, error: BaseException) -> str:
        if isinstance(error, TimeoutError):
            return "The server did not answer in time. If it is only slow, increase its `timeout`"
        if self._status in (401, 403):
            return (
                f"The server refused access (HTTP {self._status}). "
                "Check the token in its `headers`; OAuth is not supported"
            )
        if self._status in (404, 405) and not self._has_listed:
            return (
                f"Its `url` does not support streamable HTTP (HTTP {self._status}). The older SSE "
                "transport is not supported: if the address ends in /sse, try /mcp"
            )
        status = f" (HTTP {self._status})" if self._status >= 400 else ""
        return (str(error) or type(error).__name__) + status

    async def _failure(self, what: str, error: BaseException) -> ToolError:
        """Close the connection, and return an error with the cause and the end of stderr."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        stderr = ""
        if not self._errors.closed:
            self._errors.seek(0)
            stderr = one_line(last(self._errors.read(), 300), 300)
        cause = one_line(self._cause(error), 300).rstrip(".")
        await self.close()
        details = f" Its last error output was: {stderr}" if stderr else ""
        return ToolError(f"The MCP server '{self._name}' {what}. {cause}.{details}")


def _text_of(block: object) -> str:
    text = getattr(block, "text", None) or getattr(getattr(block, "resource", None), "text", None)
    kind, address = getattr(block, "type", "content"), getattr(block, "uri", None)
    return str(text or address or f"[{kind}, which is not text]")


def _is_in_text(structured: object, texts: list[str]) -> bool:
    """Return whether a result's text already says all that its structured content does."""
    if structured is None or not texts:
        return structured is None
    if isinstance(structured, dict) and structured.keys() == {"result"}:
        structured = structured["result"]  # this is how servers wrap what is not an object
    values = list(map(_parsed, texts))
    return structured in (texts, values, *texts, *values)


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _attachment_of(block: object) -> Attachment | None:
    """Return the content of an image or audio block, unless it is damaged or too large."""
    if isinstance(block, types.ImageContent | types.AudioContent):
        with suppress(ValueError):
            if len(data := base64.b64decode(block.data)) <= _MAX_ATTACHMENT_BYTES:
                return Attachment(block.mime_type, data)
    return None
