"""The `ask_user` tool."""

from __future__ import annotations

from pydantic import Field

from workbench.agents.tools.base import Tool, ToolContext, ToolResult


class AskUser(Tool):
    """Ask the user something that the repository cannot tell you, and wait for the answer."""

    tool_name = "ask_user"
    for_hosted_agents = True
    question: str = Field(min_length=1)
    options: tuple[str, ...] | None = Field(default=None, description="Likely answers.")

    async def run(self, context: ToolContext) -> ToolResult:
        answer = context.ask(self.question, self.options or ())
        return ToolResult(f"The user says: {answer.in_words}")
