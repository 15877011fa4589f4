"""Finding the tracked files that a command has moved to names which git ignores."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.workspace.git import Git
from workbench.workspace.repository import Repository

_INDEX_VERSIONS = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")
_HEADER_BYTES, _STAT_BYTES, _EXTENDED_FLAG = 12, 40, 0x4000
_MAX_INDEX_BYTES = 256 * 1024 * 1024


@dataclass(frozen=True)
class IgnoredMoves:
    """Finds such moves in one worktree. Every file that git does not ignore must be staged."""

    repository: Repository
    git: Git
    files: Path
    head: str
    excluded: Sequence[str]
    """The `git ls-files` arguments that exclude the files that must never be committed."""

    def tracked(self, index: Path, tree: str) -> list[str]:
        """Return the ignored files that the command's own `index` has, as it does after `git mv`.

        The search is skipped unless `tree` lacks a file of HEAD, since no file is lost otherwise.
        """
        if all(change.after for change in self.repository.objects.differences(self.head, tree)):
            return []
        names = indexed_paths(index, self.repository.object_format)
        names.difference_update(self.git.names("ls-files", "-z"))
        if not any(os.path.lexists(self.files / name) for name in names):
            return []
        return [name for name in self._ignored() if name in names]

    def suspected(self, deleted: Sequence[str], tree: str) -> list[str]:
        """Return the `deleted` files that may have been moved to an ignored name."""
        if not deleted:
            return []
        objects = self.repository.objects
        kept = {change.after for change in objects.differences(self.head, tree) if change.after}
        lost = [path for path in deleted if objects.leaf(self.head, path) not in kept]
        if not (lost and (ignored := [self.files / name for name in self._ignored()])):
            return []
        feed = os.fsencode("".join(f"./{path}\0" for path in lost))
        reply = self.git.attempt("check-ignore", "--no-index", "-z", "--stdin", feed=feed)
        matching_ignore_rule, names = set(reply.text.split("\0")), {file.name for file in ignored}
        by_size: dict[int, list[Path]] = {}
        for file in ignored:
            if file.is_file() and not file.is_symlink() and os.access(file, os.R_OK):
                by_size.setdefault(file.stat().st_size, []).append(file)

        def has_copy(path: str) -> bool:
            content = objects.file(self.head, path) or b""
            alike = by_size.get(len(content), []) if content else []
            return any(file.read_bytes() == content for file in alike)

        return [
            path
            for path in lost
            if f"./{path}" in matching_ignore_rule or Path(path).name in names or has_copy(path)
        ]

    def _ignored(self) -> list[str]:
        return self.git.names("ls-files", "-z", "--others", *self.excluded)


def indexed_paths(index: Path, object_format: str) -> set[str]:
    """Return the paths in a git index of version 2 or 3, or none for any other file.

    A command can write anything into its index, so git is not asked to read it outside the
    sandbox. The layout is that of gitformat-index(5).
    """
    if index.is_symlink() or not index.is_file() or index.stat().st_size > _MAX_INDEX_BYTES:
        return set()
    data = index.read_bytes()
    if not data.startswith(_INDEX_VERSIONS):
        return set()
    flags_offset = _STAT_BYTES + hashlib.new(object_format).digest_size
    paths, entry = set(), _HEADER_BYTES
    for _ in range(int.from_bytes(data[8:_HEADER_BYTES])):
        flags = entry + flags_offset
        name = flags + (4 if int.from_bytes(data[flags : flags + 2]) & _EXTENDED_FLAG else 2)
        if (end := data.find(b"\0", name)) < 0:
            break
        paths.add(os.fsdecode(data[name:end]))
        entry += (end - entry + 8) // 8 * 8  # each entry is padded with one to eight NULs
    return paths
