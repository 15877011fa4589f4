"""Queuing chores, which are reverts, syncs and merges.

A chore is a task whose change already exists. It is claimed, merged and tested like any other task.
"""

from __future__ import annotations

from dataclasses import dataclass

from workbench import events
from workbench.changes.merging import Fallback, merge_trees
from workbench.control.deliver.provenance import CHECKOUT_SYNC, Provenance, follows_user
from workbench.control.steer import find_task
from workbench.errors import Failed, WorkbenchError
from workbench.events import SESSION_SCOPE
from workbench.events.plans import Chore, Task, unused_id
from workbench.events.resources import Resource, ResourceKind
from workbench.sessions.log.journal import Journal
from workbench.sessions.log.lock import is_held, shell_lock
from workbench.sessions.state.runs import TaskRun, TaskStatus
from workbench.sessions.state.session import State
from workbench.text import choices, listed
from workbench.workspace.refs import Pin
from workbench.workspace.repository import Repository

_MAX_FILES_CLAIMED = 200
"""A chore that changes more files than this claims the whole repository."""


@dataclass(frozen=True)
class Dropped:
    is_revert: bool
    dependents: list[str]


def drop(repository: Repository, journal: Journal, name: str) -> Dropped:
    with journal.locked() as state:
        task = find_task(state, name)
        if name not in (valid := _droppable(state)):
            raise WorkbenchError(
                f"Task '{name}' cannot be dropped again, or has no change of its own.",
                choices(valid),
            )
        is_revert = bool(task.commits) and name not in state.live
        if is_revert and is_held(journal.store, shell_lock(journal.session, name)):
            raise WorkbenchError(f"A shell is open on task '{name}'.", "Exit the shell first.")
        journal.append(
            _revert(repository, state, task) if is_revert else events.TaskDropped(task=name)
        )
        return Dropped(is_revert, state.dependents(task))


def sync(repository: Repository, journal: Journal, onto: str | None) -> int:
    """Queue a merge of the user's branch, or of `onto`, and return how many commits differ.

    Changes that the user has removed by an amend, a rebase or a reset are removed from the session.
    """
    state = journal.state
    has_branch = state.onto and repository.find_commit(f"refs/heads/{state.onto}")
    name = onto or (state.onto if has_branch else None) or "HEAD"
    title = CHECKOUT_SYNC if state.onto and not (onto or has_branch) else f"Merge {name}"
    commit = repository.resolve(name)
    queued = [task.task.chore.parent for task in state.live.values() if task.task.chore]
    known = [state.head, *filter(None, queued)]
    count = int(repository.git.run("rev-list", "--count", commit, "--not", *known).text)
    provenance = Provenance(repository, journal.store, state, commit)
    is_users = follows_user(state, title)
    if is_users and commit not in queued:
        count = count or len(provenance.left_out) + len(provenance.restored)
    if not count:
        return 0
    base = provenance.base if is_users else provenance.shared_base
    pin = Pin(repository, journal.session)
    for kept in (commit, base):
        pin.keep_commit(kept)
    chore = Chore(
        kind="sync", base=base, tree=repository.objects.commit(commit).tree, parent=commit
    )
    with journal.locked():
        journal.append(chore_added(repository, state, "sync", title, chore))
    return count


def chore_added(
    repository: Repository, state: State | None, id: str, title: str, chore: Chore
) -> events.TasksAdded:
    paths = [found.path for found in repository.objects.differences(chore.base, chore.tree)]
    everything = (Resource("", kind=ResourceKind.DIRECTORY),)
    task = Task(
        id=unused_id(id, {*state.tasks, *state.taken_ids(SESSION_SCOPE)} if state else ()),
        title=title,
        writes=tuple(map(Resource, paths)) if len(paths) <= _MAX_FILES_CLAIMED else everything,
        chore=chore,
    )
    return events.TasksAdded(tasks=(task,))


def _droppable(state: State) -> list[str]:
    reverting = {task.task.chore.reverts for task in state.live.values() if task.task.chore}
    return [
        id
        for id, task in state.tasks.items()
        if task.status is not TaskStatus.DROPPED
        and id not in reverting
        and not (task.task.chore and task.commits)
    ]


def _revert(repository: Repository, state: State, task: TaskRun) -> events.Event:
    objects, last = repository.objects, task.commits[-1]
    tree = objects.commit(last).tree
    for commit in reversed(task.commits):
        before = objects.commit(objects.commit(commit).parents[0]).tree
        merged = merge_trees(objects, state.settings, commit, tree, before, Fallback.LINES)
        if merged.conflicts:
            cause = (
                f"Reverting task {task.id} conflicts with later work: {listed(merged.conflicts)}."
            )
            raise Failed(
                cause,
                f"Ask for the revert as a new goal, with `workbench run --in {state.session}`.",
            )
        tree = merged.tree
    Pin(repository, state.session).keep_tree(tree)
    chore = Chore(kind="revert", base=last, tree=tree, reverts=task.id)
    return chore_added(repository, state, f"revert-{task.id}", f'Revert "{task.task.title}"', chore)
