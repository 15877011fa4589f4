"""The worktrees of one session, and the spare ones that all sessions share."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from workbench.workspace.repository import Repository
from workbench.workspace.worktree import Worktree


class Pool:
    """A session's pool of worktrees.

    A worktree changes owner by an atomic rename, so only one process can take it.
    """

    def __init__(self, repository: Repository, session: str) -> None:
        self._repository = repository
        self._own = worktrees_folder(repository) / session
        self._spare = worktrees_folder(repository) / "spare"
        self._warm: dict[Path, str] = {}
        """Maps each spare that is known to contain exactly one tree's files to that tree."""

    def holds(self, name: str) -> bool:
        """Return whether the worktree `name` still exists from earlier steps."""
        return self._folder(name).exists()

    def take(self, name: str, *, warm: bool = True) -> Worktree:
        """Return the worktree `name` if it exists, or else a spare one, or else a new one."""
        folder = self._folder(name)
        self._own.mkdir(parents=True, exist_ok=True)
        others = (spare for spare in self._spare.glob("*") if spare not in self._warm)
        for spare in () if folder.exists() else [*(self._warm if warm else ()), *others]:
            tree = self._warm.pop(spare, None)
            with suppress(OSError):
                return Worktree(self._repository, spare.rename(folder), holding=tree)
        return Worktree(self._repository, folder)

    def spares(self) -> int:
        return len(list(self._spare.glob("*")))

    @property
    def warm_spares(self) -> int:
        return len(self._warm)

    def left_behind(self, but: Iterable[str] = ()) -> list[Worktree]:
        """Return the session's worktrees, except those named in `but`."""
        folders = set(self._own.glob("*")) - {self._folder(name) for name in but}
        return [Worktree(self._repository, folder) for folder in sorted(folders)]

    def release(self, worktree: Worktree, holding: str | None = None) -> None:
        """Make a worktree available for reuse, unless it has changes that are in no log."""
        if worktree.folder.exists() and not worktree.has_unrecorded_changes:
            self._spare.mkdir(parents=True, exist_ok=True)
            spare = worktree.folder.rename(self._spare / secrets.token_hex(8))
            self._warm |= {spare: holding} if holding else {}

    def _folder(self, name: str) -> Path:
        # The digest keeps names distinct on case-insensitive file systems.
        return self._own / f"{name[:40]}-{sha256(name.encode()).hexdigest()[:6]}"


def worktrees_folder(repository: Repository) -> Path:
    return repository.state_folder / "worktrees"
