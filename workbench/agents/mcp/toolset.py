"""The toolset that gives our own agents the tools of the user's MCP servers."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from importlib import import_module
from typing import TYPE_CHECKING

from pydantic import JsonValue

from workbench.agents.external import McpServer, RepositoryServer
from workbench.agents.mcp.definitions import adapted
from workbench.agents.tools.base import ToolDefinition, ToolError, ToolResult
from workbench.agents.tools.external import FindTools, UseTool
from workbench.events.roles import is_mcp

if TYPE_CHECKING:
    from workbench.agents.mcp.connection import McpConnection

MAX_OFFERED = 24
MAX_OFFERED_CHARACTERS = 16_000
"""Past either limit, an agent gets `find_tools` and `use_tool` in place of all the schemas."""
RETRY_WAIT_SECONDS = 5.0
"""How long a step waits for a server that has failed before. The attempt continues afterwards."""


class McpToolset:
    def __init__(self, servers: Mapping[str, McpServer]) -> None:
        self._servers = {name: _Server(name, config) for name, config in servers.items()}

    async def add(self, name: str, config: RepositoryServer) -> None:
        """Add or replace a repository's server. The user's own server of that name is kept."""
        old = self._servers.get(name)
        if not old or (isinstance(old.config, RepositoryServer) and old.config != config):
            self._servers[name] = _Server(name, config)
            if old:
                await old.close()

    async def keep_only(self, names: Collection[str]) -> None:
        """Stop the repository's servers that are not in `names`. The user's servers are kept."""
        for name, server in list(self._servers.items()):
            if isinstance(server.config, RepositoryServer) and name not in names:
                self._servers.pop(name, None)
                await server.close()

    async def select(self, patterns: Sequence[str]) -> tuple[list[str], list[str]]:
        found, problems = await self.matching(patterns)
        size = sum(len(json.dumps(tool.as_chat_tool())) for tool in found)
        is_too_many = len(found) > MAX_OFFERED or size > MAX_OFFERED_CHARACTERS
        indirect = [FindTools.tool_name, UseTool.tool_name] if is_too_many else []
        return [*indirect, *(tool.name for tool in found)], problems

    async def definitions(self, names: Sequence[str]) -> list[ToolDefinition]:
        if UseTool.tool_name in names:
            return [FindTools.definition(), UseTool.definition()]
        return (await self.matching(names))[0]

    async def matching(self, patterns: Sequence[str]) -> tuple[list[ToolDefinition], list[str]]:
        """Return the tools that match `patterns`, and why any server could not be asked."""
        patterns = [pattern for pattern in patterns if is_mcp(pattern)]
        servers = [
            server
            for name, server in self._servers.items()
            if any(fnmatchcase(name, pattern.partition("__")[0]) for pattern in patterns)
        ]
        await asyncio.gather(*(server.list_tools() for server in servers))
        tools = (tool for server in servers for tool in server.tools.values())
        found = [tool for tool in tools if any(fnmatchcase(tool.name, p) for p in patterns)]
        return found, [server.problem for server in servers if server.problem]

    async def call(self, name: str, arguments: dict[str, JsonValue]) -> ToolResult:
        if not (server := self._servers.get(name.partition("__")[0])):
            raise ToolError(f"{name} is no longer there.")
        return await server.call(name, arguments)

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers.values()))


class _Server:
    """One server. It is started when it is first needed, and again after it fails or exits."""

    def __init__(self, name: str, config: McpServer) -> None:
        self._name, self.config = name, config
        self.tools: dict[str, ToolDefinition] = {}
        """Its tools, by the names that the server itself uses."""
        self.problem: str | None = None
        """Why its latest start failed."""
        self._connection: McpConnection | None = None
        self._starting: asyncio.Task[None] | None = None

    async def list_tools(self) -> None:
        """Fill in `tools`. If the server has failed before, wait only briefly for it."""
        if self.tools:
            return
        if not self.problem:
            await asyncio.shield(self._start())
        elif self._starting and self._starting.done():
            await asyncio.wait([self._start()], timeout=RETRY_WAIT_SECONDS)

    async def call(self, name: str, arguments: dict[str, JsonValue]) -> ToolResult:
        await asyncio.shield(self._start())
        own_name = next((own for own, tool in self.tools.items() if tool.name == name), None)
        if self.problem or not (self._connection and own_name):
            raise ToolError(self.problem or f"{name} is no longer there.")
        return await self._connection.call(own_name, arguments)

    async def close(self) -> None:
        if self._starting:
            self._starting.cancel()
            await asyncio.wait([self._starting])
        if self._connection:
            await self._connection.close()

    def _start(self) -> asyncio.Task[None]:
        """Return the latest attempt to start, after beginning a new one if the server is down."""
        is_up = self._connection and self._connection.is_open
        if not self._starting or (self._starting.done() and not is_up):
            self._starting = asyncio.create_task(self._connect())
        return self._starting

    async def _connect(self) -> None:
        await asyncio.to_thread(import_module, "workbench.agents.mcp.connection")
        from workbench.agents.mcp.connection import McpConnection

        self._connection = McpConnection(self._name, self.config)
        try:
            offered = await self._connection.tools()
        except ToolError as error:
            self.problem = str(error)
        else:
            self.tools, self.problem = adapted(self._name, offered), None
