"""Finding skills and custom commands. Both are Markdown files that a goal can invoke by name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from workbench.customizations.front_matter import FrontMatter, front_matter
from workbench.customizations.reader import (
    Document,
    Reader,
    claude_folder,
    markdown_files,
    named,
)
from workbench.text import counted, one_line
from workbench.workspace.files import children
from workbench.workspace.folders import config_folder
from workbench.workspace.objects import EXECUTABLE, FILE, Entry, Objects
from workbench.workspace.repository import is_environment

_MAX_FILES, _MAX_BYTES = 500, 10_000_000
"""The limits on the files of one skill that is not committed."""
_NOT_IN_NAMES = re.compile(r"[^\w.:-]+")


class Template(NamedTuple):
    """A skill or a custom command."""

    name: str
    document: Document
    front: FrontMatter
    folder: Path | None = None
    """The folder of a skill's files. A command has none."""

    @property
    def description(self) -> str:
        first_line = self.front.body.lstrip("# ").partition("\n")[0]
        described = self.front.text("description") or one_line(first_line, 200)
        return f"{described} {self.front.text('when-to-use')}".strip()

    @property
    def is_for_agents(self) -> bool:
        return not self.front.flag("disable-model-invocation", default=False)

    @property
    def is_for_users(self) -> bool:
        return self.front.flag("user-invocable", default=True)


def find_skills(reader: Reader, start: Path) -> list[Template]:
    """Return the skills. If two have the same name, the one nearer to `start` is used."""
    root = reader.repository.root
    projects = [folder for folder in (start, *start.parents) if folder.is_relative_to(root)]
    places = [(folder / name, False) for folder in projects for name in (".agents", ".claude")]
    places += [(own, True) for own in (config_folder(), Path.home() / ".agents", claude_folder())]
    found: dict[str, Template] = {}
    for place, is_personal in places:
        for file in _skill_files(place / "skills"):
            if document := reader.read(file, is_personal=is_personal):
                _add(reader, found, _skill(reader, file, document))
        _note_loose_files(reader, place / "skills", is_personal=is_personal)
    return list(found.values())


def find_commands(reader: Reader) -> list[Template]:
    """Return the commands. One in a subfolder is called `FOLDER:NAME`."""
    root = reader.repository.root
    places = [(root / ".workbench", False), (root / ".claude", False)]
    found: dict[str, Template] = {}
    for place, is_personal in (*places, (config_folder(), True), (claude_folder(), True)):
        for file in markdown_files(place / "commands"):
            if document := reader.read(file, is_personal=is_personal):
                name = _name(":".join(file.relative_to(place / "commands").with_suffix("").parts))
                _add(reader, found, Template(name, document, front_matter(reader, document)))
    return list(found.values())


def _skill_files(folder: Path, depth: int = 2) -> Iterator[Path]:
    """Yield each `SKILL.md`. Skills may be grouped in folders."""
    for child in children(folder):
        if files := named(child, "SKILL.md"):
            yield files[0]
        elif depth and not child.name.startswith("."):
            yield from _skill_files(child, depth - 1)


def _note_loose_files(reader: Reader, folder: Path, *, is_personal: bool) -> None:
    """Add a notice for each file that looks like a skill but is not in a folder of its own."""
    for file in markdown_files(folder, depth=0):
        document = reader.read(file, is_personal=is_personal)
        if document and front_matter(reader, document).text("description"):
            problem = "This file is not loaded as a skill. Move it to NAME/SKILL.md."
            reader.note(document.source, 1, problem)


def _skill(reader: Reader, file: Path, document: Document) -> Template:
    front = front_matter(reader, document)
    if front.body and not front.text("description"):
        reader.note(
            document.source, 1, "This skill has no `description`, so its first line is used."
        )
    name = _name(front.text("name")) or _name(file.parent.name) or "skill"
    return Template(name, document, front, Path(os.path.realpath(file.parent)))


def _name(written: str) -> str:
    return _NOT_IN_NAMES.sub("-", written).strip("-.")[:100]


def _add(reader: Reader, found: dict[str, Template], new: Template) -> None:
    if not (new.front.body or new.front.text("description")):
        reader.note(new.document.source, 1, "This file is empty, so it is skipped.")
        return
    first = found.setdefault(new.name.casefold(), new).document
    # A repository's file overrides a personal file by design, so that case gets no notice.
    if first.text != new.document.text and first.is_personal == new.document.is_personal:
        problem = f"This file is skipped, because {first.source} has the same name."
        reader.note(new.document.source, 1, problem)


def snapshot(reader: Reader, objects: Objects, skill: Template) -> str:
    """Write the files of a skill as a git tree. Links, hidden files and secrets are left out."""
    entries: dict[str, Entry] = {}
    bytes_left, left_out, folder = _MAX_BYTES, 0, skill.document.path.parent
    # If `SKILL.md` is a symlink, its target's folder does not belong to the skill.
    for file in _files(folder) if folder == skill.folder else ():
        status = file.stat()
        fits = (
            len(entries) < _MAX_FILES and status.st_size <= bytes_left and os.access(file, os.R_OK)
        )
        data = file.read_bytes() if fits else b""
        if not fits or reader.secrets.names_in(data.decode(errors="replace")):
            left_out += 1
            continue
        bytes_left -= status.st_size
        mode = EXECUTABLE if status.st_mode & 0o100 else FILE
        entries[file.relative_to(folder).as_posix()] = Entry(mode, objects.write(data))
    if left_out:
        limits = f"exceeds the limit of {_MAX_FILES} files and {_MAX_BYTES // 1_000_000} MB"
        problem = f"Agents do not get {counted(left_out, 'file')} of this skill."
        reader.note(skill.document.source, 1, f"{problem} Each contains a secret, or {limits}.")
    return objects.with_entries(objects.write(b"", "tree"), entries)


def _files(folder: Path) -> Iterator[Path]:
    for entry in children(folder):
        if entry.name.startswith((".", "__pycache__")) or entry.is_symlink():
            continue
        if entry.is_file():
            yield entry
        elif not is_environment(entry):
            yield from _files(entry)
