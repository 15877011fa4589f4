"""The `load_skill` tool."""

from __future__ import annotations

from workbench.agents.tools.base import Tool, ToolContext, ToolResult


class LoadSkill(Tool):
    """Get the instructions of one of the skills that your briefing lists."""

    tool_name = "load_skill"
    for_hosted_agents = True
    name: str

    async def run(self, context: ToolContext) -> ToolResult:
        return ToolResult(await context.skill(self.name))
