"""The commands that steer a session from any terminal, whether or not an engine is running it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import options
from workbench.cli.usage import command

if TYPE_CHECKING:
    from workbench import Session

now = click.option("--now", is_flag=True, help="Also stop the model call or command under way.")


def _tell(text: str) -> None:
    from workbench.cli.output import out, say

    say(out, text)


def _queued(session: Session, what: str) -> None:
    _tell(what)
    if not session.is_running:
        _tell(f"Continue with `workbench resume {session.id}`.")


@command("pause last", "pause last --now")
@options.session
@now
def pause(session: str, now: bool) -> None:
    """Stop a session after its current steps.

    `workbench resume` goes on from there.
    """

    found = options.project().session(session)
    if found.pause(now=now):
        _tell(f"Session {found.id} pauses {'now' if now else 'after its current steps'}.")
    else:
        _tell(f"Session {found.id} is not running, so there is nothing to pause.")


@command(
    "answer last --yes",
    'answer last "Use one task." --no',
    'answer last "Keep the old name."  # to an agent that asks',
    "answer last --print-plan > plan.yaml",
    "answer last --plan plan.yaml",
)
@options.session
@click.argument("text", default="")
@click.option("--yes/--no", default=None, help="With --no, TEXT is the reason.")
@click.option("--always", is_flag=True, help="Yes, and to all such commands in this session.")
@click.option(
    "--plan",
    "file",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Approve this plan instead.",
)
@click.option("--edit", is_flag=True, help="Edit the plan in $EDITOR, and approve that.")
@click.option("--print-plan", is_flag=True, help="Only print the plan, as YAML for --plan.")
@click.option(
    "--question", "number", metavar="SEQ", type=int, help="Which one. By default, the oldest."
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

    `workbench show` prints it. A running engine acts on the answer at once, and otherwise
    `workbench resume` does.
    """
    from workbench.cli.output import print_bytes

    if yes is False and (always or file or edit):
        raise click.UsageError("--no cannot go with --always, --plan or --edit, which approve.")
    found = options.project().session(session)
    if print_plan:
        print_bytes(found.plan_yaml(number).encode(errors="replace"))
        return
    if edit:
        from workbench.sessions.state.questions import find_question

        number = find_question(found.state(), number).seq  # it may be answered meanwhile
        file = found.plan_draft(number)
        click.edit(filename=str(file))
    found.answer(text, yes=yes, always=always, plan=file, question=number)
    _queued(found, "Your answer is recorded.")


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
    help="Such as planner or coder:TASK.",
)
@options.attach
@now
def say(session: str, text: str, agent: str, attach: tuple[Path, ...], now: bool) -> None:
    """Tell an agent something. It reopens a finished task.

    The agent gets TEXT before its next model call. A running engine acts on it at once, and
    otherwise `workbench resume` does.
    """
    from workbench.events.roles import task_of

    found = options.project().session(session)
    found.say(text, agent=agent, now=now, attach=attach)
    run = found.state().run_of(agent)
    if task_of(agent) or (run and run.agent == agent):
        _queued(found, f"{agent} gets this before its next model call.")
    else:
        _tell(
            f"{agent} gets this when it next works. "
            f"`workbench run --in {found.id}` gives it a new goal."
        )


@command("drop last rename")
@options.session
@click.argument("task", shell_complete=options.completing("tasks"))
def drop(session: str, task: str) -> None:
    """Cancel a live task, or revert a landed one.

    TASK is an id that `workbench show` lists. A revert lands only if the tests pass. A running
    engine acts on it at once, and otherwise `workbench resume` does.
    """
    from workbench.text import listed

    found = options.project().session(session)
    dropped = found.drop(task)
    if dropped.dependents:
        dependents = listed(dropped.dependents, 50)
        _tell(f"These depend on it: {dependents}. Those that have not started will fail.")
    done = (
        f"A revert of task {task} is queued, and lands if the tests pass."
        if dropped.is_revert
        else f"Task {task} is cancelled."
    )
    _queued(found, done)


@command("choose last rename    # compare them", "choose last rename 2")
@options.session
@click.argument("task", shell_complete=options.completing("tasks"))
@click.argument("candidate", type=int, required=False)
def choose(session: str, task: str, candidate: int | None) -> None:
    """Compare a task's candidates, or go on with one of your choice.

    With no CANDIDATE, it lists them. If another has already won, its change is replaced by this
    one's, and the task is tested again.
    """
    from workbench.cli.output import out, print_table
    from workbench.errors import WorkbenchError
    from workbench.text import dollars

    found = options.project().session(session)
    if candidate is not None:
        found.choose(task, candidate)
        _queued(found, f"Task {task} goes on with candidate {candidate}.")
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
        raise WorkbenchError(f"There is no task '{task}' with candidates.", "Run with --best-of.")
    print_table(out, rows)


@command("reject last src/calc.py:42")
@options.session
@click.argument("place", metavar="PATH:LINE", shell_complete=options.completing("files"))
def reject(session: str, place: str) -> None:
    """Revert one hunk of a session's diff.

    LINE is any line of the hunk, as it is numbered in the session's head. The revert lands only if
    the tests pass. A running engine acts on it at once, and otherwise `workbench resume` does.
    """
    project = options.project()
    found = project.session(session)
    rejected = found.reject(*options.path_and_line(place, project.root))
    lines = "lines {} to {} of ".format(*rejected.lines) if rejected.lines else ""
    change = f"the change to {lines}{rejected.path}"
    _queued(found, f"A revert of {change} is queued, and lands if the tests pass.")


@command("sync last", "sync last --onto origin/main")
@options.session
@click.option(
    "--onto",
    metavar="REF",
    shell_complete=options.completing("refs"),
    help="By default, the branch that the session started from.",
)
def sync(session: str, onto: str | None) -> None:
    """Bring in what your branch has gained, tested.

    It queues a merge, and conflicts go to a coder. A running engine acts on it at once, and
    otherwise `workbench resume` does.
    """
    from workbench.text import counted

    found = options.project().session(session)
    if count := found.sync(onto):
        _queued(found, f"A merge of {counted(count, 'commit')} is queued.")
    else:
        _tell("The session has all of that, or has it queued.")


@command("shell last rename  # in that task's worktree", "shell last         # at the head")
@options.session
@click.argument("task", shell_complete=options.completing("tasks"), required=False)
def shell(session: str, task: str | None) -> None:
    """Open your shell on a task's files, or at the head.

    What you change in a task's files passes the gate, as an agent's change does.
    """

    found = options.project().session(session)
    found.shell(task, on_message=_tell)
    if task and found.state().tasks[task].edits:
        _queued(found, "It is on the record.")


@command('rename last "Faster checkout"', 'rename last ""  # remove the name')
@options.session
@click.argument("name")
def rename(session: str, name: str) -> None:
    """Give a session a name.

    Lists show it in place of the goal, and `push` takes its branch and its title from it.
    """
    found = options.project().session(session)
    found.rename(name)
    given = found.summary().name
    _tell(f"Session {found.id} is now named '{given}'." if given else "The name is removed.")


COMMANDS = (answer, say, pause, choose, drop, reject, sync, shell, rename)
