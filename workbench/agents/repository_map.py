"""A map of the repository within a token budget: its files, and the symbols that a goal names."""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count, islice
from typing import NamedTuple

from pydantic import TypeAdapter

from workbench.agents import declarations
from workbench.agents.relevance import Relevance
from workbench.errors import WorkbenchError
from workbench.events.settings import TEST_FILES, matches
from workbench.regions import RULES
from workbench.regions.parse.grammars import CODE_SUFFIXES
from workbench.regions.parse.outline import Region, RegionKind
from workbench.regions.parse.reader import MAX_BYTES, outline
from workbench.text import counted, listed
from workbench.workspace.files import replacing
from workbench.workspace.objects import FOLDER, Objects
from workbench.workspace.repository import Repository
from workbench.workspace.temporary_index import temporary_index

CHARACTERS_PER_TOKEN = 4
_SYMBOLS_TOKENS = 600
_MAX_FILES_SCANNED = 4000
_MAX_FILES_PARSED = 16
_MAX_NAMES_PER_FILE = 8
_MAX_UNNAMED = 12
"""The most matches to show that only share words with the goal."""
_OVERVIEW_FILES, _OVERVIEW_NAMES, _OVERVIEW_TOKENS = 4, 4, 60
_MAX_RANKED = 1000
_AUXILIARY_FOLDERS = ("/benchmarks/", "/docs/", "/examples/", "third_party/", "vendor/")
_MAX_CACHED = 500
_CACHE_FORMAT = TypeAdapter(dict[str, list[str]])


class _Match(NamedTuple):
    is_named: bool
    """Whether the goal contains the exact name, and not only some of its words."""
    score: float
    path: str
    name: str
    """The dotted name of a symbol, or an empty string if the file's own name matches."""


def list_of_files(objects: Objects, tree: str, tokens: int) -> str:
    """List as many levels of folders as fit in `tokens`, with counts of the files below them.

    The full list of paths is never built.
    """
    rows: list[str] = []
    for depth in count(1):
        deeper: list[str] = []
        room = tokens * CHARACTERS_PER_TOKEN
        for row in _file_rows(objects, tree, depth):
            if (room := room - len(row) - 1) < 0:
                rest = len(objects.folder(tree)) - len(deeper)
                return "\n".join(rows or [*deeper, f"[and {rest:,} more]"])
            deeper.append(row)
        if deeper == rows:
            break
        rows = deeper
    return "\n".join(rows)


def map_of_symbols(
    repository: Repository, tree: str, goal: str, tokens: int = _SYMBOLS_TOKENS
) -> str:
    """List the symbols that `goal` is about, a file to a line, with the best first.

    If the goal has no word in common with the code, list a few top-level names instead.
    """
    relevance = Relevance(goal)
    everything = {path: e.id for path, e in repository.objects.walk(tree) if e.is_file}
    files = {path: blob for path, blob in everything.items() if path.endswith(CODE_SUFFIXES)}
    with _symbol_reader(repository, files) as symbols:
        found = [
            match
            for path in _candidates(repository, files, relevance)
            for match in _matches(relevance, path, symbols(path))
        ]
        if found:
            return _join_within_budget(
                tokens, _symbol_rows(_best(_ranked(relevance, found)), symbols)
            )
        if any(map(relevance.names_file, everything.keys() - files.keys())):
            return ""
        return _join_within_budget(min(tokens, _OVERVIEW_TOKENS), _overview(list(files), symbols))


def _candidates(repository: Repository, files: Mapping[str, str], goal: Relevance) -> list[str]:
    """Return the few files that are worth parsing, and weigh the goal's words by their rarity."""
    if not goal.terms:
        return list(filter(goal.names_file, files))[:_MAX_FILES_PARSED]
    any_term = "|".join(goal.terms)
    has_term = re.compile(any_term).search
    by_path = {path for path in files if has_term(path.lower()) or goal.names_file(path)}
    order = sorted(files, key=lambda path: (path not in by_path, path.count("/")))
    names = _declared_names(repository, {p: files[p] for p in order[:_MAX_FILES_SCANNED]}, any_term)
    paths = sorted(by_path | names.keys())
    goal.weigh(([*path.split("/"), *names[path]] for path in paths), len(files))
    best = (min(_matches(goal, p, sorted(names[p])), key=_order, default=None) for p in paths)
    return [match.path for match in _ranked(goal, filter(None, best))[:_MAX_FILES_PARSED]]


def _declared_names(
    repository: Repository, files: Mapping[str, str], any_term: str
) -> dict[str, set[str]]:
    """Return the names that seem to be defined in each file and that contain one of the terms."""
    name = f"[A-Za-z0-9_]*({any_term})[A-Za-z0-9_]*"
    usual = f"{declarations.with_keyword(name)}|{declarations.bare_method(name)}"
    typed = f"{usual}|{declarations.typed_function(name)}"
    by_pattern: dict[str, dict[str, str]] = defaultdict(dict)
    for path, blob in files.items():
        by_pattern[typed if path.endswith(declarations.TYPE_FIRST_SUFFIXES) else usual][path] = blob
    names: dict[str, set[str]] = defaultdict(set)
    for pattern, blobs in by_pattern.items():
        for path, line in _grep(repository, blobs, pattern):
            names[path].add(declarations.declared_name(line))
    return names


