"""Finding a tree's submodules, and the objects that the user's checkout has for them."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from workbench.errors import WorkbenchError
from workbench.workspace.objects import SUBMODULE
from workbench.workspace.repository import Repository


class Submodule(NamedTuple):
    path: str
    commit: str
    repository: Repository | None
    """None if the user's checkout has not fetched `commit`."""


def submodules(repository: Repository, tree: str) -> list[Submodule]:
    listing = (repository.objects.file(tree, ".gitmodules") or b"").decode(errors="replace")
    found = []
    for path in dict.fromkeys(re.findall(r'(?m)^\s*path\s*=\s*"?(.*?)"?\s*$', listing)):
        if (entry := repository.objects.leaf(tree, path)) and entry.mode == SUBMODULE:
            found.append(Submodule(path, entry.id, _repository_with(repository, path, entry.id)))
    return found


@lru_cache(maxsize=256)
def _repository_with(repository: Repository, path: str, commit: str) -> Repository | None:
    if not (repository.root / path / ".git").exists():
        return None
    try:
        inner = Repository.around(repository.root / path)
    except WorkbenchError:
        return None
    return inner if inner.find_commit(commit) else None
