"""What can hold up an effect that is due: stepping, breakpoints, limits and consent."""

from __future__ import annotations

from collections.abc import Mapping

from workbench import events
from workbench.events import Reason, Scope
from workbench.sessions.scheduler.approvals import (
    command_of,
    permit,
    permit_host,
    permit_use,
    use_of,
)
from workbench.sessions.scheduler.effects import (
    Action,
    CallModel,
    CallTool,
    Effect,
    HostTurn,
    agent_of,
)
from workbench.sessions.state.breakpoints import hit_by
from workbench.sessions.state.session import State


def clear(state: State, effect: Effect, busy: Mapping[Scope, Effect]) -> Action:
    """`effect` if it may start, or the decision that comes first, or None if it must wait."""
    run = state.run(effect.scope)
    if state.options.step:
        if busy or state.has_stepped or not _is_stepped(state, effect):
            return None
    elif run and not run.at_breakpoint and (hit := hit_by(state, effect)):
        who = agent_of(effect) or effect.scope.task or "the session"
        detail = f"Stopped before a step of {who}, at {hit}."
        stop = events.PauseRequested(reason=Reason.BREAKPOINT, detail=detail, breakpoint=hit)
        return effect.scope.stamp(stop)
    if effect.scope.task and sum(bool(scope.task) for scope in busy) >= state.settings.jobs:
        return None
    if isinstance(effect, CallModel):
        allowed = permit_host(state, effect) if isinstance(effect, HostTurn) else effect
        return _within_limits(state, effect, busy) if allowed is effect else allowed
    if isinstance(effect, CallTool) and (use := use_of(state, effect)):
        return permit_use(state, effect, use)
    if command_of(state, effect):
        running = sum(bool(command_of(state, other)) for other in busy.values())
        has_room = running < state.settings.command_jobs or state.settings.executor != "local"
        return permit(state, effect) if has_room else None
    return effect


def _is_stepped(state: State, effect: Effect) -> bool:
    """Whether `effect` is the chosen agent's, or something that its goal or task needs first."""
    if not (name := state.options.step_agent) or effect.scope == Scope():
        return True
    if agent := agent_of(effect):
        return agent == name
    run = state.run_of(name)
    return run is not None and run.scope == effect.scope


def _within_limits(state: State, call: CallModel, busy: Mapping[Scope, Effect]) -> Action:
    settings, usage = state.settings, state.usage
    if state.agents[call.agent].usage.calls >= settings.max_calls:
        spent = f"{call.agent} has made its {settings.max_calls} model calls"
        return events.PauseRequested(reason=Reason.BUDGET, detail=f"{spent}. Raise --max-calls.")
    if settings.budget is None:
        return call
    # A call's cost is known only afterwards, so each is expected to cost as much as the dearest.
    in_flight = sum(isinstance(other, CallModel) for other in busy.values())
    if usage.known_cost + (in_flight + 1) * usage.max_cost <= settings.budget:
        return call
    spent = f"${usage.known_cost:.2f} is spent, and the next call could pass ${settings.budget:.2f}"
    stop = events.PauseRequested(reason=Reason.BUDGET, detail=f"{spent}. Raise --budget.")
    return None if in_flight else stop
