"""Which commands need the user's word before they run."""

from __future__ import annotations

import json

from workbench import events
from workbench.agents.mcp.toolset import Use, use_in
from workbench.agents.tools import RunShell, parse_call
from workbench.events import QuestionAsked, Topic
from workbench.events.roles import is_hosted
from workbench.events.settings import Settings
from workbench.sessions.scheduler.effects import (
    Action,
    CallTool,
    Effect,
    HostTurn,
    RunCheck,
    RunCommand,
)
from workbench.sessions.state.session import State
from workbench.text import clip

_COVERED_BY_YES = (Topic.STAGE, Topic.COMMAND, Topic.NETWORK, Topic.TOOL)


def command_of(state: State, effect: Effect) -> RunShell | None:
    """The command that an effect runs, if it runs one."""
    if isinstance(effect, RunCheck | RunCommand):
        return RunShell.model_construct(command=effect.command)
    if isinstance(effect, CallTool) and effect.call.name == RunShell.tool:
        tool = parse_call(effect.call, state.agents[effect.agent].tools)
        return tool if isinstance(tool, RunShell) else None
    return None


def use_of(state: State, effect: Effect) -> Use | None:
    """The MCP tool that an effect calls, if it calls one."""
    if isinstance(effect, CallTool):
        return use_in(effect.call, state.agents[effect.agent].tools)
    return None


def permit(state: State, effect: Effect) -> Action:
    """`effect` if its command may run, or the question to ask, or None while that is open."""
    command = command_of(state, effect)
    assert command
    if not isinstance(effect, CallTool):
        return _permit_standing(state, effect, command.command)
    if (allowed := _permit_standing(state, effect)) is not effect:
        return allowed
    if not state.options.sandboxed:
        topic, wish = Topic.COMMAND, "wants to run this, with no sandbox"
    elif command.network:
        topic, wish = Topic.NETWORK, "wants the network"
    else:
        return effect
    return _permit_call(state, effect, topic, f"{wish}:\n{command.command}", command.command)


def permit_host(state: State, effect: HostTurn) -> Action:
    """A hosted agent runs commands that we never see, so it is agreed to as a whole."""
    return _permit_standing(state, effect, effect.model, sets_up=bool(effect.scope.task))


def permit_use(state: State, effect: CallTool, use: Use) -> Action:
    """The first use of each MCP tool is a question, since its server is outside the sandbox."""
    if (Topic.TOOL, use.name) in state.consents:
        return effect
    arguments = clip(json.dumps(use.arguments, ensure_ascii=False), 2000)
    wish = f"wants to use {use.name}, now and later in this session:\n{arguments}"
    return _permit_call(state, effect, Topic.TOOL, wish, use.name)


def answer_by_flag(state: State) -> events.QuestionAnswered | None:
    for number, asked in state.questions.items():
        by_yes = state.options.yes and asked.topic in _COVERED_BY_YES
        if by_yes or (state.options.trust and asked.topic is Topic.TRUST):
            return asked.scope.stamp(events.QuestionAnswered(question=number, yes=True, by="flag"))
    return None


def trust_question(settings: Settings, *, sandboxed: bool) -> QuestionAsked | None:
    """What the user must agree to before the repository's own commands leave the sandbox."""
    if not sandboxed and settings.from_repository:
        wish, commands = "its own commands outside a sandbox", "\n".join(settings.from_repository)
    elif online := [text for text in settings.from_repository if _has_network(settings, text)]:
        wish, commands = "this with the network", "\n".join(online)
    else:
        return None
    text = f"Trust this repository to run {wish}?\n{commands}"
    return QuestionAsked(topic=Topic.TRUST, text=text, command=text)


def _has_network(settings: Settings, command: str) -> bool:
    return command == settings.setup or is_hosted(command)


def _standing_question(state: State, command: str) -> QuestionAsked | None:
    """What to ask, once for the session, about a command from the settings, runbook or plan."""
    settings, sandboxed = state.settings, state.options.sandboxed
    if command in settings.from_repository and (_has_network(settings, command) or not sandboxed):
        return trust_question(settings, sandboxed=sandboxed)
    if not sandboxed:
        text = f"There is no sandbox. Run this on the agents' work, now and later?\n{command}"
        return QuestionAsked(topic=Topic.COMMAND, text=text, command=command)
    return None


def _permit_standing(
    state: State, effect: Effect, command: str | None = None, *, sets_up: bool = True
) -> Action:
    texts = filter(None, [state.settings.setup if sets_up else None, command])
    for question in filter(None, (_standing_question(state, text) for text in texts)):
        if (question.topic, question.command) not in state.consents:
            return None if question in state.questions.values() else question
    return effect


def _permit_call(state: State, effect: CallTool, topic: Topic, wish: str, subject: str) -> Action:
    run = state.run(effect.scope)
    answer = run.answer if run else None
    if (topic, None) in state.consents or (answer and answer.yes):
        return effect
    if answer:
        result = f"Not run: the user did not allow it. {answer.text}".strip()
        refused = events.ToolFinished.of(effect.agent, effect.call, result, ok=False)
        return effect.scope.stamp(refused)
    text = f"{effect.agent} {wish}"
    return effect.scope.stamp(
        QuestionAsked(agent=effect.agent, topic=topic, text=text, command=subject)
    )
