"""Detecting editable installs that point into the user's checkout.

Such an install resolves to the worktree's code only inside a sandbox.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from workbench.workspace.repository import Repository


@lru_cache(maxsize=4)
def installed_from_checkout(repository: Repository) -> list[str]:
    """Return the checkout's folders that its environments import from, relative to its root."""
    root, active = repository.root, os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    environments = [root / name for name in repository.environments]
    targets = (
        Path(os.path.realpath(target))
        for folder in [*environments, *([Path(active)] if active else [])]
        for target in _targets(folder)
    )
    return sorted(
        {
            str(target.relative_to(root))
            for target in targets
            if target.is_relative_to(root) and not any(map(target.is_relative_to, environments))
        }
    )


def _targets(environment: Path) -> Iterator[Path]:
    for packages in environment.glob("lib/python*/site-packages"):
        for file in packages.glob("*.pth"):
            lines = file.read_text(errors="replace").splitlines()
            yield from (Path(line) for line in lines if line.startswith("/"))
        for file in packages.glob("__editable__*finder.py"):
            mapped = re.findall(r"'\w+': '(/[^']+)'", file.read_text(errors="replace"))
            yield from (Path(package).parent for package in mapped)
    if environment.name == "node_modules":  # workspace packages are symlinks
        entries = (*environment.glob("*"), *environment.glob("@*/*"))
        yield from (entry for entry in entries if entry.is_symlink())
