"""What a file tool does to a file's bytes. It is pure, so that a replay can do it again."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from itertools import islice

from workbench.agents.tools import EditFile, ToolError, WriteFile
from workbench.text import clip, listed

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_NEWLINE = re.compile(r"\r?\n")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class FileText:
    """A file's text, and how to turn it back into the same bytes."""

    content: str
    encoding: str = "utf-8"
    mark: bytes = b""

    @classmethod
    def decode(cls, data: bytes) -> FileText | None:
        """None for a binary file."""
        for mark, encoding in _MARKS.items():
            if data.startswith(mark):
                try:
                    return cls(
                        data[len(mark) :].decode(encoding, "surrogateescape"), encoding, mark
                    )
                except UnicodeDecodeError:
                    return None
        if b"\0" in data[:8000]:
            return None
        if not data.isascii() and data.decode(errors="ignore").isascii():
            return cls(data.decode("latin-1"), "latin-1")
        return cls(data.decode(errors="surrogateescape"))

    @property
    def lines(self) -> list[str]:
        return _LINE.findall(self.content)

    @property
    def ending(self) -> str:
        return "\r\n" if self.content.count("\r\n") * 2 > self.content.count("\n") else "\n"

    def encode(self, content: str) -> bytes:
        try:
            return self.mark + content.encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise ToolError(
                f"The file is in {self.encoding}, which has no {character!a}."
            ) from error


def edited(tool: EditFile | WriteFile, before: bytes | None) -> bytes:
    """The file's bytes after `tool`. `before` is None where there is no file."""
    text = FileText.decode(before or b"")
    if isinstance(tool, WriteFile):
        text = text or FileText("")
        is_crlf = text.ending == "\r\n"
        return text.encode(_NEWLINE.sub("\r\n", tool.content) if is_crlf else tool.content)
    if before is None:
        raise ToolError(f"There is no file {tool.path}. Create it with write_file.")
    if text is None:
        raise ToolError(f"{tool.path} is not text.")
    start, end = _find(text, tool)
    own_line = _NEWLINE.search(text.content, start)
    new = _with_endings(text.content[start:end], tool.new, own_line[0] if own_line else text.ending)
    return text.encode(text.content[:start] + new + text.content[end:])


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
    passage = clip("".join(lines[start : start + len(wanted)]), 4000)
    tabs = ", and has tabs" if "\t" in passage and "\t" not in old else ""
    return f"The nearest text starts on line {start + 1}{tabs}:\n{passage}"


def _with_endings(old: str, new: str, ending: str) -> str:
    """`new`, in which each line that was in `old` keeps its own ending."""
    endings = {line.rstrip("\r\n"): line for line in _LINE.findall(old) if line.endswith("\n")}
    *whole, rest = _NEWLINE.split(new)
    return "".join(endings.get(line, line + ending) for line in whole) + rest
