"""Which effects need the user's approval before they start."""

from __future__ import annotations

from collections.abc import Iterator

from workbench import events
from workbench.events import QuestionAsked, TaskScope, Topic
from workbench.events.roles import is_hosted
from workbench.events.settings import Settings
from workbench.sessions.scheduler.effects import Action, CallTool, Effect, HostTurn, command_of
from workbench.sessions.state.questions import open_questions
from workbench.sessions.state.session import State


def require_approval(state: State, effect: Effect) -> Action:
    """Return `effect` if it is approved, the question or refusal to record, or None to wait."""
    for question in filter(None, _standing_questions(state, effect)):
        if (question.topic, question.command) not in state.consents:
            return None if question in state.questions.values() else question
    return _require_call_approval(state, effect) if isinstance(effect, CallTool) else effect


def settle_question(state: State) -> events.Event | None:
    """Return the event that closes a question which needs no answer from the user now."""
    for goal in state.open_goals:
        if goal.question and state.is_plan_queried(goal):
            return goal.scope.stamp(events.QuestionWithdrawn(question=goal.question))
    given = {"yes": state.options.yes, "trust": state.options.trust}
    for question in open_questions(state):
        if question.approving_flag and given[question.approving_flag]:
            return question.answer(yes=True).model_copy(update={"by": "flag"})
        if state.settings.approve_small_plans and len(question.plan or ()) == 1:
            return question.answer(yes=True).model_copy(update={"by": "setting"})
    return None


def _standing_questions(state: State, effect: Effect) -> Iterator[QuestionAsked | None]:
    settings, commands = state.settings, _standing_commands(state, effect)
    if commands and any(line in settings.from_repository for line in settings.openings.values()):
        yield trust_question(settings, sandboxed=state.options.sandboxed)
    yield from (_standing_question(state, command) for command in commands if command)


def _standing_commands(state: State, effect: Effect) -> list[str | None]:
    """Return the commands of `effect` that are approved once for the whole session."""
    setup = state.settings.setup
    if isinstance(effect, HostTurn):  # we never see its commands, so it is approved as a whole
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
    """Return what to ask before the repository's own commands leave the sandbox, if anything."""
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
    return command in (settings.setup, *settings.openings.values()) or is_hosted(command)


def _standing_question(state: State, command: str) -> QuestionAsked | None:
    """Return what to ask about a command from the settings, the runbook or a plan, if anything."""
    settings, sandboxed = state.settings, state.options.sandboxed
    if command in settings.from_repository and (_has_network(settings, command) or not sandboxed):
        return trust_question(settings, sandboxed=sandboxed)
    if not sandboxed:
        text = f"There is no sandbox. Run this on the agents' work, now and later?\n{command}"
        return QuestionAsked(topic=Topic.COMMAND, text=text, command=command)
    return None
