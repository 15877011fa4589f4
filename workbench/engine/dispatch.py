"""The handler and the time limit of each effect."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

from workbench.engine.handlers import customizations, guidance, model, prompt
from workbench.engine.runtime.commands import SETUP_SECONDS
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.sessions.scheduler import effects
from workbench.sessions.scheduler.effects import Effect, command_of
from workbench.sessions.state.session import State

Handler = Callable[[Context, Any], Awaitable[Outcome]]

LEASE_SECONDS = 600.0
"""The time that a step gets for git and file work, on top of the timeouts of its commands."""


async def _host_turn(context: Context, effect: effects.HostTurn) -> Outcome:
    from workbench.engine.acp.handler import host_turn  # most sessions have no hosted agent

    return await host_turn(context, effect)


_HANDLERS: dict[type[Effect], Handler] = {
    effects.LoadCustomizations: customizations.load_customizations,
    effects.StartAgent: prompt.start_agent,
    effects.GiveInstructions: guidance.give_instructions,
    effects.CallModel: model.call_model,
    effects.HostTurn: _host_turn,
}
"""The handlers that lead to a session's first request, which need not wait for the others."""


@cache
def later_handlers() -> dict[type[Effect], Handler]:
    """Import and return the other handlers."""
    from workbench.engine.handlers import (
        candidates,
        checks,
        compaction,
        land,
        rebase,
        sharing,
        tasks,
        tools,
        writes,
    )

    return {
        effects.Summarise: compaction.summarise,
        effects.CallTool: tools.call_tool,
        effects.RecoverCall: tools.recover_call,
        effects.RetryChange: tools.retry_change,
        effects.ListTasks: tasks.list_tasks,
        effects.RunCommand: writes.run_stage_command,
        effects.ApplyUserEdit: writes.apply_user_edit,
        effects.RunCheck: checks.run_check,
        effects.MeasureCandidate: candidates.measure_candidate,
        effects.Compare: candidates.compare,
        effects.CheckNewTests: checks.check_new_tests,
        effects.CheckFile: checks.check_file,
        effects.Rebase: rebase.rebase,
        effects.PrepareLanding: land.prepare_landing,
        effects.ShowSharedChanges: sharing.show_shared_changes,
        effects.StartReview: sharing.start_review,
        effects.Land: land.land,
    }


async def perform(context: Context, effect: Effect) -> Outcome:
    handler = _HANDLERS.get(type(effect)) or later_handlers()[type(effect)]
    return await handler(context, effect)


def lease(state: State, effect: Effect) -> float | None:
    """Return how many seconds a task may hold its claims for `effect`, or None for no limit."""
    tool = effect.tool if isinstance(effect, effects.CallTool) else None
    if isinstance(effect, effects.CallModel) or (tool and tool.has_own_timeout):
        return None
    if not command_of(effect):
        return LEASE_SECONDS
    if state.settings.executor != "local":
        return None  # waiting for a node expires nothing, and the node enforces the timeouts
    timeout = (
        tool.shell_command.timeout if tool and tool.shell_command else state.settings.test_timeout
    )
    setup = SETUP_SECONDS if state.settings.setup else 0
    return LEASE_SECONDS + 3 * (timeout + setup)  # a check may be retried, and run on the head
