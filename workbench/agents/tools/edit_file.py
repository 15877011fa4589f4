"""The `edit_file` and `write_file` tools."""

from __future__ import annotations

import re
import shlex
from abc import abstractmethod
from asyncio import to_thread
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher, get_close_matches
from functools import cache
from itertools import islice

from pydantic import Field

from workbench.agents.seen import joined
from workbench.agents.tools.base import Tool, ToolContext, ToolError, ToolResult
from workbench.agents.tools.listing import LINE_NUMBER
from workbench.agents.tools.paths import MAX_FILE_BYTES, storable, writable
from workbench.agents.tools.rewrites import Rewrite
from workbench.agents.tools.scratch import ScratchFile, ScratchFolder
from workbench.events import TaskScope
from workbench.events.agents import Excerpt
from workbench.text import counted, listed
from workbench.workspace.file_text import LINE, FileText, has_unknown_encoding, mixes_encodings
from workbench.workspace.objects import FILE, Entry
from workbench.workspace.worktree import Worktree

_NEWLINE = re.compile(r"\r?\n")
_UNCHANGED = ToolResult("The file is like that already. Nothing changed.")


class UnsafeText(ToolError):
    """Raised when an edit's text cannot be written safely in the file's encoding."""


class FileEdit(Tool):
    """A tool that changes one file.

    Replay runs `apply` again, so it must be pure, and must accept all that any release accepted.
    A new reason to refuse an edit belongs in `edit_tree`.
    """

    path: str

    @property
    @abstractmethod
    def new_text(self) -> str:
        """The text that this call puts into the file."""

    @abstractmethod
    def apply(self, before: bytes | None) -> bytes:
        """Return the file's bytes after this call. `before` is None if there is no file."""

    def describe(self, path: str, before: bytes | None) -> str:
        """Return what the model is told about a call that `apply` has accepted."""
        return f"{'Created' if before is None else 'Changed'} {path}."

    async def run(self, context: ToolContext) -> ToolResult:
        before, worktree = context.tree, await context.worktree()
        if file := ScratchFolder(worktree, context.runs_commands_locally).file(self.path):
            return await to_thread(self._edit_scratch, file)
        if not isinstance(context.scope, TaskScope):
            raise ToolError("Only a task can change files. For a scratch file, give $TMPDIR/NAME.")
        after, result = await to_thread(self.edit_tree, worktree, before)
        if after == before:
            return _UNCHANGED
        shown = await to_thread(self._check_against_seen, context, worktree, after)
        return replace(result, change=await context.change_to(after), shown=shown)

    def _check_against_seen(
        self, context: ToolContext, worktree: Worktree, after: str
    ) -> Excerpt | None:
        """Check the edit against what the agent has seen, and return the lines that it wrote."""
        return None

    def edit_tree(self, worktree: Worktree, tree: str) -> tuple[str, ToolResult]:
        """Return `tree` with this edit, and the result. The worktree is updated after admission."""
        objects, path = worktree.repository.objects, writable(worktree, tree, self.path)
        entry = objects.entry(tree, path)
        _check_size(path, objects.size(entry.id) if entry else 0)
        # Unlike `git checkout`, this keeps the task's earlier changes to the file.
        undo = f"git show {entry.id[:12]} > {shlex.quote(path)}" if entry else None
        new, result = self._apply_with_checks(path, objects.read(entry.id) if entry else None, undo)
        written = Entry(entry.mode if entry else FILE, objects.write(new))
        return storable(worktree, tree, objects.with_entries(tree, {path: written})), result

    def _edit_scratch(self, file: ScratchFile) -> ToolResult:
        old, size = file.read_start() if file.exists() else (None, 0)
        _check_size(str(file), size)
        new, result = self._apply_with_checks(str(file), old, undo=None)
        if new == old:
            return _UNCHANGED
        file.write(new)
        return result

    def _apply_with_checks(
        self, path: str, old: bytes | None, undo: str | None
    ) -> tuple[bytes, ToolResult]:
        """Return the file's new bytes and the result with its warnings, or refuse the edit."""
        from workbench.agents.tools.edit_checks import Edit

        new = self.apply(old)
        if mixes_encodings(old or b"", new):
            raise _unsafe_text(path, old)
        edit = Edit(path, old or b"", new, self.new_text)
        edit.refuse_copied_notes()
        warnings = edit.warnings(undo)
        report = " ".join([self.describe(path, old), *warnings])
        return new, ToolResult(report, has_warning=bool(warnings))

    def _decode(self, before: bytes) -> FileText:
        if not (text := FileText.decode(before)):
            raise ToolError(f"{self.path} is not text.")
        return text

    def _encode(self, before: bytes | None, text: FileText, content: str) -> bytes:
        try:
            return text.encode(content)
        except UnicodeEncodeError as error:
            raise _unsafe_text(self.path, before) from error


