"""Freeing disk. Nothing that a session or a fork of it names is ever removed."""

from __future__ import annotations

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workbench.control.store import ProjectStore
from workbench.errors import Busy, WorkbenchError
from workbench.sessions.log.lock import holding
from workbench.sessions.log.store import Store
from workbench.sessions.state.session import State
from workbench.workspace.files import remove
from workbench.workspace.pool import Pool, worktrees_folder
from workbench.workspace.refs import PINS, Pin, branch_for, delete_branch
from workbench.workspace.repository import Repository


@dataclass(frozen=True)
class Collected:
    worktrees: int = 0
    bytes: int = 0
    busy: tuple[str, ...] = ()
    """The running sessions. Their worktrees stay, and the store is not compacted under them."""


@dataclass(frozen=True)
class Deleted:
    branch: str | None = None
    """Its branch, if that stays."""
    stranded: str | None = None
    """Its head, if that has work which neither its branch nor the user's has."""


def collect(project: ProjectStore) -> Collected:
    """Remove worktrees, which the log can rebuild, and what deleted sessions have left."""
    if not project.has_store:
        return Collected()
    repository, store, busy = project.repository, project.store, []
    for session in store.sessions():
        try:
            with holding(store, session, wait=False):
                pool = Pool(repository, session)
                for worktree in pool.left_behind():
                    pool.release(worktree)
        except Busy:
            busy.append(session)
    worktrees, size = _remove_spares(repository)
    size += _remove_checkpoints(store)
    # A pin that the store has never heard of stays: its store may only have been moved aside.
    pins = repository.git.run("for-each-ref", "--format=%(refname:lstrip=-1)", PINS).text.split()
    for session in set(pins).intersection(store.sessions(deleted=True)):
        _remove_traces(repository, session)
    if not busy:
        before = _size(store.folder)
        store.compact()
        size += max(before - _size(store.folder), 0)
    return Collected(worktrees, size, tuple(busy))


def delete(project: ProjectStore, name: str) -> Deleted:
    """Forget a session. A branch with work that the user's lacks is not removed."""
    repository, session = project.repository, project.find(name)
    with holding(project.store, session):
        try:
            deleted = _drop_branch(repository, project.state(session))
        except WorkbenchError:  # a damaged session must still be removable
            branch = branch_for(repository, session)
            deleted = Deleted(branch if _tip(repository, branch) else None)
        project.store.delete(session)
        _remove_checkpoints(project.store)  # they hold parts of its log
        _remove_traces(repository, session)
    return deleted


def _drop_branch(repository: Repository, state: State) -> Deleted:
    mine, branch, tip = repository.head(), state.branch, _tip(repository, state.branch)
    homes = [state.head, *(entry.commit for entry in state.applied if entry.head == state.head)]
    is_home = any(repository.contains(mine, commit) for commit in homes)
    if is_home and branch and tip and delete_branch(repository, branch, state.head):
        return Deleted()
    is_kept = is_home or (tip and repository.contains(tip, state.head))
    return Deleted(branch if tip else None, None if is_kept else state.head)


def _tip(repository: Repository, branch: str | None) -> str | None:
    return repository.find_commit(f"refs/heads/{branch}") if branch else None


def _remove_traces(repository: Repository, session: str) -> None:
    for name in (session, f"{session}.shell"):
        remove(worktrees_folder(repository) / name)
    Pin(repository, session).remove()  # last, since `collect` finishes the job by it


def _remove_checkpoints(store: Store) -> int:
    """Their size. The next command to read a long log makes its own again."""
    if not store.cache:
        return 0
    size = _size(store.cache)
    shutil.rmtree(store.cache, ignore_errors=True)  # an engine may be adding one
    return size


def _remove_spares(repository: Repository) -> tuple[int, int]:
    """How many there were, and their size."""
    # Each is taken first, so that an engine cannot pick one up while it is half removed.
    doomed = Pool(repository, "removed")
    for index in range(doomed.spares()):
        doomed.take(f"{time.time_ns()}-{index}")
    folders = [worktree.folder for worktree in doomed.left_behind()]
    size = sum(map(_size, folders))
    for folder in folders:
        remove(folder)
    return len(folders), size


def _size(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        with suppress(OSError):  # a command may have left a folder that cannot be entered
            size += sum(Path(parent, name).lstat().st_size for name in names)
    return size
