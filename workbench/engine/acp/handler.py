"""A hosted agent's turn, from starting its process to what its ending means."""

from __future__ import annotations

import time
from asyncio import to_thread
from pathlib import Path
from typing import TYPE_CHECKING

from workbench import events
from workbench.agents.acp.listener import AgentDeclined, AgentLost, HostedAgentError, LoginNeeded
from workbench.agents.acp.prompt import next_prompt
from workbench.agents.external import HostedAgent, expand_variables
from workbench.engine.acp.turn import Turn
from workbench.engine.runtime.commands import job_for, job_listener, setup_failure
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.events import Topic
from workbench.events.messages import Usage
from workbench.sessions.scheduler.effects import HostTurn
from workbench.workspace.jobs import JobRunner
from workbench.workspace.sandbox import Command, Guest

if TYPE_CHECKING:
    from workbench.agents.acp.connection import AcpConnection

_OVER_MCP = ("submit_plan", "amend_intent", "ask_user", "finish")


async def host_turn(context: Context, effect: HostTurn) -> Outcome:
    state, scope = context.state, effect.scope
    agent, run, started = state.agents[effect.agent], state.run(scope), time.monotonic()
    if run and run.answer and not run.answer.yes:
        return [
            events.VerdictReached.of(
                False, f"{effect.model} gave an error, and you chose not to try again."
            )
        ]
    program = context.programs.agent(effect.model)
    worktree, (commit, tree) = await context.worktrees.of(scope), state.files(scope)
    job = job_for(context, scope, commit, tree, _command(effect, program))
    site = JobRunner(worktree, context.sandbox, job_listener(context, scope, job))
    if scope.task:
        setup_failure(context, job, await site.prepare(job))
    await to_thread(worktree.lend, commit, keep_changes=scope.task is not None)
    turn, ending, error = Turn(context, effect, worktree), None, None
    try:
        connection = await _connection(context, effect, program, site, job.command)
        turn.recorder.stop = connection.stop
        ending = await connection.prompt(next_prompt(agent, connection.told), turn)
    except HostedAgentError as raised:
        error = raised
    finally:
        if not ending:  # it failed, or we were interrupted, and it must write no more
            context.hosted.dismiss(scope)
    await turn.close()
    ended = events.TurnEnded(
        agent=agent.name,
        reason=ending.reason if ending else "error",
        usage=ending.usage if ending else Usage(),
        seconds=round(time.monotonic() - started, 3),
    )
    if error:
        return [ended, *([] if turn.recorder.is_over else _after(context, effect, program, error))]
    connection.told = len(agent.history)
    return [*turn.recorder.last_events(ended.reason), ended]


def _command(effect: HostTurn, program: HostedAgent) -> Command:
    guest = Guest(program.argv(), [Path(name).expanduser() for name in program.folders])
    values = expand_variables(program.env) | {"WORKBENCH_AGENT": effect.agent}
    return Command("", program.timeout, values, network=True, guest=guest)


async def _connection(
    context: Context, effect: HostTurn, program: HostedAgent, site: JobRunner, command: Command
) -> AcpConnection:
    tools = [tool for tool in context.state.agents[effect.agent].tools if tool in _OVER_MCP]
    if running := context.hosted.find(effect.scope, effect.agent, effect.model, tools):
        return running
    launch = await to_thread(context.sandbox.launch, site.worktree, site.placed(command))
    key = (effect.scope, effect.agent, effect.model)
    connection = await context.hosted.start(key, program, launch, tools)
    await connection.begin(context.sandbox.files(site.worktree))
    return connection


def _after(
    context: Context, effect: HostTurn, program: HostedAgent, error: HostedAgentError
) -> list[events.Event]:
    """Only this agent's task waits, or fails."""
    said = context.secrets.mask(f"{effect.model}, as {effect.agent}, stopped. {error}")
    if isinstance(error, AgentDeclined):
        how = f"with `{program.login}`" if program.login else "as its own docs say"
        advice = f"Log in {how}, in another terminal. " if isinstance(error, LoginNeeded) else ""
        text = f"{said}\n{advice}Try again?"
        return [events.QuestionAsked(agent=effect.agent, topic=Topic.RETRY, text=text)]
    if isinstance(error, AgentLost) and effect.scope.task:
        return [events.IntentYielded(cause="lease", detail=said)]
    return [events.VerdictReached.of(False, said)]
