"""The `run` tool."""

from __future__ import annotations

from pydantic import Field

from workbench.agents.tools.base import Approval, Tool, ToolContext, ToolResult
from workbench.events import Topic
from workbench.workspace.sandbox import Command

_DEFAULT_SECONDS, MAX_COMMAND_SECONDS = 300, 3600


class RunShell(Tool):
    """Run a shell command in the repository's root. It has no input, and ends with its children."""

    tool_name = "run"
    after_interruption = (
        "The command was interrupted, and its changes to files are undone. Run it again if need be."
    )
    command: str = Field(pattern=r"^[^\x00]+$", max_length=100_000)
    timeout: float | None = Field(
        default=None, gt=0, description=f"Seconds: 300 by default, {MAX_COMMAND_SECONDS} at most."
    )
    network: bool | None = Field(default=None, description="Ask the user to allow the network.")

    @property
    def shell_command(self) -> Command:
        seconds = min(self.timeout or _DEFAULT_SECONDS, MAX_COMMAND_SECONDS)
        return Command(self.command, seconds, network=bool(self.network))

    def approval(self, *, sandboxed: bool) -> Approval | None:
        if not sandboxed:
            request = f"wants to run this, with no sandbox:\n{self.command}"
            return Approval(Topic.COMMAND, self.command, request)
        if self.network:
            return Approval(Topic.NETWORK, self.command, f"wants the network:\n{self.command}")
        return None

    async def run(self, context: ToolContext) -> ToolResult:
        return await context.run_command(self.shell_command)
