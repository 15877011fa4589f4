"""A worktree's layers: its dependencies, its build folders and the home folder's caches.

Each worktree has its own writable version of these, initialised from the user's checkout and from
the repository's cache store. Only a check of a tree that is or becomes the head adds to that store,
so nothing that an agent wrote outside its diff reaches another check.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from filelock import FileLock
from pydantic import BaseModel

from workbench.workspace.bytecode import Bytecode
from workbench.workspace.copies import key_for, synchronise
from workbench.workspace.dependencies import declared
from workbench.workspace.environments import borrowed, relocate
from workbench.workspace.files import is_larger, is_real_folder, remove
from workbench.workspace.objects import SUBMODULE
from workbench.workspace.repository import is_environment
from workbench.workspace.worktree import Worktree

Project = tuple[str, str]
"""The folder and the ecosystem of a project."""
Dependencies = Mapping[Project, str]
"""A digest of the declared dependencies of each project."""

MAX_COPIED_BYTES = 2 * 1024**3
"""Without overlays, an environment that is larger than this is read-only."""
MAX_STORE_BYTES = 20 * 1024**3
"""A cache store that exceeds this size is emptied."""


class _Contents(BaseModel):
    """A description of what a worktree's layers, or the store, hold."""

    tree: str | None = None
    """The tree that a check built the layers from, or None for a task's layers."""
    dependencies: list[tuple[Project, str]] = []
    environments: list[str] = []
    """The environments that a detected `setup` has changed, which differ from the checkout's."""
    root: Path = Path()
    """The path at which commands saw the worktree's files."""
    build_folders: list[str] = []
    copies_environments: bool = False
    """Whether the checkout's environments are copied, and not overlaid."""
    has_downloaded: bool = False
    """Whether a command has had the network, and so may have downloaded these dependencies."""
    is_kept: bool = False
    """Whether these layers have been saved to the cache store."""
    times: dict[str, tuple[str, int]] = {}
    """The blob id and modification time of each tracked file. Build tools rely on the times."""

    @classmethod
    def read(cls, file: Path) -> _Contents | None:
        with suppress(OSError, ValueError):
            return cls.model_validate_json(file.read_bytes())
        return None

    def is_to_be_kept(self, head_tree: str | None) -> bool:
        return bool(self.tree) and self.tree == head_tree and not self.is_kept


class LayerOptions(NamedTuple):
    """A job's requirements for its worktree's layers."""

    is_check: bool
    has_overlays: bool
    root: Path
    """The path at which the job's commands see the worktree's files."""
    caches: Sequence[str]
    installed: Dependencies | None
    """The dependencies installed in the checkout, or None if no detected `setup` may run."""


def store_folder(state: Path) -> Path:
    """Return the store of caches in a repository's state folder."""
    return state / "caches"


def store_lock(state: Path) -> FileLock:
    return FileLock(state / "caches.lock", poll_interval=0.005)  # checks wait for it at their start


