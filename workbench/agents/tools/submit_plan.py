"""The `submit_plan` tool."""

from __future__ import annotations

from asyncio import to_thread

from pydantic import Field

from workbench.agents.planning import InvalidPlan, PlannedTask
from workbench.agents.tools.base import Tool, ToolContext, ToolError, ToolResult
from workbench.events import TaskScope, Verdict
from workbench.text import counted

MAX_PLANNED_TASKS = 64


class SubmitPlan(Tool):
    """Propose the tasks that reach the goal."""

    tool_name = "submit_plan"
    for_hosted_agents = True
    tasks: tuple[PlannedTask, ...] = Field(min_length=1, max_length=MAX_PLANNED_TASKS)

    async def run(self, context: ToolContext) -> ToolResult:
        if isinstance(context.scope, TaskScope):
            raise ToolError("A task cannot plan other tasks.")
        try:
            plan = await to_thread(context.plan_reader().plan, self.tasks)
        except InvalidPlan as error:
            raise ToolError(str(error)) from error
        text = f"The plan is valid, with {counted(len(plan), 'task')}."
        return ToolResult(text, plan=plan, verdict=Verdict(passed=True))
