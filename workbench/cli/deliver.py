"""The commands that take a session's work elsewhere."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Literal

import click

from workbench.cli import options
from workbench.cli.usage import command


@command("apply last", "apply last --squash")
@options.session
@click.option("--squash", is_flag=True, help="As one commit.")
@click.option("--no-commit", is_flag=True, help="Only stage the changes.")
def apply(session: str, squash: bool, no_commit: bool) -> None:
    """Merge a session's work into your branch, or change nothing.

    It exits 1 if the two conflict, or if your uncommitted work is in the way.
    """
    from workbench.cli.output import errors, out, say
    from workbench.text import counted

    project = options.project()
    applied = project.session(session).apply(squash=squash, commit=not no_commit)
    files = counted(len(applied.paths), "file")
    if not applied.paths:
        say(out, "There is nothing to apply: your branch has all that has landed.")
    elif applied.commit:
        branch = project.repository.current_branch() or "HEAD"
        say(out, f"Changed {files}. {branch} is now at {applied.commit[:8]}.")
    else:
        say(out, f"Staged changes to {files}. `git commit` has a message ready.")
    for warning in applied.warnings:
        say(errors, warning, "yellow")
    for note in applied.notes:
        say(errors, note, "cyan")


@command("export last -o audit.zip", "export last --format pr -o -")
@options.session
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    required=True,
    shell_complete=options.completing("files"),
    help="Where to write it; - for stdout.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["bundle", "pr", "atif", "otlp"]),
    default="bundle",
    help="A bundle for `replay`, a pull request's text, an ATIF trajectory or an OTLP/JSON trace.",
)
def export(session: str, output: str, form: Literal["bundle", "pr", "atif", "otlp"]) -> None:
    """Write a session as a bundle, a pull request or a trace."""

    from workbench.cli.output import binary_output, out

    if output == "-" and form == "bundle" and out.file.isatty():
        raise click.UsageError("A bundle is a zip file, which a terminal cannot show.")
    found = options.project().session(session)
    with binary_output() if output == "-" else nullcontext(output) as target:
        found.export(target, form)


COMMANDS = (apply, export)
