"""The `read_file` tool."""

from __future__ import annotations

from pydantic import Field

from workbench.agents.tools.base import ReadOnlyTool
from workbench.agents.tools.output import bounded
from workbench.agents.tools.paths import read_start
from workbench.text import counted
from workbench.workspace.file_text import FileText, has_unknown_encoding
from workbench.workspace.secrets import Secrets
from workbench.workspace.worktree import Worktree


class ReadFile(ReadOnlyTool):
    """Read a file. Each line is shown after its number and a tab, which are not part of it."""

    tool_name = "read_file"
    path: str = Field(description="From the repository's root.")
    start: int | None = Field(default=None, description="The first line, counted from 1.")
    end: int | None = Field(default=None, description="The last line.")

    def read(self, worktree: Worktree, secrets: Secrets) -> str:
        data, size = read_start(worktree, self.path)
        if not (text := FileText.decode(data)):
            return f"{self.path} is a binary file of {size:,} bytes."
        lines, first = text.lines, max(self.start or 1, 1)
        wanted = lines[first - 1 : self.end if self.end and self.end > 0 else None]
        rows = [f"{n}\t" + line.rstrip("\r\n") for n, line in enumerate(wanted, first)]
        answer = (
            bounded(rows, secrets, "Give `start` to read on")
            or f"It has {counted(len(lines), 'line')}."
        )
        if size > len(data):
            answer += (
                f"\n[Only the first {len(data):,} of its {size:,} bytes can be read this way.]"
            )
        elif has_unknown_encoding(data):
            answer += "\n[The file is not UTF-8, so only its ASCII is sure to be shown correctly.]"
        return answer
