"""Private copies of large folders, which can be synchronised with their originals cheaply."""

from __future__ import annotations

import os
import shutil
import stat
import subprocess
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from workbench.workspace.files import copy_folder, is_real_folder, remove


class Copies:
    """The copies of folders inside one worktree's files, such as `node_modules`.

    An unused copy is moved out of the worktree and kept, so that reusing it needs only an update.
    """

    def __init__(self, folder: Path, files: Path) -> None:
        self._folder, self._files = folder, files

    def has(self, name: str) -> bool:
        """Return whether there is a copy for `name`, in place or set aside."""
        return self.stamp(name).exists()

    def stamp(self, name: str) -> Path:
        """Return the file whose time records when the copy was last synchronised."""
        return self._folder / f"{key_for(name)}.stamp"

    def place(self, name: str, original: Path) -> None:
        """Put a copy of `original` at `name`, where there must be nothing or an empty folder."""
        aside, place = self._folder / key_for(name), self._files / name
        synchronise(original, aside, self.stamp(name))
        self.adopt(name)
        aside.rename(place)

    def adopt(self, name: str) -> None:
        """Register the folder at `name` as a copy."""
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / f"{key_for(name)}.name").write_bytes(os.fsencode(name))

    def placed(self) -> list[str]:
        """Return the paths of the copies that are in the worktree."""
        return [os.fsdecode(file.read_bytes()) for file in self._folder.glob("*.name")]

    def set_aside(self, but: Collection[str]) -> None:
        """Move every copy out of the worktree, except those in `but`."""
        for name in set(self.placed()).difference(but):
            place, aside = self._files / name, self._folder / key_for(name)
            if is_real_folder(self._files, name):
                remove(aside)
                with suppress(OSError):  # a command may have made it read-only
                    place.rename(aside)
            aside.with_suffix(".name").unlink()


def synchronise(original: Path, own: Path, stamp: Path, *, back: bool = False) -> None:
    """Make the folder `own` equal to `original` or, with `back`, the other way round.

    `stamp` records when the two were last equal. Only entries with a later change time (ctime) are
    compared. A command can set a modification time, but not a change time.
    """
    source, target = (own, original) if back else (original, own)
    stamp.parent.mkdir(parents=True, exist_ok=True)
    is_known = stamp.exists() and stamp.read_bytes() == os.fsencode(original)
    changed = _changed(stamp, source, target) if is_known else None
    stamp.unlink(missing_ok=True)
    try:
        for name, entries in sorted((changed or {}).items()):
            if is_real_folder(source, name) and is_real_folder(target, name):
                _update(source / name, target / name, entries)
    except OSError:
        changed = None
    if changed is None:
        remove(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            copy_folder(source, target)
        else:
            target.mkdir()
    stamp.write_bytes(os.fsencode(original))


def key_for(name: str) -> str:
    """Return a short hash of a path, for use as a file name."""
    return sha256(os.fsencode(name)).hexdigest()[:16]


def _changed(stamp: Path, *roots: Path) -> dict[str, set[str]] | None:
    """Map each folder that changed in any root to its changed entries. Return None if unknown."""
    changed: dict[str, set[str]] = {}
    if not all(root.is_dir() for root in roots):
        return None

    def search(root: Path) -> subprocess.CompletedProcess[bytes]:
        find = ("find", ".", "-cnewer", stamp, "-print0")
        return subprocess.run(find, cwd=root, capture_output=True)

    with ThreadPoolExecutor() as threads:
        searches = list(threads.map(search, roots))
    for done in searches:
        if done.returncode:
            return None
        for path in map(Path, map(os.fsdecode, filter(None, done.stdout.split(b"\0")))):
            changed.setdefault(str(path.parent), set()).add(path.name)
            changed.setdefault(str(path), set())
    return changed


def _update(source: Path, target: Path, changed: Collection[str]) -> None:
    """Make the entries of one folder equal. Recurse only into subfolders whose metadata differs."""
    target.chmod(0o700)
    wanted, found = (
        {entry.name: entry.stat(follow_symlinks=False) for entry in os.scandir(f)}
        for f in (source, target)
    )
    for name in wanted.keys() | found.keys():
        new, old = wanted.get(name), found.get(name)
        if new and old and stat.S_ISDIR(new.st_mode) and stat.S_ISDIR(old.st_mode):
            if _summary(new) != _summary(old):
                _update(source / name, target / name, ())
        elif name in changed or not (new and old) or _summary(new) != _summary(old):
            remove(target / name)
            if new and stat.S_ISDIR(new.st_mode):
                copy_folder(source / name, target / name)
            elif new and (stat.S_ISREG(new.st_mode) or stat.S_ISLNK(new.st_mode)):
                shutil.copy2(source / name, target / name, follow_symlinks=False)
    shutil.copystat(source, target)


def _summary(found: os.stat_result) -> tuple[int, int, int]:
    return found.st_mode, 0 if stat.S_ISDIR(found.st_mode) else found.st_size, found.st_mtime_ns
