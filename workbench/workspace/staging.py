"""Adding objects to a repository so that a concurrent `git gc --prune=now` cannot remove them.

That command deletes every loose object that was unreachable when it began, including one that is
written and given a ref while it runs. New objects therefore go to a staging folder, which git does
not collect. They enter the repository as a pack, which has a `.keep` file until a ref leads to it.
`git fetch` protects its packs in the same way.
"""

from __future__ import annotations

import fcntl
import os
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.workspace.git import Git, GitError
from workbench.workspace.objects import Objects
from workbench.workspace.small_pack import SmallPack, small_pack

MAX_PACKS = 16
"""Our packs are combined at this number, well before git starts an automatic gc at 50."""

_NAME = "workbench"
_PACK_FILES = (".pack", ".rev", ".idx")
"""The files of a pack. git finds a pack by its index, so that is added last and removed first."""


class Staging:
    """A temporary object folder, from which git can also read the repository's own objects."""

    def __init__(self, root: Path, objects: Path) -> None:
        self.folder = objects / _NAME / secrets.token_hex(8)
        self._packs = objects / "pack"
        # Loose objects are not synced, because only their pack has to outlast a crash.
        config = {"core.fsync": "pack,pack-metadata,reference", "pack.packSizeLimit": "0"}
        self.git = Git(root, {"GIT_OBJECT_DIRECTORY": str(self.folder)}, config)
        self.objects = Objects(self.git)

    @classmethod
    @contextmanager
    def open(cls, root: Path, objects: Path) -> Iterator[Staging]:
        """Yield a new staging folder. Objects that were not published are discarded afterwards."""
        staging = cls(root, objects)
        staging.git.require_folder()
        for folder in (staging.folder.parent, staging._packs):
            folder.mkdir(exist_ok=True)
        with _locked(staging.folder.parent / "in-use.lock", fcntl.LOCK_SH):
            try:
                (staging.folder / "info").mkdir(parents=True)
                (staging.folder / "info/alternates").write_text("../..\n")
                yield staging
            finally:
                staging.objects.close()
                shutil.rmtree(staging.folder, ignore_errors=True)

    @contextmanager
    def publishing(self, ids: Collection[str]) -> Iterator[None]:
        """Copy objects into the repository. The block must make them reachable from a ref."""
        small = small_pack(self.objects, ids)
        pack = self._write(small) if small else self._pack(ids, "--window=0")
        keep = self._packs / f"{pack}.keep"
        keep.touch()
        try:
            self._install(pack)
            yield
        finally:
            keep.unlink(missing_ok=True)
        # Another process may be combining the packs, or git's own gc may have just replaced them.
        with suppress(BlockingIOError, FileNotFoundError, GitError):
            self._combine_packs()

    def _pack(self, lines: Iterable[str], *options: str) -> str:
        """Write a pack in the staging folder, and return its name."""
        feed = "".join(f"{line}\n" for line in lines).encode()
        reply = self.git.run("pack-objects", "-q", *options, str(self.folder / _NAME), feed=feed)
        return f"{_NAME}-{reply.text}"

    def _write(self, pack: SmallPack) -> str:
        """Store a pack in the staging folder, and return its name."""
        name = f"{_NAME}-{pack.checksum}"
        for ending, content in ((".pack", pack.data), (".idx", pack.index_data)):
            with (self.folder / (name + ending)).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        return name

    def _install(self, pack: str) -> None:
        for name in (pack + ending for ending in _PACK_FILES):
            if not name.endswith(".rev") or (self.folder / name).exists():
                (self.folder / name).replace(self._packs / name)

    def _combine_packs(self) -> None:
        """Replace our small packs with one, since every pack slows every git command a little."""
        if len(self._own_packs()) < MAX_PACKS:
            return
        with _locked(self.folder.parent / "packs.lock", fcntl.LOCK_EX | fcntl.LOCK_NB):
            packs = _worth_combining({pack: pack.stat().st_size for pack in self._own_packs()})
            if len(packs) < 2:
                return
            combined = self._pack((pack.name for pack in packs), "--stdin-packs")
            self._install(combined)
            for pack in (pack for pack in packs if pack.stem != combined):
                for ending in reversed(_PACK_FILES):
                    pack.with_suffix(ending).unlink(missing_ok=True)

    def _own_packs(self) -> list[Path]:
        """Return our packs, except those that are kept or that a multi-pack index may list."""
        indexed = (path.stat().st_mtime for path in self._packs.glob("multi-pack-index*"))
        since = max(indexed, default=0)
        return [
            index.with_suffix(".pack")
            for index in self._packs.glob(f"{_NAME}-*.idx")
            if index.stat().st_mtime > since and not index.with_suffix(".keep").exists()
        ]


def remove_leftovers(objects: Path) -> None:
    """Remove the staging folders and `.keep` files of killed processes, unless any is in use."""
    with (
        suppress(BlockingIOError, FileNotFoundError),
        _locked(objects / _NAME / "in-use.lock", fcntl.LOCK_EX | fcntl.LOCK_NB),
    ):
        for folder in (objects / _NAME).glob("*/"):
            shutil.rmtree(folder, ignore_errors=True)
        for keep in (objects / "pack").glob(f"{_NAME}-*.keep"):
            keep.unlink()


def _worth_combining(sizes: dict[Path, int]) -> list[Path]:
    """Return the packs to combine, omitting any that is larger than all smaller ones together."""
    packs = sorted(sizes, key=sizes.__getitem__)
    while packs and sizes[packs[-1]] > sum(sizes[pack] for pack in packs[:-1]):
        packs.pop()
    return packs


@contextmanager
def _locked(path: Path, operation: int) -> Iterator[None]:
    """Hold a file lock. Unlike those of `filelock`, it can be shared."""
    with path.open("a+") as file:
        fcntl.flock(file, operation)
        yield
