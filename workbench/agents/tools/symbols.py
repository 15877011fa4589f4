"""The `outline` and `find_symbol` tools."""

from __future__ import annotations

import re
import time
from collections.abc import Container
from pathlib import PurePosixPath

from pydantic import Field

from workbench.agents import declarations
from workbench.agents.tools.base import ReadOnlyTool, ToolError
from workbench.agents.tools.grep import FileMatches, Grep
from workbench.agents.tools.output import (
    MAX_FILES_SHOWN,
    MAX_RESULT,
    bounded,
    excerpt,
    file_name,
    noted,
)
from workbench.agents.tools.paths import read_start
from workbench.agents.tools.selection import Selection
from workbench.regions.parse.grammars import CODE_SUFFIXES
from workbench.regions.parse.mentions import mentions
from workbench.regions.parse.outline import Outline, Region
from workbench.regions.parse.reader import outline
from workbench.text import counted, listed
from workbench.workspace.secrets import Secrets
from workbench.workspace.worktree import Worktree

_MAX_CHARACTERS = MAX_RESULT // 4
"""The limit for the definitions, and again for the uses."""
_SECONDS_FOR_FIRST, _SECONDS_FOR_MORE = 10, 2
"""How long to parse files in search of the first definition, and of further ones."""
_PROSE_SUFFIXES = (".adoc", ".html", ".mdx", ".rst", ".txt")
_WIDTH = 160


class OutlineFile(ReadOnlyTool):
    """List a file's symbols with their lines, under the names by which they are claimed."""

    tool_name = "outline"
    path: str

    def read(self, worktree: Worktree, secrets: Secrets) -> str:
        found = outline(self.path, read_start(worktree, self.path)[0])
        rows = [_definition(found, symbol, secrets) for symbol in found.symbols()] if found else []
        return bounded(rows, secrets) or f"{self.path} has no symbols. It is claimed as a whole."


class FindSymbol(ReadOnlyTool):
    """Find where a symbol is defined and where it is used."""

    tool_name = "find_symbol"
    name: str = Field(description="Such as `parse` or `Stack.push`.")

    def read(self, worktree: Worktree, secrets: Secrets) -> str:
        name = self.name.rpartition("::")[2].strip().removesuffix("()")
        if not name.rpartition(".")[2]:
            raise ToolError("Give a symbol's name, such as `parse` or `Stack.push`.")
        selection = Selection(worktree)
        finder = _Finder(Grep(selection), secrets, name)
        defined, used = finder.definitions(), finder.uses()
        answer = ["Defined:", defined or "nowhere", "", "Used:", used or "nowhere"]
        skipped = [] if defined else [*selection.notes, *selection.skipped()]
        return noted("\n".join(answer), [*finder.notes, *skipped])


