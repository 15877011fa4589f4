"""A temporary git index, for running `git grep` or `git check-attr` on a chosen set of blobs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from workbench.workspace.git import Git
from workbench.workspace.objects import FILE


@contextmanager
def temporary_index(git: Git, blobs: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Yield the variables with which `git` uses an index of `blobs`, which maps paths to ids."""
    rows = "".join(f"{FILE} {blobs[path]}\t{path}\0" for path in sorted(blobs))
    with TemporaryDirectory(prefix="workbench-") as folder:
        variables = {"GIT_INDEX_FILE": f"{folder}/index"}
        # A split index would be written to the repository, and NTFS's rules would drop some names.
        config = ("-c", "core.splitIndex=false", "-c", "core.protectNTFS=false")
        git.run(
            *config, "update-index", "-z", "--index-info", feed=os.fsencode(rows), env=variables
        )
        yield variables
