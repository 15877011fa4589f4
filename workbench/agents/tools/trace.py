"""The `trace` tool."""

from __future__ import annotations

from asyncio import to_thread
from collections.abc import Iterable

from pydantic import Field

from workbench.agents.tools.base import Approval, Tool, ToolContext, ToolError, ToolResult
from workbench.agents.tools.listing import symbol_spans
from workbench.agents.tools.paths import resolved
from workbench.agents.tools.run import RunShell
from workbench.workspace.sandbox import Command
from workbench.workspace.tracing import TOP_LEVEL, Targets
from workbench.workspace.worktree import Worktree

_SECONDS = 120


class Trace(Tool):
    """Run a Python command, and see the values in some functions, line by line."""

    tool_name = "trace"
    command: str = Field(pattern=r"^[^\x00]+$", max_length=100_000)
    symbols: tuple[str, ...] = Field(min_length=1, max_length=50, description="As `calc.py::add`.")

    @property
    def shell_command(self) -> Command:
        return Command(self.command, _SECONDS)

    def approval(self, *, sandboxed: bool) -> Approval | None:
        return RunShell(command=self.command).approval(sandboxed=sandboxed)

    async def run(self, context: ToolContext) -> ToolResult:
        targets = await to_thread(_targets, await context.worktree(), context.tree, self.symbols)
        return await context.trace(self.shell_command, targets)


def _targets(worktree: Worktree, tree: str, symbols: Iterable[str]) -> Targets:
    targets: dict[str, list[tuple[int, int]]] = {}
    for given, _, symbol in (each.partition("::") for each in symbols):
        path = resolved(worktree, given)
        if (data := worktree.repository.objects.file(tree, path)) is None:
            raise ToolError(f"{given} is not a file here. Give each symbol as FILE::NAME.")
        if not path.endswith(".py"):
            raise ToolError(
                f"Tracing is not available for {path}: it works only for Python. Print the values "
                "that you need, and use `run`."
            )
        whole = [TOP_LEVEL, (1, data.count(b"\n") + 1)]
        targets.setdefault(path, []).extend(symbol_spans(path, data, symbol) if symbol else whole)
    return targets
