"""The `resolve_conflict` tool."""

from __future__ import annotations

import re
from typing import Literal

from pydantic import Field

from workbench.agents.tools.base import ToolError
from workbench.agents.tools.edit_file import FileEdit
from workbench.regions.markers import Conflict, conflicts
from workbench.text import listed


class ResolveConflict(FileEdit):
    """Replace a marked conflict with the sides in `keep`, or with `text`."""

    tool_name = "resolve_conflict"
    for_hosted_agents = True
    conflict: int = Field(description="Its number.")
    keep: tuple[Literal["head", "task"], ...] | None = None
    text: str | None = None

    @property
    def new_text(self) -> str:
        return self.text or ""

    def apply(self, before: bytes | None) -> bytes:
        if before is None:
            raise ToolError(f"There is no file {self.path}.")
        found = self._find(before)
        return before[: found.start] + self._replacement(before, found) + before[found.end :]

    def describe(self, path: str, before: bytes | None) -> str:
        left = [found.number for found in conflicts(before or b"") if found.number != self.conflict]
        rest = f"Still open: {listed(left)}." if left else "None is left there."
        return f"Resolved conflict {self.conflict} of {path}. {rest}"

    def _find(self, content: bytes) -> Conflict:
        found = {conflict.number: conflict for conflict in conflicts(content)}
        if self.conflict not in found:
            rest = f"Still open: {listed(found)}." if found else "It has none that is open."
            raise ToolError(f"{self.path} has no conflict {self.conflict}. {rest}")
        return found[self.conflict]

    def _replacement(self, content: bytes, conflict: Conflict) -> bytes:
        if (self.keep and self.text) or (self.keep is None and self.text is None):
            raise ToolError("Give either `keep`, with the sides to keep in order, or `text`.")
        if not self.text:
            sides = {"head": conflict.head, "task": conflict.task}
            return b"".join(sides[name] for name in dict.fromkeys(self.keep or ()))
        ending = b"\r\n" if content[: conflict.end].endswith(b"\r\n") else b"\n"
        lines = re.split(r"\r?\n", self.text.removesuffix("\n").removesuffix("\r"))
        return b"".join(line.encode() + ending for line in lines)
