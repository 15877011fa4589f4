"""The worktrees of one session, and the spare ones that all sessions share."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from workbench.workspace.git import Git
from workbench.workspace.refs import PINS
from workbench.workspace.repository import Repository
from workbench.workspace.worktree import Worktree


class Pool:
    """A session's pool of worktrees.

    A worktree changes owner by an atomic rename, so only one process can take it.
    """

    def __init__(self, repository: Repository, session: str) -> None:
        self._repository, self._session = repository, session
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

    def adopt_moved(self) -> None:
        """Take over the worktrees that the session had before the repository was moved.

        They may contain unrecorded work. If the repository was copied, the original keeps its
        worktrees.
        """
        for name in (self._session, f"{self._session}.shell"):
            own = self._own.with_name(name)
            for old in _other_states(self._repository, f"worktrees/{name}"):
                if (origin := _origin(old)) and not _has_session(origin, self._session):
                    own.mkdir(parents=True, exist_ok=True)
                    for folder in (old / "worktrees" / name).iterdir():
                        if not (own / folder.name).exists():
                            folder.rename(own / folder.name)

    def _folder(self, name: str) -> Path:
        # The digest keeps names distinct on case-insensitive file systems.
        return self._own / f"{name[:40]}-{sha256(name.encode()).hexdigest()[:6]}"


def worktrees_folder(repository: Repository) -> Path:
    return repository.state_folder / "worktrees"


def spares_in(state: Path) -> list[Path]:
    """Return the spare worktrees in a repository's state folder."""
    return list(state.glob("worktrees/spare/*"))


def orphaned_states(repository: Repository) -> list[Path]:
    """Return the state folders of repositories that have been moved or deleted."""
    origins = {state: _origin(state) for state in _other_states(repository, "worktrees")}
    return [state for state, origin in origins.items() if origin and not os.path.lexists(origin)]


def _other_states(repository: Repository, having: str) -> list[Path]:
    """Return the state folders of other repositories that contain the path `having`."""
    own = repository.state_folder
    return [state for state in own.parent.glob("*") if state != own and (state / having).exists()]


def _origin(state: Path) -> Path | None:
    """Return the git directory that a state folder belongs to, from its worktrees' symlinks."""
    with suppress(OSError):  # its owner may be renaming them
        for worktree in state.glob("worktrees/*/*"):
            if (link := worktree / "objects").is_symlink():
                return link.readlink().parent
    return None


def _has_session(git_folder: Path, session: str) -> bool:
    git = Git(Path("/"), {"GIT_DIR": str(git_folder)})
    return git.ask("show-ref", "--verify", f"{PINS}/{session}") is not None
