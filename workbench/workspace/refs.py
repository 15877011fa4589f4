"""A session's refs: its branch, and the pin that protects its objects from garbage collection."""

from __future__ import annotations

import threading
import time
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from workbench.workspace.git import GitProcess
from workbench.workspace.objects import FILE, FOLDER, SUBMODULE, Entry
from workbench.workspace.repository import Repository
from workbench.workspace.staging import Staging

PINS = "refs/workbench/kept"
"""The prefix of pins. Without `kept`, git would resolve `workbench/ID` to `refs/workbench/ID`."""

_STALE_LOCK_SECONDS = 2


class Pin:
    """A ref from which every tree and commit named in a session's log is reachable.

    Keeping an object also copies it from the staging folder into the repository.
    """

    def __init__(self, repository: Repository, session: str) -> None:
        self._repository, self._session = repository, session
        self._ref = f"{PINS}/{session}"
        self._updates = GitProcess(repository.git, "update-ref", "--stdin")
        self._thread_lock = threading.Lock()
        self._process_lock = FileLock(repository.store_folder / "locks" / f"{session}.pin")
        self._kept: set[str] = set()
        """Objects that are known to be reachable from the ref, so need not be copied again."""

    def keep_tree(self, tree: str) -> None:
        self._keep(tree, None)

    def keep_objects(self, blobs: Iterable[str], trees: Iterable[str] = ()) -> None:
        """Keep files and folders that are in no tree of the session."""
        entries = {id: Entry(FILE, id) for id in blobs} | {id: Entry(FOLDER, id) for id in trees}
        if entries:
            objects = self._repository.objects
            self.keep_tree(objects.with_entries(objects.write(b"", "tree"), entries))

    def keep_commit(self, commit: str) -> None:
        self._keep(self._repository.objects.commit(commit).tree, commit)

    def inherit(self, session: str) -> None:
        """Pin everything that another session pins, even if that session is later deleted."""
        self.keep_commit(self._repository.resolve(f"{PINS}/{session}"))

    def remove(self) -> None:
        self._repository.git.run("update-ref", "-d", self._ref)

    def _keep(self, tree: str, commit: str | None) -> None:
        if staging := self._repository.staging:
            staging.git.require_folder()  # taking the lock would make the folder again
            with self._thread_lock, self._process_lock:
                self._extend(staging, tree, commit)
        else:
            with self._repository.staged() as repository:
                Pin(repository, self._session)._keep(tree, commit)

    def _extend(self, staging: Staging, tree: str, commit: str | None) -> None:
        objects = self._repository.objects
        tip = self._tip()
        if commit:
            unreachable = self._unreachable_from_refs(commit)
        else:
            reachable = [id for id in (tip, objects.find("HEAD")) if id]
            unreachable = set(self._added(Entry(FOLDER, tree), reachable))
        link = objects.write(_pin_commit(tree, [id for id in (tip, commit) if id]), "commit")
        with staging.publishing({link, *(unreachable - self._kept)}):
            _remove_if_stale(self._repository.common / f"{self._ref}.lock")
            self._updates.ask(["start", f"update {self._ref} {link}", "commit"], answers=2)
        self._kept |= unreachable

    def _tip(self) -> str | None:
        """Return the pin's commit, which cannot change while the pin's locks are held.

        A long-lived git process can miss a rewrite of `packed-refs` within one second, and go on
        seeing an older commit. So none is asked for the tip, or to compare it in an update.
        """
        try:
            return (self._repository.common / self._ref).read_text().strip()
        except FileNotFoundError:
            return self._repository.find_commit(self._ref)

    def _unreachable_from_refs(self, commit: str) -> set[str]:
        options = ("--objects", "--no-object-names", "--missing=allow-promisor")
        others = ("--ignore-missing", "--not", "--all")  # the user may have a broken ref
        listing = self._repository.git.run("rev-list", *options, commit, *others, "--")
        return set(listing.text.split())

    def _added(self, entry: Entry, reachable: Sequence[str]) -> Iterator[str]:
        """Yield the objects under `entry` that no tree in `reachable` has at the same path."""
        if entry.id in self._kept or entry.mode == SUBMODULE:
            return
        yield entry.id
        if entry.mode == FOLDER:
            folders = [self._repository.objects.folder(id) for id in reachable]
            for name, child in self._repository.objects.folder(entry.id).items():
                others = [folder[name] for folder in folders if name in folder]
                if child not in others:
                    yield from self._added(child, [e.id for e in others if e.mode == FOLDER])


def _remove_if_stale(lock: Path) -> None:
    """Remove a ref's lock file if a crash has left it. `git pack-refs` holds one only briefly."""
    with suppress(FileNotFoundError):
        while abs(time.time() - lock.stat().st_mtime) < _STALE_LOCK_SECONDS:
            time.sleep(0.01)
        lock.unlink()


def _pin_commit(tree: str, parents: list[str]) -> bytes:
    who = f"workbench <workbench@localhost> {int(time.time())} +0000"
    links = "".join(f"parent {id}\n" for id in parents)
    head = f"tree {tree}\n{links}author {who}\ncommitter {who}\n"
    return f"{head}\nKept for a workbench session\n".encode()


def branch_for(repository: Repository, session: str) -> str | None:
    """Return the session's branch name, or None if a branch named `workbench` prevents it."""
    return None if repository.find_commit("refs/heads/workbench") else f"workbench/{session}"


def move_branch(repository: Repository, branch: str, head: str, ours: Container[str]) -> str | None:
    """Point `branch` at `head` and return None, or return the reason why it was not moved.

    `ours` holds the session's earlier heads. A branch at any other commit is not moved.
    """
    ref = f"refs/heads/{branch}"
    now = repository.find_commit(ref)
    if now == head:
        return None
    if now and now not in ours:
        return "someone else has moved it"
    if _is_checked_out(repository, ref):
        return "it is checked out"
    reply = repository.git.attempt("update-ref", ref, head, now or "")
    return reply.errors if reply.status else None


def delete_branch(repository: Repository, branch: str, head: str) -> bool:
    """Delete `branch` if it is still at `head` and not checked out. Return True if deleted."""
    ref = f"refs/heads/{branch}"
    if _is_checked_out(repository, ref):
        return False
    return not repository.git.attempt("update-ref", "-d", ref, head).status


def _is_checked_out(repository: Repository, ref: str) -> bool:
    return f"branch {ref}" in repository.git.names("worktree", "list", "--porcelain", "-z")
