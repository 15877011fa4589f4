"""The `list_files` tool."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from workbench.agents.tools.base import ReadOnlyTool
from workbench.agents.tools.paths import pathspec
from workbench.text import counted
from workbench.workspace.secrets import Secrets
from workbench.workspace.worktree import Worktree

_MAX_LISTED = 400


class ListFiles(ReadOnlyTool):
    """List the repository's files."""

    tool_name = "list_files"
    path: str | None = Field(default=None, description="A folder or glob. By default, all.")

    def read(self, worktree: Worktree, secrets: Secrets) -> str:
        paths = worktree.git.names("ls-files", "-z", "--", *pathspec(worktree, self.path))
        return "\n".join(_folded(paths, _MAX_LISTED)) or "No files."


def _folded(paths: Sequence[str], limit: int) -> list[str]:
    """Return `paths`, with deep folders shown as counts so that at most `limit` rows remain."""
    deepest = max((path.count("/") for path in paths), default=0) + 1
    for depth in range(deepest, 0, -1):
        groups = Counter(
            "/".join(names[:depth]) + ("/" if len(names) > depth else "")
            for names in (path.split("/") for path in paths)
        )
        if len(groups) <= limit:
            break
    rows = [
        f"{name} ({counted(n, 'file')})" if name.endswith("/") else name
        for name, n in groups.items()
    ]
    return rows if len(rows) <= limit else [*rows[:limit], f"[and {len(rows) - limit:,} more]"]
