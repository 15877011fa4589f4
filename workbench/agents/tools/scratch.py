"""Scratch files: those in `$TMPDIR`, the temporary folder of a task's or a goal's commands.

The engine opens these files outside the sandbox, in a folder that commands can write to. It
therefore opens one name at a time, and follows no link.
"""

from __future__ import annotations

import errno
import os
import posixpath
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from workbench.agents.tools.base import ToolError
from workbench.agents.tools.paths import MAX_FILE_BYTES, TMPDIR
from workbench.workspace.worktree import Worktree

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_FILE = os.O_NOFOLLOW | os.O_NONBLOCK  # opening a named pipe would otherwise wait
_NOT_REGULAR = (errno.ELOOP, errno.ENOTDIR, errno.EISDIR, errno.ENXIO, errno.EOPNOTSUPP)


@dataclass(frozen=True)
class ScratchFolder:
    worktree: Worktree
    is_seen_by_commands: bool

    def file(self, path: str) -> ScratchFile | None:
        """Return the scratch file that `path` names, or None if it is not in `$TMPDIR`."""
        root = self.worktree.temp
        if prefix := TMPDIR.match(path):
            name = posixpath.normpath(path[prefix.end() :])
        elif Path(path).is_relative_to(root):  # as commands print it, except under bubblewrap
            name = posixpath.normpath(Path(path).relative_to(root))
        else:
            return None
        if not self.is_seen_by_commands:
            raise ToolError(
                "Commands run on a cluster, so the file tools cannot reach their $TMPDIR. "
                "Read or write the file with a command."
            )
        if "\0" in name or name.split("/")[0] in (".", ".."):
            raise ToolError(f"{path!r} is not a file inside $TMPDIR. Give $TMPDIR/NAME.")
        return ScratchFile(root, name)


@dataclass(frozen=True)
class ScratchFile:
    root: Path
    name: str
    """A normalised path below `root`."""

    def __str__(self) -> str:
        return f"$TMPDIR/{self.name}"

    def exists(self) -> bool:
        with suppress(FileNotFoundError), self._open(os.O_RDONLY):
            return True
        return False

    def read_start(self) -> tuple[bytes, int]:
        """Return the start of the file, up to `MAX_FILE_BYTES`, and the size of the whole."""
        try:
            with self._open(os.O_RDONLY) as stream:
                return stream.read(MAX_FILE_BYTES), os.fstat(stream.fileno()).st_size
        except FileNotFoundError as error:
            raise ToolError(
                f"There is no file {self}. The planner and each task have their own $TMPDIR, "
                "which starts empty. Create the file again if you need it."
            ) from error

    def write(self, data: bytes, *, is_executable: bool = False) -> None:
        """Replace the file's content, creating the file and its folders if they are missing."""
        with self._open(os.O_WRONLY | os.O_CREAT) as stream:
            stream.write(data)
            stream.truncate()
            if is_executable:
                os.fchmod(stream.fileno(), 0o755)

    @contextmanager
    def _open(self, flags: int) -> Iterator[BinaryIO]:
        with ExitStack() as opened:
            try:
                descriptor = self._descend(flags, opened)
            except OSError as error:
                if error.errno in _NOT_REGULAR:
                    raise self._not_regular() from error
                raise
            opened.callback(os.close, descriptor)
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:
                raise self._not_regular()
            if flags & os.O_WRONLY:
                yield opened.enter_context(os.fdopen(descriptor, "wb", closefd=False))
            else:
                yield opened.enter_context(os.fdopen(descriptor, "rb", closefd=False))

    def _descend(self, flags: int, opened: ExitStack) -> int:
        """Open each folder from the one above it, and return the file's descriptor."""
        *folders, name = self.name.split("/")
        parent: int | None = None
        for folder in (str(self.root), *folders):
            if flags & os.O_CREAT:
                with suppress(FileExistsError):
                    os.mkdir(folder, dir_fd=parent)
            parent = os.open(folder, _FOLDER, dir_fd=parent)
            opened.callback(os.close, parent)
        return os.open(name, flags | _FILE, 0o666, dir_fd=parent)

    def _not_regular(self) -> ToolError:
        return ToolError(
            f"{self} is not a regular file, or is reached through a link. "
            "Give another name, or use a command."
        )
