"""The commands that open the terminal UI."""

from __future__ import annotations

from pathlib import Path

import click

from workbench.cli import options
from workbench.cli.usage import command
from workbench.config.options import RunFlags
from workbench.errors import WorkbenchError


def _require_terminal() -> None:
    if not options.has_terminal():
        raise WorkbenchError(
            "The terminal UI needs a terminal.",
            "Without a terminal, use `workbench run GOAL` or `workbench show SESSION`.",
        )


def print_exit_message(message: str) -> None:
    """Print the message that the UI returned when it closed, if there is one."""
    if message:
        from workbench.cli.output import out, say

        say(out, message)


def open_here(flags: RunFlags, *, yes: bool, trust: bool) -> None:
    _require_terminal()
    from workbench.ui.launch import open_repository

    print_exit_message(open_repository(Path.cwd(), flags, yes=yes, trust=trust))


@command("open last", "open audit.zip", name="open")
@click.argument(
    "source", metavar="SESSION|BUNDLE", shell_complete=options.completing("sessions_or_files")
)
@options.run_flags
def open_(source: str, flags: RunFlags, yes: bool, trust: bool) -> None:
    """Open a session or a bundle in the terminal UI.

    BUNDLE is a zip file from `workbench export`, and opens read-only.
    """
    _require_terminal()
    from workbench.ui.launch import open_session

    with options.session_or_bundle(source) as recording:
        print_exit_message(open_session(recording, flags, yes=yes, trust=trust))
