"""The user's repository. This module never changes its files, index or refs."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench.errors import WorkbenchError
from workbench.workspace.folders import state_folder
from workbench.workspace.git import Git
from workbench.workspace.objects import SUBMODULE, Objects
from workbench.workspace.staging import Staging

UNCOMMITTED = "Keep the changes that were not yet committed"
_ENVIRONMENT_NAMES = {".venv", "venv", "node_modules"}


def is_environment(path: Path) -> bool:
    return path.is_dir() and (path.name in _ENVIRONMENT_NAMES or (path / "pyvenv.cfg").exists())


class Repository:
    def __init__(self, root: Path, common: Path, folder: Path | None = None) -> None:
        self.root = root
        self.folder = folder or root
        """The folder that it was opened from, against which relative paths are resolved."""
        self.common = common
        """The git directory that all of the repository's checkouts share."""
        self.git = Git(root)
        self.objects = Objects(self.git)
        self.staging: Staging | None = None

    @classmethod
    def around(cls, folder: Path) -> Repository:
        """Open the repository that contains `folder`."""
        if not folder.is_dir():
            raise WorkbenchError(f"There is no folder {folder}.", "Give the path of a repository.")
        reply = Git(folder).attempt(
            "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"
        )
        if reply.status and "not a git repository" in reply.errors:
            raise WorkbenchError(
                f"{folder} is not in a git repository.",
                "Change to a repository, or create one with `git init` and a first commit.",
            )
        if reply.status:
            raise WorkbenchError(
                f"git cannot use {folder}: {reply.errors}", "Run workbench from a git checkout."
            )
        root, common = reply.text.split("\n")
        return cls(Path(root).resolve(), Path(common).resolve(), folder.resolve())

    def reopened(self) -> Repository:
        """Return a copy that lists the checkout's ignored files afresh, and shares the objects."""
        fresh = Repository(self.root, self.common, self.folder)
        fresh.git, fresh.objects, fresh.staging = self.git, self.objects, self.staging
        return fresh

    @contextmanager
    def staged(self) -> Iterator[Repository]:
        """Yield a copy whose new objects go to a staging folder, where `git gc` cannot prune them.

        Only those that a `Pin` keeps reach the repository. The rest last until the block ends.
        """
        if self.staging:
            yield self
            return
        with Staging.open(self.root, self.objects_folder) as staging:
            copy = self.reopened()
            copy.git, copy.objects, copy.staging = staging.git, staging.objects, staging
            yield copy

    @property
    def objects_folder(self) -> Path:
        """The folder in which new objects are written, and through which all can be read."""
        return self.staging.folder if self.staging else self.common / "objects"

    @property
    def store_folder(self) -> Path:
        return self.common / "workbench"

    @cached_property
    def state_folder(self) -> Path:
        key = sha256(os.fsencode(self.common)).hexdigest()[:16]
        return state_folder() / "repositories" / key

    @cached_property
    def object_format(self) -> str:
        return self.git.run("rev-parse", "--show-object-format").text

    def git_path(self, name: str) -> Path:
        """Return the path of a file in this checkout's own git directory."""
        return self.root / self.git.run("rev-parse", "--git-path", name).text

    def configured_file(self, setting: str, default: str) -> Path:
        """Return the file that a git setting names, or else `default` in git's config folder."""
        if (named := self.git.ask("config", "--type=path", setting)) is not None:
            return self.root / named
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", default)

    @cached_property
    def excludes_file(self) -> Path:
        """The user's personal ignore file, which may not exist."""
        return self.configured_file("core.excludesFile", "ignore")

    def head(self) -> str:
        if commit := self.find_commit("HEAD"):
            return commit
        raise WorkbenchError("This repository has no commit yet.", "Commit your files first.")

    def find_commit(self, name: str) -> str | None:
        return self.git.ask("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def resolve(self, name: str) -> str:
        if commit := self.find_commit(name):
            return commit
        raise WorkbenchError(
            f"'{name}' is not a commit in this repository.",
            "Run `git branch -a` to list the branches.",
        )

    def current_branch(self) -> str | None:
        return self.git.ask("symbolic-ref", "-q", "--short", "HEAD")

    def merge_base(self, first: str, second: str) -> str | None:
        return self.git.ask("merge-base", first, second)

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.git.ask("merge-base", "--is-ancestor", ancestor, commit) is not None

    def uncommitted(self) -> list[str]:
        """Return the paths that differ from HEAD in the checkout, including untracked files."""
        rows = self.git.names("status", "--porcelain", "-z", "--no-renames", "-uall")
        paths = [row[3:] for row in rows]
        return [
            path
            for path in paths
            if Path(path).name not in _ENVIRONMENT_NAMES or path not in self.environments
        ]

    def commit_uncommitted(self, head: str) -> str:
        """Return a commit on `head` of the user's files, or `head` if they do not differ from it.

        The user's index is not changed. A nested repository is left out unless it is a submodule.
        """
        links = set(self.environments).difference(self.ignored)
        nested = [f":(exclude,literal){path}" for path in (*self.nested_repositories(), *links)]
        with TemporaryDirectory() as folder:
            own_index = {"GIT_INDEX_FILE": f"{folder}/index"}
            if (index := self.git_path("index")).exists():
                shutil.copy2(index, own_index["GIT_INDEX_FILE"])
            self.git.run("add", "--all", "--", ".", *nested, env=own_index)
            tree = self.git.run("write-tree", env=own_index).text
        staged = {path: self.objects.entry(head, path) for path in self._staged_repositories()}
        if (tree := self.objects.with_entries(tree, staged)) == self.objects.commit(head).tree:
            return head
        return self.objects.write_commit(tree, [head], f"{UNCOMMITTED}\n")

    def nested_repositories(self) -> list[str]:
        """Return the uncommitted repositories inside the checkout that are not submodules."""
        untracked = self.git.names("ls-files", "-z", "--others", "--exclude-standard")
        folders = [path.rstrip("/") for path in untracked if path.endswith("/")]
        return [*folders, *self._staged_repositories()]

    def _staged_repositories(self) -> list[str]:
        """Return the staged gitlinks that `.gitmodules` does not list."""
        fields = self.git.names("diff-index", "--cached", "-z", "--diff-filter=AT", "HEAD", "--")
        rows = zip(fields[::2], fields[1::2], strict=True)
        named = self.git.ask("config", "-z", "-f", ".gitmodules", "--get-regexp", r"\.path$") or ""
        return [
            path
            for modes, path in rows
            if modes.split()[1] == SUBMODULE and f"\n{path}\0" not in named
        ]

    @cached_property
    def ignored(self) -> list[str]:
        return self._untracked("--exclude-standard")

    @cached_property
    def environments(self) -> list[str]:
        """The ignored folders of installed dependencies, and untracked symlinks to such folders."""
        # A pattern that ends in a slash, as `node_modules/` does, does not ignore a link.
        names = (f":(glob)**/{name}" for name in _ENVIRONMENT_NAMES)
        links = self.git.names("ls-files", "-z", "--others", "--exclude-standard", "--", *names)
        return [path for path in (*self.ignored, *links) if is_environment(self.root / path)]

    @cached_property
    def included(self) -> list[str]:
        """The untracked paths that `.worktreeinclude` asks every worktree to have a copy of."""
        if not (self.root / ".worktreeinclude").is_file():
            return []
        listed = self._untracked("--exclude-from=.worktreeinclude")
        inside = tuple(f"{name}/" for name in self.environments)
        return [path for path in listed if not f"{path}/".startswith(inside)]

    @property
    def extras(self) -> list[str]:
        """The untracked paths that a worktree gets from the checkout. They are never committed."""
        return [*self.included, *self.environments]

    def _untracked(self, rules: str) -> list[str]:
        names = self.git.names("ls-files", "-z", "--others", "--ignored", "--directory", rules)
        return [name.rstrip("/") for name in names]