class _Finder:
    """One search for the dotted `name`."""

    def __init__(self, grep: Grep, secrets: Secrets, name: str) -> None:
        self._grep, self._secrets, self._name = grep, secrets, name
        *_, self._owner, self._word = f".{name}".split(".")
        self._escaped = declarations.escaped(self._word)
        self._pattern = declarations.whole_word(self._escaped)
        self._paths = sorted(grep.matching_files(self._pattern), key=_is_not_code)
        self.notes: list[str] = []

    def definitions(self) -> str:
        """Return the definitions. The files that look as if they have one are parsed first."""
        likely, unlikely = self._candidates()
        paths, started = [*likely, *unlikely], time.monotonic()
        rows: list[str] = []
        for done, file in enumerate(self._grep.matches(self._pattern, paths)):
            if rows and done >= len(likely):
                break
            is_late = time.monotonic() > started + (
                _SECONDS_FOR_MORE if rows else _SECONDS_FOR_FIRST
            )
            if is_late or len(rows) > MAX_FILES_SHOWN:
                rest = counted(len(likely if rows else paths) - done, "more file")
                self.notes.append(f"{rest} may define it. Narrow it down with search.")
                break
            rows += self._definitions_in(file).values()
        return bounded(rows, self._secrets, limit=_MAX_CHARACTERS)

    def uses(self) -> str:
        """Return the uses in as many files as fit, and then the files with only a mention."""
        rows: list[str] = []
        mentioning, done = [], 0
        for file in self._grep.matches(self._pattern, self._paths[:MAX_FILES_SHOWN]):
            if sum(map(len, rows)) > _MAX_CHARACTERS:
                break
            done += 1
            defined = self._definitions_in(file)
            if used := self._uses_in(file, defined):
                rows += used
            elif file.problem or file.rows.keys() - defined.keys():
                mentioning.append(file_name(file.path))
        if mentioning:
            rows.append(f"Mentioned in {listed(mentioning, 20)}")
        if rest := len(self._paths) - done:
            self.notes.append(f"The name is in {counted(rest, 'more file')}. search shows them.")
        return bounded(rows, self._secrets, limit=_MAX_CHARACTERS)

    def _candidates(self) -> tuple[list[str], list[str]]:
        """Return the files that seem to define the name, best first, and others that could."""
        grep, paths, name = self._grep, self._paths, self._escaped
        if len(paths) <= MAX_FILES_SHOWN:
            return paths, []
        if self._owner:
            paths = grep.files(declarations.escaped(self._owner), paths)
        keyword, function = declarations.with_keyword(name), declarations.typed_function(name)
        member = f"{declarations.bare_method(name)}|{declarations.field_or_heading(name)}"
        typed = [path for path in paths if path.endswith(declarations.TYPE_FIRST_SUFFIXES)]
        likely = {
            *grep.files(f"{keyword}|{member}", paths),
            *grep.files(f"{function}|{declarations.typed_variable(name)}", typed),
        }
        best = {*grep.files(keyword, likely), *grep.files(function, likely.intersection(typed))}

        def rank(path: str) -> tuple[bool, bool, bool, str]:
            is_named_after_it = PurePosixPath(path).stem == self._word
            return _is_not_code(path), path not in best, not is_named_after_it, path

        return sorted(likely, key=rank), [path for path in paths if path not in likely]

    def _definitions_in(self, file: FileMatches) -> dict[int, str]:
        """Return the row of each definition in `file`, with its line of output."""
        if found := outline(file.path, file.data):
            return {
                symbol.row: f"{file_name(file.path)}::{_definition(found, symbol, self._secrets)}"
                for symbol in found.symbols()
                if any(f".{name}".endswith(f".{self._name}") for name in symbol.names)
            }
        if file.path.endswith(_PROSE_SUFFIXES) or self._owner not in file.text:
            return {}
        # The file cannot be parsed, so a line that looks like a definition is taken for one.
        looks_defined = re.compile(declarations.with_keyword(self._escaped)).match
        return {row: self._line(file, row) for row in file.rows if looks_defined(file.lines[row])}

    def _uses_in(self, file: FileMatches, defined: Container[int]) -> list[str]:
        if not (found := outline(file.path, file.data)):
            return []
        rows = {row for text, row, _ in mentions(file.path, found.source) if text == self._word}
        used = sorted(row for row in rows if row not in defined)
        return [self._line(file, row, found.around(row).name) for row in used]

    def _line(self, file: FileMatches, row: int, symbol: str = "") -> str:
        text = excerpt(file.lines[row], self._secrets, _WIDTH, file.rows.get(row, 0)).strip()
        return f"{file_name(file.path)}:{row + 1}{f' in {symbol}' if symbol else ''}: {text}"


def _is_not_code(path: str) -> bool:
    return not path.endswith(CODE_SUFFIXES)


def _definition(found: Outline, symbol: Region, secrets: Secrets) -> str:
    line = excerpt(found.lines[symbol.row].decode(errors="replace").strip(), secrets, _WIDTH)
    return f"{symbol.name}  [{symbol.start + 1}-{symbol.end}]  {line}"
