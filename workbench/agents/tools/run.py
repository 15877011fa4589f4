"""The `run` and `process` tools."""

from __future__ import annotations

from pydantic import Field

from workbench.agents.tools.base import Approval, Tool, ToolContext, ToolError, ToolResult
from workbench.events import Topic
from workbench.text import listed, printable
from workbench.workspace.background import MAX_RUNNING
from workbench.workspace.sandbox import Command

_DEFAULT_SECONDS, MAX_COMMAND_SECONDS = 300, 3600
_MAX_OUTPUT = 16_000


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
    background: bool | None = Field(default=None, description="Leave it running, as for a server.")

    @property
    def shell_command(self) -> Command:
        seconds = min(self.timeout or _DEFAULT_SECONDS, MAX_COMMAND_SECONDS)
        return Command(self.command, seconds, network=bool(self.network))

    def approval(self, *, sandboxed: bool) -> Approval | None:
        if not sandboxed:
            request = f"wants to run this command with no sandbox:\n{self.command}"
            return Approval(Topic.COMMAND, self.command, request)
        if self.network:
            return Approval(
                Topic.NETWORK,
                self.command,
                f"wants network access for this command:\n{self.command}",
            )
        return None

    async def run(self, context: ToolContext) -> ToolResult:
        if self.background and not context.runs_commands_locally:
            raise ToolError("On a cluster, start it with `&` and use it in the same command.")
        if self.background and len(running := context.background.running) >= MAX_RUNNING:
            raise ToolError(
                f"Stop one of these processes first: {listed(found.number for found in running)}."
            )
        return await context.run_command(self.shell_command, background=bool(self.background))


class ReadProcess(Tool):
    """Get the new output of a background command, or stop it."""

    tool_name = "process"
    id: int
    stop: bool | None = None

    async def run(self, context: ToolContext) -> ToolResult:
        processes = context.background.processes
        if not (found := processes.get(self.id)):
            known = (
                f"There are these: {listed(processes)}."
                if processes
                else "A pause of the session ends them all."
            )
            raise ToolError(f"There is no process {self.id}. {known}")
        if self.stop:
            await found.stop()
        if not found.task.done():
            status = "It is still running."
        elif found.task.cancelled():
            status = "It was stopped."
        else:
            status = f"It has exited with status {found.task.result().status}."
        output = context.secrets.clip(printable(found.read()), _MAX_OUTPUT).rstrip()
        return ToolResult(f"{output or 'There is no new output.'}\n[{status}]")
