"""The commands that check the setup and clean up."""

from __future__ import annotations

import sys

import click

from workbench.cli import options
from workbench.cli.usage import command
from workbench.config.options import RunFlags


@command("doctor", "doctor --model openai/gpt-5.5", "doctor --quick")
@click.option("--quick", is_flag=True, help="Call no model, and run no test.")
@options.run_flags
@options.as_json
def doctor(quick: bool, flags: RunFlags, yes: bool, trust: bool, as_json: bool) -> int:
    """Check the set-up, and say how to fix what is wrong.

    It checks git, the disk, the sandbox and the settings, runs your tests, and makes one small
    call to each model. It exits 1 if a session could not run.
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
    """Free disk, keeping all that any session names."""
    from workbench.cli.output import out, say
    from workbench.text import counted, listed

    freed = options.project().gc()
    worktrees = counted(freed.worktrees, "worktree")
    say(out, f"Removed {worktrees}, and freed {freed.bytes / 1e6:.1f} MB.")
    if freed.caches:
        say(out, f"Of that, {freed.caches / 1e6:.1f} MB were caches of builds and downloads.")
    if freed.busy:
        say(out, f"Still running: {listed(freed.busy)}. Run this again afterwards to free more.")


@command("delete a1b2")
@options.session
def delete(session: str) -> None:
    """Forget a session. Its forks stay whole.

    Its branch stays if it has work that yours lacks. `workbench gc` then frees the disk.
    """
    from workbench.cli.output import out, say

    found = options.project().session(session)
    deleted = found.delete()
    say(out, f"Deleted session {found.id}.")
    if deleted.branch:
        say(out, f"Its branch stays. `git branch -D {deleted.branch}` removes that too.")
    if deleted.stranded:
        say(out, f"Its work is not applied. `git branch NAME {deleted.stranded}` keeps it.")


COMMANDS = (doctor, gc, delete)
