"""The `amend_intent` tool."""

from __future__ import annotations

from asyncio import to_thread

from pydantic import Field

from workbench.agents.tools.base import Tool, ToolContext, ToolError, ToolResult
from workbench.events import TaskScope
from workbench.events.intents import Claim
from workbench.text import listed


class AmendIntent(Tool):
    """Claim more before you write it, as ahead of a wide change. Waits if another task holds it."""

    tool_name = "amend_intent"
    for_hosted_agents = True
    writes: tuple[str, ...] = Field(min_length=1, description="Files, folders or `FILE::SYMBOL`.")
    reason: str

    async def run(self, context: ToolContext) -> ToolResult:
        if not isinstance(context.scope, TaskScope):
            raise ToolError("Only a task can change files.")
        try:
            resources = await to_thread(context.plan_reader().resources, self.writes)
        except ValueError as error:
            raise ToolError(f"{error}.") from error
        claims = tuple(Claim(resource=resource) for resource in resources)
        return ToolResult(f"You hold {listed(resources, 40)}.", claims=claims)
