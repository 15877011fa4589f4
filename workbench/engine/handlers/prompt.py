"""Gathering what an agent is told when it starts on a stage, or starts afresh."""

from __future__ import annotations

from asyncio import to_thread
from collections.abc import Iterator

from workbench import events
from workbench.agents.prompt import Briefing, system_prompt
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.events import Scope
from workbench.events.roles import is_hosted, is_mcp, role_of
from workbench.runbooks.model import Review
from workbench.sessions.scheduler.effects import StartAgent
from workbench.sessions.state.runs import Note, TaskRun
from workbench.sessions.state.session import State
from workbench.text import listed

_MAX_NOTES = 4
_MAX_OTHERS = 30


async def start_agent(context: Context, effect: StartAgent) -> Outcome:
    state, name = context.state, effect.agent
    run = state.run(effect.scope)
    assert run
    stage, role, agent = state.stage(run), state.runbook.role(role_of(name)), state.agents.get(name)
    is_review = isinstance(effect.part, Review)
    chosen = role.tools if is_review or stage.tools is None else stage.tools
    tools = (*(tool for tool in role.tools if tool in chosen and tool != "finish"), "finish")
    is_ours = not is_hosted(stage.model or state.settings.model_for(role_of(name)))
    everything = ["*__*"] if role_of(name) == "coder" and stage.tools is None else []
    patterns = [*filter(is_mcp, chosen), *everything] if is_ours else []
    connected, faults = await context.toolbox.choose(patterns)
    briefing = briefing_for(state, effect.scope, name, since=agent.briefed_at if agent else 0)
    unanswered = "Not run: your turn ended before this call."
    closed = (
        [events.ToolFinished.of(name, c, unanswered, ok=False) for c in agent.pending]
        if agent
        else []
    )
    briefed = events.AgentBriefed(
        agent=name,
        system=system_prompt(role_of(name), role) if briefing.is_first else None,
        text=context.secrets.mask(await to_thread(briefing.write, context.repository)),
        tools=(*(tool for tool in tools if not is_mcp(tool)), *connected),
        writes="nothing" if is_review else role.writes if stage.writes is None else stage.writes,
        model=None if is_review else stage.model,
    )
    noted = [events.Noted(text=context.secrets.mask(fault)) for fault in faults]
    return [*noted, *closed, briefed]


def briefing_for(state: State, scope: Scope, name: str, *, since: int) -> Briefing:
    """What the agent does not know, if it knows all up to event `since`."""
    run, role = state.run(scope), state.runbook.role(role_of(name))
    assert run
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
        others=list(_others(state, task))[-_MAX_OTHERS:],
        notes=[_attributed(note) for note in notes[-_MAX_NOTES:]],
        prompt=part.review if isinstance(part, Review) else stage.prompt,
        practices=(*state.runbook.practices, *stage.practices),
        inputs=state.settings.inputs if is_new_here else {},
        test=state.test_for(run),
    )


def _others(state: State, own: TaskRun | None) -> Iterator[str]:
    """What the sibling tasks hold. A goal's agent hears of the ended ones too."""
    for task in (state.live if own else state.tasks).values():
        if task is not own:
            grant = state.plane.grants.get(task.id)
            writes = grant.intent.writes if grant else task.task.writes
            verb = "holds" if grant else "declared"
            yield (
                f"{task.id} ({task.status}): {task.task.title}; {verb} "
                f"{listed(writes) or 'nothing'}"
            )


def _attributed(note: Note) -> str:
    if not note.author:
        return note.verdict.note
    return f"{note.author} {'finished' if note.verdict.passed else 'objects'}: {note.verdict.note}"
