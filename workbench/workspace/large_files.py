"""Finding the Git LFS content that the user's checkout has already fetched."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path

from workbench.workspace.repository import Repository

MAX_LARGE_FILES = 1000
MAX_POINTER_BYTES = 1024
_OID = "^oid sha256:[0-9a-f]{64}$"


@lru_cache(maxsize=16)
def large_files(repository: Repository, commit: str) -> dict[str, Path]:
    """Map the path of each LFS pointer in `commit` to its content file, if that was fetched."""
    store = repository.common / "lfs/objects"
    if not store.is_dir():
        return {}
    rows = repository.git.attempt("grep", "-I", "-z", "-E", _OID, commit).text
    pointers = re.findall(rf"(?m)^{commit}:([^\0]+)\0oid sha256:(\w+)$", rows)
    contents = {path: store / oid[:2] / oid[2:4] / oid for path, oid in pointers[:MAX_LARGE_FILES]}
    return {path: file for path, file in contents.items() if file.is_file()}
