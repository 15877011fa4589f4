"""The `edit_file` and `write_file` tools."""

from __future__ import annotations

import re
from abc import abstractmethod
from asyncio import to_thread
from difflib import SequenceMatcher, get_close_matches
from itertools import islice

from pydantic import Field

from workbench.agents.tools.base import Tool, ToolContext, ToolError, ToolResult
from workbench.agents.tools.paths import MAX_FILE_BYTES, storable, writable
from workbench.events import TaskScope
from workbench.regions.diff import new_syntax_error
from workbench.text import listed
from workbench.workspace.file_text import LINE, FileText, has_unknown_encoding, mixes_encodings
from workbench.workspace.objects import FILE, Entry
from workbench.workspace.worktree import Worktree

_NEWLINE = re.compile(r"\r?\n")


class UnsafeText(ToolError):
    """Raised when an edit's text cannot be written safely in the file's encoding."""


class FileEdit(Tool):
    """A tool that changes one file.

    Replay runs `apply` again, so it must be pure, and must accept all that any release accepted.
    A new reason to refuse an edit belongs in `edit_tree`.
    """

    path: str

    @abstractmethod
    def apply(self, before: bytes | None) -> bytes:
        """Return the file's bytes after this call. `before` is None if there is no file."""

    async def run(self, context: ToolContext) -> ToolResult:
        if not isinstance(context.scope, TaskScope):
            raise ToolError("Only a task can change files.")
        before = context.tree
        after, report = await to_thread(self.edit_tree, await context.worktree(), before)
        if after == before:
            return ToolResult("The file is like that already. Nothing changed.")
        return ToolResult(report, change=await context.change_to(after))

    def edit_tree(self, worktree: Worktree, tree: str) -> tuple[str, str]:
        """Return `tree` with this edit, and a report. The worktree follows once it is admitted."""
        objects, path = worktree.repository.objects, writable(worktree, tree, self.path)
        entry = objects.entry(tree, path)
        if entry and objects.size(entry.id) > MAX_FILE_BYTES:
            raise ToolError(f"{path} is over {MAX_FILE_BYTES >> 20} MB. Change it with a command.")
        old = objects.read(entry.id) if entry else None
        new = self.apply(old)
        if mixes_encodings(old or b"", new):
            raise _unsafe_text(path, old)
        report = f"{'Changed' if entry else 'Created'} {path}."
        if line := new_syntax_error(path, old or b"", new):
            report += f" Warning: it now seems to have a syntax error near line {line}."
        written = Entry(entry.mode if entry else FILE, objects.write(new))
        return storable(worktree, tree, objects.with_entries(tree, {path: written})), report

    def _encode(self, before: bytes | None, text: FileText, content: str) -> bytes:
        try:
            return text.encode(content)
        except UnicodeEncodeError as error:
            raise _unsafe_text(self.path, before) from error


class EditFile(FileEdit):
    """Replace one passage of a file. `old` must occur exactly once."""

    tool_name = "edit_file"
    old: str = Field(description="The exact text to replace, with its indentation.")
    new: str

    def apply(self, before: bytes | None) -> bytes:
        if before is None:
            raise ToolError(f"There is no file {self.path}. Create it with write_file.")
        if not (text := FileText.decode(before)):
            raise ToolError(f"{self.path} is not text.")
        start, end = _find(text, self)
        own_line = _NEWLINE.search(text.content, start)
        ending = own_line[0] if own_line else text.ending
        new = _with_endings(text.content[start:end], self.new, ending)
        return self._encode(before, text, text.content[:start] + new + text.content[end:])


class WriteFile(FileEdit):
    """Create a file, or replace all of one. To change part of a file, use edit_file."""

    tool_name = "write_file"
    content: str

    def apply(self, before: bytes | None) -> bytes:
        text = FileText.decode(before or b"") or FileText("")
        is_crlf = text.ending == "\r\n"
        content = _NEWLINE.sub("\r\n", self.content) if is_crlf else self.content
        return self._encode(before, text, content)


def _unsafe_text(path: str, before: bytes | None) -> UnsafeText:
    if not has_unknown_encoding(before or b""):
        return UnsafeText("Nothing changed: the text holds a surrogate, which is not a character.")
    return UnsafeText(
        f"Nothing changed: {path} is not UTF-8 and its encoding is not known, so text outside "
        "ASCII cannot be written to it safely. Use only ASCII, or make the change with a command "
        "that names the file's encoding."
    )


def _find(text: FileText, tool: EditFile) -> tuple[int, int]:
    if not tool.old:
        raise ToolError("`old` is empty. Give the text to replace, or use write_file.")
    pattern = r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, _NEWLINE.split(tool.old)))
    found = [match.span(1) for match in islice(re.finditer(f"(?=({pattern}))", text.content), 20)]
    if len(found) == 1:
        return found[0]
    if found:
        lines = listed(text.content.count("\n", 0, start) + 1 for start, _ in found)
        raise ToolError(
            f"Nothing changed: `old` occurs more than once in {tool.path}, on lines {lines}. "
            "Include more of the text around it."
        )
    raise ToolError(f"Nothing changed: `old` is not in {tool.path}. {_nearest(text, tool.old)}")


def _nearest(text: FileText, old: str) -> str:
    lines, wanted = text.lines[:20_000], [line.strip() for line in old.splitlines()] or [""]
    stripped = [line.strip()[:300] for line in lines]
    longest = max(wanted, key=len)
    close = get_close_matches(longest[:300], set(stripped), n=3, cutoff=0.5)
    starts = [max(row - wanted.index(longest), 0) for row, s in enumerate(stripped) if s in close]
    if not starts:
        return "Read the file again."

    def likeness(start: int) -> float:
        window = "\n".join(stripped[start : start + len(wanted)])
        return SequenceMatcher(None, window, "\n".join(wanted)).quick_ratio()

    start = max(starts[:200], key=likeness)
    passage = "".join(lines[start : start + len(wanted)])
    tabs = ", and has tabs" if "\t" in passage and "\t" not in old else ""
    return f"The nearest text starts on line {start + 1}{tabs}:\n{passage}"


def _with_endings(old: str, new: str, ending: str) -> str:
    """Return `new`, in which each line that was in `old` keeps its own ending."""
    endings = {line.rstrip("\r\n"): line for line in LINE.findall(old) if line.endswith("\n")}
    *whole, rest = _NEWLINE.split(new)
    return "".join(endings.get(line, line + ending) for line in whole) + rest
