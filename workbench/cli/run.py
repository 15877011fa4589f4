"""The commands that drive a session."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import click

from workbench.cli import options
from workbench.cli.screen import print_exit_message
from workbench.cli.usage import command
from workbench.config.options import RunFlags
from workbench.errors import Busy


@command(
    'run "Add a --verbose flag"',
    'run "Fix the parser" --model openai/gpt-5.5 --test "pytest -q"',
    'run "Document it too" --in last',
    'run "Make @app/menu.py look like this" --attach menu.png',
    'run "Rename Stack to Pile" --yes --budget 2 --json',
)
@click.argument("goal", required=False)
@click.option(
    "--in",
    "session",
    metavar="SESSION",
    shell_complete=options.completing("sessions"),
    help="Add the goal to this session.",
)
@options.attach
@options.run_flags
@options.as_json
def run(
    goal: str | None,
    session: str | None,
    attach: tuple[Path, ...],
    flags: RunFlags,
    yes: bool,
    trust: bool,
    as_json: bool,
) -> int:
    """Turn a goal into tested commits on a branch.

    GOAL says what you want, in quotes. In it, @PATH attaches a file of the repository, and
    "/NAME ARGUMENTS" stands for a custom command or a skill. Progress goes to stderr, and Ctrl-C
    pauses. Your checkout does not change until `workbench apply`.

    It exits 0 when the work is done, 1 if it failed, and 3 if the session is paused.
    """
    from workbench.cli.foreground import run_here
    from workbench.cli.output import errors, print_json, say
    from workbench.events import RunOptions

    project, how = options.project(), RunOptions(yes=yes, trust=trust)
    if session is None:
        return run_here(
            project.start(goal, attach=attach, **flags), how, as_json=as_json, is_new=True
        )
    found = project.session(session)
    found.add_goal(goal, attach=attach, **flags)
    try:
        return run_here(found, how, as_json=as_json)
    except Busy:
        say(
            errors,
            f"The engine of session {found.id} has the goal, and asks its own questions.",
        )
        if as_json:
            print_json(found.summary())
        return 0


@command(
    "resume last",
    "resume last --budget 10  # with a higher limit",
    "resume last --no-break   # past every breakpoint",
)
@options.session
@click.option("--no-break", is_flag=True, help="Clear every breakpoint.")
@options.run_flags
@options.as_json
def resume(
    session: str, no_break: bool, flags: RunFlags, yes: bool, trust: bool, as_json: bool
) -> int:
    """Continue a session that was paused or killed.

    The session remembers its run flags, and those given here replace them.

    It exits 0 when the work is done, 1 if it failed, and 3 if the session is paused.
    """
    from workbench.cli.foreground import run_here
    from workbench.events import RunOptions

    if no_break:
        flags.setdefault("breakpoints", ())
    how = RunOptions(yes=yes, trust=trust)
    return run_here(options.project().session(session), how, flags=flags, as_json=as_json)


@command(
    "step last",
    "step last --agent coder:parse --over",
    """step last --args '{"command": "pytest -x"}'""",
    'step last --skip "That file is generated: leave it."',
)
@options.session
@click.option(
    "--agent",
    metavar="NAME",
    shell_complete=options.completing("agents"),
    help="Whose step. By default, the one at a breakpoint.",
)
@click.option("--over", is_flag=True, help="Go on to the agent's next model call.")
@click.option("--out", is_flag=True, help="Go on to the end of the agent's stage.")
@click.option(
    "--args", "arguments", metavar="JSON", help="Change the pending call's arguments first."
)
@click.option(
    "--skip", "result", metavar="RESULT", help="Answer the pending call without running it."
)
@options.yes
@options.trust
@options.as_json
def step(
    session: str,
    agent: str | None,
    over: bool,
    out: bool,
    arguments: str | None,
    result: str | None,
    yes: bool,
    trust: bool,
    as_json: bool,
) -> int:
    """Run one step of a paused session.

    A step is one model call, tool call, check or landing. It exits 3 for as long as the session
    has more to do.
    """
    from workbench.cli.foreground import report, run_here

    if arguments is not None and result is not None:
        raise click.UsageError("A call is either changed or skipped. Give --args or --skip.")
    found = options.project().session(session)
    how = found.step_options(agent, over=over, out=out, yes=yes, trust=trust)
    if result is not None:
        found.skip_call(result, agent=agent)
        if not how.step_until:
            return report(found, found.summary(), as_json=as_json)
    if arguments is not None:
        how = how.model_copy(update={"step_agent": found.edit_call(arguments, agent=agent)})
    return run_here(found, how, as_json=as_json)


@command("fork last --at 57", "fork last --at 57 --model openai/gpt-5.5")
@options.session
@click.option("--at", "seq", metavar="SEQ", type=int, required=True, help="The last shared event.")
@click.option("--model", metavar="M", help="Another model, for every role.")
@click.option("--api-base", metavar="URL", help="That model's server, or '' for its usual one.")
@options.as_json
def fork(session: str, seq: int, model: str | None, api_base: str | None, as_json: bool) -> None:
    """Make a new, paused session from any moment of another.

    It shares events 1 to SEQ, as `workbench log` numbers them. `workbench resume last` then runs
    it.
    """
    from workbench.cli.foreground import report

    forked = options.project().session(session).fork(seq, model=model, api_base=api_base)
    report(forked, forked.summary(), as_json=as_json)


@command("merge a1b2 c3d4")
@options.session
@click.argument("other", shell_complete=options.completing("sessions"))
@click.option("--resolve", is_flag=True, help="Have a coder resolve what does not merge.")
@click.option(
    "--keep",
    type=click.Choice(["ours", "theirs"]),
    help="Take one side of what does not merge. SESSION's is ours.",
)
@options.yes
@options.trust
@options.as_json
def merge(
    session: str,
    other: str,
    resolve: bool,
    keep: Literal["ours", "theirs"] | None,
    yes: bool,
    trust: bool,
    as_json: bool,
) -> int:
    """Make a tested session with the landed work of two.

    It has the settings of SESSION, and neither of the two changes. It exits 1 if their work
    conflicts and is not resolved, or fails the tests together.
    """
    from workbench.cli.foreground import run_here
    from workbench.events import RunOptions

    merged = options.project().session(session).merge(other, resolve=resolve, keep=keep)
    return run_here(merged, RunOptions(yes=yes, trust=trust), as_json=as_json, is_new=True)


@command("demo", "demo --headless --dir /tmp/ledger")
@click.option("--headless", is_flag=True, help="Print its progress, in place of the terminal UI.")
@click.option(
    "--dir",
    "folder",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Where to make the repository.",
)
@options.as_json
def demo(headless: bool, folder: Path | None, as_json: bool) -> int:
    """Watch a whole run, with no key and no network.

    It makes a sample repository. The model's replies are scripted, and all else is real.
    """
    import shlex

    from workbench.cli.foreground import report, run_with_progress
    from workbench.cli.output import errors, plain, say
    from workbench.control.demo import GOAL, SMALL_GOAL, make_demo
    from workbench.events import RunOptions
    from workbench.sessions.state.session import Status

    if not (headless or as_json) and options.has_terminal():
        from workbench.ui.launch import open_demo

        print_exit_message(open_demo(folder))
        return 0
    project, flags = make_demo(folder)
    where = f"cd {shlex.quote(str(project.root))}"
    say(
        errors,
        "The model's replies are scripted. Claims, worktrees, tests and merges are real.",
        "bold",
    )
    session, how = project.start(GOAL, **flags), RunOptions(yes=True)
    summary = run_with_progress(session, how, is_new=True)
    if summary.status is Status.DONE:
        say(
            errors, f"\nA small goal takes one reply, with both plan and edit: {SMALL_GOAL}", "bold"
        )
        session.add_goal(SMALL_GOAL)
        summary = run_with_progress(session, how, shows_questions=True)
    status = report(session, summary, as_json=as_json)
    say(errors, "\nThe sample repository is yours to explore. First:")
    errors.print(plain(where, "bold"), soft_wrap=True)  # whole, so that it can be copied
    return status


COMMANDS = (run, resume, step, fork, merge, demo)
