"""Breakpoints: conditions on the next step, or on the last event."""

from __future__ import annotations

import math
import posixpath
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from workbench import events
from workbench.errors import WorkbenchError
from workbench.events.base import EVENT_TYPES
from workbench.events.intents import Change
from workbench.events.messages import ToolCall
from workbench.events.roles import is_mcp, role_of
from workbench.runbooks.model import Confirm, FanOut
from workbench.sessions.state.runs import Run, TaskRun
from workbench.sessions.state.session import State
from workbench.text import suggestion

_KEYS = ("agent", "tool", "path", "stage", "event", "cost")


class _Moment(NamedTuple):
    cost: float
    agent: str | None
    stage: str | None
    tool: str | None = None
    paths: tuple[str, ...] = ()
    event: str | None = None


@lru_cache(maxsize=256)
def parse(spec: str) -> dict[str, str]:
    """Return the conditions of a breakpoint such as `agent=coder:a,tool=edit_file`."""
    conditions: dict[str, str] = {}
    for condition in spec.split(","):
        key, _, value = (part.strip() for part in condition.partition("="))
        if key not in _KEYS:
            raise _bad(spec, f"'{key}' is not a condition", suggestion(key, _KEYS))
        if not value or key in conditions:
            raise _bad(spec, f"'{key}' needs one value", "Write it as agent=coder:a,tool=run.")
        conditions[key] = value
    return conditions


def validate(spec: str, stages: Collection[str], tools: Collection[str]) -> None:
    """Raise `WorkbenchError` if the breakpoint could never be hit."""
    for key, value in parse(spec).items():
        valid = {"tool": tools, "event": tuple(EVENT_TYPES), "stage": stages}.get(key)
        if valid is not None and value not in valid and not (key == "tool" and is_mcp(value)):
            raise _bad(spec, f"there is no {key} '{value}'", suggestion(value, valid))
        if key == "cost" and not math.isfinite(_dollars(value)):
            raise _bad(spec, f"'{value}' is not an amount", "Write it as cost=2.50.")


def hit_before_step(state: State, run: Run, agent: str | None, call: ToolCall | None) -> str | None:
    """Return the breakpoint that stops the session before a step of `run`, if one does."""
    if not state.settings.breakpoints:
        return None
    path = (call.parsed() or {}).get("path") if call else None
    paths = (posixpath.normpath(path),) if isinstance(path, str) else ()
    is_landing = isinstance(run, TaskRun) and run.id in state.landing_queue
    stage = None if is_landing else run.position.stage
    moment = _Moment(state.usage.known_cost, agent, stage, call.name if call else None, paths)
    return next(_matching(state, moment), None)


def hit_after_event(state: State, event: events.Event) -> str | None:
    """Return the breakpoint that stops the session after `event`, if one does."""
    if not state.settings.breakpoints or isinstance(event, events.PauseRequested):
        return None
    run, change = state.run(event.scope), getattr(event, "change", None)
    stage, cost = run.position.stage if run else None, state.usage.known_cost
    tool = event.tool if isinstance(event, events.ToolFinished) else None
    paths = change.paths if isinstance(change, Change) else ()
    moments = [_Moment(cost, event.agent, stage, tool, paths, event.type)]
    if run and isinstance(event, events.StageEntered):
        first = state.stage(run).parts[:1]
        if not first or isinstance(first[0], Confirm | FanOut):  # it has no step to stop before
            moments.append(_Moment(0, None, stage))
    return next((spec for moment in moments for spec in _matching(state, moment)), None)


def _matching(state: State, moment: _Moment) -> Iterator[str]:
    for spec in state.settings.breakpoints:
        conditions = parse(spec)
        if spec in state.spent_breakpoints or conditions.get("event") != moment.event:
            continue
        if all(_holds(key, value, moment) for key, value in conditions.items()):
            yield spec


def _holds(key: str, value: str, moment: _Moment) -> bool:
    match key:
        case "agent":
            name = moment.agent or ""
            return bool(name) and (fnmatchcase(name, value) or role_of(name) == value)
        case "path":
            folder = f"{value.rstrip('/')}/"
            return any(
                p == value or fnmatchcase(p, value) or p.startswith(folder) for p in moment.paths
            )
        case "cost":
            return moment.cost >= _dollars(value)
    return bool(getattr(moment, key) == value)


def _dollars(value: str) -> float:
    try:
        return float(value.removeprefix("$"))
    except ValueError:
        return math.nan


def _bad(spec: str, problem: str, hint: str) -> WorkbenchError:
    return WorkbenchError(f"In the breakpoint '{spec}', {problem}.", hint)
