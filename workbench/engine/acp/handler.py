"""The handler for a hosted agent's turn: start the process, prompt it and record the result."""

from __future__ import annotations

import time
from asyncio import to_thread
from dataclasses import replace
from typing import TYPE_CHECKING

from workbench import events
from workbench.agents.acp.listener import (
    AgentDeclined,
    AgentLost,
    HostedAgentError,
    LoginNeeded,
    TurnResult,
)
from workbench.agents.acp.project_settings import find_settings, is_settings_path
from workbench.agents.acp.prompt import next_prompt
from workbench.agents.external import HostedAgent
from workbench.agents.images import NO_VISION
from workbench.agents.stuck import detect_stuck
from workbench.agents.tools.base import Attachment
from workbench.agents.tools.finish import Finish
from workbench.agents.tools.registry import TOOLS
from workbench.engine.acp.turn import Turn
from workbench.engine.handlers.customizations import place_skills
from workbench.engine.runtime.commands import job_for, job_listener, setup_failure
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.events import SESSION_SCOPE, TaskScope, Topic
from workbench.events.messages import Usage
from workbench.sessions.scheduler.approvals import agent_settings_question
from workbench.sessions.scheduler.effects import HostTurn
from workbench.workspace.jobs import JobRunner
from workbench.workspace.sandbox import AgentProgram, Command
from workbench.workspace.worktree import Worktree

if TYPE_CHECKING:
    from workbench.agents.acp.connection import AcpConnection

_NO_TOOLS = (
    "The agent never listed the tools of the MCP server `workbench`, so it could not use them. "
    "Check that the agent supports MCP servers, and that its settings do not turn them off."
)


async def host_turn(context: Context, effect: HostTurn) -> Outcome:
    state, scope = context.state, effect.scope
    agent, started = state.agents[effect.agent], time.monotonic()
    is_task, token = isinstance(scope, TaskScope), state.token(scope)
    program = context.programs.agent(effect.model.name)
    if await _will_reload_settings(context, effect, program):
        context.hosted.dismiss(scope)
    worktree, (commit, tree) = await context.worktrees.of(scope), state.files(scope)
    job = job_for(context, scope, commit, tree, _command(context, effect, program))
    runner = JobRunner(worktree, context.sandbox, job_listener(context, scope))
    job = job if is_task else replace(job, setup=None, detected_setup=None)
    setup_failure(context, job, await runner.prepare(job))
    if not await _check_trust(context, effect, program, worktree):
        return []
    await to_thread(worktree.prepare_for_command, commit, keep_changes=is_task)
    turn, ending, error = Turn(context, effect, worktree), None, None
    try:
        connection = await _connection(context, effect, program, runner, job.command)
        turn.recorder.stop = connection.stop
        ending = await _prompt(context, effect, connection, turn)
        if ending.reason == "end_turn" and not (turn.recorder.is_over or connection.has_our_tools):
            raise HostedAgentError(_NO_TOOLS)
    except HostedAgentError as raised:
        error = raised
    finally:
        if error or not ending:  # after an error or an interruption, it must not write again
            context.hosted.dismiss(scope)
    await turn.close()
    ended = events.TurnEnded(
        agent=agent.name,
        reason=ending.reason if ending else "error",
        usage=ending.usage if ending else Usage(),
        seconds=round(time.monotonic() - started, 3),
    )
    if error:
        return [
            ended,
            *([] if turn.recorder.is_over else _after_error(context, effect, program, error)),
        ]
    connection.told, connection.tree = len(agent.history), state.files(scope)[1]
    context.gate.record_outcome(scope, token, [*turn.recorder.last_events(ended.reason), ended])
    if not _has_next_turn(context, effect):
        context.hosted.dismiss(scope)
    return []


async def _prompt(
    context: Context, effect: HostTurn, connection: AcpConnection, turn: Turn
) -> TurnResult:
    """Send the agent its next prompt, with the images that it has not seen if it can see any."""
    agent, model = context.state.agents[effect.agent], effect.model.origin
    text = next_prompt(agent, connection.told)
    await place_skills(context, effect.scope, text)
    images = [image for message in agent.messages[connection.told :] for image in message.images]
    if images and not connection.has_vision:
        if model not in context.state.without_vision:
            refused = events.ImagesRefused(
                model=model, reason="The agent does not accept images over ACP."
            )
            context.gate.record(SESSION_SCOPE, refused)
        return await connection.prompt(f"{text}\n\n[An image came with this. {NO_VISION}]", turn)
    read = context.objects.read
    sent = [Attachment(image.media_type, await to_thread(read, image.blob)) for image in images]
    return await connection.prompt(text, turn, sent)


