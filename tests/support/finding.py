"""Calling a tool that only reads, on a real worktree and without a session."""

from workbench.agents.tools.base import ToolError
from workbench.workspace.repository import Repository
from workbench.workspace.secrets import Secrets
from workbench.workspace.worktree import Worktree


def checked_out(bench):
    """Return a worktree that has the files of the bench's last commit."""
    repository = Repository.around(bench.root)
    worktree = Worktree(repository, bench.root.with_name("worktree"))
    worktree.restore(repository.head())
    return worktree


def answer(bench, tool):
    """Return what the model is told, be it a result or a refusal."""
    worktree = checked_out(bench)
    try:
        return tool.read(worktree, Secrets(worktree.repository))
    except ToolError as refusal:
        return str(refusal)