@dataclass(frozen=True)
class Layers:
    """The layers of one worktree. The methods block."""

    worktree: Worktree

    @property
    def tree(self) -> str | None:
        """The tree that the latest check in this worktree ran on."""
        return contents.tree if (contents := _Contents.read(self._file)) else None

    @property
    def has_downloaded(self) -> bool:
        return bool((own := _Contents.read(self._file)) and own.has_downloaded)

    def note_network(self) -> None:
        """Record that a command is about to have the network."""
        if own := _Contents.read(self._file):
            own.has_downloaded = True
            self._file.write_text(own.model_dump_json())

    def copy_of(self, environment: Path) -> Path:
        """Return a copy of an environment outside the checkout. It is reset with the layers."""
        key = key_for(str(environment))
        own, is_current = self.worktree.folder / "outside" / key, self.worktree.layers / key
        if not is_current.exists():
            synchronise(environment, own, own.with_suffix(".stamp"))
            is_current.mkdir(parents=True)
        return own

    def place_bytecode(self, tree: str) -> None:
        """Give a check the stored bytecode, and prepare for it to write more."""
        own = _Contents.read(self._file)
        # A build tool could mistake a backdated file for one that it has already built.
        self._bytecode.prepare_sources(tree, may_backdate=not (own and own.build_folders))
        with self._lock:
            self._bytecode.place(tree)

    def forget(self) -> None:
        """Mark the layers as invalid, so that they are recreated before the next command."""
        self._file.unlink(missing_ok=True)

    def provide(self, tree: str, options: LayerOptions) -> None:
        """Create the layers for a worktree that contains `tree`, unless they already exist."""
        if own := _Contents.read(self._file):
            if own.is_kept:  # a command is about to add to them
                self._file.write_text(own.model_copy(update={"is_kept": False}).model_dump_json())
            return
        worktree = self.worktree
        wanted = declared(worktree.repository.objects, tree)
        own = _Contents(tree=tree if options.is_check else None, root=options.root)
        own.build_folders = [
            *options.caches,
            *(str(PurePosixPath(f, "target")) for f, kind in wanted if kind == "cargo"),
        ]
        remove(worktree.layers)
        with self._lock:
            if not (stored := _Contents.read(self._store / "contents.json")):
                remove(self._store)
            synchronise(self._store / "home", worktree.home, worktree.folder / "home.stamp")
            for name in filter(self._is_free, own.build_folders):
                worktree.copies.place(name, self._stored(name))
            if stored and own.build_folders:
                self._set_times(tree, stored)
            own.dependencies = list(
                (wanted if options.installed is None else options.installed).items()
            )
            is_installed = options.installed is not None and options.installed != wanted
            if stored and dict(stored.dependencies) == wanted:
                own.has_downloaded = stored.has_downloaded
                if is_installed and stored.environments:
                    self._place_installed(own, stored)
        # The cache store can keep what `setup` installs for a check only if it is a plain folder.
        own.copies_environments = not options.has_overlays or (
            options.is_check and dict(own.dependencies) != wanted
        )
        self._file.write_text(own.model_dump_json())

    def copy_environments(self) -> None:
        """Copy the checkout's environments that the worktree lacks, if they cannot be overlaid."""
        worktree, own = self.worktree, _Contents.read(self._file)
        for name in borrowed(worktree) if own and own.copies_environments else ():
            path = worktree.repository.root / name
            is_wanted = worktree.copies.has(name) or not _is_too_large(path)
            if own and is_wanted and self._is_free(name):
                worktree.copies.place(name, path.resolve())
                relocate(worktree.files / name, [path, path.resolve()], own.root / name)

    def outdated(self, tree: str) -> list[Project]:
        """Return the projects whose dependencies in `tree` are not those that are installed."""
        own, wanted = _Contents.read(self._file), declared(self.worktree.repository.objects, tree)
        installed = dict(own.dependencies) if own else {}
        return [project for project in wanted if wanted[project] != installed.get(project)]

    def note_installed(self, tree: str) -> None:
        """Record that a detected `setup` has installed the dependencies of `tree`."""
        worktree = self.worktree
        if own := _Contents.read(self._file):
            own.dependencies = list(declared(worktree.repository.objects, tree).items())
            own.environments = [
                n for n in worktree.untracked() if is_environment(worktree.files / n)
            ]
            for name in own.environments:
                worktree.copies.adopt(name)
            self._file.write_text(own.model_dump_json())

    def is_to_be_kept(self, head_tree: str | None) -> bool:
        """Return whether a check of the head's tree has written what the store does not have."""
        return bool((own := _Contents.read(self._file)) and own.is_to_be_kept(head_tree))

    def keep_if_head(self, head_tree: str | None) -> None:
        """Add what a check has written to the store, if it ran on the head's tree."""
        worktree, own = self.worktree, _Contents.read(self._file)
        if not (own and own.tree and own.is_to_be_kept(head_tree)):
            return
        names = [
            n
            for n in (*own.build_folders, *own.environments)
            if is_real_folder(worktree.files, n) and n in worktree.copies.placed()
        ]
        times = dict(self._versions(own.tree)) if own.build_folders else {}
        description = self._store / "contents.json"
        # A cache error must not fail the check. A store with no description counts as empty.
        with self._lock, suppress(OSError):
            description.unlink(missing_ok=True)
            synchronise(
                self._store / "home", worktree.home, worktree.folder / "home.stamp", back=True
            )
            for name in names:
                synchronise(
                    self._stored(name),
                    worktree.files / name,
                    worktree.copies.stamp(name),
                    back=True,
                )
            self._bytecode.keep()
            for other in set(self._store.glob("folders/*")) - set(map(self._stored, names)):
                remove(other)
            if not is_larger(self._store, MAX_STORE_BYTES):
                description.write_text(own.model_copy(update={"times": times}).model_dump_json())
        self._file.write_text(own.model_copy(update={"is_kept": True}).model_dump_json())

    @property
    def _file(self) -> Path:
        return self.worktree.folder / "layers.json"

    @property
    def _store(self) -> Path:
        return store_folder(self.worktree.repository.state_folder)

    @property
    def _lock(self) -> FileLock:
        return store_lock(self.worktree.repository.state_folder)

    @property
    def _bytecode(self) -> Bytecode:
        return Bytecode(self.worktree, self._store / "bytecode.zip")

    def _stored(self, name: str) -> Path:
        return self._store / "folders" / key_for(name)

    def _place_installed(self, own: _Contents, stored: _Contents) -> None:
        """Copy the environments that an earlier `setup` created, if all of their paths are free."""
        worktree = self.worktree
        if all(map(self._is_free, stored.environments)):
            own.dependencies, own.environments = stored.dependencies, stored.environments
            for name in stored.environments:
                worktree.copies.place(name, self._stored(name))
                relocate(worktree.files / name, [stored.root / name], own.root / name)

    def _is_free(self, name: str) -> bool:
        """Return whether `name` is unused and ignored by git, so that a copy can be put there."""
        worktree, place = self.worktree, self.worktree.files / name
        is_empty = not os.path.lexists(place) or (
            is_real_folder(worktree.files, name) and not any(place.iterdir())
        )
        has_parent = is_real_folder(worktree.files, str(Path(name).parent))
        if not (is_empty and has_parent):
            return False
        return worktree.is_ignored(f"{name}/") or _ignores_itself(self._stored(name))

    def _versions(self, tree: str) -> Iterator[tuple[str, tuple[str, int]]]:
        """Yield each file's path, object id and time. A submodule's files use its commit id."""
        files = self.worktree.files
        for name, entry in self.worktree.repository.objects.walk(tree):
            is_folder = entry.mode == SUBMODULE and is_real_folder(files, name)
            for path in (files / name).rglob("*") if is_folder else [files / name]:
                with suppress(OSError):
                    yield str(path.relative_to(files)), (entry.id, path.lstat().st_mtime_ns)

    def _set_times(self, tree: str, stored: _Contents) -> None:
        """Set unchanged files to their times in the stored build, and all others to the time now.

        A build tool then rebuilds exactly what it would have rebuilt in the stored build's
        worktree.
        """
        now = time.time_ns()
        for path, (version, modified) in self._versions(tree):
            old_version, old_time = stored.times.get(path, (None, now))
            if (wanted := old_time if old_version == version else now) != modified:
                os.utime(self.worktree.files / path, ns=(wanted, wanted), follow_symlinks=False)


def _ignores_itself(folder: Path) -> bool:
    """Return whether a folder has the `.gitignore` that most tools put in a virtual environment."""
    rules = folder / ".gitignore"
    is_file = rules.is_file() and not rules.is_symlink()
    return is_file and rules.read_bytes().split()[-1:] == [b"*"]


@cache
def _is_too_large(environment: Path) -> bool:
    return is_larger(environment, MAX_COPIED_BYTES)