def _has_next_turn(context: Context, effect: HostTurn) -> bool:
    """Return whether the agent will have another turn in its worktree.

    If it does not, its process must end. Claude Code watches its settings even while it is idle,
    and would run the hooks that the next agent or command wrote there.
    """
    run, agent = context.state.run(effect.scope), context.state.agents[effect.agent]
    is_finishing = any(call.name == Finish.tool_name for call in agent.pending)
    stuck = detect_stuck(agent)
    return run.agent == agent.name and not is_finishing and not (stuck and stuck.is_final)


async def _will_reload_settings(context: Context, effect: HostTurn, program: HostedAgent) -> bool:
    """Return whether updating the worktree would change settings under a running agent."""
    running = context.hosted.find(
        effect.scope, effect.agent, effect.model.name, _tools(context, effect)
    )
    if not (running and running.tree):
        return False
    tree = context.state.files(effect.scope)[1]
    changes = await to_thread(context.objects.differences, running.tree, tree)
    return any(is_settings_path(change.path, program.project_settings) for change in changes)


def _tools(context: Context, effect: HostTurn) -> list[str]:
    names = context.state.agents[effect.agent].tools
    return [name for name in names if name in TOOLS and TOOLS[name].for_hosted_agents]


async def _check_trust(
    context: Context, effect: HostTurn, program: HostedAgent, worktree: Worktree
) -> bool:
    """Return whether the agent settings in the worktree are trusted, and ask if they are not."""
    found = await to_thread(find_settings, worktree.files, worktree.git, program.project_settings)
    question = agent_settings_question(context.state, found.values())
    if question:
        context.hosted.dismiss(effect.scope)
        if question not in context.state.questions.values():
            context.gate.record(SESSION_SCOPE, question)
    return not question


def _command(context: Context, effect: HostTurn, program: HostedAgent) -> Command:
    agent = AgentProgram(program.argv(), program.folder_paths())
    values = program.variables(sandboxed=context.sandbox.confines)
    values["WORKBENCH_AGENT"] = effect.agent
    return Command("", program.timeout, values, network=True, agent=agent)


async def _connection(
    context: Context, effect: HostTurn, program: HostedAgent, runner: JobRunner, command: Command
) -> AcpConnection:
    tools = _tools(context, effect)
    if running := context.hosted.find(effect.scope, effect.agent, effect.model.name, tools):
        return running
    launch = await to_thread(context.sandbox.launch, runner.worktree, runner.placed(command))
    key = (effect.scope, effect.agent, effect.model.name)
    connection = await context.hosted.start(key, program, launch, tools)
    await connection.begin(context.sandbox.files(runner.worktree), program)
    await _configure(context, effect, program, connection)
    return connection


async def _configure(
    context: Context, effect: HostTurn, program: HostedAgent, connection: AcpConnection
) -> None:
    """Set the agent's model, mode and effort. It can work without the last two."""
    if program.model and (why := await connection.choose("model", program.model)):
        raise HostedAgentError(f"The agent's model cannot be set to '{program.model}'. {why}")
    wanted = (("mode", "mode", program.mode), ("effort", "thought_level", effect.model.effort))
    for name, category, value in wanted:
        if value and (why := await connection.choose(category, value)):
            notice = f"The {name} of {effect.model.name} cannot be set to '{value}'. {why}"
            context.notify_once(notice)


def _after_error(
    context: Context, effect: HostTurn, program: HostedAgent, error: HostedAgentError
) -> list[events.Event]:
    """Return the events to record after an agent's error. Only its own task waits or fails."""
    message = f"{effect.model.name}, as {effect.agent}, stopped. {error}"
    if isinstance(error, AgentDeclined):
        how = (
            f"with `{program.login}`" if program.login else "as the agent's documentation describes"
        )
        advice = f"Log in {how}, in another terminal. " if isinstance(error, LoginNeeded) else ""
        text = f"{message}\n{advice}Try again?"
        return [events.QuestionAsked(agent=effect.agent, topic=Topic.RETRY, text=text)]
    if isinstance(error, AgentLost) and isinstance(effect.scope, TaskScope):
        return [events.IntentYielded(cause="lease", detail=message)]
    return [events.VerdictReached.of(False, message)]
