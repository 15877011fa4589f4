"""The tools of the user's MCP servers, as our own agents get them."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import JsonValue

from workbench.agents import tools
from workbench.agents.external import McpServer
from workbench.agents.tools import ToolError, parse_call, schemas
from workbench.events.messages import ToolCall
from workbench.events.roles import is_mcp
from workbench.text import clip, counted, one_line

if TYPE_CHECKING:
    from workbench.agents.mcp.connection import McpConnection

MAX_OFFERED = 24
MAX_OFFERED_CHARACTERS = 16_000
"""Past either, an agent gets a way to search the tools in place of all their schemas."""
_FOUND = 8


@dataclass(frozen=True)
class OutsideTool:
    server: str
    own_name: str
    description: str
    parameters: dict[str, Any]

    @property
    def name(self) -> str:
        """In the characters and the length that every provider accepts."""
        return re.sub(r"[^A-Za-z0-9_-]", "_", f"{self.server}__{self.own_name}")[:64]

    @property
    def schema(self) -> dict[str, Any]:
        parameters: dict[str, Any] = {"properties": {}} | self.parameters | {"type": "object"}
        parameters.pop("$schema", None)
        described = {"name": self.name, "description": clip(self.description, 2000)}
        return {"type": "function", "function": described | {"parameters": parameters}}


@dataclass(frozen=True)
class Use:
    name: str
    arguments: dict[str, JsonValue]


def use_in(call: ToolCall, allowed: tuple[str, ...]) -> Use | None:
    """The MCP tool that a call is for, whether it names that or goes through `use_tool`."""
    if isinstance(through := parse_call(call, allowed), tools.UseTool):
        call = ToolCall(id=call.id, name=through.name, arguments=through.arguments)
    arguments = call.parsed()
    is_valid = is_mcp(call.name) and call.name in allowed and arguments is not None
    return Use(call.name, arguments or {}) if is_valid else None


class Toolbox:
    """A server is started when its tools are first wanted, and again after it has died."""

    def __init__(self, servers: Mapping[str, McpServer]) -> None:
        self._servers = servers
        self._connections: dict[str, McpConnection] = {}
        self._known: dict[str, dict[str, OutsideTool]] = {}
        self._turn = asyncio.Lock()

    async def choose(self, patterns: Sequence[str]) -> tuple[list[str], list[str]]:
        """The names of the tools that `patterns` give an agent, and what went wrong."""
        found, faults = await self._matching(patterns)
        size = sum(len(json.dumps(tool.schema)) for tool in found)
        floods = len(found) > MAX_OFFERED or size > MAX_OFFERED_CHARACTERS
        indirect = [tools.FindTools.tool, tools.UseTool.tool] if floods else []
        return [*indirect, *(tool.name for tool in found)], faults

    async def schemas(self, allowed: Sequence[str]) -> list[dict[str, Any]]:
        own = schemas(name for name in allowed if not is_mcp(name))
        if tools.UseTool.tool in allowed:
            return own
        found, _ = await self._matching([name for name in allowed if is_mcp(name)])
        return [*own, *(tool.schema for tool in found)]

    async def find(self, query: str, allowed: Iterable[str]) -> str:
        found, _ = await self._matching([name for name in allowed if is_mcp(name)])
        words = re.findall(r"[^\W_]+", query.lower())

        def score(tool: OutsideTool) -> int:
            return sum(
                3 * (w in tool.name.lower()) + (w in tool.description.lower()) for w in words
            )

        best = sorted(filter(score, found), key=score, reverse=True)[:_FOUND]
        if best:
            return "\n".join(clip(json.dumps(tool.schema["function"]), 4000) for tool in best)
        names = "\n".join(f"{tool.name}: {one_line(tool.description, 60)}" for tool in found)
        return f"Nothing matches. There are {counted(len(found), 'tool')}:\n{clip(names, 8000)}"

    async def call(self, use: Use) -> tuple[str, bool]:
        """Its result, and whether it succeeded."""
        found, faults = await self._matching([use.name])
        if not found:
            raise ToolError(" ".join(faults) or f"{use.name} is no longer there.")
        connection = await self._connection(found[0].server)
        return await connection.call(found[0].own_name, use.arguments)

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))

    async def _matching(self, patterns: Sequence[str]) -> tuple[list[OutsideTool], list[str]]:
        found, faults = [], []
        for server in self._servers:
            if not any(fnmatchcase(server, pattern.partition("__")[0]) for pattern in patterns):
                continue
            try:
                if server not in self._known:
                    await self._connection(server)
            except ToolError as error:
                self._known[server] = {}  # so that it does not hold up every later request
                faults.append(str(error))
            offered = self._known[server].values()
            found += [t for t in offered if any(fnmatchcase(t.name, p) for p in patterns)]
        return found, faults

    async def _connection(self, server: str) -> McpConnection:
        async with self._turn:
            if server not in self._connections or not self._connections[server].is_open:
                module = await asyncio.to_thread(import_module, "workbench.agents.mcp.connection")
                self._connections[server] = module.McpConnection(server, self._servers[server])
            connection = self._connections[server]
            if not connection.has_started:
                self._known[server] = {tool.name: tool for tool in await connection.tools()}
            return connection
