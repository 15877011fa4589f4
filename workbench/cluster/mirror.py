"""A node's cache for one repository: its objects, and a few worktrees with their setup output."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from workbench.cluster.messages import Pack, RepositoryInfo
from workbench.workspace.files import replacing
from workbench.workspace.folders import state_folder
from workbench.workspace.git import Git
from workbench.workspace.repository import Repository
from workbench.workspace.setup import forget_owner
from workbench.workspace.worktree import Worktree

_COMPLETE_REFS = "refs/whole"
"""A commit or tree gets a ref here once every object reachable from it has arrived."""
_MAX_REPORTED = 64
"""The maximum number of complete commits and trees that are reported to the relay."""
_MAX_SLOTS = max(8, 2 * (os.cpu_count() or 1))
"""At this many worktrees, a new owner reuses the one that has been idle longest."""


class Mirror:
    def __init__(self, info: RepositoryInfo) -> None:
        self._folder = state_folder() / "mirrors" / info.key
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
        self.repository = Repository(root, root / ".git")

    def has(self, ids: Iterable[str]) -> bool:
        return all(self.repository.objects.find(f"{_COMPLETE_REFS}/{id}") for id in ids)

    def latest(self) -> tuple[str, ...]:
        refs = (self.repository.common / _COMPLETE_REFS).glob("*")
        return tuple(
            ref.name for ref in sorted(refs, key=_changed_at, reverse=True)[:_MAX_REPORTED]
        )

    def receive(self, pack: Pack, ids: Iterable[str]) -> None:
        """Store the pack's objects, unless the mirror lacks the objects that the pack builds on.

        That happens if the pack was made for another node, which has since died.
        """
        if self.has(pack.beyond):
            # Keeping a pack for each small change would slow down every later git command.
            command = ("unpack-objects", "-q") if pack.beyond else ("index-pack", "--stdin")
            self.repository.git.run(*command, feed=pack.pack)
            self.note_whole(ids)

    def note_whole(self, ids: Iterable[str]) -> None:
        updates = "".join(f"update {_COMPLETE_REFS}/{id} {id}\n" for id in set(ids))
        with self._lock:
            self.repository.git.run("update-ref", "--stdin", feed=updates.encode())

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
        slots = sorted(self._folder.glob("slot-*"), key=lambda slot: _changed_at(slot / "owner"))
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


def _owner(slot: Path) -> str | None:
    return file.read_text() if (file := slot / "owner").exists() else None


def _changed_at(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime_ns
    return 0
