"""Gathering what an agent is told when it starts on a stage, or after compaction."""

from __future__ import annotations

import heapq
from asyncio import to_thread
from collections.abc import Sequence
from operator import attrgetter

from workbench import events
from workbench.agents.prompt import Briefing, system_prompt
from workbench.agents.roles import Role
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.events import GoalScope, TaskScope
from workbench.events.resources import Resource
from workbench.events.roles import is_hosted, is_mcp, role_of
from workbench.runbooks.model import Review
from workbench.sessions.scheduler.effects import StartAgent
from workbench.sessions.state.runs import Note, TaskRun, TaskStatus
from workbench.sessions.state.session import State
from workbench.text import counted, listed

_MAX_NOTES = 4
_MAX_OTHERS = 30


async def start_agent(context: Context, effect: StartAgent) -> Outcome:
    state, name = context.state, effect.agent
    stage, agent = state.stage(state.run(effect.scope)), state.agents.get(name)
    role, is_review = state.runbook.role(role_of(name)), isinstance(effect.part, Review)
    patterns = _tool_patterns(state, effect, role)
    selections = [await toolset.select(patterns) for toolset in context.toolsets]
    briefing = briefing_for(state, effect.scope, name, since=agent.briefed_at if agent else 0)
    unanswered = "Not run: your turn ended before this call."
    pending = agent.pending if agent else []
    closed = [events.ToolFinished.of(name, call, unanswered, ok=False) for call in pending]
    briefed = events.AgentBriefed(
        agent=name,
        system=system_prompt(role_of(name), role) if briefing.is_first else None,
        text=await to_thread(briefing.write, context.repository, context.secrets),
        tools=tuple(tool for tools, _ in selections for tool in tools),
        writes="nothing" if is_review else role.writes if stage.writes is None else stage.writes,
        model=None if is_review else stage.model,
    )
    problems = (problem for _, found in selections for problem in found)
    noted = [events.Noted(text=problem) for problem in problems if problem not in state.notices]
    return [*noted, *closed, briefed]


def _tool_patterns(state: State, effect: StartAgent, role: Role) -> list[str]:
    """Return the names of the agent's built-in tools, and the patterns for its MCP tools."""
    stage, role_name = state.stage(state.run(effect.scope)), role_of(effect.agent)
    chosen = role.tools if isinstance(effect.part, Review) or stage.tools is None else stage.tools
    built_in = [t for t in role.tools if t in chosen and t != "finish" and not is_mcp(t)]
    if is_hosted(stage.model or state.settings.model_for(role_name)):
        return [*built_in, "finish"]
    everything = ["*__*"] if role_name == "coder" and stage.tools is None else []
    return [*built_in, "finish", *filter(is_mcp, chosen), *everything]


def briefing_for(state: State, scope: GoalScope | TaskScope, name: str, *, since: int) -> Briefing:
    """Return what is new to an agent that knows everything up to event `since`."""
    run, role = state.run(scope), state.runbook.role(role_of(name))
    agent, stage = state.agents.get(name), state.stage(run)
    part = stage.parts[run.position.part]
    is_new_here = since < run.added_at or (agent is not None and agent.scope != run.scope)
    task, goal = run if isinstance(run, TaskRun) else None, state.goal_of(run)
    commit, tree = state.files(run.scope)
    notes = [n for n in run.notes if n.seq > since and n.author != name]
    return Briefing(
        is_first=not since,
        plans="submit_plan" in role.tools,
        commit=commit,
        tree=tree,
        stage=run.position.stage or "",
        goal=goal.text if goal and is_new_here else None,
        task=task.task if task and is_new_here else None,
        intent=state.plane.grants[task.id].intent if task else None,
        undeclared=state.undeclared,
        shows_change=task is not None
        and (role.writes != "anything" or (is_new_here and tree != state.head_tree)),
        others=_other_tasks(state, task),
        notes=[_attributed(note) for note in notes[-_MAX_NOTES:]],
        prompt=part.review if isinstance(part, Review) else stage.prompt,
        practices=(*state.runbook.practices, *stage.practices),
        inputs=state.settings.inputs if is_new_here else {},
        test=state.test_for(run),
    )


def _other_tasks(state: State, own: TaskRun | None) -> list[str]:
    """Describe the tasks that matter most to an agent. A goal's agent hears of ended ones too."""
    others = [task for task in (state.live if own else state.tasks).values() if task is not own]
    files = (
        {r.path for r in (*own.task.writes, *own.task.may_write, *own.task.reads)} if own else set()
    )

    def writes(task: TaskRun) -> Sequence[Resource]:
        grant = state.plane.grants.get(task.id)
        return [claim.resource for claim in grant.intent.writes] if grant else task.task.writes

    def priority(task: TaskRun) -> tuple[int, ...]:
        is_related = own is not None and (
            own.id in task.task.after or any(resource.path in files for resource in writes(task))
        )
        has_failed, holds = task.status is TaskStatus.FAILED, task.id in state.plane.grants
        nearest_first = -task.order if task.status.has_ended else task.order
        return not has_failed, not holds, not is_related, task.status.has_ended, nearest_first

    chosen = sorted(heapq.nsmallest(_MAX_OTHERS, others, key=priority), key=attrgetter("order"))
    rest = len(others) - len(chosen)
    rows = [_describe_task(state, task) for task in chosen]
    return [*rows, f"and {counted(rest, 'more task')}"] if rest else rows


def _describe_task(state: State, task: TaskRun) -> str:
    grant = state.plane.grants.get(task.id)
    verb, writes = ("holds", grant.intent.writes) if grant else ("declared", task.task.writes)
    return f"{task.id} ({task.status}): {task.task.title}; {verb} {listed(writes) or 'nothing'}"


def _attributed(note: Note) -> str:
    if not note.author:
        return note.verdict.note
    return f"{note.author} {'finished' if note.verdict.passed else 'objects'}: {note.verdict.note}"
