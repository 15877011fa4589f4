"""Creating a worktree's own git directories, which share only objects with the repository."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from workbench.workspace.files import remove
from workbench.workspace.repository import Repository

_ALWAYS_IGNORED = (
    *("__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/"),
    *(".venv/", "node_modules/"),
)
_NO_CONVERSION = "* -text -eol -filter -ident -working-tree-encoding\n"


def make_git_folder(repository: Repository, folder: Path) -> None:
    for name in ("refs", "info"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "info/exclude").write_bytes(excludes(repository))
    (folder / "info/attributes").write_text(_NO_CONVERSION)
    (folder / "HEAD").write_text("ref: refs/heads/unused\n")
    (folder / "config").write_text(
        "[core]\nrepositoryformatversion = 1\nautocrlf = false\nsparseCheckout = false\n"
        "splitIndex = false\nsymlinks = true\nfilemode = true\n"
        f"[extensions]\nobjectFormat = {repository.object_format}\n"
        "[user]\nname = workbench\nemail = workbench@localhost\n[commit]\ngpgsign = false\n"
    )


def reset_private_git(repository: Repository, folder: Path, head: str) -> None:
    """Recreate the git directory that commands see, with `head` as HEAD.

    It reads the repository's objects through the `objects` link next to `folder`.
    """
    for entry in folder.glob("*"):  # keep the folder itself, which a hosted agent has mounted
        remove(entry)
    make_git_folder(repository, folder)
    (folder / "HEAD").write_text(f"{head}\n")
    (folder / "objects/info").mkdir(parents=True)
    objects = repository.objects_folder.relative_to(repository.common)
    (folder / "objects/info/alternates").write_text(f"../../{objects}\n")
    if (shallow := repository.common / "shallow").exists():
        shutil.copy(shallow, folder)


def copy_refs(repository: Repository, folder: Path) -> None:
    """Give a git directory the repository's branches and tags, as `git describe` needs them."""
    kinds = ("refs/heads", "refs/remotes", "refs/tags")
    listing = repository.git.run("for-each-ref", "--format=%(objectname) %(refname)", *kinds)
    (folder / "packed-refs").write_bytes(listing.output)


def excludes(repository: Repository) -> bytes:
    """Return the patterns that every worktree ignores, in addition to its `.gitignore` files.

    A worktree's git does not read the repository's config, so the personal ignore file is included.
    A later pattern overrides an earlier one.
    """
    personal, local = (
        file.read_bytes() if os.access(file, os.R_OK) and file.is_file() else b""
        for file in (repository.excludes_file, repository.common / "info/exclude")
    )
    ours = "\n".join([*_ALWAYS_IGNORED, *map(anchored, repository.extras), ""])
    return personal + b"\n" + os.fsencode(ours) + local


def anchored(path: str) -> str:
    """Return the gitignore pattern that matches exactly `path`."""
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path)
