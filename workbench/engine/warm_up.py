"""Doing the work that is needed only once while a model thinks, so that no step waits for it.

This only saves time. A step that comes sooner does the same work itself.
"""

from __future__ import annotations

import asyncio
from contextlib import suppress
from importlib import import_module

from workbench.engine.dispatch import later_handlers
from workbench.engine.runtime.context import Context

_FIRST_REQUEST_SECONDS = 0.5
"""After this long, a model is usually writing its first reply."""
_NO_EVENT_SECONDS = 0.1
"""After this long with no new event, the engine is usually waiting for a model."""
_FOR_EDITS_AND_CHECKS = (
    "workbench.agents.tools.edit_checks",
    "workbench.workspace.memory",
    "workbench.workspace.reports.collector",
)
"""The modules that are imported on first use, to keep them out of the program's start."""


async def warm_up(context: Context, replied: asyncio.Event) -> None:
    """Prepare for the first tool call and, once a model has `replied`, for edits and checks."""
    await asyncio.sleep(_FIRST_REQUEST_SECONDS)
    later_handlers()
    await replied.wait()
    await _until_events_stop(context)
    for name in _FOR_EDITS_AND_CHECKS:
        import_module(name)
    with suppress(OSError):  # the first command will report it
        await asyncio.to_thread(context.sandbox.has_overlays, context.repository)


async def _until_events_stop(context: Context) -> None:
    """Wait for a gap between events. Imports block the loop, so they would delay a task's start."""
    last = None
    while last != context.state.seq:
        last = context.state.seq
        await asyncio.sleep(_NO_EVENT_SECONDS)
