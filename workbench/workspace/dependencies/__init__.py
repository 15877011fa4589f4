"""The dependencies that a tree's projects declare, and the command that installs them."""

from __future__ import annotations

import shlex
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from workbench.workspace.dependencies.install import install_steps
from workbench.workspace.dependencies.projects import ProjectIndex
from workbench.workspace.objects import Objects

_index = lru_cache(maxsize=4)(ProjectIndex)


def declared(objects: Objects, tree: str) -> dict[tuple[str, str], str]:
    """Return a digest of each project's declared dependencies, by its folder and ecosystem.

    The root's folder is "". The ecosystems are `python`, `node`, `cargo` and `go`.
    """
    return {project.key: project.digest for project in _index(objects).projects(tree)}


def setup_command(
    objects: Objects, tree: str, projects: Collection[tuple[str, str]], root: Path
) -> str | None:
    """Return a shell command that brings the projects' installed dependencies up to date.

    The command runs at the repository's root. `root` is the user's checkout, whose environments
    show which optional dependencies are wanted. The result is None if there is nothing to install.
    """
    commands = []
    for project in _index(objects).projects(tree):
        if project.key in projects and (steps := install_steps(project, root)):
            enter = [shlex.join(["cd", f"./{project.folder}"])] if project.folder else []
            commands.append(f"({' && '.join([*enter, *steps])})")
    return " && ".join(commands) or None
