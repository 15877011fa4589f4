"""The limits that can delay an effect: stepping, breakpoints, concurrency and the budget."""

from __future__ import annotations

from workbench import events
from workbench.events import SESSION_SCOPE, Reason, TaskScope
from workbench.sessions.scheduler.approvals import require_approval
from workbench.sessions.scheduler.candidates import confine_to_candidate
from workbench.sessions.scheduler.effects import (
    Action,
    CallModel,
    CallTool,
    CheckNewTests,
    Effect,
    InFlight,
    agent_of,
    command_of,
)
from workbench.sessions.state.breakpoints import hit_before_step
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State


def apply_limits(state: State, effect: Effect, busy: InFlight) -> Action:
    """Return `effect` if it may start, a decision that must come first, or None if it must wait."""
    if state.options.step:
        if busy or _has_stepped(state, effect) or not _is_stepped(state, effect):
            return None
    elif stop := _breakpoint(state, effect):
        return stop
    if not _has_capacity(state, effect, busy):
        return None
    if (approved := require_approval(state, effect)) is not effect:
        return approved
    return _within_budget(state, effect, busy) if isinstance(effect, CallModel) else effect


def _has_stepped(state: State, effect: Effect) -> bool:
    """Return whether the step that the user asked for ends before `effect`."""
    if not state.stepped:
        return False
    if not (until := state.options.step_until) or state.has_left_stage:
        return True
    if until == "model" and isinstance(effect, CallModel):
        return True
    return effect.scope not in (state.stepped, SESSION_SCOPE)


def _is_stepped(state: State, effect: Effect) -> bool:
    """Return whether `effect` is the stepped agent's, or one that its goal or task needs first."""
    if not (name := state.options.step_agent) or effect.scope == SESSION_SCOPE:
        return True
    if agent := agent_of(effect):
        return agent == name
    run = state.run_of(name)
    return run is not None and run.scope == effect.scope


def _breakpoint(state: State, effect: Effect) -> events.PauseRequested | None:
    run, agent = state.run(effect.scope), agent_of(effect)
    if not (effect.is_step and run) or run.at_breakpoint:
        return None
    call = effect.call if isinstance(effect, CallTool) else None
    if not (hit := hit_before_step(state, run, agent, call)):
        return None
    who = agent or (run.id if isinstance(run, TaskRun) else "the session")
    detail = f"Stopped before a step of {who}, at {hit}."
    return effect.scope.stamp(
        events.PauseRequested(reason=Reason.BREAKPOINT, detail=detail, breakpoint=hit)
    )


def _has_capacity(state: State, effect: Effect, busy: InFlight) -> bool:
    settings = state.settings
    tasks = sum(isinstance(scope, TaskScope) for scope in busy)
    if isinstance(effect.scope, TaskScope) and tasks >= settings.jobs:
        return False
    if command_of(effect) and settings.executor == "local":
        # A run of new tests on their base must never delay another command, so it uses no job. It
        # is therefore skipped if commands run one at a time in order to share a server.
        if isinstance(effect, CheckNewTests) and settings.ports and settings.command_jobs == 1:
            return False
        others = (other for other in busy.values() if not isinstance(other, CheckNewTests))
        return sum(bool(command_of(other)) for other in others) < settings.command_jobs
    return True


def _within_budget(state: State, call: CallModel, busy: InFlight) -> Action:
    """Return `call` if the limits on calls and cost allow it, or else a pause or None to wait."""
    settings, usage = state.settings, state.usage
    if state.agents[call.agent].usage.calls >= settings.max_calls:
        spent = f"{call.agent} has reached its limit of {settings.max_calls} model calls"
        stop = events.PauseRequested(reason=Reason.BUDGET, detail=f"{spent}. Raise --max-calls.")
        end = confine_to_candidate(state, call.scope, stop)
        return stop if end is stop else call.scope.stamp(end)
    if settings.budget is None:
        return call
    # A call's cost is known only afterwards, so each is assumed to match the most expensive so far.
    in_flight = sum(isinstance(other, CallModel) for other in busy.values())
    if usage.known_cost + (in_flight + 1) * usage.max_cost <= settings.budget:
        return call
    spent = (
        f"${usage.known_cost:.2f} is spent, and the next call could exceed ${settings.budget:.2f}"
    )
    stop = events.PauseRequested(reason=Reason.BUDGET, detail=f"{spent}. Raise --budget.")
    return None if in_flight else stop
