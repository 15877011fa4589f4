"""Validating a bundle's trees before they are passed to git or checked out."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import NamedTuple

MAX_ENTRIES = 1_000_000
MAX_BYTES = 4 * 1024**3
MAX_DEPTH = 100
_ENTRY = re.compile(rb"(0?40000|100[0-7]{3}|120000|160000) ([^\0]*)\0")


class _Extent(NamedTuple):
    """The size that a checkout of a tree would have."""

    entries: int
    bytes: int
    depth: int


def check_trees(
    trees: Mapping[str, bytes], blobs: Mapping[str, int], commits: Collection[str]
) -> None:
    """Raise ValueError if a tree is malformed, has a path outside its folder, or is too large.

    A few small trees that refer to each other repeatedly can expand to billions of files.
    """
    not_trees = {*blobs, *commits}

    @cache
    def extent(tree: str) -> _Extent:
        if tree in not_trees:
            raise ValueError(f"the folder {tree[:8]} is not a tree")
        entries = size = depth = 0
        for is_folder, id in _entries(tree, trees.get(tree, b"")):
            inner = extent(id) if is_folder else _Extent(0, blobs.get(id, 0), 0)
            entries, size = entries + inner.entries + 1, size + inner.bytes
            depth = max(depth, inner.depth + 1)
        return _Extent(entries, size, depth)

    for tree in trees:
        try:
            entries, size, depth = extent(tree)
        except RecursionError:
            entries, size, depth = 0, 0, MAX_DEPTH + 1
        if entries > MAX_ENTRIES or size > MAX_BYTES or depth > MAX_DEPTH:
            limits = f"{MAX_ENTRIES:,} files, {MAX_BYTES >> 20:,} MB or {MAX_DEPTH} levels"
            raise ValueError(f"the tree {tree[:8]} has over {limits}")


def _entries(tree: str, content: bytes) -> Iterator[tuple[bool, str]]:
    """Yield (is_folder, id) for each entry of the tree, or raise ValueError if one is invalid."""
    names, at = set(), 0
    while at < len(content):
        found = _ENTRY.match(content, at)
        if not found or (at := found.end() + len(tree) // 2) > len(content):
            raise ValueError(f"the tree {tree[:8]} is malformed")
        name = os.fsdecode(found[2])
        if name.lower() in ("", ".", "..", ".git") or "/" in name:
            raise ValueError(f"the tree {tree[:8]} has an entry named {name!r}")
        if name in names:
            raise ValueError(f"the tree {tree[:8]} has two entries named {name!r}")
        names.add(name)
        yield stat.S_ISDIR(int(found[1], 8)), content[found.end() : at].hex()
