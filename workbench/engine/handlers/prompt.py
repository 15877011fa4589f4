"""Starting an agent on a stage: its conversation, its tools and its briefing."""

from __future__ import annotations

from asyncio import gather, to_thread
from dataclasses import replace

from workbench import events
from workbench.agents.agent import Agent
from workbench.agents.prompt import shared_system_prompt, system_prompt
from workbench.agents.source import MAX_SOURCE, Source, unseen_source
from workbench.agents.tools.load_skill import LoadSkill
from workbench.engine.handlers.briefing import briefing_for, first_task_briefing
from workbench.engine.handlers.guidance import guidance_for
from workbench.engine.handlers.inheritance import inheriting_stages, parent_for, unknown_windows
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.events.agents import Parent
from workbench.events.resources import Resource
from workbench.events.roles import is_hosted, is_mcp, role_of
from workbench.models.model import Model
from workbench.runbooks.model import Review, Stage
from workbench.sessions.scheduler.effects import StartAgent
from workbench.sessions.state.runs import GoalRun, Run, TaskRun
from workbench.sessions.state.session import State


async def start_agent(context: Context, effect: StartAgent) -> Outcome:
    state, name = context.state, effect.agent
    run, agent = state.run(effect.scope), state.agents.get(name) or Agent(name)
    stage, role = state.stage(run), state.runbook.role(role_of(name))
    is_new, is_review = not agent.briefed_at, isinstance(effect.part, Review)
    link = None if is_review else parent_for(state, run, stage, agent)
    start = state.agents.parent(link) if link else agent

    model = state.model_in(None if is_review else stage.model, agent)
    tools, problems = await _select(context, run, stage, role_of(name), model, is_review=is_review)
    offered = await _offered(context, effect, start, tools)
    system = shared_system_prompt() if offered else system_prompt(role_of(name), role)
    if link:
        briefing = first_task_briefing(state, run, name, link)
    else:
        briefing = briefing_for(state, run, name, since=agent.briefed_at, is_shared=bool(offered))
    source = await _source(context, effect, start, link, model.context_window)
    guidance = await guidance_for(context, run, start, model.context_window)
    briefing = replace(briefing, source=source, guidance=guidance)
    stages = inheriting_stages(state) if offered and isinstance(run, GoalRun) else ()
    # Setting up a model's transport takes a while, and git can list the files meanwhile.
    text, windows = await gather(
        to_thread(briefing.write, context.repository, context.secrets),
        unknown_windows(context, stages),
    )
    briefed = events.AgentBriefed(
        agent=name,
        system=system if is_new and not link else None,
        parent=link,
        text=text,
        shown=briefing.source.shown or None,
        given=guidance.given or None,
        images=briefing.images or None,
        tools=tools,
        offered=offered,
        writes="nothing" if is_review else role.writes if stage.writes is None else stage.writes,
        model=None if is_review else stage.model,
    )
    return [
        *context.new_notices([*problems, *guidance.notices]),
        *windows,
        *leftover_results(state, agent),
        briefed,
        *_approval_messages(state, briefed, run),
    ]


async def _select(
    context: Context,
    run: Run,
    stage: Stage,
    role_name: str,
    model: Model,
    *,
    is_review: bool = False,
) -> tuple[tuple[str, ...], list[str]]:
    """Return the tools that a role may use in a stage, and why any are missing."""
    state = context.state
    role = state.runbook.role(role_name)
    chosen = role.tools if is_review or stage.tools is None else stage.tools
    patterns = [t for t in role.tools if t in chosen and t != "finish" and not is_mcp(t)]
    patterns += ["process"] if "run" in patterns and "process" not in patterns else []
    if not ((loaded := state.customizations(run)) and any(s.is_listed for s in loaded.skills)):
        patterns = [name for name in patterns if name != LoadSkill.tool_name]
    elif LoadSkill.tool_name not in patterns:
        patterns.append(LoadSkill.tool_name)
    patterns.append("finish")
    if not is_hosted(model.name):
        patterns += filter(is_mcp, chosen)
        patterns += ["*__*"] if role_name == "coder" and stage.tools is None else []
    selections = [await toolset.select(patterns) for toolset in context.toolsets]
    problems = [problem for _, found in selections for problem in found]
    return tuple(tool for tools, _ in selections for tool in tools), problems


async def _offered(
    context: Context, effect: StartAgent, start: Agent, tools: tuple[str, ...]
) -> tuple[str, ...] | None:
    """Return the tool list of the agent's requests, if several roles share its conversation.

    A planner is shown its coders' tools, so that their requests can begin exactly as its own do.
    """
    state, shown = context.state, start.offered
    run = state.run(effect.scope)
    if not start.briefed_at and isinstance(run, GoalRun) and "submit_plan" in tools:
        model = state.stage(run).model or state.settings.model_for(role_of(effect.agent))
        for stage in [] if state.settings.is_hosted(model) else inheriting_stages(state):
            coder = Agent(stage.agent or "")
            theirs, _ = await _select(
                context, run, stage, coder.name, state.model_in(stage.model, coder)
            )
            shown = (*(shown or ()), *theirs)
    return tuple(dict.fromkeys([*shown, *tools])) if shown else None


async def _source(
    context: Context, effect: StartAgent, start: Agent, link: Parent | None, window: int | None
) -> Source:
    """Return the code that the agent would otherwise have to read, or has seen out of date."""
    state = context.state
    run, stage = state.run(effect.scope), state.stage(state.run(effect.scope))
    resources: tuple[Resource, ...] = ()
    if isinstance(run, TaskRun):
        is_new = link is not None or not start.briefed_at
        has_written = link is not None and link.runs_calls
        if not is_new or has_written or stage.context != "planner":
            return Source()
        resources = (*run.task.changes, *run.task.reads)
    # A token is about four characters, so this is about an eighth of the window.
    limit = min(MAX_SOURCE, window // 2) if window else MAX_SOURCE
    tree = state.files(run.scope)[1]
    return await to_thread(
        unseen_source, context.objects, context.secrets, tree, resources, start.seen, limit
    )


def leftover_results(state: State, agent: Agent) -> list[events.Event]:
    """Return a result for each call that came after the one that ended the agent's last turn."""
    if not agent.pending:
        return []
    text, goal = "Not run: your turn ended before this call.", state.run(agent.scope)
    if isinstance(goal, GoalRun) and goal.parent and goal.parent.runs_calls:
        text = "This call was passed on to the plan's task, as its coder's."
        if goal.is_under_discussion:
            text = "Not run yet. It runs if this plan is approved, and never if you replace it."
        results = (events.ToolFinished.of(agent.name, call, text) for call in agent.pending)
        return [result.model_copy(update={"passed_on": True}) for result in results]
    return [events.ToolFinished.of(agent.name, call, text, ok=False) for call in agent.pending]


def _approval_messages(state: State, briefed: events.AgentBriefed, run: Run) -> list[events.Event]:
    """Return what the user said since the plan as messages, which block an inherited `finish`."""
    link, goal = briefed.parent, state.goal_of(run)
    if not (link and link.runs_calls and goal):
        return []
    said = (remark for remark in goal.discussion if remark.seq > link.seq and not remark.speaker)
    return [events.AgentTold(agent=briefed.agent, text=remark.text, by="user") for remark in said]
