"""File system helpers: replacing, removing, copying, listing and measuring."""

from __future__ import annotations

import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from workbench.errors import WorkbenchError

_CLONE = ("cp", "-cpR") if sys.platform == "darwin" else ("cp", "-a", "--reflink=auto")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that atomically replaces `path` if the block exits without an error.

    A special file is written to directly instead.
    """
    if path.exists() and not path.is_file() and not path.is_dir():  # such as /dev/stdout
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    temporary = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    try:
        with temporary.open("xb") as file:
            yield file
        if target.is_file():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise WorkbenchError(
            f"Could not write {path}: {error.strerror}.", "Choose another path."
        ) from error
    finally:
        if temporary.exists():
            temporary.unlink()


def remove(path: Path) -> None:
    """Delete a file, link or folder, even one that a command made read-only."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    for child in path.iterdir():
        remove(child)
    path.rmdir()


def make_writable(folder: Path) -> None:
    """Let the owner change `folder` and every folder inside it."""
    folder.chmod(folder.stat().st_mode | 0o700)
    for child in folder.iterdir():
        if not child.is_symlink() and child.is_dir():
            make_writable(child)


def children(folder: Path) -> list[Path]:
    """Return a folder's entries in order, or nothing if it is missing or unreadable."""
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def copy_folder(source: Path, target: Path) -> None:
    """Copy a folder with its times and links. The file system shares their blocks if it can."""
    done = subprocess.run([*_CLONE, f"{source}/.", target], capture_output=True, text=True)
    if done.returncode:
        remove(target)
        raise OSError(done.stderr.strip().partition("\n")[0])


def is_real_folder(root: Path, name: str) -> bool:
    """Return whether `name` is a folder inside `root` that is reached through no link."""
    return Path(os.path.realpath(root / name)) == root.resolve() / name and (root / name).is_dir()


def is_larger(folder: Path, limit: int) -> bool:
    """Return whether `folder` takes more than `limit` bytes. It stops looking once it does."""
    total = 0
    return any((total := total + size) > limit for size in _sizes(folder))


def _sizes(folder: Path) -> Iterator[int]:
    """Yield each file's size on disk. This runs at every landing, so it avoids `Path` objects."""
    pending = [str(folder)]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                else:
                    yield entry.stat(follow_symlinks=False).st_blocks * 512
