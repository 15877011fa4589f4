"""Running the user's shell on a task's files, or at the session's head."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench import events
from workbench.control.steer import find_task, refuse_if_being_reverted
from workbench.control.store import ProjectStore
from workbench.engine.runtime.commands import values_for
from workbench.errors import WorkbenchError
from workbench.events.base import scope_of
from workbench.sessions.log.journal import Journal
from workbench.sessions.log.lock import holding, is_held, shell_lock
from workbench.sessions.state.runs import TaskStatus
from workbench.sessions.state.session import State
from workbench.text import choices, listed
from workbench.workspace.environments import link_borrowed
from workbench.workspace.git import environment_without_repository
from workbench.workspace.pool import Pool
from workbench.workspace.refs import Pin
from workbench.workspace.worktree import CannotSnapshot, Worktree


def shell(
    project: ProjectStore,
    journal: Journal,
    task: str | None,
    notify: Callable[[str], object],
    command: Sequence[str] = (),
) -> None:
    """Run the user's shell on a task's files, and then submit any edits as the task's change.

    The task takes no steps while the shell is open. With no task, the shell opens at the head.
    A `command` runs in place of the shell.
    """
    repository, lock = project.repository, shell_lock(journal.session, task)
    files_of(journal.state, task)  # fail early if the task has no files
    if is_held(project.store, lock):
        raise WorkbenchError(
            "A shell is already open on those files.", "Use that shell, or exit it first."
        )
    pool, pin = Pool(repository, f"{journal.session}.shell"), Pin(repository, journal.session)
    with (
        holding(project.store, lock),
        _reporting_snapshot_errors(worktree := pool.take(task or "")),
    ):
        if worktree.has_unrecorded_changes:
            pin.keep_tree(left := worktree.snapshot_after_crash(journal.state.head_tree))
            notify(f"An earlier shell ended abruptly. Its files are kept as the tree {left}.")
        with journal.locked() as state:
            commit, before = files_of(state, task)
            journal.append(*([events.ShellOpened(task=task)] if task else []))
        if not command:
            where = f"task {task}" if task else "the head"
            notify(f"This shell has the files of {where}. Exit it when you are done.")
        after = _run(worktree, commit, before, values_for(state, scope_of(task)), command)
        pin.keep_tree(after)
        if task:
            edit = {} if after == before else {"before": before, "tree": after}
            journal.append(events.ShellClosed(task=task).model_copy(update=edit))
        worktree.mark_recorded()
        pool.release(worktree)
    if paths := listed(found.path for found in repository.objects.differences(before, after)):
        if task:
            notify(
                f"Your change to {paths} is checked against the claims when task {task} continues."
            )
        else:
            diff = f"git diff {before} {after}"
            notify(f"Only a task's files can be changed. `{diff}` shows your edits.")


@contextmanager
def _reporting_snapshot_errors(worktree: Worktree) -> Iterator[None]:
    try:
        yield
    except CannotSnapshot as error:
        hint = (
            f"Your files are still in {worktree.files}. Remove the file named above, then open "
            "the shell again."
        )
        raise WorkbenchError(error.cause, hint) from error


def files_of(state: State, name: str | None) -> tuple[str, str]:
    """Return the commit and the tree on which to open the shell."""
    if name is None:
        return state.head, state.head_tree
    task = find_task(state, name)
    refuse_if_being_reverted(state, name)
    valid = [
        t.id for t in state.tasks.values() if t.started_at and t.status is not TaskStatus.DROPPED
    ]
    if name not in valid:
        raise WorkbenchError(
            f"Task '{name}' has no files, because its status is {task.status}.", choices(valid)
        )
    is_at_head = task.status is TaskStatus.LANDED or task.tree is None
    return (state.head, state.head_tree) if is_at_head else task.work


def _run(
    worktree: Worktree, commit: str, tree: str, values: dict[str, str], command: Sequence[str]
) -> str:
    worktree.restore(tree, keep=())
    worktree.prepare_for_command(commit, keep_changes=True)
    program = os.environ.get("SHELL") or "/bin/sh"
    link_borrowed(worktree)
    run_interactive(command or [program], worktree.files, environment_without_repository() | values)
    return worktree.snapshot().tree


def run_interactive(command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> None:
    """Run a program that the user types in, and wait until it exits."""
    with subprocess.Popen(command, cwd=folder, env=environment) as process:
        while process.returncode is None:
            with suppress(KeyboardInterrupt):  # Ctrl-C is for that program
                process.wait()
