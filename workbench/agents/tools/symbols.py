"""The `outline` and `find_symbol` tools."""

from __future__ import annotations

from collections.abc import Iterator

from pydantic import Field

from workbench.agents.tools.base import ReadOnlyTool
from workbench.agents.tools.output import MAX_FILES_SEARCHED, MAX_RESULT, bounded
from workbench.agents.tools.paths import read_start
from workbench.agents.tools.search import grep
from workbench.regions.parse.mentions import mentions
from workbench.regions.parse.outline import Outline, Region, RegionKind
from workbench.regions.parse.reader import outline
from workbench.text import counted
from workbench.workspace.secrets import Secrets
from workbench.workspace.worktree import Worktree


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
        name = self.name.rpartition("::")[2]
        word = name.rpartition(".")[2]
        files = grep(worktree, "-l", "-Fw", word, []) if word else []
        definitions: list[str] = []
        uses: list[str] = []
        for path in files[:MAX_FILES_SEARCHED]:
            if not (file := worktree.files / path).is_file() or file.is_symlink():
                continue
            if not (found := outline(path, read_start(worktree, path)[0])):
                uses.append(f"{path} mentions it")
                continue
            defined = {
                symbol.row: f"{path}::{_definition(found, symbol, secrets)}"
                for symbol in found.symbols()
                if f".{symbol.name}".endswith(f".{name}")
            }
            definitions += defined.values()
            rows = {row for text, row, _ in mentions(path, found.source) if text == word}
            uses += _uses(path, found, sorted(rows - defined.keys()), secrets)
        rest = len(files) - MAX_FILES_SEARCHED
        uses += [f"[{counted(rest, 'more file')} mention it.]"] if rest > 0 else []
        answer = ["Defined:", *(definitions or ["nowhere"]), "", "Used:", *(uses or ["nowhere"])]
        return bounded(answer, secrets, limit=MAX_RESULT // 2)


def _uses(path: str, found: Outline, rows: list[int], secrets: Secrets) -> Iterator[str]:
    for row in rows:
        region = found.around(row)
        place = "" if region.kind is RegionKind.FILE else f" in {region.name}"
        yield f"{path}:{row + 1}{place}: {_line(found, row, secrets)}"


def _definition(found: Outline, symbol: Region, secrets: Secrets) -> str:
    return f"{symbol.name}  [{symbol.start + 1}-{symbol.end}]  {_line(found, symbol.row, secrets)}"


def _line(found: Outline, row: int, secrets: Secrets) -> str:
    text = secrets.mask(found.lines[row].decode(errors="replace").strip())
    return text if len(text) <= 160 else f"{text[:159]}…"
