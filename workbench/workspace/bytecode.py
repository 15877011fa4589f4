"""Keeping the bytecode of a project's Python files from one check to the next.

Python matches bytecode to its source by size and whole seconds, which a quick edit can keep. Here
bytecode is stored with the id of the source's content, and is put back only beside that content.
"""

from __future__ import annotations

import os
import posixpath
import struct
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from workbench.workspace.copies import is_real_folder
from workbench.workspace.worktree import Worktree

FOLDER = "__pycache__"
_SOURCE_FIELDS = slice(4, 16)
"""The part of a bytecode file's header that describes its source."""


@dataclass(frozen=True)
class Bytecode:
    """The bytecode in the worktree of a check, and the archive that stores it."""

    worktree: Worktree
    archive: Path

    def place(self, tree: str) -> None:
        """Put the stored bytecode beside each file of `tree` that it was compiled from."""
        files, objects = self.worktree.files, self.worktree.repository.objects
        with suppress(OSError, BadZipFile), ZipFile(self.archive) as stored:
            for name in stored.namelist():
                version, _, path = name.partition("/")
                entry = objects.entry(tree, source := _source_of(path))
                if entry and entry.is_file and entry.id == version:
                    _write(files, path, stored.read(name), files / source)

    def note_start(self) -> None:
        """Record that the worktree holds its tree. A later change to a file rules that file out."""
        self._start.touch()

    def keep(self, tree: str) -> None:
        """Replace the archive with the bytecode of the files that the check has left alone."""
        self.archive.unlink(missing_ok=True)
        if self._start.exists():
            with ZipFile(self.archive, "w") as stored:
                for name, content in self._compiled(tree):
                    stored.writestr(name, content)

    @property
    def _start(self) -> Path:
        return self.worktree.folder / "bytecode.stamp"

    def _compiled(self, tree: str) -> Iterator[tuple[str, bytes]]:
        files, started = self.worktree.files, self._start.stat().st_mtime_ns
        sources: dict[str, dict[str, str]] = defaultdict(dict)
        for path, entry in self.worktree.repository.objects.walk(tree):
            if entry.is_file and path.endswith(".py"):
                sources[posixpath.join(posixpath.dirname(path), FOLDER)][path] = entry.id
        for folder, versions in sources.items():
            for file in (files / folder).glob("*.pyc") if is_real_folder(files, folder) else ():
                source = _source_of(path := f"{folder}/{file.name}")
                if source not in versions or file.is_symlink() or not file.is_file():
                    continue
                with suppress(OSError):
                    found, content = (files / source).lstat(), file.read_bytes()
                    if found.st_ctime_ns < started and content[_SOURCE_FIELDS] == _fields(found):
                        yield f"{versions[source]}/{path}", content


def _write(files: Path, path: str, content: bytes, source: Path) -> None:
    """Write bytecode for `source`, whose time must be one that no later edit can give it."""
    (file := files / path).parent.mkdir(exist_ok=True)
    if source.stat().st_mtime > (earlier := time.time() - 2):
        os.utime(source, (earlier, earlier))
    if is_real_folder(files, posixpath.dirname(path)) and not os.path.lexists(file):
        patched = bytearray(content)
        patched[_SOURCE_FIELDS] = _fields(source.stat())
        file.write_bytes(patched)


def _source_of(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(posixpath.dirname(folder), f"{name.partition('.')[0]}.py")


def _fields(source: os.stat_result) -> bytes:
    return struct.pack("<3I", 0, int(source.st_mtime) % 2**32, source.st_size % 2**32)
