"""The `search` tool."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from pydantic import Field

from workbench.agents.tools.base import ReadOnlyTool
from workbench.agents.tools.grep import FileMatches, Grep
from workbench.agents.tools.output import MAX_FILES_SHOWN, MAX_RESULT, excerpt, file_name, noted
from workbench.agents.tools.selection import Selection
from workbench.regions.parse.reader import outline
from workbench.text import counted, listed
from workbench.workspace.secrets import Secrets
from workbench.workspace.worktree import Worktree

_MAX_CONTEXT = 20
_MAX_CHARACTERS = MAX_RESULT // 2
_WIDTH = 300


class Search(ReadOnlyTool):
    """Find the lines that match a regular expression, each with its enclosing symbol."""

    tool_name = "search"
    pattern: str
    path: str | None = Field(default=None, description="A folder, file or glob to search in.")
    context: int | None = Field(default=None, description="Lines to show around each match.")

    def read(self, worktree: Worktree, secrets: Secrets) -> str:
        selection = Selection(worktree, self.path)
        grep = Grep(selection)
        rows, notes = self._results(grep, secrets)
        if not rows and not notes:
            rows, notes = ["No matches."], list(self._caveats(selection, grep))
        elif (self.context or 0) > _MAX_CONTEXT:
            notes.append(f"`context` is at most {_MAX_CONTEXT}. read_file shows more.")
        return noted("\n".join(rows), [*notes, *selection.notes])

    def _results(self, grep: Grep, secrets: Secrets) -> tuple[list[str], list[str]]:
        """Return the rows that fit in the result, and notes on the matches that are not shown."""
        context = min(max(self.context or 0, 0), _MAX_CONTEXT)
        paths = grep.matching_files(self.pattern)
        rows: list[str] = []
        notes: list[str] = []
        unshown: dict[str, list[str]] = defaultdict(list)
        room, done, shown = _MAX_CHARACTERS, 0, 0
        for file in grep.matches(self.pattern, paths):
            done += 1
            shown += bool(file.rows)
            if file.problem:
                unshown[file.problem].append(file_name(file.path))
            for number, row in _rows(file, context, secrets):
                if (room := room - len(row) - 1) < 0:
                    rest = counted(sum(each >= number for each in file.rows), "more matching line")
                    notes.append(f"{file_name(file.path)} has {rest}, left out.")
                    break
                rows.append(row)
            if room < 0 or shown == MAX_FILES_SHOWN:
                break
        if others := paths[done:]:
            names = listed(map(file_name, others), 5)
            notes.append(f"Matches in {counted(len(others), 'more file')} are left out: {names}.")
        if others or room < 0:
            notes[-1] += " Narrow the search."
        notes += [f"Matches in {what}: {listed(names, 5)}." for what, names in unshown.items()]
        return rows[1:] if context else rows, notes

    def _caveats(self, selection: Selection, grep: Grep) -> Iterator[str]:
        """Yield the reasons why a search with no matches may have missed what was wanted."""
        if r"\n" in self.pattern:
            yield "A pattern matches within one line."
        if not grep.has_pcre:
            yield r"This git has only POSIX extended patterns, which lack `\d`, `\b` and `(?i)`."
        yield from selection.skipped()


def _rows(file: FileMatches, context: int, secrets: Secrets) -> Iterator[tuple[int, str]]:
    """Yield each row of output for `file`, after the row of the file that it shows.

    As in grep, contexts that touch are joined, and `--` comes before each group.
    """
    found = outline(file.path, file.data) if file.rows else None
    end = None
    for match in file.rows:
        start = max(match - context, end or 0)
        if context and start != end:
            yield start, "--"
        end = min(match + context + 1, len(file.lines))
        for row in range(start, end):
            text = excerpt(file.lines[row], secrets, _WIDTH, file.rows.get(row, 0))
            if row not in file.rows:
                yield row, f"{row + 1}-{text}"
                continue
            symbol = found.around(row).name if found else ""
            place = f"  [in {excerpt(symbol, secrets, _WIDTH)}]" if symbol else ""
            yield row, f"{file_name(file.path)}:{row + 1}:{text}{place}"
