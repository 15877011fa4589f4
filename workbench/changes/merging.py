"""Three-way merging of two trees with a common base."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from workbench.changes.footprint import are_alike
from workbench.changes.new_files import misplaced
from workbench.changes.paths import folders_of
from workbench.events.resources import Resource
from workbench.events.settings import Settings
from workbench.regions import markers
from workbench.regions.data import is_data, keys, merge_keys
from workbench.regions.inside.parameters import FileChange, NewCalls
from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.merge.file import FileMerge
from workbench.regions.merge.verify import defines_twice
from workbench.regions.parse.grammars import CODE_SUFFIXES, is_prose
from workbench.workspace.objects import Entry, Objects


class Fallback(Enum):
    """The ways to handle a file that does not merge by region."""

    NONE = auto()
    LINES = auto()
    """Accept git's line merge if it is clean. Used for work that an agent is about to look at."""
    MARKERS = auto()
    """Keep both sides' changes, with conflict markers if need be, for a coder to repair."""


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
    """Merge the changes from `base` to `theirs` into `ours`, and report the conflicts."""
    entries: dict[str, Entry | None] = {}
    conflicts: list[FileConflict] = []
    our_changes = {path: new for path, _, new in objects.differences(base, ours)}
    if not our_changes:
        return Merged(theirs, ())
    our_files = {path for path, entry in our_changes.items() if entry}
    our_folders = {folder for path in our_files for folder in folders_of(path)}
    calls = NewCalls(lambda: _changed_code(objects, base, ours, theirs))
    for path, old, new in objects.differences(base, theirs):
        mine = our_changes.get(path, old)
        if mine == new:
            continue  # removing the path again would delete whatever we have put in its place
        if new and (path in our_folders or not our_files.isdisjoint(folders_of(path))):
            conflicts.append(
                FileConflict(path, (Resource(path),), "it is both a file and a folder")
            )
        elif mine == old:
            entries[path] = new
        else:
            merge = _FileMerge(objects, settings, path, (old, mine, new), calls)
            entries[path], conflict = merge.outcome(fallback)
            conflicts += [conflict] if conflict else []
    for path, why in misplaced(objects, base, ours, theirs).items():
        marked = fallback is Fallback.MARKERS
        conflicts.append(FileConflict(path, (Resource(path),), why, marked))
        if not marked:
            entries.pop(path, None)
    return Merged(objects.with_entries(ours, entries), tuple(conflicts))


def merge_preferring(objects: Objects, settings: Settings, base: str, kept: str, other: str) -> str:
    """Return the merged tree, with the side of `kept` wherever the two conflict."""
    merged = merge_trees(objects, settings, base, other, kept, Fallback.MARKERS)
    entries: dict[str, Entry | None] = {}
    for conflict in merged.conflicts:
        entry = objects.leaf(merged.tree, conflict.path)
        content = objects.read(entry.id) if entry and entry.is_file and conflict.marked else b""
        if entry and any(markers.conflicts(content)):
            entries[conflict.path] = Entry(entry.mode, objects.write(markers.task_side(content)))
        else:
            entries[conflict.path] = objects.entry(kept, conflict.path)
    return objects.with_entries(merged.tree, entries)


def marked_files(objects: Objects, base: str, tree: str, conflicted: Collection[str]) -> list[str]:
    """Return the files with more conflict markers in `tree` than in `base`.

    `conflicted` are the paths that have had a conflict. If there are none, no file is checked.
    """

    def count(tree: str, path: str) -> int:
        is_plain = is_prose(path) or path not in conflicted
        return markers.count_markers(objects.file(tree, path) or b"", is_prose=is_plain)

    changed = objects.differences(base, tree) if conflicted else ()
    return [path for path, _, _ in changed if count(tree, path) > count(base, path)]


@dataclass(frozen=True)
class _FileMerge:
    objects: Objects
    settings: Settings
    path: str
    versions: tuple[Entry | None, Entry | None, Entry | None]
    calls: NewCalls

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
        if fallback is Fallback.LINES:
            lines = self._by_lines(base, ours, theirs)
            if lines is not None and not defines_twice(self.path, lines, ours, theirs):
                return self._stored(mode, lines), None
        if fallback is Fallback.MARKERS:
            narrowed = self._text_merge.conflicts_only(base, ours, theirs)
            if marked := self.objects.merge_lines(*narrowed, *markers.GIT_OPTIONS):
                content = self._stored(mode, markers.numbered(marked.content))
                return content, FileConflict(self.path, resources, why, marked=True)
        return mine, FileConflict(self.path, resources, why)

    @property
    def _text_merge(self) -> FileMerge:
        return FileMerge(self.path, self._by_lines, self.settings.is_shared(self.path), self.calls)

    def _by_region(self, base: bytes, ours: bytes, theirs: bytes) -> bytes:
        if not are_alike(*self.versions):
            raise MergeConflict("both sides changed it")
        has_keys = is_data(self.path) and not self.settings.is_shared(self.path)
        if has_keys and all(keys(self.path, source) is not None for source in (base, ours, theirs)):
            return merge_keys(self.path, base, ours, theirs, self._by_lines)
        return self._text_merge.merge(base, ours, theirs)

    def _by_lines(self, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        lines = self.objects.merge_lines(base, ours, theirs)
        return lines.content if lines and lines.clean else None

    def _stored(self, mode: str, content: bytes) -> Entry:
        return Entry(mode, self.objects.write(content))


def _changed_code(objects: Objects, base: str, *sides: str) -> Iterator[FileChange]:
    for path, old, new in (found for side in sides for found in objects.differences(base, side)):
        if path.endswith(CODE_SUFFIXES) and new and new.is_file:
            yield path, objects.read(old.id) if old and old.is_file else b"", objects.read(new.id)
