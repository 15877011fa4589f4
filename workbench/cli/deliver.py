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


@command("push last", "push last --pr", "push last --branch faster-checkout --squash --draft")
@options.session
@click.option("--branch", metavar="NAME", help="By default, the last one or a name from the goal.")
@click.option("--remote", metavar="REMOTE", help="By default, the one that `git push` would use.")
@click.option("--squash", is_flag=True, help="As one commit.")
@click.option("--pr", is_flag=True, help="Also open a pull request, with `gh`.")
@click.option("--draft", is_flag=True, help="Open the pull request as a draft. Implies --pr.")
def push(
    session: str, branch: str | None, remote: str | None, squash: bool, pr: bool, draft: bool
) -> None:
    """Publish a session's work as one branch of a remote.

    It changes no local file, branch or setting, and never overwrites commits that it did not push.
    Pushing again updates the branch. It exits 1 if git or `gh` refuses.
    """
    from workbench.cli.output import errors, out, say

    found = options.project().session(session)
    pushed = found.push(branch=branch, remote=remote, squash=squash, pr=pr, draft=draft)
    verb = "is now" if pushed.is_changed else "was already"
    say(out, f"{pushed.branch} on {pushed.remote} {verb} at {pushed.commit[:8]}.")
    if url := pushed.pull_request:
        say(out, f"Opened {url}" if pushed.is_new_pull_request else f"Its pull request is {url}")
    for warning in pushed.warnings:
        say(errors, warning, "yellow")
    for note in pushed.notes:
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


COMMANDS = (apply, push, export)
