"""A node's mirror of a repository: its objects, its cache store and a few worktrees."""

from __future__ import annotations

import fcntl
import os
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from workbench.cluster.messages import Pack, RepositoryInfo
from workbench.workspace.files import remove, replacing
from workbench.workspace.folders import state_folder
from workbench.workspace.git import Git
from workbench.workspace.layers import Layers
from workbench.workspace.repository import Repository
from workbench.workspace.setup import forget_owner
from workbench.workspace.worktree import Worktree

_COMPLETE_REFS = "refs/whole"
"""A commit or tree gets a ref here once every object reachable from it has arrived."""
_MAX_REPORTED = 64
"""The maximum number of complete commits and trees that are reported to the relay."""
_MAX_SLOTS = max(8, 2 * (os.cpu_count() or 1))
"""At this many worktrees, a new owner reuses the one that has been idle longest."""
_TRY_EXCLUSIVE = fcntl.LOCK_EX | fcntl.LOCK_NB
MAX_MIRRORS = 8
MAX_IDLE_SECONDS = 14 * 24 * 3600
MAX_COMPLETE = 2000
"""Above this many complete commits and trees, a mirror drops its objects and is sent new ones."""


class _MirroredRepository(Repository):
    @property
    def state_folder(self) -> Path:
        """The state folder. It is inside the mirror, so that the two are removed together."""
        return self.root.with_name("state")


@contextmanager
def open_mirror(info: RepositoryInfo) -> Iterator[Mirror]:
    """Yield a repository's mirror, and protect it from removal until the block ends.

    This also removes unused mirrors, because no workbench process runs on a node between jobs.
    """
    folder = state_folder() / "mirrors" / info.key
    _prune_objects(folder)
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder, fcntl.LOCK_SH) as is_held:
            if is_held:
                os.utime(folder)
                _remove_unused(folder.parent)
                mirror = Mirror(folder, info)
                with closing(mirror.repository.objects):
                    yield mirror
                return


class Mirror:
    def __init__(self, folder: Path, info: RepositoryInfo) -> None:
        self._folder = folder
        root = self._folder / "checkout"
        root.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._folder / "lock")
        with self._lock:
            if not (exclude_file := root / ".git/info/exclude").exists():
                kind = f"--object-format={info.object_format}"
                Git(root).run("init", "--quiet", "--template=", kind)
                if info.shallow:
                    (root / ".git/shallow").write_bytes(info.shallow)
                exclude_file.parent.mkdir(exist_ok=True)
            with replacing(exclude_file) as file:
                file.write(info.excludes)
        self.repository = _MirroredRepository(root, root / ".git")

    def has(self, ids: Iterable[str]) -> bool:
        """Return whether every object that is reachable from `ids` has arrived."""
        return all(self.repository.objects.find(f"{_COMPLETE_REFS}/{id}") for id in ids)

    def latest(self) -> tuple[str, ...]:
        """Return the commits and trees that were completed most recently."""
        refs = (self.repository.common / _COMPLETE_REFS).glob("*")
        return tuple(
            ref.name for ref in sorted(refs, key=_modified_at, reverse=True)[:_MAX_REPORTED]
        )

    def receive(self, pack: Pack, ids: Iterable[str]) -> None:
        """Store the pack's objects, unless the mirror lacks the objects that the pack builds on.

        That happens if the pack was made for another node, which has since died.
        """
        if self.has(pack.bases):
            # Keeping a pack for each small change would slow down every later git command.
            command = ("unpack-objects", "-q") if pack.bases else ("index-pack", "--stdin")
            self.repository.git.run(*command, feed=pack.pack)
            self.mark_complete(ids)

    def mark_complete(self, ids: Iterable[str]) -> None:
        updates = "".join(f"update {_COMPLETE_REFS}/{id} {id}\n" for id in set(ids))
        with self._lock:
            self.repository.git.run("update-ref", "--stdin", feed=updates.encode())

    def keep_caches(self, head_tree: str) -> None:
        """Store the caches that an earlier check wrote, if its tree has since become the head."""
        for slot in self._folder.glob("slot-*"):
            if (layers := Layers(Worktree(self.repository, slot))).tree == head_tree:
                # Without the mirror's lock, a job could mistake this slot for a busy one.
                with self._lock, suppress(Timeout), FileLock(slot / "lock", timeout=0):
                    layers.keep_if_head(head_tree)

    @contextmanager
    def worktree(self, owner: str, tree: str) -> Iterator[tuple[Worktree, bool]]:
        """Lock a worktree that no other job is using. Yield it and whether it is new to `owner`."""
        with self._lock:
            slot, lock = self._free_slot(owner)
        try:
            worktree, is_fresh = Worktree(self.repository, slot), _owner(slot) != owner
            if is_fresh:
                (slot / "owner").unlink(missing_ok=True)
                forget_owner(worktree)
                worktree.restore(tree, keep=())
            (slot / "owner").write_text(owner)
            yield worktree, is_fresh
        finally:
            lock.release()

    def _free_slot(self, owner: str) -> tuple[Path, FileLock]:
        slots = sorted(self._folder.glob("slot-*"), key=lambda slot: _modified_at(slot / "owner"))
        own = [slot for slot in slots if _owner(slot) == owner]
        reusable = slots if len(slots) >= _MAX_SLOTS else []
        new = (self._folder / f"slot-{number}" for number in count(len(slots)))
        for group in (own, reusable, new):
            for slot in group:
                slot.mkdir(exist_ok=True)
                with suppress(Timeout):
                    (lock := FileLock(slot / "lock")).acquire(blocking=False)
                    return slot, lock
        raise AssertionError("there is always a new slot")


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[bool]:
    """Lock a mirror's folder, and yield False if it is already locked or has been removed.

    Each job holds a shared lock. Removing anything requires the exclusive lock.
    """
    descriptor, is_held = None, False
    try:
        with suppress(FileNotFoundError, BlockingIOError):
            descriptor = os.open(folder, os.O_RDONLY)
            fcntl.flock(descriptor, mode)
            is_held = os.path.samestat(os.fstat(descriptor), folder.stat())
        yield is_held
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _remove_unused(mirrors: Path) -> None:
    """Remove idle mirrors: the expired ones, and the least recently used beyond `MAX_MIRRORS`."""
    unfinished = list(mirrors.glob("removed-*"))
    folders = sorted(set(mirrors.glob("*/")).difference(unfinished), key=_modified_at, reverse=True)
    oldest = time.time_ns() - MAX_IDLE_SECONDS * 10**9
    unused = [f for n, f in enumerate(folders) if n >= MAX_MIRRORS or _modified_at(f) < oldest]
    for folder in (*unfinished, *unused):
        with suppress(OSError), _locked(folder, _TRY_EXCLUSIVE) as is_held:
            if is_held:  # rename it first, so that no job finds a partly deleted mirror
                remove(folder.rename(mirrors / f"removed-{secrets.token_hex(8)}"))


def _prune_objects(folder: Path) -> None:
    """Remove an idle mirror's objects if there are too many. Keep its caches and worktrees."""
    git = folder / "checkout/.git"
    with _locked(folder, _TRY_EXCLUSIVE) as is_held:
        if is_held and len(list((git / _COMPLETE_REFS).glob("*"))) > MAX_COMPLETE:
            for path in (git / _COMPLETE_REFS, *git.glob("objects/*")):
                remove(path)


def _owner(slot: Path) -> str | None:
    return file.read_text() if (file := slot / "owner").exists() else None


def _modified_at(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime_ns
    return 0
