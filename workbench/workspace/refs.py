"""A session's refs: its branch, and the pin that protects its objects from garbage collection."""

from __future__ import annotations

import threading
import time
from collections.abc import Container

from filelock import FileLock

from workbench.workspace.git import GitProcess
from workbench.workspace.repository import Repository

PINS = "refs/workbench/kept"
"""The extra level is needed because git would resolve `workbench/ID` to `refs/workbench/ID`."""


class Pin:
    """A ref from which every tree and commit named in a session's log is reachable."""

    def __init__(self, repository: Repository, session: str) -> None:
        self._repository = repository
        self._ref = f"{PINS}/{session}"
        self._updates = GitProcess(repository.git, "update-ref", "--stdin")
        self._thread_lock = threading.Lock()
        self._process_lock = FileLock(repository.store_folder / "locks" / f"{session}.pin")

    def keep_tree(self, tree: str) -> None:
        self._extend(tree, [])

    def keep_commit(self, commit: str) -> None:
        self._extend(self._repository.objects.commit(commit).tree, [commit])

    def inherit(self, session: str) -> None:
        """Pin everything that another session pins, even if that session is later deleted."""
        self.keep_commit(self._repository.resolve(f"{PINS}/{session}"))

    def remove(self) -> None:
        self._repository.git.run("update-ref", "-d", self._ref)

    def _extend(self, tree: str, commits: list[str]) -> None:
        repository = self._repository
        with self._thread_lock, self._process_lock:
            # Only the holder of our lock writes this ref, so a git lock file is a stale one left by
            # a crash.
            (repository.common / f"{self._ref}.lock").unlink(missing_ok=True)
            tip = repository.objects.find(self._ref)
            link = repository.objects.write(
                _pin_commit(tree, [tip, *commits] if tip else commits), "commit"
            )
            change = f"update {self._ref} {link} {tip}" if tip else f"create {self._ref} {link}"
            self._updates.ask(["start", change, "commit"], answers=2)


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
