"""A node's cache for one repository: its objects, and a few worktrees with what setup made."""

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
from workbench.workspace.setup import forget_setup
from workbench.workspace.worktree import Worktree

_WHOLE = "refs/whole"
"""A commit or tree has a ref here once all that it leads to has arrived."""
_TOLD = 64
"""How many of those are named to the relay."""
_SLOTS = max(8, 2 * (os.cpu_count() or 1))
"""Past this many worktrees, the one that has been idle longest goes to a new owner."""


class Mirror:
    def __init__(self, origin: RepositoryInfo) -> None:
        self._folder = state_folder() / "mirrors" / origin.key
        root = self._folder / "checkout"
        root.mkdir(parents=True, exist_ok=True)
        self._changing = FileLock(self._folder / "lock")
        with self._changing:
            if not (rules := root / ".git/info/exclude").exists():
                kind = f"--object-format={origin.object_format}"
                Git(root).run("init", "--quiet", "--template=", kind)
                if origin.shallow:
                    (root / ".git/shallow").write_bytes(origin.shallow)
                rules.parent.mkdir(exist_ok=True)
            with replacing(rules) as file:
                file.write(origin.excludes)
        self.repository = Repository(root, root / ".git")

    def has(self, ids: Iterable[str]) -> bool:
        return all(self.repository.objects.find(f"{_WHOLE}/{id}") for id in ids)

    def latest(self) -> tuple[str, ...]:
        refs = (self.repository.common / _WHOLE).glob("*")
        return tuple(ref.name for ref in sorted(refs, key=_changed_at, reverse=True)[:_TOLD])

    def receive(self, parcel: Pack, ids: Iterable[str]) -> None:
        """It is of no use if it was packed for another node, which has since died."""
        if self.has(parcel.beyond):
            # A pack for each small change would make every later git slower.
            command = ("unpack-objects", "-q") if parcel.beyond else ("index-pack", "--stdin")
            self.repository.git.run(*command, feed=parcel.pack)
            self.note_whole(ids)

    def note_whole(self, ids: Iterable[str]) -> None:
        updates = "".join(f"update {_WHOLE}/{id} {id}\n" for id in set(ids))
        with self._changing:
            self.repository.git.run("update-ref", "--stdin", feed=updates.encode())

    @contextmanager
    def worktree(self, owner: str, tree: str) -> Iterator[tuple[Worktree, bool]]:
        """One that no other job has, and whether it is new to `owner`."""
        with self._changing:
            slot, lock = self._free_slot(owner)
        try:
            worktree, is_fresh = Worktree(self.repository, slot), _owner(slot) != owner
            if is_fresh:
                (slot / "owner").unlink(missing_ok=True)
                forget_setup(worktree)
                worktree.restore(tree, keep=())
            (slot / "owner").write_text(owner)
            yield worktree, is_fresh
        finally:
            lock.release()

    def _free_slot(self, owner: str) -> tuple[Path, FileLock]:
        slots = sorted(self._folder.glob("slot-*"), key=lambda slot: _changed_at(slot / "owner"))
        own = [slot for slot in slots if _owner(slot) == owner]
        reusable = slots if len(slots) >= _SLOTS else []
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
