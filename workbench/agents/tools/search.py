"""The `search` tool."""

from __future__ import annotations

from pydantic import Field

from workbench.agents.tools.base import ReadOnlyTool, ToolError
from workbench.agents.tools.output import MAX_FILES_SEARCHED, MAX_RESULT, bounded
from workbench.agents.tools.paths import pathspec
from workbench.text import counted
from workbench.workspace.secrets import Secrets
from workbench.workspace.worktree import Worktree


class Search(ReadOnlyTool):
    """Find the lines that match a regular expression, in the repository's files."""

    tool_name = "search"
    pattern: str
    path: str | None = Field(default=None, description="A folder, file or glob to search in.")

    def read(self, worktree: Worktree, secrets: Secrets) -> str:
        files = grep(worktree, "-l", "-P", self.pattern, pathspec(worktree, self.path))
        searched = [f":(literal){path}" for path in files[:MAX_FILES_SEARCHED]]
        rows = grep(worktree, "-n", "-P", self.pattern, searched) if files else []
        hits = [secrets.clip(row, 300) for row in rows]
        answer = bounded(hits, secrets, "Narrow the search", MAX_RESULT // 2)
        if rest := len(files) - len(searched):
            answer += f"\n[{counted(rest, 'more file')} match too.]"
        return answer or "No matches."


def grep(worktree: Worktree, show: str, syntax: str, pattern: str, paths: list[str]) -> list[str]:
    """Return the lines that `git grep` prints. `show` and `syntax` are two of its flags."""
    if "\0" in pattern:
        raise ToolError("A pattern cannot hold a NUL.")
    reply = worktree.git.attempt(
        "grep", "-I", "--no-color", show, syntax, "-e", pattern, "--", *paths
    )
    if reply.status > 1 and "Perl" in reply.errors:  # this git was built without PCRE
        return grep(worktree, show, "-E", pattern, paths)
    if reply.status > 1:
        raise ToolError(f"That is not a valid search: {reply.errors}")
    return reply.output.decode(errors="replace").split("\n")[:-1]
