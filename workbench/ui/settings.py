"""The settings form, which asks for a new value of one setting."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from workbench.config.options import FLAGS, RunFlags
from workbench.config.validation import flag_from_text
from workbench.events.settings import Settings
from workbench.ui.base import BaseApp
from workbench.ui.dialogs import ask, choose
from workbench.ui.render import line
from workbench.ui.widgets.rows import Row


async def change_one(
    app: BaseApp,
    settings: Settings,
    change: Callable[[RunFlags], Awaitable[object]],
    starting: RunFlags | None = None,
) -> None:
    """Ask for a setting and its new value. `starting` is the flags of a session not yet started."""
    values: dict[str, object] = dict(settings)
    if starting is not None:
        values["include_uncommitted"] = bool(starting.get("include_uncommitted"))
    labels = {name: flag.label for name, flag in FLAGS.items() if flag.label and name in values}
    now = {name: _as_text(values[name]) for name in labels}
    rows = [Row(line(f"{label:<41}", (now[n], "accent")), key=n) for n, label in labels.items()]
    if name := await choose(app, "Settings", rows):
        text = "" if name == "inputs" else now[name]
        await ask(app, labels[name], text, accept=lambda new: change(flag_from_text(name, new)))


def _as_text(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case dict():
            return " ".join(f"{name}={given}" for name, given in value.items())
    return str(value or "")
