"""Which effects need the user's approval before they start."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from workbench import events
from workbench.agents.acp.project_settings import is_settings_line
from workbench.events import QuestionAsked, TaskScope, Topic
from workbench.events.roles import is_hosted
from workbench.events.settings import Settings
from workbench.sessions.scheduler.effects import Action, CallTool, Effect, HostTurn, command_of
from workbench.sessions.state.questions import open_questions
from workbench.sessions.state.session import State


def require_approval(state: State, effect: Effect) -> Action:
    """Return `effect` if it is approved, the question or refusal to record, or None to wait."""
    for question in filter(None, _session_wide_questions(state, effect)):
        if (question.topic, question.command) not in state.consents:
            return None if question in state.questions.values() else question
    if isinstance(effect, HostTurn) and any(map(_is_about_new_settings, state.questions.values())):
        return None
    return _require_call_approval(state, effect) if isinstance(effect, CallTool) else effect


def close_question(state: State) -> events.Event | None:
    """Return the event that closes a question which needs no answer from the user now."""
    for goal in state.open_goals:
        if goal.question and state.is_plan_queried(goal):
            return goal.scope.stamp(events.QuestionWithdrawn(question=goal.question))
    given = {"yes": state.options.yes, "trust": state.options.trust}
    for question in open_questions(state):
        flag = None if _is_about_new_settings(question.asked) else question.approving_flag
        if flag and given[flag]:
            return question.answer(yes=True).model_copy(update={"by": "flag"})
        is_optional = question.asked.topic is Topic.CUSTOMIZATIONS
        if is_optional and not state.options.asks_optional_questions:
            return question.answer(yes=state.options.trusts_all).model_copy(update={"by": "flag"})
        if state.settings.approve_small_plans and len(question.plan or ()) == 1:
            return question.answer(yes=True).model_copy(update={"by": "setting"})
    return None


def agent_settings_question(state: State, lines: Iterable[str]) -> QuestionAsked | None:
    """Return what to ask about the agent settings in a worktree, unless all of them are trusted.

    Those that the session began with are part of `trust_question`. Any others may be an agent's
    work, so only a person can trust them.
    """
    given = (text for topic, text in state.consents if topic is Topic.TRUST and text)
    trusted = {line for text in given for line in text.splitlines()}
    if not (new := "\n".join(line for line in lines if line not in trusted)):
        return None
    text = (
        "Trust these new or changed settings? A task may have written them. A hosted agent runs "
        f"what they name, with the network and your keys.\n{new}"
    )
    return QuestionAsked(topic=Topic.TRUST, text=text, command=new)


def _is_about_new_settings(asked: QuestionAsked) -> bool:
    return asked.topic is Topic.TRUST and is_settings_line(asked.command)


def _session_wide_questions(state: State, effect: Effect) -> Iterator[QuestionAsked | None]:
    settings, commands = state.settings, _session_wide_commands(state, effect)
    if commands and any(line in settings.from_repository for line in settings.openings.values()):
        yield trust_question(settings, sandboxed=state.options.sandboxed)
    if isinstance(effect, HostTurn) and any(map(is_settings_line, settings.from_repository)):
        yield trust_question(settings, sandboxed=state.options.sandboxed)
    yield from (_session_wide_question(state, command) for command in commands if command)


def _session_wide_commands(state: State, effect: Effect) -> list[str | None]:
    """Return the commands of `effect` that are approved once for the whole session."""
    setup = state.settings.setup
    if isinstance(effect, HostTurn):  # its commands are not visible, so approve the agent
        return [setup if isinstance(effect.scope, TaskScope) else None, effect.model.name]
    if not (command := command_of(effect)):
        return []
    return [setup] if isinstance(effect, CallTool) else [setup, command]


def _require_call_approval(state: State, effect: CallTool) -> Action:
    if not (approval := effect.tool.approval(sandboxed=state.options.sandboxed)):
        return effect
    if {(approval.topic, None), (approval.topic, approval.subject)} & state.consents:
        return effect
    answer = state.run(effect.scope).answer_to(approval.topic, effect.agent, approval.subject)
    if not answer:
        text = f"{effect.agent} {approval.request}"
        return effect.scope.stamp(
            QuestionAsked(
                agent=effect.agent, topic=approval.topic, text=text, command=approval.subject
            )
        )
    if answer.yes:
        return effect
    result = f"Not run: the user did not allow it. {answer.text}".strip()
    return effect.scope.stamp(events.ToolFinished.of(effect.agent, effect.call, result, ok=False))


def trust_question(settings: Settings, *, sandboxed: bool) -> QuestionAsked | None:
    """Return the question to ask before the repository's commands leave the sandbox, if any."""
    if not sandboxed and settings.from_repository:
        what, commands = "its own commands outside a sandbox", "\n".join(settings.from_repository)
    elif online := [text for text in settings.from_repository if _has_network(settings, text)]:
        what, commands = "this with the network", "\n".join(online)
        if not set(online).isdisjoint(settings.openings.values()):
            what = "commands with this access to your machine or the network"
    else:
        return None
    text = f"Trust this repository to run {what}?\n{commands}"
    return QuestionAsked(topic=Topic.TRUST, text=text, command=text)


def _has_network(settings: Settings, command: str) -> bool:
    is_for_an_agent = is_hosted(command) or is_settings_line(command)
    online = (settings.setup, settings.serve, *settings.openings.values())
    return is_for_an_agent or command in online


def _session_wide_question(state: State, command: str) -> QuestionAsked | None:
    """Return the question to ask about a command from the settings, runbook or plan, if any."""
    settings, sandboxed = state.settings, state.options.sandboxed
    if command in settings.from_repository and (_has_network(settings, command) or not sandboxed):
        return trust_question(settings, sandboxed=sandboxed)
    if not sandboxed:
        text = f"There is no sandbox. Run this on the agents' work, now and later?\n{command}"
        return QuestionAsked(topic=Topic.COMMAND, text=text, command=command)
    return None
