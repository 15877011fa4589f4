"""The list of built-in tools, and the parser that turns a model's call into one of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from workbench.agents.tools.amend_intent import AmendIntent
from workbench.agents.tools.ask_user import AskUser
from workbench.agents.tools.base import (
    Tool,
    ToolContext,
    ToolDefinition,
    ToolError,
    ToolResult,
    arguments_of,
)
from workbench.agents.tools.edit_file import EditFile, WriteFile
from workbench.agents.tools.external import FindTools, McpCall, UseTool
from workbench.agents.tools.finish import Finish
from workbench.agents.tools.list_files import ListFiles
from workbench.agents.tools.load_skill import LoadSkill
from workbench.agents.tools.read_file import ReadFile
from workbench.agents.tools.resolve_conflict import ResolveConflict
from workbench.agents.tools.run import ReadProcess, RunShell
from workbench.agents.tools.search import Search
from workbench.agents.tools.submit_plan import SubmitPlan
from workbench.agents.tools.symbols import FindSymbol, OutlineFile
from workbench.agents.tools.trace import Trace
from workbench.events.messages import ToolCall
from workbench.events.roles import is_mcp
from workbench.text import listed, one_line

READING_TOOLS: tuple[type[Tool], ...] = (
    ReadFile,
    Search,
    ListFiles,
    OutlineFile,
    FindSymbol,
    LoadSkill,
    AskUser,
)
"""Every role gets these. `load_skill` is offered only where there are skills."""

WRITING_TOOLS: tuple[type[Tool], ...] = (
    EditFile,
    WriteFile,
    RunShell,
    ReadProcess,
    Trace,
    AmendIntent,
)
"""The roles that may change files get these too."""

REPAIRING_TOOLS: tuple[type[Tool], ...] = (ResolveConflict,)
"""A role that a conflict can be sent back to gets these as well."""

_ENDING_TOOLS: tuple[type[Tool], ...] = (SubmitPlan, Finish)

TOOLS: dict[str, type[Tool]] = {
    tool.tool_name: tool for tool in READING_TOOLS + WRITING_TOOLS + REPAIRING_TOOLS + _ENDING_TOOLS
}
"""Every tool that a runbook or a breakpoint can name."""


class InvalidCall(Tool):
    """A call of an unknown tool, or with arguments that do not fit."""

    reason: str

    async def run(self, context: ToolContext) -> ToolResult:
        raise ToolError(self.reason)


class BuiltInToolset:
    async def select(self, patterns: Sequence[str]) -> tuple[list[str], list[str]]:
        return [name for name in patterns if name in TOOLS], []

    async def definitions(self, names: Sequence[str]) -> list[ToolDefinition]:
        return [TOOLS[name].definition() for name in names if name in TOOLS]


def tool_names(tools: Iterable[type[Tool]]) -> tuple[str, ...]:
    return tuple(tool.tool_name for tool in tools)


def parse_call(call: ToolCall, allowed: Sequence[str], offered: Sequence[str] = ()) -> Tool:
    """Return `call` as a tool that can be run.

    `allowed` are the names of the agent's tools. `offered` are those that its model is shown, if
    it shares its conversation with other roles.
    """
    try:
        if call.name not in allowed:
            raise ToolError(_why_not_allowed(call.name, allowed, offered))
        return _parse(call, allowed)
    except ToolError as error:
        return InvalidCall.model_construct(reason=str(error))


def _why_not_allowed(name: str, allowed: Sequence[str], offered: Sequence[str]) -> str:
    if name not in offered:
        return f"You have no tool '{one_line(name)}'. Yours are: {listed(allowed, 40)}."
    if SubmitPlan.tool_name in allowed:
        return (
            f"Only a task can use {name}. Put `submit_plan` first in the same reply: with a plan "
            "of one task, the calls after it are that task's first calls."
        )
    return f"In this stage you cannot use {name}. You can use: {listed(allowed, 40)}."


def _parse(call: ToolCall, allowed: Sequence[str]) -> Tool:
    if call.name in TOOLS:
        return TOOLS[call.name].parse(call)
    if call.name == FindTools.tool_name:
        return FindTools.parse(call)
    if call.name == UseTool.tool_name:
        return UseTool.parse(call).resolve(allowed)
    if is_mcp(call.name):
        return McpCall.model_construct(name=call.name, arguments=arguments_of(call))
    raise ToolError(f"This release has no tool '{call.name}'.")
