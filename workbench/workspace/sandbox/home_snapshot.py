"""Keeping credentials hidden from a long-lived Linux sandbox, if the user saves them meanwhile.

A mount hides only the file that exists when the sandbox starts. The kernel removes it when a tool
replaces that file, as git does whenever it stores a login. So each folder that may hold credentials
is rebuilt in memory, with a mount for each of its other entries, and later entries never appear.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from workbench.workspace.credentials import credential_locations
from workbench.workspace.files import children
from workbench.workspace.sandbox.command import Command

Mount = tuple[str | Path, ...]

_MAX_ENTRIES = 500
"""The most entries to mount. The time that bubblewrap takes grows with their square."""


def home_snapshot(command: Command) -> Iterator[Mount]:
    """Yield the mounts that rebuild each such folder in the user's home, the outermost first."""
    room, secrets = _MAX_ENTRIES, _secrets_in_home(command)
    # If a secret's folder is missing too, then that folder is the entry that must not appear.
    for folder in sorted({next(filter(os.path.isdir, path.parents)) for path in secrets}):
        is_hidden = any(map(folder.is_relative_to, secrets))
        can_rebuild = folder.name and os.access(folder, os.R_OK | os.X_OK)
        if can_rebuild and not is_hidden and len(entries := children(folder)) <= room:
            room -= len(entries)
            yield "--tmpfs", folder
            for entry in entries:
                with suppress(OSError):  # it has just gone, or it is a broken mount
                    yield _mount(entry, is_secret=entry in secrets)
            yield "--remount-ro", folder


def _secrets_in_home(command: Command) -> set[Path]:
    locations = credential_locations(for_hosted_agent=bool(command.agent))
    home, *paths = (Path(os.path.realpath(path)) for path in (Path.home(), *locations))
    return {path for path in paths if home in path.parents}


def _mount(entry: Path, *, is_secret: bool) -> Mount:
    mode = entry.lstat().st_mode
    if stat.S_ISLNK(mode):
        return "--symlink", entry.readlink(), entry
    if is_secret:
        return ("--dir", entry) if stat.S_ISDIR(mode) else ("--ro-bind", os.devnull, entry)
    return "--ro-bind-try", entry, entry
