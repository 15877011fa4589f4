"""Finding instruction files, such as `AGENTS.md` and `CLAUDE.md`, and following their imports."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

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
_MAX_DEPTH = 5
_MAX_FILES = 200
"""How many files one instruction file may import, directly or not."""
_IMPORT = re.compile(r"(?<![^\s(])[*_]{0,3}@((?:\\ |\S)+)")
_NOT_PROSE = re.compile(
    r"<!--.*?(?:-->|\Z)|```.*?(?:```|\Z)|`[^`\n]*`|<(pre|code)\b.*?(?:</\1>|\Z)|<[^<>\n]*>",
    re.DOTALL,
)
_LOOKS_LIKE_PATH = re.compile(r"(\.{1,2}|~)/.+|.+\.md", re.IGNORECASE)


class InstructionFile(NamedTuple):
    document: Document
    paths: tuple[str, ...] = ()
    """The globs of the files that it applies to. If there are none, it applies to every agent."""


def find_instructions(reader: Reader) -> list[InstructionFile]:
    """Return the instruction files from the general to the specific, each before its imports."""
    found: dict[tuple[str, tuple[str, ...]], InstructionFile] = {}
    top_files = list(_top_files(reader))
    # A rule can also be imported. Use its text without front matter, so that it appears once.
    texts = {top.document.path: top.document.text for top in top_files}
    for top in top_files:
        for document in _with_imports(reader, top.document, {top.document.path}):
            text = texts.get(document.path, document.text).strip()
            if text and (text, ()) not in found:
                file = InstructionFile(replace(document, text=text), top.paths)
                found.setdefault((text, top.paths), file)
    return list(found.values())


def imports_from_elsewhere(reader: Reader, document: Document) -> list[Document]:
    """Return the files that a command or a skill imports, except by a path from the root."""
    root, files = reader.repository.root, []
    for _, written in _imports(document.text):
        from_root = Path(os.path.normpath(root / _clean_path(written)))
        if not (from_root.is_relative_to(root) and is_file(from_root)):
            files.append(_target(reader, document, written))
    found = (
        reader.read(file, is_personal=document.is_personal, importer=document)
        for file in dict.fromkeys(filter(None, files))
    )
    return list(filter(None, found))


def _top_files(reader: Reader) -> Iterator[InstructionFile]:
    """Yield the instruction files that are found by their location, without their imports."""
    root = reader.repository.root
    own = [*named(config_folder(), "AGENTS.md"), *named(config_folder(), "CLAUDE.md")]
    for file in [*own, claude_folder() / "CLAUDE.md", codex_folder() / "AGENTS.md"]:
        if document := reader.read(file, is_personal=True):
            yield InstructionFile(document)
            break
    yield from _rules(reader, claude_folder() / "rules", is_personal=True)
    # Case is ignored only at the root. Deeper down, an `agents.md` may be ordinary documentation.
    at_root = [file for name in _NAMES for file in named(root, name)]
    yield from _read(reader, [*at_root, *named(root / ".claude", "CLAUDE.md")], ())
    yield from _rules(reader, root / ".claude/rules", is_personal=False)
    for folder, files in _nested(reader).items():
        yield from _read(reader, [root / file for file in files], (f"{folder}/**",))


def _read(reader: Reader, files: list[Path], paths: tuple[str, ...]) -> Iterator[InstructionFile]:
    is_overridden = any(file.name == _OVERRIDE for file in files)
    for file in files:
        if not (is_overridden and file.name == "AGENTS.md") and (document := reader.read(file)):
            yield InstructionFile(document, paths)


def _nested(reader: Reader) -> dict[Path, list[Path]]:
    """Return the instruction files below the root, keyed by the folder that they apply to."""
    patterns = (f":(glob)*/**/{name}" for name in _NAMES)
    listed = reader.repository.git.names("ls-files", "-z", "-co", "--exclude-standard", *patterns)
    files = {Path(path) for path in (*listed, *reader.repository.ignored)}
    by_folder: dict[Path, list[Path]] = {}
    for file in sorted((f for f in files if f.name in _NAMES), key=lambda f: (len(f.parts), f)):
        folder = file.parent.parent if file.parent.name == ".claude" else file.parent
        if folder.parts:
            by_folder.setdefault(folder, []).append(file)
    return by_folder


def _rules(reader: Reader, folder: Path, *, is_personal: bool) -> Iterator[InstructionFile]:
    for file in markdown_files(folder):
        if document := reader.read(file, is_personal=is_personal):
            yield _rule(reader, document)


def _rule(reader: Reader, document: Document) -> InstructionFile:
    """Parse a file in `.claude/rules`, whose front matter can limit it to certain paths."""
    front = front_matter(reader, document)
    is_for_all = front.flag("alwaysapply", default=False)  # this and `globs` come from Cursor
    written = front.items("paths") or ([] if is_for_all else front.items("globs"))
    try:
        globs = [glob for given in written for glob in expand_braces(given)]
    except ValueError as error:
        reader.note(document.source, 1, f"This rule applies to all files, because {error}.")
        globs = []
    # Blank lines take the place of the front matter, so that notices name the right lines.
    text = "\n" * (document.text.count("\n") - front.body.count("\n")) + front.body
    return InstructionFile(replace(document, text=text), tuple(map(_anchored, globs)))


def _anchored(glob: str) -> str:
    """Translate a `.gitignore` pattern into a glob that is matched from the repository's root."""
    prefix = "" if "/" in glob.rstrip("/") else "**/"
    return prefix + glob.removeprefix("./").lstrip("/") + "**" * glob.endswith("/")