def _grep(repository: Repository, blobs: Mapping[str, str], pattern: str) -> list[tuple[str, str]]:
    """Return the path and the matching text of each line of `blobs` that matches, in any case."""
    with temporary_index(repository.git, blobs) as index:
        for syntax in ("-P", "-E"):  # PCRE is much faster, but git can be built without it
            flags = ("--cached", "-z", "-o", "-i", "-I", syntax, "-e", pattern)
            reply = repository.git.attempt("grep", *flags, env=index | {"LC_ALL": "C"})
            if reply.status in (0, 1):
                break
    return re.findall(r"([^\0]+)\0(.*)\n", os.fsdecode(reply.output))


def _matches(goal: Relevance, path: str, names: Sequence[str]) -> Iterator[_Match]:
    """Yield a match for the file's own name if it has one, and for each of `names` that does."""
    folder, _, file = path.rpartition("/")
    score, is_named = goal.score(file.partition(".")[0], folder), goal.names_file(path)
    if score or is_named:
        yield _Match(is_named, score, path, "")
    for name in names:
        owner, _, last = name.rpartition(".")
        score = goal.score(last, f"{path} {owner}")
        if (is_named := goal.names_symbol(path, name)) or score:
            yield _Match(is_named, score, path, name)


def _order(match: _Match) -> tuple[bool, float, int]:
    return not match.is_named, -match.score, match.path.count("/")


def _ranked(goal: Relevance, found: Iterable[_Match]) -> list[_Match]:
    """Return the best of `found` in order. Tests and examples count for half, unless named."""
    adjusted = (
        match._replace(is_named=False, score=match.score / 2)
        if _is_auxiliary(match.path) and not goal.names_file(match.path)
        else match
        for match in sorted(found, key=_order)[:_MAX_RANKED]
    )
    return sorted(adjusted, key=_order)


@lru_cache(maxsize=_MAX_RANKED)
def _is_auxiliary(path: str) -> bool:
    return matches((*TEST_FILES, *_AUXILIARY_FOLDERS), path)


def _best(ranked: Sequence[_Match]) -> list[_Match]:
    """Return what the goal names, and then the other matches with at least half the top score."""
    least = max(match.score for match in ranked) / 2
    unnamed = [match for match in ranked if not match.is_named and match.score >= least]
    return [*(match for match in ranked if match.is_named), *unnamed[:_MAX_UNNAMED]]


def _symbol_rows(best: Sequence[_Match], symbols: Callable[[str], list[str]]) -> Iterator[str]:
    """Yield a row for each file. If only its own name matches, the row has its top-level names."""
    by_file: dict[str, list[str]] = defaultdict(list)
    for match in best:
        by_file[match.path] += [match.name] if match.name else []
    for path, names in by_file.items():
        if shown := names or _top_level(symbols(path)):
            yield f"{path}: {listed(shown, _MAX_NAMES_PER_FILE)}"


def _overview(paths: Sequence[str], symbols: Callable[[str], list[str]]) -> Iterator[str]:
    """Yield a row of top-level names for each of a few files that are near the root."""
    nearest = sorted(paths, key=lambda path: path.count("/"))[:_MAX_RANKED]
    sources = (path for path in nearest if not _is_auxiliary(path) and "/__" not in f"/{path}")
    for path in islice(sources, _OVERVIEW_FILES):
        if names := _top_level(symbols(path)):
            yield f"{path}: {listed(names, _OVERVIEW_NAMES)}"


def _top_level(names: Sequence[str]) -> list[str]:
    return [name for name in names if "." not in name and not name.startswith("_")]


def _join_within_budget(tokens: int, rows: Iterator[str]) -> str:
    room, kept = tokens * CHARACTERS_PER_TOKEN, []
    for row in rows:
        if len(row) < room:
            kept.append(row)
            room -= len(row) + 1
    return "\n".join(kept)


@contextmanager
def _symbol_reader(
    repository: Repository, files: Mapping[str, str]
) -> Iterator[Callable[[str], list[str]]]:
    """Yield a function that returns the dotted names of the symbols in one of `files`.

    Its cache is saved for later sessions, because parsing delays a planner's first request.
    """
    file = repository.state_folder / f"symbols-{RULES}.json"
    try:
        known = _CACHE_FORMAT.validate_json(file.read_bytes())
    except (OSError, ValueError):
        known = {}

    def symbols(path: str) -> list[str]:
        if (key := f"{files[path]} {path}") not in known:
            known[key] = _symbols(repository.objects, path, files[path])
        return known[key]

    size = len(known)
    yield symbols
    if len(known) > size:
        with suppress(OSError, WorkbenchError):
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as new:
                new.write(json.dumps(dict(list(known.items())[-_MAX_CACHED:])).encode())


def _symbols(objects: Objects, path: str, blob: str) -> list[str]:
    found = outline(path, objects.read(blob)) if objects.size(blob) <= MAX_BYTES else None
    return list(dict.fromkeys(_names(found.root))) if found else []


def _names(scope: Region) -> Iterator[str]:
    """Yield the symbols of a file or a class, without those that are nested in functions."""
    for member in scope.members:
        if member.is_symbol:
            yield member.name
        if member.kind is RegionKind.CLASS:
            yield from _names(member)


def _file_rows(objects: Objects, tree: str, depth: int) -> Iterator[str]:
    for name, entry in objects.folder(tree).items():
        if entry.mode != FOLDER:
            yield name
        elif depth == 1:
            yield f"{name}/ ({counted(_count_files(objects, entry.id), 'file')})"
        else:
            yield from (f"{name}/{row}" for row in _file_rows(objects, entry.id, depth - 1))


@lru_cache(maxsize=16_384)
def _count_files(objects: Objects, tree: str) -> int:
    entries = objects.folder(tree).values()
    return sum(_count_files(objects, e.id) if e.mode == FOLDER else 1 for e in entries)
