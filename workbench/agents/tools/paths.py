"""Turning a path from a model into one that is certain to be inside the worktree."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

from workbench.agents.tools.base import ToolError
from workbench.events.resources import inside_repository
from workbench.workspace.credentials import credential_paths
from workbench.workspace.objects import SUBMODULE
from workbench.workspace.storage_rules import RuleViolation, composed, conformed
from workbench.workspace.worktree import Worktree

MAX_FILE_BYTES = 10 * 1024 * 1024
TMPDIR = re.compile(r"\$(?:TMPDIR|\{TMPDIR\})(?:/+|\Z)")
"""The start of a scratch file's path."""


def relative(worktree: Worktree, path: str) -> str:
    """Return `path` relative to the root. Commands print absolute paths, so those work too."""
    for root in (worktree.repository.root, worktree.files):
        if Path(path).is_relative_to(root):
            path = str(Path(path).relative_to(root))
    _refuse_temporary(worktree, path)
    try:
        os.fsencode(path)
        return _as_stored(worktree.files, inside_repository(path))
    except ValueError as error:
        raise ToolError(f"{error}.") from error


def _refuse_temporary(worktree: Worktree, path: str) -> None:
    if path.startswith("/tmp/"):
        raise ToolError(
            f"'{path}' is outside the repository. For a scratch file, give "
            f"$TMPDIR/{path.removeprefix('/tmp/')}: commands have the same $TMPDIR."
        )
    if (prefix := TMPDIR.match(path)) and not (worktree.files / prefix[0]).exists():
        raise ToolError(
            "Only read_file, write_file and edit_file take a path that starts with $TMPDIR. "
            "Use one of them, or a command."
        )


def _as_stored(root: Path, path: str) -> str:
    """Return `path` with each name in the Unicode form that the existing file or folder has."""
    if path.isascii():
        return path
    names: list[str] = []
    for name in path.split("/"):
        existing: list[str] = []
        with suppress(OSError):
            existing = sorted(file.name for file in root.joinpath(*names).iterdir())
        alike = [other for other in existing if composed(other) == composed(name)]
        names.append(name if name in alike or not alike else alike[0])
    return "/".join(names)


def resolved(worktree: Worktree, path: str) -> str:
    """Return `path` with its links followed, since a claim is on the file that really changes."""
    name = relative(worktree, path)
    if not worktree.holds(worktree.files / name):
        raise ToolError(f"{name} is a link that leads outside the repository.")
    target = Path(os.path.realpath(worktree.files / name))
    return relative(worktree, str(target.relative_to(worktree.files.resolve())))


def readable(worktree: Worktree, path: str) -> Path:
    """Return the file to read. Installed dependencies are read where they are, in the checkout."""
    name, repository = relative(worktree, path), worktree.repository
    for environment in repository.environments:
        folder, file = (Path(os.path.realpath(repository.root / p)) for p in (environment, name))
        if file.is_relative_to(folder) and not (worktree.files / name).exists():
            refuse_credentials(name, file)
            return file
    return worktree.files / resolved(worktree, path)


def refuse_credentials(name: str, file: Path) -> None:
    """Raise `ToolError` if `file`, which is the real path of `name`, holds credentials."""
    if any(map(file.is_relative_to, credential_paths())):
        raise ToolError(f"{name} holds the user's credentials, so it cannot be read.")


def writable(worktree: Worktree, tree: str, path: str) -> str:
    """Return the path in `tree` that a write to `path` changes, or raise `ToolError`."""
    name, objects = resolved(worktree, path), worktree.repository.objects
    for folder in Path(name).parents[:-1]:
        if entry := objects.leaf(tree, str(folder)):
            what = "a submodule" if entry.mode == SUBMODULE else "a file"
            raise ToolError(f"{folder} is {what}, so {name} cannot be written.")
    if any(len(os.fsencode(part)) > 255 for part in Path(name).parts):
        raise ToolError("That name is too long for a file.")
    entry = objects.entry(tree, name)
    if entry and not entry.is_file:
        raise ToolError(f"{name or 'The root'} is not a regular file.")
    file, _, symbol = name.partition("::")
    if not entry and symbol and objects.leaf(tree, file):
        raise ToolError(f"`path` cannot be a symbol here. Use edit_file on its file, {file}.")
    if not entry and worktree.is_ignored(name):
        raise ToolError(
            f"git ignores {name}, so it could never land. For a scratch file, give $TMPDIR/NAME."
        )
    return name


def storable(worktree: Worktree, before: str, after: str) -> str:
    """Return the edited tree `after` as git would store it, or refuse the edit with the reason."""
    try:
        return conformed(worktree.repository, before, after)
    except RuleViolation as error:
        raise ToolError(f"Nothing changed. {error}") from error


def read_start(worktree: Worktree, path: str) -> tuple[bytes, int]:
    """Return the start of a file, up to `MAX_FILE_BYTES`, and the size of the whole."""
    file = readable(worktree, path)
    if not file.is_file():
        what = "is a folder" if file.is_dir() else "is not a file here"
        raise ToolError(f"{path} {what}. list_files shows what there is.")
    with file.open("rb") as stream:
        return stream.read(MAX_FILE_BYTES), file.stat().st_size
