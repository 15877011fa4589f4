"""Who carries out each effect, and how long it may take."""

from __future__ import annotations

from collections.abc import Awaitable

from workbench.engine.acp import handler
from workbench.engine.handlers import (
    checks,
    compaction,
    land,
    model,
    prompt,
    rebase,
    tasks,
    tools,
    writes,
)
from workbench.engine.runtime.commands import SETUP_SECONDS
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.sessions.scheduler import effects
from workbench.sessions.scheduler.approvals import command_of, use_of
from workbench.sessions.state.session import State

LEASE_SECONDS = 600.0
"""What a step gets for its git and file work, on top of the time limits of its commands."""


def perform(context: Context, effect: effects.Effect) -> Awaitable[Outcome]:
    match effect:
        case effects.StartAgent():
            return prompt.start_agent(context, effect)
        case effects.HostTurn():
            return handler.host_turn(context, effect)
        case effects.Summarise():
            return compaction.summarise(context, effect)
        case effects.CallModel():
            return model.call_model(context, effect)
        case effects.CallTool():
            return tools.call_tool(context, effect)
        case effects.RecoverCall():
            return tools.recover(context, effect)
        case effects.ListTasks():
            return tasks.list_tasks(context, effect)
        case effects.RunCommand():
            return writes.run_stage_command(context, effect)
        case effects.RunCheck():
            return checks.run_check(context, effect)
        case effects.CheckFile():
            return checks.check_file(context, effect)
        case effects.Rebase():
            return rebase.rebase(context, effect)
        case effects.ApplyUserEdit():
            return writes.apply_user_edit(context, effect)
        case effects.PrepareLanding():
            return land.prepare_landing(context, effect)
        case effects.Land():
            return land.land(context, effect)
    raise TypeError(effect)


def lease(state: State, effect: effects.Effect) -> float | None:
    """How long a task may hold its claims for `effect`, on a clock that stops while we sleep."""
    if isinstance(effect, effects.CallModel):
        return None  # backing off is waiting, and a stalled stream has its own limit
    if use_of(state, effect):
        return None  # its server has a time limit of its own
    if not (command := command_of(state, effect)):
        return LEASE_SECONDS
    if state.settings.executor != "local":
        return None  # waiting for a node expires nothing, and there the time limits hold
    limit = command.seconds if isinstance(effect, effects.CallTool) else state.settings.test_timeout
    setup = SETUP_SECONDS if state.settings.setup else 0
    return LEASE_SECONDS + 2 * (limit + setup)  # a failed test run is repeated once
