"""Offering workbench's tools to a hosted agent, over MCP.

Every ACP agent can start an MCP server that uses standard input and output. The server that we give
it only relays those streams to the engine, through a loopback port that requires a secret.
"""

from __future__ import annotations

import asyncio
import logging
import os
import secrets
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from acp.schema import EnvVariable, McpServerStdio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import JsonValue

from workbench.agents.tools.base import ToolError
from workbench.agents.tools.registry import TOOLS

NAME = "workbench"
_RELAY = Path(__file__).with_name("relay.py")
_MAX_MESSAGE = 4 * 1024 * 1024

logging.getLogger("mcp").addHandler(logging.NullHandler())


class _SocketFile:
    """Adapts a socket to the text file interface that the MCP SDK expects."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        with suppress(ConnectionError, ValueError):
            async for line in self._reader:
                yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode(errors="replace"))

    async def flush(self) -> None:
        with suppress(ConnectionError):
            await self._writer.drain()


class Bridge:
    """An MCP server in the engine that offers workbench's tools to one hosted agent."""

    def __init__(
        self, tools: Sequence[str], call: Callable[[str, dict[str, JsonValue]], Awaitable[str]]
    ) -> None:
        self._tools, self._call = tools, call
        self.was_listed = False
        """Whether the agent has asked which tools there are."""
        self._secret = secrets.token_hex(16)
        self._server: asyncio.Server | None = None
        self._writers: list[asyncio.StreamWriter] = []

    async def open(self) -> McpServerStdio:
        """Start listening, and return the MCP server that the agent must launch."""
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", limit=_MAX_MESSAGE)
        port = self._server.sockets[0].getsockname()[1]
        # The sandbox may hide our installation, so pass the relay's source to the real interpreter.
        return McpServerStdio(
            name=NAME,
            command=os.path.realpath(sys.executable),
            args=["-I", "-S", "-c", _RELAY.read_text("utf-8"), str(port)],
            env=[EnvVariable(name="WORKBENCH_BRIDGE", value=self._secret)],
        )

    def close(self) -> None:
        for opened in filter(None, (self._server, *self._writers)):
            opened.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writers.append(writer)
        with suppress(ConnectionError, ValueError, asyncio.CancelledError):
            if secrets.compare_digest((await reader.readline()).strip(), self._secret.encode()):
                server: Server[Any] = Server(
                    NAME, on_list_tools=self._list_tools, on_call_tool=self._call_tool
                )
                lines: Any = _SocketFile(reader, writer)
                async with stdio_server(lines, lines) as (incoming, outgoing):
                    await server.run(incoming, outgoing, server.create_initialization_options())
        writer.close()

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        self.was_listed = True
        offered = (TOOLS[name].definition() for name in self._tools)
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name, description=tool.description, input_schema=tool.parameters
                )
                for tool in offered
            ]
        )

    async def _call_tool(
        self, _: object, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            if call.name not in self._tools:
                raise ToolError(f"There is no tool '{call.name}'.")
            text, failed = await self._call(call.name, call.arguments or {}), False
        except ToolError as error:
            text, failed = str(error), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)
