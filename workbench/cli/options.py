"""The arguments that several commands share."""

from __future__ import annotations

import functools
import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_origin

import click

from workbench.cli.usage import RunFlag
from workbench.config.options import FLAGS, Option

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from workbench import Project, Recording

Command = Callable[..., Any]
Names = Literal["sessions", "sessions_or_files", "tasks", "agents", "runbooks", "refs", "files"]


def completing(names: Names) -> Callable[..., list[CompletionItem]]:
    """Return a parameter's completion function. It imports the completion code when called."""

    def complete(context: click.Context, _: click.Parameter, start: str) -> list[CompletionItem]:
        from workbench.cli import completion

        offered: list[CompletionItem] = getattr(completion, names)(context, start)
        return offered

    return complete


as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON on stdout.")
session = click.argument("session", shell_complete=completing("sessions"))
yes = click.option(
    "--yes", is_flag=True, help="Approve plans, runbook questions and commands without asking."
)
trust = click.option(
    "--trust",
    is_flag=True,
    help="Trust the commands and MCP servers that this repository configures, so that they may "
    "use the network or run outside the sandbox.",
)
attach = click.option(
    "--attach",
    metavar="FILE",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Attach an image or a text file. Can be repeated.",
)


def has_terminal() -> bool:
    return all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


def project() -> Project:
    from workbench import Project

    return Project.open(Path.cwd())


def path_and_line(place: str, root: Path) -> tuple[str, int]:
    """Parse a PATH:LINE argument, and convert PATH from the current folder to `root`."""
    name, _, line = place.rpartition(":")
    if not (name and line.isdecimal() and len(line) < 19 and int(line) > 0):
        raise click.BadParameter(
            f"'{place}' does not end in a line number of 1 or more.", param_hint="PATH:LINE"
        )
    return os.path.relpath(Path(name).parent.resolve() / Path(name).name, root), int(line)


@contextmanager
def session_or_bundle(name: str) -> Iterator[Recording]:
    """Open the bundle or the session that a SESSION|BUNDLE argument names."""
    from workbench import Bundle

    if Path(name).is_file() or Path(name).suffix or "/" in name:
        with Bundle.open(name) as bundle:
            yield bundle
    else:
        yield project().session(name)


def _parse_pairs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f"'{value}' has no '='. Write it as NAME=VALUE.")
    return {name: text for name, _, text in (value.partition("=") for value in values)}


def _validate_amount(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not (math.isfinite(value) and value > 0):
        raise click.BadParameter("Give an amount above 0, such as 2.50.")
    return value


def _parse_count(_: click.Context, __: click.Parameter, value: str | None) -> int | None:
    if value is not None and not (value.isdecimal() and len(value) < 19 and int(value)):
        raise click.BadParameter("Give a whole number above 0, such as 4.")
    return None if value is None else int(value)


def _run_flag(name: str, option: Option) -> Callable[[Command], Command]:
    by_type: dict[object, dict[str, Any]] = {
        bool: {"is_flag": True, "default": None},
        int: {"callback": _parse_count},
        float: {"type": float, "callback": _validate_amount},
        Literal: {"type": click.Choice(option.choices)},
        Mapping: {"multiple": True, "callback": _parse_pairs},
        Sequence: {"multiple": True, "callback": lambda _, __, values: values or None},
    }
    return click.option(
        option.flag or f"--{name.replace('_', '-')}",
        name,
        cls=RunFlag,
        metavar=option.metavar,
        help=option.help,
        shell_complete=completing("runbooks") if name == "runbook" else None,
        **by_type.get(get_origin(option.type) or option.type, {}),
    )


def run_flags(command: Command) -> Command:
    """Add --yes, --trust and the run flags to a command, which gets those set as `flags`."""

    @functools.wraps(command)
    def gathered(*context: click.Context, **arguments: Any) -> Any:
        given = {name: arguments.pop(name) for name in FLAGS}
        flags = {name: value for name, value in given.items() if value not in (None, {})}
        return command(*context, flags=flags, **arguments)

    decorated: Command = gathered
    for option in reversed((*starmap(_run_flag, FLAGS.items()), yes, trust)):
        decorated = option(decorated)
    return decorated
