"""The `list_files` tool."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from workbench.agents.tools.base import ReadOnlyTool
from workbench.agents.tools.output import file_name, noted
from workbench.agents.tools.selection import Selection
from workbench.text import counted
from workbench.workspace.secrets import Secrets
from workbench.workspace.worktree import Worktree

_MAX_LISTED = 400


class ListFiles(ReadOnlyTool):
    """List the repository's files."""

    tool_name = "list_files"
    path: str | None = Field(default=None, description="A folder or glob. By default, all.")

    def read(self, worktree: Worktree, secrets: Secrets) -> str:
        selection = Selection(worktree, self.path)
        rows = _folded(sorted(selection.files), _MAX_LISTED)
        return noted("\n".join(rows) or "No files.", selection.notes)


def _folded(paths: Sequence[str], limit: int) -> list[str]:
    """Return `paths`, with deep folders shown as counts so that at most `limit` rows remain."""
    split = [path.split("/") for path in paths]
    groups: Counter[str] = Counter()
    for depth in range(1, max(map(len, split), default=0) + 1):
        deeper = Counter(
            "/".join(names[:depth]) + ("/" if len(names) > depth else "") for names in split
        )
        # A single folder with a count would say nothing, so some of its entries are shown instead.
        if len(deeper) > limit and len(groups) > 1:
            break
        groups = deeper
    rows = [
        file_name(name) + (f" ({counted(n, 'file')})" if name.endswith("/") else "")
        for name, n in groups.items()
    ]
    if len(rows) <= limit:
        return rows
    return [*rows[:limit], f"[{len(rows) - limit:,} more are left out. Narrow `path` with a glob.]"]
