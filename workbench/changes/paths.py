"""The folders of a path, and the paths that were renamed between two trees."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from workbench.workspace.objects import Objects

_RENAME_LIMIT = 7000
"""The default of git's `merge.renameLimit`."""


def folders_of(path: str) -> Iterator[str]:
    """Yield the folders that contain `path`, innermost first, without the root."""
    while path := posixpath.dirname(path):
        yield path


def renamed_files(objects: Objects, before: str, after: str) -> dict[str, str]:
    """Map the old path of each file that git detects as renamed to its new path."""
    options = ("-r", "-z", "-M", f"-l{_RENAME_LIMIT}", "--diff-filter=R", "--name-status")
    fields = objects.git.names("diff-tree", *options, before, after)
    return dict(zip(fields[1::3], fields[2::3], strict=True))
