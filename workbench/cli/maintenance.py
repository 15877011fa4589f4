"""The commands that check the setup and clean up."""

from __future__ import annotations

import sys

import click

from workbench.cli import options
from workbench.cli.usage import command
from workbench.config.options import RunFlags


@command("doctor", "doctor --model openai/gpt-5.5", "doctor --quick")
@click.option("--quick", is_flag=True, help="Skip the model calls and the test run.")
@options.run_flags
@options.as_json
def doctor(quick: bool, flags: RunFlags, yes: bool, trust: bool, as_json: bool) -> int:
    """Check your setup, and explain how to fix any problem.

    This checks git, disk space, the sandbox and the settings, runs your tests, and sends one short
    request to each model.

    The exit status is 1 if a problem would stop a session from running.
    """
    from pathlib import Path

    from workbench import doctor
    from workbench.cli.findings import print_finding
    from workbench.cli.output import print_json
    from workbench.text import printable

    def confirm(question: str) -> bool:
        return sys.stdin.isatty() and click.confirm(printable(question), err=True)

    shown = None if as_json else print_finding
    checkup = doctor(
        Path.cwd(), quick=quick, trust=trust, on_finding=shown, confirm=confirm, **flags
    )
    if as_json:
        print_json(checkup)
    return 0 if checkup.ok else 1


@command("gc")
def gc() -> None:
    """Free disk space by removing idle worktrees and caches.

    No session's log or commits are removed.
    """
    from workbench.cli.output import out, say
    from workbench.text import counted, listed

    freed = options.project().gc()
    worktrees = counted(freed.worktrees, "worktree")
    say(out, f"Removed {worktrees}, and freed {freed.bytes / 1e6:.1f} MB.")
    if freed.caches:
        say(out, f"Of that, {freed.caches / 1e6:.1f} MB were caches of builds and downloads.")
    if freed.busy:
        say(
            out,
            f"Still running: {listed(freed.busy)}. To free more, run `workbench gc` again later.",
        )


@command("delete a1b2")
@options.session
def delete(session: str) -> None:
    """Delete a session.

    Forks of the session are not affected. The session's branch is kept if it has work that your
    current branch lacks. Run `workbench gc` afterwards to free the disk space.
    """
    from workbench.cli.output import out, say

    found = options.project().session(session)
    deleted = found.delete()
    say(out, f"Deleted session {found.id}.")
    if deleted.branch:
        say(out, f"Its branch was kept. To delete it, run `git branch -D {deleted.branch}`.")
    if deleted.stranded:
        say(
            out,
            "Its work was not applied. To keep the work, run `git branch NAME "
            f"{deleted.stranded}`.",
        )


COMMANDS = (doctor, gc, delete)
