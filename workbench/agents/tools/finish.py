"""The `finish` tool."""

from __future__ import annotations

from pydantic import Field

from workbench.agents.tools.base import Tool, ToolContext, ToolResult
from workbench.events import Verdict


class Finish(Tool):
    """End your turn."""

    tool_name = "finish"
    for_hosted_agents = True
    summary: str = Field(description="What you did or found, for whoever comes next.")
    passed: bool = Field(default=True, description="False gives up, or rejects the work.")
    notes: str | None = Field(
        default=None, description="Caveats that the user should know, if any."
    )

    @property
    def caveats(self) -> str | None:
        return (self.notes or "").strip() or None

    async def run(self, context: ToolContext) -> ToolResult:
        verdict = Verdict(passed=self.passed, note=self.summary)
        return ToolResult("Noted.", verdict=verdict, notes=self.caveats)
