"""Recording which files the setup command created in a worktree, and for which lockfiles."""

from __future__ import annotations

import json
from hashlib import sha256
from pathlib import Path

from workbench.events.settings import matches
from workbench.workspace.layers import Layers
from workbench.workspace.objects import Objects
from workbench.workspace.worktree import Worktree

LOCKFILES = (
    *("*.lock", "*.lockb", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml"),
    *("go.sum", "requirements*.txt", "constraints*.txt", "pylock*.toml", "*.lockfile"),
)
_DEPTH = 3


def setup_key(objects: Objects, tree: str, command: str) -> str:
    """Return a cache key for the setup command and the lockfiles near the repository's root."""
    files = objects.walk(tree, depth=_DEPTH)
    locks = [entry.id for path, entry in files if matches(LOCKFILES, Path(path).name)]
    return sha256(json.dumps([command, *locks]).encode()).hexdigest()


def made_by_setup(worktree: Worktree, key: str) -> list[str] | None:
    """Return the paths that setup created in `worktree`, or None if it has not run for `key`."""
    try:
        made: list[str] | None = json.loads(_stamp(worktree).read_text()).get(key)
    except (OSError, ValueError):
        return None
    return made


def remember_setup(worktree: Worktree, key: str) -> None:
    _stamp(worktree).write_text(json.dumps({key: worktree.untracked()}))


def forget_setup(worktree: Worktree) -> None:
    _stamp(worktree).unlink(missing_ok=True)


def _stamp(worktree: Worktree) -> Path:
    return worktree.folder / "setup.json"


def forget_owner(worktree: Worktree) -> None:
    """Invalidate everything that the worktree's previous owner installed or built."""
    forget_setup(worktree)
    Layers(worktree).forget()
