"""The commands that open the terminal UI."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.cli import options
from workbench.cli.usage import command
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.config.resolve import Flags
    from workbench.events import RunOptions


def _given(arguments: dict[str, Any]) -> tuple[Flags, RunOptions]:
    from workbench.config.resolve import Flags
    from workbench.events import RunOptions

    return Flags(**arguments), RunOptions(yes=arguments["yes"], trust=arguments["trust"])


def _need_terminal() -> None:
    if not options.has_terminal():
        raise WorkbenchError(
            "The terminal UI needs a terminal.",
            "`workbench run GOAL` and `workbench show SESSION` do without one.",
        )


def part_with(words: str) -> None:
    """Print what the UI left to be said once it has closed, if anything."""
    if words:
        from workbench.cli.output import out, say

        say(out, words)


def open_here(arguments: dict[str, Any]) -> None:
    _need_terminal()
    from workbench.ui.launch import open_repository

    part_with(open_repository(Path.cwd(), partial(_given, arguments)))


@command("open last", "open audit.zip", name="open")
@click.argument(
    "source", metavar="SESSION|BUNDLE", shell_complete=options.completing("sessions_or_files")
)
@options.run_options
def open_(source: str, **arguments: Any) -> None:
    """Watch and steer a session, or browse a bundle."""
    _need_terminal()
    from workbench.ui.launch import open_session

    part_with(open_session(Path.cwd(), source, partial(_given, arguments)))
