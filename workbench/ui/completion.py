"""What the prompt offers after `@`: the repository's files and symbols, the best match first."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.workspace.repository import Repository

MAX_MATCHES = 30
_MAX_PARSED_FILES = 12
_MIN_SYMBOL_LETTERS = 3


def fuzzy(typed: str, names: Iterable[str]) -> list[str]:
    """Return the names that have the typed letters in order. A match in the last part is best."""
    typed = typed.casefold()
    in_order = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, typed)))

    def rank(name: str) -> tuple[int, ...]:
        whole = name.casefold()
        last = whole.rpartition("/")[2].rpartition("::")[2]
        hits = (whole == typed, whole.startswith(typed), last.startswith(typed), typed in last)
        return *(not hit for hit in (*hits, typed in whole)), len(name)

    found = (name for name in names if in_order.match(name.casefold()))
    return heapq.nsmallest(MAX_MATCHES, found, key=rank)


def symbols(repository: Repository, commit: str, typed: str, paths: Sequence[str]) -> list[str]:
    """Return the symbols that match, as `PATH::NAME`. This is slow, so call it on a thread.

    Only a few files are parsed: those that match what comes before `::`, or else those in which
    git finds the typed word.
    """
    from workbench.regions.parse.grammars import CODE_SUFFIXES
    from workbench.regions.parse.reader import outline

    path, separator, name = typed.rpartition("::")
    word = name.rpartition(".")[2]
    if separator:
        files = [path] if path in paths else fuzzy(path, paths)
    elif len(word) >= _MIN_SYMBOL_LETTERS and word.isidentifier():
        listing = repository.git.ask("grep", "-lizF", "-e", word, commit, "--") or ""
        files = [entry.removeprefix(f"{commit}:") for entry in listing.split("\0")]
    else:
        return []
    found: dict[str, list[str]] = {}
    for file in [file for file in files if file.endswith(CODE_SUFFIXES)][:_MAX_PARSED_FILES]:
        parsed = outline(file, repository.objects.file(commit, file) or b"")
        for symbol in parsed.symbols() if parsed else ():
            found.setdefault(symbol.name, []).append(f"{file}::{symbol.name}")
    return [each for symbol in fuzzy(name, found) for each in found[symbol]]
