"""Deleting sessions and freeing disk space. Nothing that a remaining session needs is removed."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from workbench.control.store import CHECKPOINTS, ProjectStore
from workbench.errors import Busy, WorkbenchError
from workbench.sessions.log.lock import holding
from workbench.sessions.state.session import State
from workbench.workspace.files import make_writable, remove
from workbench.workspace.layers import store_folder, store_lock
from workbench.workspace.pool import Pool, orphaned_states, spares_in, worktrees_folder
from workbench.workspace.refs import PINS, Pin, branch_for, delete_branch
from workbench.workspace.repository import Repository
from workbench.workspace.staging import remove_leftovers

_LOCK = "gc"
"""Held while anything is removed, so that a second `gc` or `delete` waits."""


@dataclass(frozen=True)
class Collected:
    worktrees: int = 0
    bytes: int = 0
    busy: tuple[str, ...] = ()
    """The running sessions. Their worktrees are kept, and the store is not compacted."""
    caches: int = 0
    """How many of the `bytes` were caches of builds and downloads."""


@dataclass(frozen=True)
class Deleted:
    branch: str | None = None
    """The session's branch, if it was not removed."""
    stranded: str | None = None
    """The session's head, if it has work that is on neither its branch nor the user's."""


def collect(project: ProjectStore) -> Collected:
    """Remove caches, idle worktrees and the remains of deleted sessions."""
    repository = project.repository
    if not project.has_store:  # `doctor` leaves caches without a session
        caches = _remove_caches(repository.state_folder)
        return Collected(bytes=caches, caches=caches)
    store = project.store
    with store.lock(_LOCK):
        states = [repository.state_folder, *orphaned_states(repository)]
        caches = sum(map(_remove_caches, states))  # before the spares, which identify orphans
        busy = [session for session in store.sessions() if not _release_worktrees(project, session)]
        worktrees, size = _remove_spares(repository, states)
        size += sum(map(_remove_checkpoints, states))
        _finish_deletions(project)
        remove_leftovers(repository.objects_folder)
        if not busy:
            before = _size(store.folder)
            store.compact()
            size += max(before - _size(store.folder), 0)
    return Collected(worktrees, size + caches, tuple(busy), caches)


def delete(project: ProjectStore, name: str) -> Deleted:
    """Delete a session. Its branch stays if it has work that the user's branch lacks."""
    repository, session = project.repository, project.find(name)
    with project.store.lock(_LOCK), holding(project.store, session):
        try:
            deleted = _delete_branch_if_applied(repository, project.state(session))
        except WorkbenchError:  # a damaged session must still be removable
            branch = branch_for(repository, session)
            deleted = Deleted(branch if _tip(repository, branch) else None)
        project.store.delete(session)
        _remove_checkpoints(repository.state_folder)  # they hold parts of its log
        _remove_traces(project, session)
    return deleted


def _release_worktrees(project: ProjectStore, session: str) -> bool:
    """Turn a session's worktrees into spares. Return False if it is running."""
    try:
        with holding(project.store, session, wait=False):
            pool = Pool(project.repository, session)
            pool.adopt_moved()
            for worktree in pool.left_behind():
                pool.release(worktree)
    except Busy:
        return False
    return True


def _finish_deletions(project: ProjectStore) -> None:
    # A pin that the store does not list stays, because its store may only have been moved aside.
    pins = project.repository.git.run("for-each-ref", "--format=%(refname:lstrip=-1)", PINS)
    for session in set(pins.text.split()).intersection(project.store.sessions(deleted=True)):
        _remove_traces(project, session)


def _delete_branch_if_applied(repository: Repository, state: State) -> Deleted:
    mine, branch, tip = repository.head(), state.branch, _tip(repository, state.branch)
    delivered = [state.head, *(entry.commit for entry in state.applied if entry.head == state.head)]
    is_applied = any(repository.contains(mine, commit) for commit in delivered)
    if is_applied and branch and tip and delete_branch(repository, branch, state.head):
        return Deleted()
    is_kept = is_applied or (tip and repository.contains(tip, state.head))
    return Deleted(branch if tip else None, None if is_kept else state.head)


def _tip(repository: Repository, branch: str | None) -> str | None:
    return repository.find_commit(f"refs/heads/{branch}") if branch else None


def _remove_traces(project: ProjectStore, session: str) -> None:
    repository = project.repository
    Pool(repository, session).adopt_moved()
    for name in (session, f"{session}.shell"):
        remove(worktrees_folder(repository) / name)
    project.saved_summaries.remove(session)
    project.review_file(session).unlink(missing_ok=True)
    Pin(repository, session).remove()  # last, since `_finish_deletions` looks for it


def _remove_checkpoints(state: Path) -> int:
    """Remove a state folder's checkpoints, and return their size."""
    size = _size(folder := state / CHECKPOINTS)
    shutil.rmtree(folder, ignore_errors=True)  # an engine may be adding one
    return size


def _remove_caches(state: Path) -> int:
    """Remove a state folder's store of caches, and return its size.

    Worktrees have copies of the store, so a running session only has to wait for the rename.
    """
    if not state.exists():
        return 0
    trash = state / "removed-caches"
    with FileLock(trash.with_suffix(".lock")):
        size = _discard(trash)  # an earlier `gc` may have been killed
        with store_lock(state), suppress(FileNotFoundError):
            store_folder(state).rename(trash)
        return size + _discard(trash)


def _remove_spares(repository: Repository, states: Iterable[Path]) -> tuple[int, int]:
    """Remove the spare worktrees in these state folders, and return their number and size."""
    trash = worktrees_folder(repository) / "removed"
    for spare in [spare for state in states for spare in spares_in(state)]:
        trash.mkdir(parents=True, exist_ok=True)
        # It is renamed first, so that an engine cannot take it while it is half removed.
        with suppress(FileNotFoundError):
            spare.rename(trash / secrets.token_hex(8))
    folders = list(trash.glob("*"))
    return len(folders), sum(map(_discard, folders))


def _discard(folder: Path) -> int:
    """Remove a folder, if it exists, and return its size."""
    if not folder.exists():
        return 0
    make_writable(folder)  # so that all of it can be measured
    size = _size(folder)
    remove(folder)
    return size


def _size(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        with suppress(OSError):  # a command may have left a folder that cannot be entered
            size += sum(Path(parent, name).lstat().st_size for name in names)
    return size
