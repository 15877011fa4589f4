"""The folder in which a command finds the hooks and leaves its reports."""

from __future__ import annotations

import os
import posixpath
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from uuid import uuid4

MAX_BYTES = 64 * 1024 * 1024
"""The maximum number of bytes to read from all of one command's report files."""
MAX_FILES = 20_000
_NAME = "workbench-reports"
_HOOKS = Path(__file__).with_name("hooks")


class ReportFolder:
    """The report folder. A command can write anything here, so reads skip links and are limited."""

    def __init__(self, temp: Path, seen_temp: Path, seen_root: Path) -> None:
        self._temp = temp
        self.seen = seen_temp / _NAME
        """This folder as the command sees it."""
        self.seen_root = seen_root
        self.is_truncated = False
        """Whether a file was left unread because of the limits."""
        self._bytes_left, self._files_left = MAX_BYTES, MAX_FILES

    def reset(self) -> None:
        """Replace whatever is here with the hooks and empty folders for the reports."""
        folder = self._temp / _NAME
        if folder.is_dir() and not folder.is_symlink():
            shutil.rmtree(folder, ignore_errors=True)
        else:
            folder.unlink(missing_ok=True)
        if os.path.lexists(folder):  # the last command made part of it read-only
            folder.rename(folder.with_suffix(f".{uuid4().hex}"))
        for name in {"bin", "runs", "junit", *map(posixpath.dirname, _hooks())}:
            (folder / name).mkdir(parents=True, exist_ok=True)
        for name, content in _hooks().items():
            self.add_script(name, content)

    def link(self, name: str, hook: str) -> None:
        """Make `hook` available as `name`. Both are one level below this folder."""
        (self._temp / _NAME / name).symlink_to(f"../{hook}")

    def program(self, hook: str) -> str:
        """Return a name that runs a shell hook. It has no spaces, on which Go and cargo split."""
        self.link(f"bin/workbench-{hook}", f"sh/{hook}")
        return f"workbench-{hook}" if " " in str(self.seen) else str(self.seen / "sh" / hook)

    def add_script(self, name: str, text: str | bytes) -> None:
        file = self._temp / _NAME / name
        file.write_bytes(os.fsencode(text))
        file.chmod(0o755)

    def from_root(self, path: str) -> str:
        """Return a path that the command saw, relative to the root if it is below it."""
        for root in (self.seen_root, self.seen_root.resolve()):
            if Path(path).is_relative_to(root):
                return str(Path(path).relative_to(root))
        return path

    def files(self, below: str, suffix: str) -> Iterator[tuple[str, bytes]]:
        """Yield the path from `below` and the content of each regular file, in order of name."""
        with suppress(OSError, RecursionError):
            top = os.open(self._temp / _NAME, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                for parent, folders, names, opened in os.fwalk(below, dir_fd=top):
                    folders.sort()
                    for name in sorted(name for name in names if name.endswith(suffix)):
                        if (content := self._read(name, opened)) is not None:
                            yield os.path.relpath(Path(parent, name), below), content
            finally:
                os.close(top)

    def _read(self, name: str, folder: int) -> bytes | None:
        try:
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        except OSError:
            return None
        with os.fdopen(descriptor, "rb") as file:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                return None
            if status.st_size > self._bytes_left or not self._files_left:
                self.is_truncated = True
                return None
            self._bytes_left -= status.st_size
            self._files_left -= 1
            return file.read(status.st_size)


@cache
def _hooks() -> dict[str, bytes]:
    """Map each hook's path to its content. An installer may not have kept the files' modes."""
    files = (file for file in _HOOKS.rglob("*") if file.is_file() and file.suffix != ".pyc")
    return {str(file.relative_to(_HOOKS)): file.read_bytes() for file in files}