class EditFile(FileEdit):
    """Replace a passage of a file. `old` must occur exactly once, unless `all` is true."""

    tool_name = "edit_file"
    old: str = Field(description="The exact text to replace, with its indentation.")
    new: str
    all: bool | None = Field(default=None, description="Replace every match.")

    @property
    def new_text(self) -> str:
        return self.new

    def apply(self, before: bytes | None) -> bytes:
        if before is None:
            raise ToolError(f"There is no file {self.path}. Create it with write_file.")
        text = self._decode(before)
        return self._encode(before, text, _replaced(text, self._matches(text), self.new))

    def describe(self, path: str, before: bytes | None) -> str:
        if not (self.all and before):
            return super().describe(path, before)
        return f"Changed {path} in {counted(len(self._matches(self._decode(before))), 'place')}."

    def _matches(self, text: FileText) -> list[tuple[int, int]]:
        """Return the offsets of the passages to replace, in order."""
        if not self.old:
            raise ToolError("`old` is empty. Give the text to replace, or use write_file.")
        pattern = r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, _NEWLINE.split(self.old)))
        if self.all:
            found = [match.span() for match in re.finditer(pattern, text.content)]
            # The size of the result is checked before it is built, since it could fill the memory.
            _check_size(f"The new text of {self.path}", len(found) * len(self.new))
        else:
            overlapping = re.finditer(f"(?=({pattern}))", text.content)
            found = [match.span(1) for match in islice(overlapping, 20)]
        if not found:
            hint = _why_not_found(text, self.old)
            raise ToolError(f"Nothing changed: `old` is not in {self.path}. {hint}")
        if len(found) > 1 and not self.all:
            lines = listed(text.content.count("\n", 0, start) + 1 for start, _ in found)
            raise ToolError(
                f"Nothing changed: `old` occurs more than once in {self.path}, on lines {lines}. "
                "Include more of the text around it, or give all=true to replace every match."
            )
        return found


class WriteFile(FileEdit):
    """Create a file, or replace all of one. To change part of a file, use edit_file."""

    tool_name = "write_file"
    content: str
    append: bool | None = Field(default=None, description="Add `content` to the end instead.")

    @property
    def new_text(self) -> str:
        return self.content

    def apply(self, before: bytes | None) -> bytes:
        if self.append and before:
            return self._appended(before)
        text = FileText.decode(before or b"") or FileText("")
        is_crlf = text.ending == "\r\n"
        content = _NEWLINE.sub("\r\n", self.content) if is_crlf else self.content
        return self._encode(before, text, content)

    def describe(self, path: str, before: bytes | None) -> str:
        if not (self.append and before):
            return super().describe(path, before)
        last = self._decode(before).content[-1:]
        if last in ("", "\n") or _NEWLINE.match(self.content):
            return f"Appended to {path}."
        return f"Appended to {path}. Its last line had no newline, so the text continues that line."

    def _check_against_seen(
        self, context: ToolContext, worktree: Worktree, after: str
    ) -> Excerpt | None:
        objects = worktree.repository.objects
        path, old, new = objects.differences(context.tree, after)[0]
        if not new or (old and self.append):
            return None
        rewrite = Rewrite(objects, context.agent, path, old.id if old else None, new.id)
        rewrite.refuse_loss(context.revisions)
        total = len(FileText(self.content).lines)
        return Excerpt(path=path, blob=new.id, lines=joined([(1, total)]), total=total)

    def _appended(self, before: bytes) -> bytes:
        text, added = self._decode(before), self.content.removeprefix("\ufeff")
        if "\n" in text.content:
            added = _NEWLINE.sub(text.ending, added)
        return self._encode(before, text, text.content + added)


def _check_size(subject: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ToolError(f"{subject} is over {MAX_FILE_BYTES >> 20} MB. Change it with a command.")


def _unsafe_text(path: str, before: bytes | None) -> UnsafeText:
    if not has_unknown_encoding(before or b""):
        return UnsafeText("Nothing changed: the text holds a surrogate, which is not a character.")
    return UnsafeText(
        f"Nothing changed: {path} is not UTF-8 and its encoding is not known, so text outside "
        "ASCII cannot be written to it safely. Use only ASCII, or make the change with a command "
        "that names the file's encoding."
    )


def _why_not_found(text: FileText, old: str) -> str:
    unnumbered, count = LINE_NUMBER.subn("", old)
    if count * 2 < len(old.splitlines()) or LINE_NUMBER.search(text.content):
        return _nearest_text_hint(text, old)
    advice = (
        "It has read_file's line numbers in it. Remove the number and the tab from the start of "
        "each line, in `new` too."
    )
    return (
        advice if unnumbered in text.content else f"{advice} {_nearest_text_hint(text, unnumbered)}"
    )


def _nearest_text_hint(text: FileText, old: str) -> str:
    """Return a hint that shows the passage of the file that is most like `old`."""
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


def _replaced(text: FileText, spans: Sequence[tuple[int, int]], new: str) -> str:
    """Return the text with `new` in place of each span. New lines end as the span's line does."""
    content, with_endings = text.content, cache(_with_endings)
    pieces: list[str] = []
    done, line_end, ending = 0, -1, ""
    for start, end in spans:
        if start > line_end:  # the matches on one line share this search
            newline = _NEWLINE.search(content, start)
            line_end = newline.start() if newline else len(content)
            ending = newline[0] if newline else text.ending
        pieces += content[done:start], with_endings(content[start:end], new, ending)
        done = end
    return "".join(pieces) + content[done:]


def _with_endings(old: str, new: str, ending: str) -> str:
    """Return `new`, in which each line that was in `old` keeps its own ending."""
    endings = {line.rstrip("\r\n"): line for line in LINE.findall(old) if line.endswith("\n")}
    *whole, rest = _NEWLINE.split(new)
    return "".join(endings.get(line, line + ending) for line in whole) + rest
