"""Keeping the bytecode of a project's Python files from one check to the next.

Python validates bytecode by its source's size and modification time in whole seconds, which a quick
edit can leave unchanged. This module stores bytecode under the source's blob id instead, and
restores it only for that same blob.
"""

from __future__ import annotations

import json
import os
import posixpath
import re
import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from workbench.workspace.files import is_real_folder
from workbench.workspace.worktree import Worktree

_FOLDER = "__pycache__"
_NAME = re.compile(r"([^.]+)\.(cpython-|pypy)\d.*\.pyc")
"""The name of a bytecode file. The first group is its module."""
_SOURCE_FIELDS = slice(4, 16)
"""The part of a bytecode file's header that describes its source."""
_CLOCK_LAG = 0.05
"""How many seconds a file's timestamp may lag behind the clock."""


@dataclass(frozen=True)
class Bytecode:
    """The bytecode in the worktree of a check, and the archive that stores it."""

    worktree: Worktree
    archive: Path

    def prepare_sources(self, tree: str, *, may_backdate: bool) -> None:
        """Make sure that Python and `keep` will notice if the check edits a file of `tree`."""
        files, entries = self.worktree.files, self.worktree.repository.objects.walk(tree)
        versions = {path: e.id for path, e in entries if e.is_file and path.endswith(".py")}
        found = _older_than_now(files, versions, may_backdate=may_backdate)
        states = {path: [id, *_identity(found[path])] for path, id in versions.items()}
        self._sources.write_text(json.dumps(states))

    def place(self, tree: str) -> None:
        """Restore the stored bytecode of each source file that has the same content in `tree`."""
        files, objects = self.worktree.files, self.worktree.repository.objects
        with suppress(OSError, BadZipFile), ZipFile(self.archive) as stored:
            for name in stored.namelist():
                version, _, path = name.partition("/")
                entry = objects.entry(tree, source) if (source := _source_of(path)) else None
                if entry and entry.is_file and entry.id == version:
                    _write(files, path, stored.read(name), files / source)

    def keep(self) -> None:
        """Replace the archive with the bytecode of the files that the check did not change."""
        with ZipFile(self.archive, "w") as stored:
            for name, content in self._compiled():
                with suppress(UnicodeError):  # an archive's names must be Unicode
                    stored.writestr(name, content)

    @property
    def _sources(self) -> Path:
        """The file that records each source's blob id and identity from before the check."""
        return self.worktree.folder / "bytecode.json"

    def _compiled(self) -> Iterator[tuple[str, bytes]]:
        files, states = self.worktree.files, {}
        with suppress(OSError, ValueError):
            states = json.loads(self._sources.read_bytes())
        for parent in {path.rpartition("/")[0] for path in states}:
            folder = posixpath.join(parent, _FOLDER)
            for file in (files / folder).glob("*.pyc") if is_real_folder(files, folder) else ():
                source = _source_of(path := f"{folder}/{file.name}")
                if source not in states or file.is_symlink() or not file.is_file():
                    continue
                version, *identity = states[source]
                with suppress(OSError):
                    found, content = (files / source).lstat(), file.read_bytes()
                    if _identity(found) == identity and content[_SOURCE_FIELDS] == _source_fields(
                        found
                    ):
                        yield f"{version}/{path}", content


def _older_than_now(
    files: Path, sources: Iterable[str], *, may_backdate: bool
) -> dict[str, os.stat_result]:
    """Backdate or wait until no source was modified in this second. Return their statuses."""
    second = int(time.time() - _CLOCK_LAG)
    found = {path: os.lstat(f"{files}/{path}") for path in sources}
    recent = [path for path, status in found.items() if status.st_mtime >= second]
    if may_backdate:
        for path in recent:
            os.utime(files / path, (time.time() - 2,) * 2, follow_symlinks=False)
            found[path] = (files / path).lstat()
    elif recent:
        time.sleep(1 - time.time() % 1 + _CLOCK_LAG)
    return found


def _write(files: Path, path: str, content: bytes, source: Path) -> None:
    """Write bytecode with a header that matches `source`."""
    (file := files / path).parent.mkdir(exist_ok=True)
    if is_real_folder(files, posixpath.dirname(path)) and not os.path.lexists(file):
        patched = bytearray(content)
        patched[_SOURCE_FIELDS] = _source_fields(source.stat())
        file.write_bytes(patched)


def _source_of(path: str) -> str:
    """Return the path of a bytecode file's source, or "" if its name does not show that."""
    folder, name = posixpath.split(path)
    found = _NAME.fullmatch(name)
    return posixpath.join(posixpath.dirname(folder), f"{found[1]}.py") if found else ""


def _identity(source: os.stat_result) -> list[int]:
    """Return values that change when a file is edited or replaced, and that cannot be forged."""
    return [source.st_ino, source.st_ctime_ns]


def _source_fields(source: os.stat_result) -> bytes:
    return struct.pack("<3I", 0, int(source.st_mtime) % 2**32, source.st_size % 2**32)
