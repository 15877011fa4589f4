"""A map of the repository within a token budget: its files, and the most relevant symbols."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path

from pydantic import TypeAdapter

from workbench.errors import WorkbenchError
from workbench.events.settings import TEST_FILES, matches
from workbench.regions import RULES
from workbench.regions.parse.grammars import grammar_for
from workbench.regions.parse.outline import Region, RegionKind
from workbench.regions.parse.reader import MAX_BYTES, outline
from workbench.text import counted, listed
from workbench.workspace.files import replacing
from workbench.workspace.objects import FOLDER, Objects
from workbench.workspace.repository import Repository

CHARACTERS_PER_TOKEN = 4
_MAX_FILES_READ = 150
_MAX_CACHED = 2000
_CACHE_FORMAT = TypeAdapter(dict[str, str])
_WORD = re.compile(r"[a-z][a-z0-9]{2,}")


def list_of_files(objects: Objects, tree: str, tokens: int) -> str:
    """List as many levels of folders as fit in `tokens`, with counts of the files below them.

    The full list of paths is never built.
    """
    rows: list[str] = []
    for depth in count(1):
        deeper: list[str] = []
        room = tokens * CHARACTERS_PER_TOKEN
        for row in _rows(objects, tree, depth):
            if (room := room - len(row) - 1) < 0:
                rest = len(objects.folder(tree)) - len(deeper)
                return "\n".join(rows or [*deeper, f"[and {rest:,} more]"])
            deeper.append(row)
        if deeper == rows:
            break
        rows = deeper
    return "\n".join(rows)


def map_of_symbols(repository: Repository, tree: str, topic: str, tokens: int) -> str:
    """List each file's symbols, preferring files whose paths share the most words with `topic`."""
    words, objects = set(_WORD.findall(topic.lower())), repository.objects

    def rank(path: str) -> tuple[bool, bool, int, int]:
        shared = len(words.intersection(_WORD.findall(path.lower())))
        return path.endswith(".md"), matches(TEST_FILES, path), -shared, path.count("/")

    files = {path: e.id for path, e in objects.walk(tree) if e.is_file and grammar_for(path)}
    budget, rows = tokens * CHARACTERS_PER_TOKEN, []
    with _symbol_cache(repository.state_folder / f"symbols-{RULES}.json") as known:
        for path in sorted(files, key=rank)[:_MAX_FILES_READ]:
            if budget < 100:
                break
            if (key := f"{files[path]} {path}") not in known:
                known[key] = _symbols(objects, path, files[path])
            if known[key] and len(row := f"{path}: {known[key]}") < budget:
                rows.append(row)
                budget -= len(row) + 1
    return "\n".join(sorted(rows))


@contextmanager
def _symbol_cache(file: Path) -> Iterator[dict[str, str]]:
    """Load a cache from `file`, and save it afterwards if it has grown.

    Sessions share it, because parsing is most of the delay before a planner's first request.
    """
    try:
        known = _CACHE_FORMAT.validate_json(file.read_bytes())
    except (OSError, ValueError):
        known = {}
    size = len(known)
    yield known
    if len(known) > size:
        with suppress(OSError, WorkbenchError):
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as new:
                new.write(json.dumps(dict(list(known.items())[-_MAX_CACHED:])).encode())


def _symbols(objects: Objects, path: str, blob: str) -> str:
    found = outline(path, objects.read(blob)) if objects.size(blob) <= MAX_BYTES else None
    return listed(_names(found.root), 150) if found else ""


def _names(scope: Region) -> list[str]:
    names: dict[str, None] = {}
    for member in (member for member in scope.members if member.is_symbol):
        name = member.name.removeprefix(scope.member(""))
        inner = _names(member) if member.kind is RegionKind.CLASS else []
        names[f"{name}({listed(inner, 30)})" if inner else name] = None
    return list(names)


def _rows(objects: Objects, tree: str, depth: int) -> Iterator[str]:
    for name, entry in objects.folder(tree).items():
        if entry.mode != FOLDER:
            yield name
        elif depth == 1:
            yield f"{name}/ ({counted(_count_files(objects, entry.id), 'file')})"
        else:
            yield from (f"{name}/{row}" for row in _rows(objects, entry.id, depth - 1))


@lru_cache(maxsize=16_384)
def _count_files(objects: Objects, tree: str) -> int:
    entries = objects.folder(tree).values()
    return sum(_count_files(objects, e.id) if e.mode == FOLDER else 1 for e in entries)
