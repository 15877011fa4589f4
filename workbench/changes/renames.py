"""Three-way merging of two trees in which files or folders may have been renamed."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping

from workbench.changes.merging import Fallback, FileConflict, Merged, merge_trees
from workbench.changes.paths import folders_of, renamed_files
from workbench.events.resources import Resource
from workbench.events.settings import Settings
from workbench.workspace.objects import Entry, Objects

_TARGET_EXISTS = "another file is already at its new path"


def merge_with_renames(
    objects: Objects, settings: Settings, base: str, ours: str, theirs: str
) -> Merged:
    """Merge as `merge_trees` does, with each change following the other side's renames.

    A file that `theirs` adds to a folder which `ours` has renamed goes into the renamed folder.
    """
    our_renames, their_renames = _renames(objects, base, ours), _renames(objects, base, theirs)
    conflicts = [
        *_contested(objects, our_renames, theirs, their_renames),
        *_contested(objects, their_renames, ours, our_renames),
    ]
    if conflicts:
        return Merged(ours, tuple({conflict.path: conflict for conflict in conflicts}.values()))
    folders = _renamed_folders(objects, ours, our_renames)
    added = (path for path, old, _ in objects.differences(base, theirs) if not old)
    relocated = {path: new for path in added if (new := _relocated(path, folders))}
    if taken := [path for path, new in relocated.items() if objects.entry(theirs, new)]:
        return Merged(ours, tuple(_conflict(path, _TARGET_EXISTS) for path in taken))
    their_renames = {old: relocated.get(new, new) for old, new in their_renames.items()}
    if taken := [old for old, new in their_renames.items() if _clashes(objects, ours, old, new)]:
        return Merged(ours, tuple(_conflict(path, _TARGET_EXISTS) for path in taken))
    return merge_trees(
        objects,
        settings,
        _moved(objects, base, our_renames | their_renames),
        _moved(objects, ours, their_renames),
        _moved(objects, theirs, our_renames | relocated),
        Fallback.LINES,
    )


def _renames(objects: Objects, before: str, after: str) -> dict[str, str]:
    """Map old paths to new ones. As in git's merge, an empty file is never taken as renamed."""
    pairs = renamed_files(objects, before, after).items()
    return {old: new for old, new in pairs if objects.file(before, old) != b""}


def _contested(
    objects: Objects, renames: Mapping[str, str], other: str, other_renames: Mapping[str, str]
) -> Iterator[FileConflict]:
    """Yield a conflict for each of one side's `renames` that the tree `other` cannot follow."""
    for old, new in renames.items():
        if other_renames.get(old, new) != new:
            yield _conflict(old, "the two sides gave it different names")
        elif old not in other_renames and not objects.leaf(other, old):
            yield _conflict(old, "one side removed what the other renamed")
        elif _clashes(objects, other, old, new):
            yield _conflict(old, _TARGET_EXISTS)


def _clashes(objects: Objects, tree: str, old: str, new: str) -> bool:
    """Return whether moving `old` to `new` would overwrite something else in `tree`."""
    if not objects.leaf(tree, old):
        return False
    is_file_in_the_way = any(objects.leaf(tree, f) for f in folders_of(new) if f != old)
    return is_file_in_the_way or objects.entry(tree, new) is not None


def _renamed_folders(objects: Objects, tree: str, renames: Mapping[str, str]) -> dict[str, str]:
    """Map each folder that is gone from `tree` to its new path, if all its files agree on one."""
    targets: dict[str, set[str]] = defaultdict(set)
    for old, new in renames.items():
        for folder, target in zip(folders_of(old), [*folders_of(new), ""], strict=False):
            targets[folder].add(target)
            if posixpath.basename(folder) != posixpath.basename(target):
                break
    return {
        folder: found.pop()
        for folder, found in targets.items()
        if len(found) == 1 and not objects.entry(tree, folder)
    }


def _relocated(path: str, folders: Mapping[str, str]) -> str | None:
    folder = next((folder for folder in folders_of(path) if folder in folders), None)
    return folder and posixpath.join(folders[folder], path.removeprefix(f"{folder}/"))


def _moved(objects: Objects, tree: str, renames: Mapping[str, str]) -> str:
    entries: dict[str, Entry | None] = {}
    for old, new in renames.items():
        if entry := objects.leaf(tree, old):
            entries.setdefault(old, None)
            entries[new] = entry
    return objects.with_entries(tree, entries)


def _conflict(path: str, why: str) -> FileConflict:
    return FileConflict(path, (Resource(path),), why)
