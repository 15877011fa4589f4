"""Replacing and removing files."""

from __future__ import annotations

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from workbench.errors import WorkbenchError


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
