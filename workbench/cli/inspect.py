"""The commands that read sessions without changing them."""

from __future__ import annotations

import click

from workbench.cli import options
from workbench.cli.usage import command


@command("sessions", "sessions --search refund", "sessions --json")
@click.option(
    "--search",
    metavar="TEXT",
    default="",
    help="List only the sessions that contain every word of TEXT, ignoring case.",
)
@options.as_json
def sessions(search: str, as_json: bool) -> None:
    """List this repository's sessions.

    The newest come first, and each fork or merge is listed under its parent. --search looks in
    names, goals, tasks, messages and changed paths.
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
    "show last --at 57              # the state just after event 57",
    "show last --agent coder:parse  # the agent's conversation",
)
@options.session
@click.option(
    "--at", "seq", metavar="SEQ", type=int, help="Show the state just after event number SEQ."
)
@click.option(
    "--agent",
    metavar="NAME",
    shell_complete=options.completing("agents"),
    help="Show one agent, with every message that its model receives.",
)
@options.as_json
def show(session: str, seq: int | None, agent: str | None, as_json: bool) -> None:
    """Show a session's state, now or after any earlier event."""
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
@click.option(
    "--follow", "-f", is_flag=True, help="Keep printing new events until the session stops."
)
@options.as_json
def log(session: str, follow: bool, as_json: bool) -> None:
    """Print a session's events.

    Each line begins with the event's number, which is the SEQ that `show --at` and `fork --at`
    take.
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
    """Show a session's changes, or compare two sessions.

    With OTHER, the diff goes from the head of SESSION to the head of OTHER. Output to a pipe or a
    file is a patch for `git apply`.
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
        say(
            errors,
            "The two sessions' files are the same." if other else "No change has landed.",
            "dim",
        )


@command("stats", "stats --json")
@options.as_json
def stats(as_json: bool) -> None:
    """Show success, attempts, cost and time by runbook, role and model.

    The figures cover every session of this repository. If a role has a ladder (a list of models,
    cheapest first), the report also says whether starting with the cheaper models saves money.
    """
    from workbench.cli.output import print_json
    from workbench.cli.stats import print_stats

    (print_json if as_json else print_stats)(options.project().stats())


COMMANDS = (sessions, show, log, diff, stats)
