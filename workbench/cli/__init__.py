"""The command line. Commands import what they need when they run, so that `--help` is quick."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from workbench.cli import audit, deliver, inspect, maintenance, options, run, runbook, screen, steer
from workbench.cli.usage import SectionGroup, explained
from workbench.config.options import RunFlags
from workbench.errors import WorkbenchError


@click.group(
    cls=SectionGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    examples=(
        'run "Add a --verbose flag" --model openai/gpt-5.5',
        "demo                    # watch a sample run; needs no API key",
        "--model openai/gpt-5.5  # open the terminal UI",
    ),
    sections={
        "Run": (screen.open_, *run.COMMANDS),
        "Steer": steer.COMMANDS,
        "Inspect": inspect.COMMANDS,
        "Deliver": deliver.COMMANDS,
        "Audit": audit.COMMANDS,
        "Set up and clean up": (runbook.runbook, *maintenance.COMMANDS),
    },
)
@click.version_option(package_name="agent-workbench", prog_name="workbench")
@options.run_flags
@click.pass_context
def workbench(context: click.Context, /, flags: RunFlags, yes: bool, trust: bool) -> None:
    """Run coding agents side by side, and land only the changes that pass your tests.

    With no command, workbench opens the terminal UI. A session is the record of your goals and of
    the work done on them. Where a command takes SESSION, give a session's id, the first characters
    of an id, or `last` for the newest session.
    """
    try:
        Path.cwd()
    except FileNotFoundError as error:
        raise WorkbenchError(
            "This folder no longer exists.", "Change to another folder."
        ) from error
    if not (command := context.invoked_subcommand):
        screen.open_here(flags, yes=yes, trust=trust)
    elif flags or yes or trust:
        raise WorkbenchError(
            "Flags go after the command.",
            f"`workbench {command} --help` lists the command's flags.",
        )


def main(arguments: Sequence[str] | None = None) -> None:
    _prepare_streams()
    if "_WORKBENCH_COMPLETE" in os.environ:
        from workbench.cli import completion  # noqa: F401 (it registers our bash completer)
    try:
        if sys.platform == "win32":
            hint = "Use WSL: `wsl --install`, then keep the repository in its Linux file system."
            raise WorkbenchError("workbench does not run natively on Windows.", hint)
        status = workbench(arguments, prog_name="workbench", standalone_mode=False)
    except click.UsageError as error:
        status = _print_error(explained(error))
    except click.ClickException as error:
        status = _print_error(
            WorkbenchError(error.format_message(), "Fix the error, then try again.")
        )
    except WorkbenchError as error:
        status = _print_error(error)
    except (KeyboardInterrupt, click.Abort):
        status = 130
    except MemoryError:
        status = _print_error(
            WorkbenchError(
                "Memory ran out.", "Free some memory, or raise the process's memory limit."
            )
        )
    except OSError as error:
        cause = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
        hint = "Check the path, its permissions and the free disk space."
        status = _print_error(WorkbenchError(f"{cause}.", hint))
    sys.exit(status)


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # it was closed, as by `<&-`
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # its encoding may lack some characters
            stream.reconfigure(errors="replace")


def _print_error(error: WorkbenchError) -> int:
    from workbench.cli.output import errors, say

    cause = error.cause
    with suppress(FileNotFoundError):  # show each FILE:LINE relative to the current folder
        cause = re.sub(f"(?m)^{re.escape(str(Path.cwd()))}/(?=[^:]*:\\d+:)", "", cause)
    say(errors, cause, "red")
    if error.hint:
        say(errors, error.hint)
    return error.exit_status
