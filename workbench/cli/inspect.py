"""The commands that only read."""

from __future__ import annotations

import click

from workbench.cli import options
from workbench.cli.usage import command


@command("sessions", "sessions --search refund", "sessions --json")
@click.option(
    "--search",
    metavar="TEXT",
    default="",
    help="Only those that have each word of TEXT, in any case.",
)
@options.as_json
def sessions(search: str, as_json: bool) -> None:
    """List this repository's sessions, with their lineage.

    The newest come first, with each fork and merge under the session that it came from. A
    search looks through names, goals, tasks, messages and changed paths.
    """
    from workbench.cli.output import errors, print_json, say
    from workbench.errors import WorkbenchError

    def report(session: str, error: WorkbenchError) -> None:
        say(errors, f"Session {session} cannot be read. {error}", "red")

    summaries = options.project().summaries(report, search)
    if as_json:
        print_json(summaries)
    elif search and not summaries:
        say(errors, f"No session matches '{search}'.")
    else:
        from workbench.cli.views import print_lineage

        print_lineage(summaries)


@command(
    "show last",
    "show last --at 57              # just after that event",
    "show last --agent coder:parse  # what its model sees",
)
@options.session
@click.option("--at", "seq", metavar="SEQ", type=int, help="As it was just after this event.")
@click.option(
    "--agent",
    metavar="NAME",
    shell_complete=options.completing("agents"),
    help="One agent, with all that its model sees.",
)
@options.as_json
def show(session: str, seq: int | None, agent: str | None, as_json: bool) -> None:
    """Show a session's state, now or at any moment."""
    from workbench.cli.output import print_json

    found = options.project().session(session)
    if agent is not None:
        from workbench.cli.views import print_agent

        about = found.agent(agent, at=seq)
        (print_json if as_json else print_agent)(about)
        return
    summary = found.summary(at=seq)
    if as_json:
        print_json(summary)
    else:
        from workbench.cli.report import print_summary

        print_summary(found, found.state(seq), summary)


@command("log last", "log last --follow", "log last --json > events.jsonl")
@options.session
@click.option("--follow", "-f", is_flag=True, help="Go on for as long as the session runs.")
@options.as_json
def log(session: str, follow: bool, as_json: bool) -> None:
    """Print a session's events.

    Each begins with its number: the SEQ that `show --at` and `fork --at` take.
    """
    from workbench.cli.output import out, print_bytes, print_line
    from workbench.sessions.narration import narrate

    found = options.project().session(session)
    for record in found.follow_records() if follow else found.records():
        if as_json:
            print_bytes(f"{record.line}\n".encode())
        else:
            print_line(
                out, f"{record.seq:>4} {record.at.astimezone():%H:%M:%S}", narrate(record.event)
            )
        if out.quiet:  # the reader has closed the pipe
            return


@command("diff last", "diff a1b2 c3d4", "diff last > change.patch")
@options.session
@click.argument("other", required=False, shell_complete=options.completing("sessions"))
def diff(session: str, other: str | None) -> None:
    """Show a session's change, or how two sessions differ.

    A pipe or a file gets a patch that `git apply` takes.
    """
    from workbench.cli.output import errors, print_patch, say

    project = options.project()
    first, second = project.session(session), None if other is None else project.session(other)
    if second:
        from workbench.cli.views import print_divergence

        print_divergence(first, second)
    if patch := first.diff(second):
        print_patch(patch)
    else:
        say(errors, "Their files are the same." if other else "No change has landed.", "dim")


@command("stats", "stats --json")
@options.as_json
def stats(as_json: bool) -> None:
    """Show success, attempts, cost and time by runbook, role and model.

    It reads every session of this repository, and says whether the cheap models of a ladder pay.
    """
    from workbench.cli.output import print_json
    from workbench.cli.stats import print_stats

    (print_json if as_json else print_stats)(options.project().stats())


COMMANDS = (sessions, show, log, diff, stats)
