"""The commands that steer a session from any terminal, whether or not it is running."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import options
from workbench.cli.usage import command

if TYPE_CHECKING:
    from workbench import Session

now = click.option(
    "--now", is_flag=True, help="Also interrupt any model call or command in progress."
)


def _print(text: str) -> None:
    from workbench.cli.output import out, say

    say(out, text)


def _print_queued(session: Session, message: str) -> None:
    """Print what was queued, and how to resume the session if it is not running."""
    _print(message)
    if not session.is_running:
        _print(f"Continue with `workbench resume {session.id}`.")


@command("pause last", "pause last --now")
@options.session
@now
def pause(session: str, now: bool) -> None:
    """Pause a running session after its current steps.

    Continue the session with `workbench resume`.
    """
    found = options.project().session(session)
    if found.pause(now=now):
        _print(f"Session {found.id} pauses {'now' if now else 'after its current steps'}.")
    else:
        _print(f"Session {found.id} is not running, so there is nothing to pause.")


@command(
    "answer last --yes",
    'answer last "Use one task." --no',
    'answer last "Keep the old name."  # reply to an agent',
    "answer last --print-plan > plan.yaml",
    "answer last --plan plan.yaml",
)
@options.session
@click.argument("text", default="")
@click.option("--yes/--no", default=None, help="Approve or refuse. With --no, TEXT is the reason.")
@click.option(
    "--always",
    is_flag=True,
    help="Approve, and also approve requests of this kind for the rest of the session.",
)
@click.option(
    "--plan",
    "file",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Approve the plan in FILE instead of the proposed plan.",
)
@click.option(
    "--edit", is_flag=True, help="Edit the plan in $EDITOR, then approve the edited plan."
)
@click.option(
    "--print-plan", is_flag=True, help="Print the plan as YAML for --plan, without answering."
)
@click.option(
    "--question",
    "number",
    metavar="SEQ",
    type=int,
    help="The event number of the question to answer. Defaults to the oldest open question.",
)
def answer(
    session: str,
    text: str,
    yes: bool | None,
    always: bool,
    file: Path | None,
    edit: bool,
    print_plan: bool,
    number: int | None,
) -> None:
    """Answer a session's oldest open question.

    `workbench show` prints the question. A running session acts on the answer immediately;
    otherwise, run `workbench resume`.
    """
    from workbench.cli.output import print_bytes

    if yes is False and (always or file or edit):
        raise click.UsageError(
            "--no cannot be used with --always, --plan or --edit, which all approve."
        )
    found = options.project().session(session)
    if print_plan:
        print_bytes(found.plan_yaml(number).encode(errors="replace"))
        return
    if edit:
        from workbench.sessions.state.questions import find_question

        number = find_question(found.state(), number).seq  # fixed before the editor opens
        file = found.plan_draft(number)
        click.edit(filename=str(file))
    found.answer(text, yes=yes, always=always, plan=file, question=number)
    _print_queued(found, "Your answer is recorded.")


@command(
    'say last "Keep the old name too." --agent coder:rename',
    'say last "Wrong file." --agent coder:rename --now',
)
@options.session
@click.argument("text")
@click.option(
    "--agent",
    metavar="NAME",
    shell_complete=options.completing("agents"),
    required=True,
    help="The agent to send the message to, such as planner or coder:TASK.",
)
@options.attach
@now
def say(session: str, text: str, agent: str, attach: tuple[Path, ...], now: bool) -> None:
    """Send a message to an agent.

    The agent receives TEXT before its next model call. If the agent's task has ended, the task is
    reopened. A running session acts on the message immediately; otherwise, run `workbench resume`.
    """
    from workbench.events.roles import task_of

    found = options.project().session(session)
    found.say(text, agent=agent, now=now, attach=attach)
    run = found.state().run_of(agent)
    if task_of(agent) or (run and run.agent == agent):
        _print_queued(found, f"{agent} will get the message before its next model call.")
    else:
        _print(
            f"{agent} will get the message when it next works. "
            f"To give it a new goal, use `workbench run --in {found.id}`."
        )


@command("drop last rename")
@options.session
@click.argument("task", shell_complete=options.completing("tasks"))
def drop(session: str, task: str) -> None:
    """Cancel an unfinished task, or revert a landed task.

    TASK is an id that `workbench show` lists. A revert lands only if the tests pass. A running
    session acts immediately; otherwise, run `workbench resume`.
    """
    from workbench.text import listed

    found = options.project().session(session)
    dropped = found.drop(task)
    if dropped.dependents:
        dependents = listed(dropped.dependents, 50)
        _print(f"These tasks depend on {task}: {dependents}. Any that have not started will fail.")
    done = (
        f"A revert of task {task} is queued, and lands if the tests pass."
        if dropped.is_revert
        else f"Task {task} is cancelled."
    )
    _print_queued(found, done)


@command("choose last rename    # list the candidates", "choose last rename 2")
@options.session
@click.argument("task", shell_complete=options.completing("tasks"))
@click.argument("candidate", type=int, required=False)
def choose(session: str, task: str, candidate: int | None) -> None:
    """List a task's candidates, or choose which one to keep.

    Candidates are the separate attempts at a task that --best-of makes. With no CANDIDATE number,
    this lists them. If another candidate has already won, your choice replaces its change, and the
    task is tested again.
    """
    from workbench.cli.output import out, print_table
    from workbench.errors import WorkbenchError
    from workbench.text import dollars

    found = options.project().session(session)
    if candidate is not None:
        found.choose(task, candidate)
        _print_queued(found, f"Task {task} continues with candidate {candidate}.")
        return
    rows = [
        [
            f"#{each.number}{' (chosen)' * each.is_winner}",
            each.model or "",
            dollars(each.usage.cost_usd),
            f"git diff {each.base[:10]} {each.tree[:10]}",
            each.result,
        ]
        for listed in found.summary().tasks
        if listed.id == task
        for each in listed.candidates
    ]
    if not rows:
        raise WorkbenchError(
            f"There is no task '{task}' with candidates.",
            "Tasks have candidates only in a run with --best-of.",
        )
    print_table(out, rows)


@command("reject last src/calc.py:42")
@options.session
@click.argument("place", metavar="PATH:LINE", shell_complete=options.completing("files"))
def reject(session: str, place: str) -> None:
    """Revert one hunk of a session's diff.

    LINE is any line of the hunk, numbered as in the session's head. The revert lands only if the
    tests pass. A running session acts immediately; otherwise, run `workbench resume`.
    """
    project = options.project()
    found = project.session(session)
    rejected = found.reject(*options.path_and_line(place, project.root))
    lines = "lines {} to {} of ".format(*rejected.lines) if rejected.lines else ""
    change = f"the change to {lines}{rejected.path}"
    _print_queued(found, f"A revert of {change} is queued, and lands if the tests pass.")


@command("sync last", "sync last --onto origin/main")
@options.session
@click.option(
    "--onto",
    metavar="REF",
    shell_complete=options.completing("refs"),
    help="The branch or commit to merge. Defaults to the branch that the session started from.",
)
def sync(session: str, onto: str | None) -> None:
    """Merge your branch's new commits into a session.

    The merge lands only if the tests pass, and a coder agent resolves any conflicts. A running
    session acts immediately; otherwise, run `workbench resume`.
    """
    from workbench.text import counted

    found = options.project().session(session)
    if count := found.sync(onto):
        _print_queued(found, f"A merge of {counted(count, 'commit')} is queued.")
    else:
        _print(
            "There is nothing to sync: the session already has those commits, or has queued them."
        )


@command(
    "shell last rename  # in that task's worktree", "shell last         # at the session's head"
)
@options.session
@click.argument("task", shell_complete=options.completing("tasks"), required=False)
def shell(session: str, task: str | None) -> None:
    """Open a shell in a task's worktree, or at the session's head.

    When you exit, your edits to a task's files are checked against the task's claims, as an agent's
    edits are. With no TASK, your edits are not added to the session.
    """
    found = options.project().session(session)
    found.shell(task, on_message=_print)
    if task and found.state().tasks[task].edits:
        _print_queued(found, "Your change is recorded.")


@command('rename last "Faster checkout"', 'rename last ""  # remove the name')
@options.session
@click.argument("name")
def rename(session: str, name: str) -> None:
    """Give a session a name.

    Session lists show the name instead of the goal, and `push` uses it for the branch name and the
    pull request title.
    """
    found = options.project().session(session)
    found.rename(name)
    given = found.summary().name
    _print(
        f"Session {found.id} is now named '{given}'." if given else "The session's name is removed."
    )


COMMANDS = (answer, say, pause, choose, drop, reject, sync, shell, rename)
