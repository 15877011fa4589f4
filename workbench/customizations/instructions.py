"""Finding instruction files, such as `AGENTS.md` and `CLAUDE.md`, and following their imports."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.customizations.front_matter import front_matter
from workbench.customizations.reader import (
    Document,
    Reader,
    claude_folder,
    codex_folder,
    is_file,
    markdown_files,
    named,
)
from workbench.events.globs import expand_braces
from workbench.workspace.folders import config_folder

_OVERRIDE = "AGENTS.override.md"
_NAMES = (_OVERRIDE, "AGENTS.md", "CLAUDE.md", "CLAUDE.local.md")
_MAX_HOPS = 5
_MAX_FILES = 200
"""How many files one instruction file may import, directly or not."""
_IMPORT = re.compile(r"(?<![^\s(])@((?:\\ |\S)+)")
_MEANT_AS_A_PATH = re.compile(r"(\.{1,2}|~)/.+|.+\.md", re.IGNORECASE)


@dataclass(frozen=True)
class InstructionFile:
    document: Document
    paths: tuple[str, ...] = ()
    """The globs of the files that it is for. With none, it is for every agent."""


def find_instructions(reader: Reader) -> list[InstructionFile]:
    """Return the instruction files from the general to the specific, each before its imports."""
    found: dict[tuple[str, tuple[str, ...]], InstructionFile] = {}
    for first in _top_files(reader):
        for document in _with_imports(reader, first.document, {first.document.path}):
            text = document.text.strip()
            if text and (text, ()) not in found:
                found.setdefault((text, first.paths), replace(first, document=document))
    return list(found.values())


def _top_files(reader: Reader) -> Iterator[InstructionFile]:
    root = reader.repository.root
    own = [*named(config_folder(), "AGENTS.md"), *named(config_folder(), "CLAUDE.md")]
    for file in [*own, claude_folder() / "CLAUDE.md", codex_folder() / "AGENTS.md"]:
        if document := reader.read(file, is_personal=True):
            yield InstructionFile(document)
            break
    # Below the root, a name in other letters is as likely to be a page about agents.
    at_root = [file for name in _NAMES for file in named(root, name)]
    yield from _read(reader, [*at_root, *named(root / ".claude", "CLAUDE.md")], ())
    for file in markdown_files(root / ".claude/rules"):
        if document := reader.read(file):
            yield _rule(reader, document)
    for folder, files in _nested(reader).items():
        yield from _read(reader, [root / file for file in files], (f"{folder}/**",))


def _read(reader: Reader, files: list[Path], paths: tuple[str, ...]) -> Iterator[InstructionFile]:
    is_overridden = any(file.name == _OVERRIDE for file in files)
    for file in files:
        if not (is_overridden and file.name == "AGENTS.md") and (document := reader.read(file)):
            yield InstructionFile(document, paths)


def _nested(reader: Reader) -> dict[Path, list[Path]]:
    """Return the instruction files below the root, by the folder that they are for."""
    patterns = (f":(glob)*/**/{name}" for name in _NAMES)
    listed = reader.repository.git.names("ls-files", "-z", "-co", "--exclude-standard", *patterns)
    files = {Path(path) for path in (*listed, *reader.repository.ignored)}
    by_folder: dict[Path, list[Path]] = {}
    for file in sorted((f for f in files if f.name in _NAMES), key=lambda f: (len(f.parts), f)):
        folder = file.parent.parent if file.parent.name == ".claude" else file.parent
        if folder.parts:
            by_folder.setdefault(folder, []).append(file)
    return by_folder


def _rule(reader: Reader, document: Document) -> InstructionFile:
    """Return a file of `.claude/rules`, whose `paths` field can limit it to some files."""
    front = front_matter(reader, document)
    try:
        globs = [glob for given in front.items("paths") for glob in expand_braces(given)]
    except ValueError as error:
        reader.note(document.source, 1, f"It is taken to be for all files, because {error}.")
        globs = []
    return InstructionFile(replace(document, text=front.body), tuple(map(_anchored, globs)))


def _anchored(glob: str) -> str:
    """Give a glob the meaning that it has in a `.gitignore`."""
    prefix = "" if "/" in glob.rstrip("/") else "**/"
    return prefix + glob.removeprefix("./").lstrip("/") + "**" * glob.endswith("/")


def _with_imports(
    reader: Reader, document: Document, seen: set[Path], hops: int = 0
) -> Iterator[Document]:
    yield document
    for line, written in _imports(document.text):
        if not (file := _target(reader, document, written)):
            if _MEANT_AS_A_PATH.fullmatch(name := _bare(written)):
                reader.note(document.source, line, f"There is no file {name} to import.")
        elif (real := Path(os.path.realpath(file))) in seen:
            continue
        elif hops == _MAX_HOPS or len(seen) > _MAX_FILES:
            limits = f"imports go {_MAX_HOPS} files deep, and take in {_MAX_FILES} at most"
            reader.note(document.source, line, f"{written} is left out, because {limits}.")
        else:
            seen.add(real)
            if imported := reader.read(file, is_personal=document.is_personal, importer=document):
                yield from _with_imports(reader, imported, seen, hops + 1)


def _imports(text: str) -> Iterator[tuple[int, str]]:
    """Yield each `@PATH` with its line. One in code or in a comment is not an import."""
    if "@" not in text:
        return
    from markdown_it import MarkdownIt

    for block in MarkdownIt().parse(text):
        line = block.map[0] + 1 if block.map else 1
        for part in block.children or ():
            line += part.type in ("softbreak", "hardbreak")
            if part.type == "text":
                yield from ((line, path) for path in _IMPORT.findall(part.content))


def _target(reader: Reader, importer: Document, written: str) -> Path | None:
    """Return the file that an import names. People also write paths from the repository's root."""
    folders = [importer.path.parent, *([] if importer.is_personal else [reader.repository.root])]
    names = (os.path.expanduser(name) for name in (written, _bare(written)))  # noqa: PTH111
    files = (Path(os.path.normpath(folder / name)) for name in names for folder in folders)
    return next(filter(is_file, files), None)


def _bare(written: str) -> str:
    """Return a path without its anchor, and without the punctuation of the sentence around it."""
    return written.partition("#")[0].rstrip(".,;:!?)\"'").replace("\\ ", " ")
