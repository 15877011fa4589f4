"""The `read_file` tool."""

from __future__ import annotations

import re
from asyncio import to_thread
from contextlib import suppress

from pydantic import Field

from workbench.agents.images import is_image
from workbench.agents.tools.base import Attachment, Tool, ToolContext, ToolError, ToolResult
from workbench.agents.tools.listing import Listing, numbered_lines
from workbench.agents.tools.paths import read_start, readable, resolved
from workbench.agents.tools.scratch import ScratchFolder
from workbench.events.agents import Excerpt
from workbench.workspace.worktree import Worktree


class ReadFile(Tool):
    """Read a file or an image. Each line follows its number and a tab, which are not in it."""

    tool_name = "read_file"
    path: str = Field(
        description="From the repository's root. `calc.py::Stack.push` reads one symbol."
    )
    start: int | None = Field(default=None, description="The first line, counted from 1.")
    end: int | None = Field(default=None, description="The last line.")

    async def run(self, context: ToolContext) -> ToolResult:
        worktree = await context.worktree()
        return await to_thread(self._read, worktree, context)

    def _read(self, worktree: Worktree, context: ToolContext) -> ToolResult:
        scratch = ScratchFolder(worktree, context.runs_commands_locally)
        path, symbol = split_symbol(worktree, scratch, self.path)
        file = scratch.file(path)
        data, size = file.read_start() if file else read_start(worktree, path)
        if is_image(path, data):
            image = Attachment("image/*", data, path)
            return ToolResult(f"{path} is an image of {size:,} bytes.", attachments=(image,))
        found = numbered_lines(
            path, data, context.secrets, symbol=symbol, start=self.start, end=self.end, size=size
        )
        return ToolResult(
            found.text, shown=None if file else _shown(worktree, context, path, found)
        )


def split_symbol(worktree: Worktree, scratch: ScratchFolder, given: str) -> tuple[str, str | None]:
    """Return the file and the symbol, if any, that `given` names. A file's name can hold `::`."""

    def is_file(path: str) -> bool:
        with suppress(ToolError, OSError):
            file = scratch.file(path)
            return file.exists() if file else readable(worktree, path).is_file()
        return False

    splits = [(given[: found.start()], given[found.end() :]) for found in re.finditer("::", given)]
    if not splits or is_file(given):
        return given, None
    path, symbol = next((split for split in splits if is_file(split[0])), splits[0])
    return path, symbol or None


def _shown(worktree: Worktree, context: ToolContext, path: str, found: Listing) -> Excerpt | None:
    """Return the record of a read, unless the file is one that git does not track."""
    with suppress(ToolError):
        name = resolved(worktree, path)
        if entry := worktree.repository.objects.leaf(context.tree, name):
            return found.excerpt(name, entry.id)
    return None
