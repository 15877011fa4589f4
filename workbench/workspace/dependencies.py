"""The dependencies that a tree's projects declare, and the command that installs them."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from workbench.workspace.objects import Objects


def declared(objects: Objects, tree: str) -> dict[tuple[str, str], str]:
    """Return a digest of each project's declared dependencies, by its folder and ecosystem."""
    raise NotImplementedError


def setup_command(
    objects: Objects, tree: str, projects: Collection[tuple[str, str]], root: Path
) -> str | None:
    """Return a shell command that brings the projects' installed dependencies up to date."""
    raise NotImplementedError
