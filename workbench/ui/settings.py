"""Asking for a new value of one setting."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from workbench.config.resolve import Flags, flag_from_text
from workbench.events.settings import Settings
from workbench.ui.render import line
from workbench.ui.widgets.rows import Row

if TYPE_CHECKING:
    from workbench.ui.app import Workbench

_SETTINGS = {
    "model": "The model",
    "api_base": "The address of the model's server",
    "test": "The test command",
    "require_tests": "Refuse untested landings: yes or no",
    "budget": "The budget, in dollars",
    "max_calls": "Model calls for each agent",
    "context_window": "The most tokens in one request",
    "memory_limit": "The most megabytes for one command",
    "jobs": "Tasks that work at once",
    "undeclared": "Undeclared writes: grow, ask or deny",
    "sandbox": "The sandbox: auto, require or off",
    "executor": "Where commands run: local or ray",
    "inputs": "An input of the runbook, as NAME=VALUE",
}
_BEFORE_STARTING = {"include_uncommitted": "Start from uncommitted files: yes or no"}


async def change_one(
    app: Workbench,
    settings: Settings,
    change: Callable[[Flags], Awaitable[object]],
    starting: Flags | None = None,
) -> None:
    """`starting` holds the flags of a session that has yet to start."""
    abouts, now = _SETTINGS, {name: _as_text(getattr(settings, name)) for name in _SETTINGS}
    if starting:
        abouts = abouts | _BEFORE_STARTING
        now["include_uncommitted"] = _as_text(bool(starting.include_uncommitted))
    rows = [Row(line(f"{about:<41}", (now[n], "accent")), key=n) for n, about in abouts.items()]
    if name := await app.choose("Settings", rows):
        text = "" if name == "inputs" else now[name]
        await app.ask(abouts[name], text, accept=lambda new: change(flag_from_text(name, new)))


def _as_text(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case dict():
            return " ".join(f"{name}={given}" for name, given in value.items())
    return str(value or "")
