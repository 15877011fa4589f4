"""The commands that steer a session from any terminal, whether or not an engine is running it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli import options
from workbench.cli.usage import command

if TYPE_CHECKING:
    from workbench.control.project import Project
    from workbench.sessions.log.journal import Journal

now = click.option("--now", is_flag=True, help="Also stop the model call or command under way.")


def _open(session: str) -> tuple[Project, Journal]:
    project = options.project()
    return project, project.open(session)


def _tell(text: str) -> None:
    from workbench.cli.output import out, say

    say(out, text)


def _queued(project: Project, journal: Journal, what: str) -> None:
    _tell(what)
    if not project.is_running(journal.session):
        _tell(f"Continue with `workbench resume {journal.session}`.")


@command("pause last", "pause last --now")
@options.session
@now
def pause(session: str, now: bool) -> None:
    """Stop a session after its current steps.

    `workbench resume` goes on from there.
    """
    from workbench.control.steer import pause

    project, journal = _open(session)
    if project.is_running(journal.session):
        pause(journal, now=now)
        _tell(f"Session {journal.session} pauses {'now' if now else 'after its current steps'}.")
    else:
        _tell(f"Session {journal.session} is not running, so there is nothing to pause.")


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
    from workbench.control import answers

    if yes is False and (always or file or edit):
        raise click.UsageError("--no cannot go with --always, --plan or --edit, which approve.")
    project, journal = _open(session)
    state = journal.state
    number = answers.find_question(state, number)
    if print_plan:
        print_bytes(answers.plan_as_yaml(state, number).encode(errors="replace"))
        return
    file = answers.edit_plan(project, state, number) if edit else file
    plan = answers.read_plan(project, state, number, file) if file else None
    answers.answer(
        journal, number, yes=True if plan or always else yes, text=text, always=always, plan=plan
    )
    _queued(project, journal, "Your answer is recorded.")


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
@now
def say(session: str, text: str, agent: str, now: bool) -> None:
    """Tell an agent something. It reopens a finished task.

    The agent gets TEXT before its next model call. A running engine acts on it at once, and
    otherwise `workbench resume` does.
    """
    from workbench.control.steer import say
    from workbench.events.roles import task_of

    project, journal = _open(session)
    say(journal, agent, text, now=now)
    run = journal.state.run_of(agent)
    if task_of(agent) or (run and run.agent == agent):
        _queued(project, journal, f"{agent} gets this before its next model call.")
    else:
        _tell(
            f"{agent} gets this when it next works. "
            f"`workbench run --in {journal.session}` gives it a new goal."
        )


@command("drop last rename")
@options.session
@click.argument("task", shell_complete=options.completing("tasks"))
def drop(session: str, task: str) -> None:
    """Cancel a live task, or revert a landed one.

    TASK is an id that `workbench show` lists. A revert lands only if the tests pass. A running
    engine acts on it at once, and otherwise `workbench resume` does.
    """
    from workbench.control.chores import drop
    from workbench.text import listed

    project, journal = _open(session)
    dropped = drop(project.repository, journal, task)
    if dropped.dependents:
        dependents = listed(dropped.dependents, 50)
        _tell(f"These depend on it: {dependents}. Those that have not started will fail.")
    done = (
        f"A revert of task {task} is queued, and lands if the tests pass."
        if dropped.is_revert
        else f"Task {task} is cancelled."
    )
    _queued(project, journal, done)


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
    from workbench.control.chores import sync
    from workbench.text import counted

    project, journal = _open(session)
    if count := sync(project.repository, journal, onto):
        _queued(project, journal, f"A merge of {counted(count, 'commit')} is queued.")
    else:
        _tell("The session has all of that, or has it queued.")


@command("shell last rename  # in that task's worktree", "shell last         # at the head")
@options.session
@click.argument("task", shell_complete=options.completing("tasks"), required=False)
def shell(session: str, task: str | None) -> None:
    """Open your shell on a task's files, or at the head.

    What you change in a task's files passes the gate, as an agent's change does.
    """
    from workbench.control.shell import shell

    project, journal = _open(session)
    shell(project, journal, task, _tell)
    if task and journal.state.tasks[task].edits:
        _queued(project, journal, "It is on the record.")


COMMANDS = (answer, say, pause, drop, sync, shell)
