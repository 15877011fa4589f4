"""Finding new files that conflict with the other side of a merge, although no path is shared."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from workbench.changes.paths import folders_of, renamed_files
from workbench.workspace.objects import Objects

_MIGRATIONS = re.compile(r"(?i)migrat|(^|/)(alembic|evolutions|upgrades?|versions)(/|$)")
_NUMBERED = re.compile(
    r"""(?ix) (?: v (\d+ (?:[._]\d+)*) (?=__)                          # Flyway
      | (?: v | m | version | migration_? )?
        ( 20\d\d [-_]? \d\d [-_]? \d\d (?:[-_T]?\d+)* | \d+ (?:\.\d+)* )  # a time, or a count
        (?![a-z\d]) )"""
)
_PROSE = (".md", ".mdx", ".rst", ".txt")
_ALEMBIC = re.compile(r"(?m)^(down_)?revision\b[^=\n]*=\s*(\([^)]*\)|\S+)")
_DJANGO = re.compile(r"""\(\s*["'](\w+)["'],\s*["'](\d\w*)["'],?\s*\)""")


def misplaced(objects: Objects, base: str, ours: str, theirs: str) -> dict[str, str]:
    """Map each new file that must be moved or renumbered to a message that says so.

    A new file of either side may be in a folder that the other side renamed. If two migrations take
    the same place in a sequence, the one in `theirs` must be renumbered.
    """
    mine, other = (_added(objects, base, *sides) for sides in ((ours, theirs), (theirs, ours)))
    return {
        **dict(_clashing(_migrations(objects, ours, mine), _migrations(objects, theirs, other))),
        **dict(_in_renamed_folders(objects, base, ours, other)),
        **dict(_in_renamed_folders(objects, base, theirs, mine)),
    }


def _added(objects: Objects, base: str, side: str, other: str) -> list[str]:
    """Return the paths that only `side` has added."""
    added = (path for path, old, _ in objects.differences(base, side) if not old)
    return [path for path in added if not objects.leaf(other, path)]


def _in_renamed_folders(
    objects: Objects, base: str, mover: str, added: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Yield those of `added` whose folder is gone from `mover` because its files were moved."""
    folders = {folder for path in added for folder in folders_of(path)}
    if not (gone := {f for f in folders if objects.entry(base, f) and not objects.entry(mover, f)}):
        return
    targets: dict[str, str] = {}
    for old, new in renamed_files(objects, base, mover).items():
        for folder in gone.intersection(folders_of(old)):
            below = old.removeprefix(folder)
            target = new.removesuffix(below) if new.endswith(below) else posixpath.dirname(new)
            targets.setdefault(folder, target or ".")
    for path in added:
        if renamed := next((folder for folder in folders_of(path) if folder in targets), None):
            yield path, f"{renamed}/ was renamed, so this new file belongs in {targets[renamed]}/"


@dataclass(frozen=True)
class _Migration:
    path: str
    folder: str
    name: str
    """The name of the file, or of the folder if each migration has its own."""
    places: dict[str, str]
    """Maps what no other migration in the folder may share to a description of it."""


def _migrations(objects: Objects, tree: str, paths: Sequence[str]) -> Iterator[_Migration]:
    for path in paths:
        is_migration = path.endswith(".sql") or _MIGRATIONS.search(posixpath.dirname(path))
        if not is_migration or path.endswith(_PROSE):
            continue
        folder, name = posixpath.split(path)
        if not _NUMBERED.match(name) and _MIGRATIONS.search(posixpath.dirname(folder)):
            around, own = posixpath.split(folder)
            folder, name = (around, own) if _NUMBERED.match(own) else (folder, name)
        source = (objects.file(tree, path) or b"") if path.endswith(".py") else b""
        places = dict((*_number(name), *_links(folder, source.decode(errors="replace"))))
        yield _Migration(path, folder, name, places)


def _number(name: str) -> Iterator[tuple[str, str]]:
    if found := _NUMBERED.match(name):
        number = found[1] or found[2]
        value = ".".join(str(int(part)) for part in re.findall(r"\d+", number))
        yield value, f"has the number {number}"


def _links(folder: str, source: str) -> Iterator[tuple[str, str]]:
    """Yield an Alembic revision's id, and the parents of an Alembic or Django migration."""
    for is_parent, value in _ALEMBIC.findall(source):
        for revision in re.findall(r"[\w.-]+", value):
            place = f"follows {revision}" if is_parent else f"has the revision id {revision}"
            yield place, place
    app = posixpath.basename(posixpath.dirname(folder))
    for label, parent in _DJANGO.findall(source):
        if label == app:
            yield f"follows {parent}", f"follows {parent}"


def _clashing(
    ours: Iterator[_Migration], theirs: Iterator[_Migration]
) -> Iterator[tuple[str, str]]:
    """Yield each of `theirs` whose place is taken, and those after it, which have to move too."""
    taken = {(found.folder, place): found for found in ours for place in found.places}
    by_folder: dict[str, list[_Migration]] = defaultdict(list)
    for migration in theirs:
        by_folder[migration.folder].append(migration)
    for folder, migrations in by_folder.items():
        clashes = {
            migration.path: f"{other.name} also {said}, so renumber this migration to come after it"
            for migration in migrations
            for place, said in reversed(migration.places.items())
            if (other := taken.get((folder, place))) and _stem(other) != _stem(migration)
        }
        for migration in migrations if clashes else ():
            if migration.places:
                along = f"it has to be renumbered along with {min(clashes)}"
                yield migration.path, clashes.get(migration.path, along)


def _stem(migration: _Migration) -> str:
    """Return the part of the name that the files of one migration share, such as up and down."""
    return re.sub(r"(\.[A-Za-z]+)+$", "", migration.name)
