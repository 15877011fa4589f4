"""The commands that open the terminal UI."""

from __future__ import annotations

from pathlib import Path

import click

from workbench.cli import options
from workbench.cli.usage import command
from workbench.config.options import RunFlags
from workbench.errors import WorkbenchError


def _need_terminal() -> None:
    if not options.has_terminal():
        raise WorkbenchError(
            "The terminal UI needs a terminal.",
            "`workbench run GOAL` and `workbench show SESSION` do without one.",
        )


def print_exit_message(words: str) -> None:
    """Print the message that the UI returned when it closed, if there is one."""
    if words:
        from workbench.cli.output import out, say

        say(out, words)


def open_here(flags: RunFlags, *, yes: bool, trust: bool) -> None:
    _need_terminal()
    from workbench.ui.launch import open_repository

    print_exit_message(open_repository(Path.cwd(), flags, yes=yes, trust=trust))


@command("open last", "open audit.zip", name="open")
@click.argument(
    "source", metavar="SESSION|BUNDLE", shell_complete=options.completing("sessions_or_files")
)
@options.run_flags
def open_(source: str, flags: RunFlags, yes: bool, trust: bool) -> None:
    """Watch and steer a session, or browse a bundle."""
    _need_terminal()
    from workbench.ui.launch import open_session

    with options.session_or_bundle(source) as recording:
        print_exit_message(open_session(recording, flags, yes=yes, trust=trust))
