"""Three-way merging of two trees with a common base."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from workbench.changes.footprint import has_regions
from workbench.events.resources import Resource
from workbench.events.settings import Settings
from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.merge.file import merge_file
from workbench.regions.merge.verify import defines_twice
from workbench.workspace.objects import Entry, Objects


class Fallback(Enum):
    """What to do with a file that does not merge by region."""

    NONE = auto()
    LINES = auto()
    """Accept git's line merge if it is clean. Used for work that an agent is about to look at."""
    MARKERS = auto()
    """Like `LINES`, but if that fails, keep git's conflict markers for a coder to resolve."""


@dataclass(frozen=True)
class FileConflict:
    path: str
    resources: tuple[Resource, ...]
    why: str
    marked: bool = False

    def __str__(self) -> str:
        return f"{', '.join(r.in_words for r in self.resources)}: {self.why}"


@dataclass(frozen=True)
class Merged:
    tree: str
    """Contains our version of each file in `conflicts`, unless that conflict is `marked`."""
    conflicts: tuple[FileConflict, ...]


def merge_trees(
    objects: Objects,
    settings: Settings,
    base: str,
    ours: str,
    theirs: str,
    fallback: Fallback = Fallback.NONE,
) -> Merged:
    entries: dict[str, Entry | None] = {}
    conflicts: list[FileConflict] = []
    our_changes = {path: new for path, _, new in objects.differences(base, ours)}
    if not our_changes:
        return Merged(theirs, ())
    our_files = {path for path, entry in our_changes.items() if entry}
    our_folders = {folder for path in our_files for folder in _folders(path)}
    for path, old, new in objects.differences(base, theirs):
        mine = our_changes.get(path, old)
        if mine == new:
            continue  # removing the path again would delete whatever we have put in its place
        if new and (path in our_folders or not our_files.isdisjoint(_folders(path))):
            conflicts.append(
                FileConflict(path, (Resource(path),), "it is both a file and a folder")
            )
        elif mine == old:
            entries[path] = new
        else:
            merge = _FileMerge(objects, settings, path, (old, mine, new))
            entries[path], conflict = merge.outcome(fallback)
            conflicts += [conflict] if conflict else []
    return Merged(objects.with_entries(ours, entries), tuple(conflicts))


@dataclass(frozen=True)
class _FileMerge:
    objects: Objects
    settings: Settings
    path: str
    versions: tuple[Entry | None, Entry | None, Entry | None]

    def outcome(self, fallback: Fallback) -> tuple[Entry | None, FileConflict | None]:
        old, mine, other = self.versions
        whole = (Resource(self.path),)
        if not (mine and other):
            return mine, FileConflict(self.path, whole, "one side removed what the other changed")
        if not all(entry.is_file for entry in self.versions if entry):
            return mine, FileConflict(self.path, whole, "both sides changed it")
        mode = other.mode if old and mine.mode == old.mode else mine.mode
        base, ours, theirs = (self.objects.read(e.id) if e else b"" for e in self.versions)
        try:
            return self._stored(mode, self._by_region(base, ours, theirs)), None
        except MergeConflict as conflict:
            resources = tuple(Resource(self.path, name) for name in conflict.regions) or whole
            why = conflict.why
        lines = None if fallback is Fallback.NONE else self.objects.merge_lines(base, ours, theirs)
        if lines:
            if lines.clean and not defines_twice(self.path, lines.content, ours, theirs):
                return self._stored(mode, lines.content), None
            if fallback is Fallback.MARKERS:
                marked = FileConflict(self.path, resources, why, marked=True)
                return self._stored(mode, lines.content), marked
        return mine, FileConflict(self.path, resources, why)

    def _by_region(self, base: bytes, ours: bytes, theirs: bytes) -> bytes:
        if not has_regions(self.settings, self.path, *self.versions):
            raise MergeConflict("both sides changed it")
        shared = self.settings.is_shared(self.path)
        return merge_file(self.path, base, ours, theirs, self._by_lines, shared=shared)

    def _by_lines(self, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        lines = self.objects.merge_lines(base, ours, theirs)
        return lines.content if lines and lines.clean else None

    def _stored(self, mode: str, content: bytes) -> Entry:
        return Entry(mode, self.objects.write(content))


def _folders(path: str) -> list[str]:
    names = path.split("/")
    return ["/".join(names[:length]) for length in range(1, len(names))]
