"""Passing a planner's conversation, and the calls that came with its plan, on to a task's agent."""

from __future__ import annotations

from asyncio import to_thread
from collections.abc import Iterable, Sequence

from workbench import events
from workbench.agents.agent import Agent
from workbench.agents.tools.base import ToolError
from workbench.agents.tools.edit_file import FileEdit
from workbench.agents.tools.finish import Finish
from workbench.agents.tools.registry import InvalidCall, parse_call
from workbench.engine.runtime.commands import MAX_OUTPUT
from workbench.engine.runtime.context import Context
from workbench.events.agents import Parent
from workbench.events.messages import ToolCall
from workbench.events.plans import Task
from workbench.events.roles import agent_name, is_hosted
from workbench.models.model import Model
from workbench.runbooks.machine import first_stage
from workbench.runbooks.model import Stage
from workbench.sessions.scheduler.effects import CallTool
from workbench.sessions.state.runs import Run, TaskRun
from workbench.sessions.state.session import State
from workbench.text import one_line
from workbench.workspace.worktree import Worktree

_MAX_PREVIEW = 4 * MAX_OUTPUT


def inheriting_stages(state: State) -> list[Stage]:
    """Return the task stages whose agents are meant to continue a planner's conversation."""
    return [
        stage
        for stage in state.runbook.task_stages.values()
        if stage.context == "planner" and not state.settings.is_hosted(_model_name(state, stage))
    ]


def opening_stage(state: State, skip: Sequence[str] = ()) -> Stage | None:
    """Return a task's first stage, if its agent could run the calls that come with a plan."""
    stages = state.runbook.task_stages
    stage = stages.get(first_stage(stages, skip))
    is_opening = stage and stage in inheriting_stages(state) and state.best_of(stage) == 1
    return stage if is_opening else None


def parent_for(state: State, run: Run, stage: Stage, agent: Agent) -> Parent | None:
    """Return the conversation that `agent` continues in `stage`, if it is to continue one."""
    if not (isinstance(run, TaskRun) and run.parent and stage in inheriting_stages(state)):
        return None
    if agent.briefed_at > run.added_at or _continues_script(state, agent):
        return None
    if not _fits(state.agents.parent(run.parent), state.model_in(stage.model, agent)):
        return None
    is_opening = stage is opening_stage(state, run.task.skip)
    return run.parent.model_copy(update={"runs_calls": run.parent.runs_calls and is_opening})


async def preview_first_calls(
    context: Context, effect: CallTool, plan: Sequence[Task]
) -> str | None:
    """Describe the calls that follow a plan, or return None if its task will not run them."""
    state, planner = context.state, context.state.agents[effect.agent]
    stage = opening_stage(state, plan[0].skip)
    if not (len(plan) == 1 and planner.offered and stage):
        return None
    if not _fits(planner, state.model_named(_model_name(state, stage))):
        return None
    calls = planner.pending[1:]
    # A lone `finish` is the planner ending its own turn. As the coder's it would end the task.
    has_work = any(call.name != Finish.tool_name for call in calls)
    earlier = state.agents.get(agent_name(stage.agent or "", plan[0].id))
    if not has_work or (earlier and _continues_script(state, earlier)):
        return None
    worktree = await context.worktrees.of(effect.scope)
    text = await to_thread(_preview, worktree, state.head_tree, calls, planner.offered)
    return context.secrets.clip(text, _MAX_PREVIEW)


def _preview(worktree: Worktree, tree: str, calls: Sequence[ToolCall], tools: Sequence[str]) -> str:
    """Return a line for each call that is not an edit, and then the diff of the edits."""
    lines, edited = [], tree
    for call in calls:
        match tool := parse_call(call, tools):
            case FileEdit():
                try:
                    edited, _ = tool.edit_tree(worktree, edited)
                except (ToolError, OSError, UnicodeEncodeError) as error:
                    lines.append(f"{call.name} {one_line(tool.path)}: {one_line(str(error))}")
            case InvalidCall():
                lines.append(f"{one_line(call.name)}: {one_line(tool.reason)}")
            case Finish():
                pass
            case _ if command := tool.shell_command:
                lines.append(f"$ {command.text}".replace("\n", "\n> "))
            case _:
                lines.append(f"{call.name} {one_line(call.arguments)}")
    return "\n".join([*lines, worktree.repository.objects.patch(tree, edited)]).strip()


async def unknown_windows(context: Context, stages: Iterable[Stage]) -> list[events.Event]:
    """Learn the context windows of the models of `stages`, where the log lacks them."""
    state = context.state
    models = (state.model_named(_model_name(state, stage)) for stage in stages)
    return [
        events.WindowLearned(model=model.origin, tokens=window)
        for model in dict.fromkeys(models)
        if model.origin not in state.windows
        and (window := await context.models.context_window(model))
    ]


def _continues_script(state: State, agent: Agent) -> bool:
    """Return whether a scripted agent continues its script when a plan reuses its task's id."""
    return bool(agent.briefed_at) and state.model_of(agent).is_scripted


def _fits(parent: Agent, model: Model) -> bool:
    """Return whether a model can take a conversation, and still have half of its window."""
    window = model.context_window
    return not is_hosted(model.name) and (window is None or parent.tokens <= window // 2)


def _model_name(state: State, stage: Stage) -> str:
    return stage.model or state.settings.model_for(stage.agent or "") or ""
