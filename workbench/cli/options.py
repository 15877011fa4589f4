"""The arguments that several commands share."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from workbench.cli.usage import RunFlag

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from workbench.control.project import Project

Command = Callable[..., Any]
Names = Literal["sessions", "sessions_or_files", "tasks", "agents", "runbooks", "refs", "files"]


def completing(names: Names) -> Callable[..., list[CompletionItem]]:
    """What Tab offers for a parameter. Nothing of it is imported until then."""

    def complete(context: click.Context, _: click.Parameter, start: str) -> list[CompletionItem]:
        from workbench.cli import completion

        offered: list[CompletionItem] = getattr(completion, names)(context, start)
        return offered

    return complete


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")
session = click.argument("session", shell_complete=completing("sessions"))
yes = click.option("--yes", is_flag=True, help="Approve plans, runbook questions and commands.")
trust = click.option(
    "--trust",
    is_flag=True,
    help="Let the repository's own commands use the network, or run with no sandbox.",
)


def has_terminal() -> bool:
    return all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


def project() -> Project:
    from workbench.control.project import Project

    return Project.around(Path.cwd())


def _pairs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f"'{value}' has no '='. Write it as NAME=VALUE.")
    return {name: text for name, _, text in (value.partition("=") for value in values)}


def _amount(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not (math.isfinite(value) and value > 0):
        raise click.BadParameter("It must be an amount above 0, such as 2.50.")
    return value


def _count(_: click.Context, __: click.Parameter, value: str | None) -> int | None:
    if value is not None and not (value.isdecimal() and len(value) < 19 and int(value)):
        raise click.BadParameter("It must be a whole number above 0, such as 4.")
    return None if value is None else int(value)


_run_flag = functools.partial(click.option, cls=RunFlag)
_RUN_FLAGS = (
    _run_flag("--model", metavar="M", help="A litellm name, such as openai/gpt-5, or acp:NAME."),
    _run_flag("--api-base", metavar="URL", help="The address of the model's server."),
    _run_flag("--test", metavar="CMD", help="The test command, if not the usual one."),
    _run_flag("--require-tests", is_flag=True, default=None, help="Refuse untested landings."),
    _run_flag(
        "--runbook",
        metavar="NAME|FILE",
        shell_complete=completing("runbooks"),
        help="The way of working. [default: feature]",
    ),
    _run_flag(
        "--set",
        "inputs",
        metavar="NAME=VALUE",
        multiple=True,
        callback=_pairs,
        help="A runbook's input. It may repeat.",
    ),
    _run_flag("--jobs", metavar="N", callback=_count, help="Tasks that work at once. [default: 4]"),
    _run_flag(
        "--undeclared",
        type=click.Choice(["grow", "ask", "deny"]),
        help="What happens to a write outside a task's intent.",
    ),
    _run_flag(
        "--break",
        "breakpoints",
        metavar="SPEC",
        multiple=True,
        callback=lambda _, __, specs: specs or None,
        help="Stop at a step, such as agent=coder,tool=run.",
    ),
    _run_flag(
        "--budget", metavar="USD", type=float, callback=_amount, help="Pause before spending more."
    ),
    _run_flag(
        "--max-calls",
        metavar="N",
        callback=_count,
        help="Model calls for each agent. [default: 200]",
    ),
    _run_flag(
        "--context-window",
        metavar="TOKENS",
        callback=_count,
        help="Keep each request within this.",
    ),
    _run_flag(
        "--memory-limit", metavar="MB", callback=_count, help="The most that one command may use."
    ),
    _run_flag(
        "--include-uncommitted",
        is_flag=True,
        default=None,
        help="Start from your files as they are, not from HEAD.",
    ),
    _run_flag(
        "--sandbox",
        type=click.Choice(["auto", "require", "off"]),
        help="Whether commands are confined. [default: auto]",
    ),
    _run_flag(
        "--executor",
        type=click.Choice(["local", "ray"]),
        help="Where commands run. [default: local]",
    ),
)


def run_flags(command: Command) -> Command:
    """Give a command the run flags, gathered into its `flags` argument, and `yes` and `trust`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> Any:
        from workbench.config.resolve import Flags

        given = {name: arguments.pop(name) for name in Flags.model_fields}
        return command(flags=Flags(**given), **arguments)

    return run_options(gathered)


def run_options(command: Command) -> Command:
    """The same, each as an argument of its own."""
    for option in reversed((*_RUN_FLAGS, yes, trust)):
        command = option(command)
    return command
