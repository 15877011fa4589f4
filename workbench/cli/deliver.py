"""The commands that deliver a session's work: `apply`, `push` and `export`."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Literal

import click

from workbench.cli import options
from workbench.cli.usage import command


@command("apply last", "apply last --squash")
@options.session
@click.option("--squash", is_flag=True, help="Combine the work into a single commit.")
@click.option("--no-commit", is_flag=True, help="Stage the changes without committing them.")
def apply(session: str, squash: bool, no_commit: bool) -> None:
    """Merge a session's work into your current branch.

    If the work conflicts with your branch, or would overwrite uncommitted changes, nothing is
    changed and the exit status is 1.
    """
    from workbench.cli.output import errors, out, say
    from workbench.text import counted

    project = options.project()
    applied = project.session(session).apply(squash=squash, commit=not no_commit)
    files = counted(len(applied.paths), "file")
    if not applied.paths:
        say(out, "There is nothing to apply: your branch already has all the landed work.")
    elif applied.commit:
        branch = project.repository.current_branch() or "HEAD"
        say(out, f"Changed {files}. {branch} is now at {applied.commit[:8]}.")
    else:
        say(out, f"Staged changes to {files}. `git commit` will offer a prepared message.")
    for warning in applied.warnings:
        say(errors, warning, "yellow")
    for note in applied.notes:
        say(errors, note, "cyan")


@command("push last", "push last --pr", "push last --branch faster-checkout --squash --draft")
@options.session
@click.option(
    "--branch",
    metavar="NAME",
    help="The branch to push to. Defaults to the branch of the previous push, or else a name made "
    "from the goal.",
)
@click.option(
    "--remote",
    metavar="REMOTE",
    help="The remote to push to. Defaults to the remote that `git push` would use.",
)
@click.option("--squash", is_flag=True, help="Combine the work into a single commit.")
@click.option("--pr", is_flag=True, help="Also open a pull request, with `gh`.")
@click.option("--draft", is_flag=True, help="Open the pull request as a draft. Implies --pr.")
def push(
    session: str, branch: str | None, remote: str | None, squash: bool, pr: bool, draft: bool
) -> None:
    """Push a session's work to a branch on a remote.

    Your local files, branches and git settings are not changed. Pushing again updates the remote
    branch, but never overwrites commits that this session did not push.

    The exit status is 1 if git or `gh` fails.
    """
    from workbench.cli.output import errors, out, say

    found = options.project().session(session)
    pushed = found.push(branch=branch, remote=remote, squash=squash, pr=pr, draft=draft)
    verb = "is now" if pushed.is_changed else "was already"
    say(out, f"{pushed.branch} on {pushed.remote} {verb} at {pushed.commit[:8]}.")
    if url := pushed.pull_request:
        say(out, f"Opened {url}" if pushed.is_new_pull_request else f"The pull request is {url}")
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
    help="The file to write, or - for stdout.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["bundle", "pr", "atif", "otlp"]),
    default="bundle",
    help="What to write: a zip bundle for `replay`, the text of a pull request, an ATIF "
    "trajectory or an OTLP/JSON trace. [default: bundle]",
)
def export(session: str, output: str, form: Literal["bundle", "pr", "atif", "otlp"]) -> None:
    """Export a session as a bundle, pull request text or a trace."""
    from workbench.cli.output import binary_output, out

    if output == "-" and form == "bundle" and out.file.isatty():
        raise click.UsageError(
            "A bundle is a zip file, which a terminal cannot show. Give --output a file name."
        )
    found = options.project().session(session)
    with binary_output() if output == "-" else nullcontext(output) as target:
        found.export(target, form)


COMMANDS = (apply, push, export)
