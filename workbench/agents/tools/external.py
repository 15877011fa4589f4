"""Calls of MCP tools, and the two tools that stand in for a list that is too long to offer."""

from __future__ import annotations

import json
import re
from collections.abc import Collection

from pydantic import Field, JsonValue

from workbench.agents.tools.base import (
    Approval,
    Schema,
    Tool,
    ToolContext,
    ToolDefinition,
    ToolError,
    ToolResult,
)
from workbench.events import Topic
from workbench.events.messages import parsed_object
from workbench.events.roles import is_mcp
from workbench.text import clip, counted, one_line

_MAX_FOUND = 8


class McpCall(Tool):
    """A call of a tool on one of the user's MCP servers."""

    name: str
    arguments: dict[str, JsonValue]

    @property
    def has_own_timeout(self) -> bool:
        return True

    def approval(self, *, sandboxed: bool) -> Approval:
        """Ask about the first use of each tool, because its server runs outside the sandbox."""
        arguments = clip(json.dumps(self.arguments, ensure_ascii=False), 2000)
        request = f"wants to use {self.name}, now and later in this session:\n{arguments}"
        return Approval(Topic.TOOL, self.name, request)

    async def run(self, context: ToolContext) -> ToolResult:
        return await context.call_external(self.name, self.arguments)


class FindTools(Tool):
    """Search the many further tools that the user has connected. Call one with use_tool."""

    tool_name = "find_tools"

    query: str = Field(description="A few words on what it should do.")

    async def run(self, context: ToolContext) -> ToolResult:
        tools, words = await context.external_tools(), re.findall(r"[^\W_]+", self.query.lower())

        def score(tool: ToolDefinition) -> int:
            name, description = tool.name.lower(), tool.description.lower()
            return sum(3 * (word in name) + (word in description) for word in words)

        if best := sorted(filter(score, tools), key=score, reverse=True)[:_MAX_FOUND]:
            return ToolResult("\n".join(clip(json.dumps(vars(tool)), 4000) for tool in best))
        names = "\n".join(f"{tool.name}: {one_line(tool.description, 60)}" for tool in tools)
        count = counted(len(tools), "tool")
        return ToolResult(f"Nothing matches. There are {count}:\n{clip(names, 8000)}")


class UseTool(Schema):
    """Call a tool that find_tools has shown you."""

    tool_name = "use_tool"

    name: str
    arguments: str = Field(description="A JSON object, as that tool's parameters say.")

    def resolve(self, allowed: Collection[str]) -> McpCall:
        """Return the call that this one stands for."""
        arguments = parsed_object(self.arguments)
        if arguments is None or not (is_mcp(self.name) and self.name in allowed):
            raise ToolError("Give a name from find_tools, and arguments that are a JSON object.")
        return McpCall.model_construct(name=self.name, arguments=arguments)
