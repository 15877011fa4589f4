"""The commands that start or continue a session."""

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
    help="Add the goal to an existing session instead of starting a new session.",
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
    """Turn a goal into tested commits on a new branch.

    GOAL describes what you want; put it in quotes. In the goal, @PATH attaches a file from the
    repository, and "/NAME ARGUMENTS" runs a custom command or a skill. Progress goes to stderr, and
    Ctrl-C pauses the session. Your checkout does not change until you run `workbench apply`.

    The exit status is 0 if the work is done, 1 if it failed, and 3 if the session is paused.
    """
    from workbench.cli.foreground import run_here
    from workbench.cli.output import errors, print_json, say
    from workbench.events import RunOptions

    project, run_options = options.project(), RunOptions(yes=yes, trust=trust)
    if session is None:
        return run_here(
            project.start(goal, attach=attach, **flags), run_options, as_json=as_json, is_new=True
        )
    found = project.session(session)
    found.add_goal(goal, attach=attach, **flags)
    try:
        return run_here(found, run_options, as_json=as_json)
    except Busy:
        say(
            errors,
            f"Session {found.id} is already running in another process, which will work on this "
            "goal and ask any questions.",
        )
        if as_json:
            print_json(found.summary())
        return 0


@command(
    "resume last",
    "resume last --budget 10  # raise the spending limit",
    "resume last --no-break   # clear the breakpoints",
)
@options.session
@click.option("--no-break", is_flag=True, help="Clear every breakpoint.")
@options.run_flags
@options.as_json
def resume(
    session: str, no_break: bool, flags: RunFlags, yes: bool, trust: bool, as_json: bool
) -> int:
    """Continue a session that was paused or killed.

    The session keeps the run flags that it was given before. A flag given here replaces the earlier
    value.

    The exit status is 0 if the work is done, 1 if it failed, and 3 if the session is paused.
    """
    from workbench.cli.foreground import run_here
    from workbench.events import RunOptions

    if no_break:
        flags.setdefault("breakpoints", ())
    run_options = RunOptions(yes=yes, trust=trust)
    return run_here(options.project().session(session), run_options, flags=flags, as_json=as_json)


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
    help="The agent to step. Defaults to the agent that is stopped at a breakpoint.",
)
@click.option("--over", is_flag=True, help="Run until the agent's next model call.")
@click.option("--out", is_flag=True, help="Run until the end of the agent's stage.")
@click.option(
    "--args",
    "arguments",
    metavar="JSON",
    help="Change these arguments of the pending tool call before running it.",
)
@click.option(
    "--skip",
    "result",
    metavar="RESULT",
    help="Skip the pending tool call, and give the agent RESULT as its output.",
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

    A step is one model call, tool call, check or landing.

    The exit status is 3 while the session has more to do.
    """
    from workbench.cli.foreground import report, run_here

    if arguments is not None and result is not None:
        raise click.UsageError("--args and --skip cannot be used together.")
    found = options.project().session(session)
    run_options = found.step_options(agent, over=over, out=out, yes=yes, trust=trust)
    if result is not None:
        found.skip_call(result, agent=agent)
        if not run_options.step_until:
            return report(found, found.summary(), as_json=as_json)
    if arguments is not None:
        run_options = run_options.model_copy(
            update={"step_agent": found.edit_call(arguments, agent=agent)}
        )
    return run_here(found, run_options, as_json=as_json)


@command("fork last --at 57", "fork last --at 57 --model openai/gpt-5.5")
@options.session
@click.option(
    "--at",
    "seq",
    metavar="SEQ",
    type=int,
    required=True,
    help="The number of the last event that the fork keeps.",
)
@click.option("--model", metavar="MODEL", help="Use this model for every role in the fork.")
@click.option(
    "--api-base",
    metavar="URL",
    help="The URL of the model's server, or '' for the provider's default.",
)
@options.as_json
def fork(session: str, seq: int, model: str | None, api_base: str | None, as_json: bool) -> None:
    """Start a new session from an earlier event of a session.

    The fork shares events 1 to SEQ with SESSION, as `workbench log` numbers them. The fork starts
    paused; run it with `workbench resume last`.
    """
    from workbench.cli.foreground import report

    forked = options.project().session(session).fork(seq, model=model, api_base=api_base)
    report(forked, forked.summary(), as_json=as_json)


@command("merge a1b2 c3d4")
@options.session
@click.argument("other", shell_complete=options.completing("sessions"))
@click.option("--resolve", is_flag=True, help="Have a coder agent resolve any conflicts.")
@click.option(
    "--keep",
    type=click.Choice(["ours", "theirs"]),
    help="Resolve each conflict by keeping one side: ours is SESSION, and theirs is OTHER.",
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
    """Merge and test the work of two sessions, in a new session.

    The new session uses the settings of SESSION. Neither SESSION nor OTHER is changed.

    The exit status is 1 if a conflict is not resolved, or if the merged work fails the tests.
    """
    from workbench.cli.foreground import run_here
    from workbench.events import RunOptions

    merged = options.project().session(session).merge(other, resolve=resolve, keep=keep)
    return run_here(merged, RunOptions(yes=yes, trust=trust), as_json=as_json, is_new=True)


@command("demo", "demo --headless --dir /tmp/ledger")
@click.option("--headless", is_flag=True, help="Print progress instead of opening the terminal UI.")
@click.option(
    "--dir",
    "folder",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Create the sample repository in DIR. Defaults to a temporary folder.",
)
@options.as_json
def demo(headless: bool, folder: Path | None, as_json: bool) -> int:
    """Watch a sample run, without an API key or the network.

    The demo creates a sample repository. The model's replies are scripted, but the claims,
    worktrees, tests and merges are real.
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
    session, run_options = project.start(GOAL, **flags), RunOptions(yes=True)
    summary = run_with_progress(session, run_options, is_new=True)
    if summary.status is Status.DONE:
        say(
            errors, f"\nA small goal takes one reply, with both plan and edit: {SMALL_GOAL}", "bold"
        )
        session.add_goal(SMALL_GOAL)
        summary = run_with_progress(session, run_options, shows_questions=True)
    status = report(session, summary, as_json=as_json)
    say(errors, "\nTo explore the sample repository, first run:")
    errors.print(plain(where, "bold"), soft_wrap=True)  # unwrapped, so that it can be copied
    return status


COMMANDS = (run, resume, step, fork, merge, demo)
