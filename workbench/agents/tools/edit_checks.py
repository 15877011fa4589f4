"""Checks of an edit for the mistakes that models often make."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from workbench.agents.tools.base import ToolError
from workbench.agents.tools.data_formats import is_data_file, new_format_error
from workbench.agents.tools.listing import LINE_NUMBER
from workbench.agents.tools.placeholders import find_omission, has_placeholder
from workbench.regions.diff import new_syntax_error
from workbench.text import counted, one_line
from workbench.workspace.file_text import FileText

_COUNT = r"\d[\d,]*"
_NOTES = (
    rf"… {_COUNT} characters left out …",
    rf"\.\.\. {_COUNT} characters left out \.\.\.",
    rf"{_COUNT} more \w+ (?:left out|match(?:es)? too|mentions? it)[^\]\n]{{0,200}}",
    rf"(?<![^\n]\[)and {_COUNT} more",  # only at the start of a line
    rf"Only the first {_COUNT} of its {_COUNT} bytes can be read this way\.",
    r"The file is not UTF-8, so only its ASCII is sure to be shown correctly\.",
    rf"{_COUNT} bytes were printed in all",
    r"The command (?:exited with|was killed by|ran out of time)[^\]\n]{0,80}",
    rf"It was stopped for using over {_COUNT} MB of memory\.",
    r"This output was dropped to make room\.[^\]\n]{0,80}",
)
_NOTE = re.compile(rf"\[(?:{'|'.join(_NOTES)})\]")
"""The notes that workbench adds to a result, most of them in place of text that it left out."""

_TABLE_SUFFIXES = (".tsv", ".tab", ".csv", ".dat", ".data", ".conll", ".conllu", ".bed", ".vcf")


@dataclass(frozen=True)
class Edit:
    """A file's content before and after a call."""

    path: str
    before: bytes
    after: bytes
    new_text: str
    """The text that the call supplied. A check reads the whole file only if this looks wrong."""

    def refuse_copied_notes(self) -> None:
        """Raise `ToolError` if the edit adds one of workbench's own notes to the file."""
        if not _NOTE.search(self.new_text):
            return
        had, has = _NOTE.findall(self._old), _NOTE.findall(self._new)
        if len(has) > len(had) and (added := set(has) - set(had)):
            raise ToolError(
                f"Nothing changed: `{min(added, key=has.index)}` is a note from workbench, not "
                f"text of {self.path}, and may stand for text that you were not shown. Use "
                "edit_file on only the passages that change, or first read what was left out "
                "(start=N, end=N shows a long line). If you mean those words, use a command."
            )

    def warnings(self, undo: str | None) -> list[str]:
        """Return a warning for each likely mistake. `undo` is a command that reverts the edit."""
        # Line numbers would also cause a syntax error, which is not worth a second warning.
        problems = list(self._line_numbers()) or list(self._syntax_errors())
        return [f"Warning: {text}" for text in (*self._placeholders(undo), *problems)]

    def _placeholders(self, undo: str | None) -> Iterator[str]:
        if not (self.before and has_placeholder(self.new_text)):
            return
        if found := find_omission(self._old, self._new):
            recovery = f"run `{undo}` to undo this call, and use edit_file" if undo else ""
            yield (
                f"`{one_line(found.placeholder)}` on line {found.line} looks like a placeholder, "
                f"but it was written as it is, and {counted(found.removed, 'line')} went. Unless "
                f"you meant that, {recovery or 'write the missing text in its place'}."
            )

    def _line_numbers(self) -> Iterator[str]:
        if LINE_NUMBER.search(self.new_text) and (line := self._first_numbered_line()):
            yield (
                f"from line {line}, the new text seems to have read_file's line numbers in it. "
                "Remove the number and the tab from the start of each line."
            )

    def _first_numbered_line(self) -> int | None:
        """Return the first new line whose leading number seems to come from a read, if any does."""
        old, new = (text.replace("\r\n", "\n").split("\n") for text in (self._old, self._new))
        known = set(old)
        numbered = {
            row: (int(found[1]), line[found.end() :])
            for row, line in enumerate(new, 1)
            if line not in known and (found := LINE_NUMBER.match(line))
        }
        repeats_old_line = any(
            rest.strip() and old[number - 1 : number] == [rest]
            for number, rest in numbered.values()
        )
        is_table = self.path.lower().endswith(_TABLE_SUFFIXES) or LINE_NUMBER.search(self._old)
        counts_lines = any(row == number for row, (number, _) in numbered.items()) or any(
            second == first + 1 for (first, _), (second, _) in pairwise(numbered.values())
        )
        return min(numbered) if repeats_old_line or (counts_lines and not is_table) else None

    def _syntax_errors(self) -> Iterator[str]:
        if line := new_syntax_error(self.path, self.before, self.after):
            yield f"it now seems to have a syntax error near line {line}. Check it, and fix it."
        elif is_data_file(self.path) and (
            error := new_format_error(self.path, self._old, self._new)
        ):
            place = f" at line {error.line}" if error.line else ""
            yield (
                f"it is not valid {error.format}{place}: {one_line(error.reason, 200)}. "
                "Fix it before you finish."
            )

    @cached_property
    def _old(self) -> str:
        return _text(self.before)

    @cached_property
    def _new(self) -> str:
        return _text(self.after)


def _text(data: bytes) -> str:
    text = FileText.decode(data)
    return text.content if text else data.decode(errors="replace")