def _with_imports(
    reader: Reader, document: Document, seen: set[Path], depth: int = 0
) -> Iterator[Document]:
    yield document
    for line, written in _imports(document.text):
        if not (file := _target(reader, document, written)):
            if _LOOKS_LIKE_PATH.fullmatch(name := _clean_path(written)):
                reader.note(document.source, line, f"There is no file {name} to import.")
        elif (real := Path(os.path.realpath(file))) in seen:
            continue
        elif depth == _MAX_DEPTH or len(seen) > _MAX_FILES:
            limits = f"imports are limited to {_MAX_DEPTH} levels and {_MAX_FILES} files"
            reader.note(document.source, line, f"{written} is not imported, because {limits}.")
        else:
            seen.add(real)
            if imported := reader.read(file, is_personal=document.is_personal, importer=document):
                yield from _with_imports(reader, imported, seen, depth + 1)


def _imports(text: str) -> list[tuple[int, str]]:
    """Return each `@PATH` once, with the number of its first line."""
    found: dict[str, tuple[int, str]] = {}
    for line, prose in _prose(text) if "@" in text else ():
        for written in _IMPORT.findall(prose):
            found.setdefault(_clean_path(written), (line, written))
    return list(found.values())


def _prose(text: str) -> Iterator[tuple[int, str]]:
    """Yield the parts of a Markdown text that are neither code nor comments, with their lines."""
    from markdown_it import MarkdownIt

    # Emphasis would cut a path such as `pkg/__init__.py` in pieces.
    for block in MarkdownIt().disable("emphasis").parse(text):
        line = block.map[0] + 1 if block.map else 1
        if block.type == "html_block":  # prompts are often divided by tags such as <rules>
            content = _NOT_PROSE.sub(lambda part: " " + "\n" * part[0].count("\n"), block.content)
            yield from enumerate(content.split("\n"), line)
        for part in block.children or ():
            line += part.type in ("softbreak", "hardbreak")
            if part.type == "text":
                yield line, part.content


def _target(reader: Reader, importer: Document, written: str) -> Path | None:
    """Resolve an import against the importing file's folder, and then the repository's root."""
    folders = [importer.path.parent, *([] if importer.is_personal else [reader.repository.root])]
    names = (os.path.expanduser(name) for name in (written, _clean_path(written)))  # noqa: PTH111
    files = (Path(os.path.normpath(folder / name)) for name in names for folder in folders)
    return next(filter(is_file, files), None)


def _clean_path(written: str) -> str:
    """Return a path without its anchor, and without the punctuation of the sentence around it."""
    return written.partition("#")[0].rstrip("*_.,;:!?)\"'").replace("\\ ", " ")
