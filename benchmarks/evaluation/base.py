"""A task's base commit with its dependencies, from which every tree and repository is made."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.evaluation.dataset import Task
from benchmarks.evaluation.projects import RECIPES
from workbench import WorkbenchError
from workbench.changes.merging import merge_trees
from workbench.events.settings import Settings
from workbench.workspace.git import Git
from workbench.workspace.objects import Objects

_AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Evaluation"), ("EMAIL", "evaluation@example.invalid"))
}


class Base:
    def __init__(self, task: Task, folder: Path, clones: Path | None) -> None:
        """Fetch and install the task's base commit in `folder`, unless that has been done."""
        self.task, self.recipe, self.commit = task, RECIPES[task.project], task.base
        self.checkout, self.cache = folder / "checkout", folder / "cache"
        self.git = _git(self.checkout)
        if not (ready := folder / "ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            self.checkout.mkdir(parents=True)
            self.cache.mkdir()
            self._fetch(clones)
            self.recipe.install(self.checkout)
            ready.touch()

    def patched(self, tree: str, patch: Path) -> str | None:
        """Return `tree` with a patch applied, or None if the patch does not apply."""
        if not patch.read_bytes().strip():
            return tree
        with self._index(tree) as git:
            applied = git.ask("apply", "--cached", "--ignore-whitespace", str(patch))
            return None if applied is None else git.run("write-tree").text

    def merged(self, ours: str, theirs: str) -> str | None:
        """Return the merge of two trees that come from the base, or None if they conflict."""
        with closing(Objects(self.git)) as objects:
            merge = merge_trees(objects, Settings(), self.commit, ours, theirs)
        return None if merge.conflicts else merge.tree

    def changed(self, tree: str, *options: str) -> list[str]:
        return self.git.names("diff-tree", "-r", "-z", "--name-only", *options, self.commit, tree)

    def restored(self, tree: str, paths: list[str]) -> str:
        """Return `tree` with these paths as they are in the base."""
        if not paths:
            return tree
        with self._index(tree) as git:
            options = ("--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
            listed = b"\0".join(map(os.fsencode, paths))
            git.run("reset", *options, self.commit, feed=listed, env={"GIT_LITERAL_PATHSPECS": "1"})
            return git.run("write-tree").text

    def write_files(self, tree: str, folder: Path) -> None:
        with self._index(tree) as git:
            git.run("checkout-index", "--all", f"--prefix={folder}/")

    def create_repository(self, folder: Path) -> None:
        """Create a repository for agents. It has one commit, and no object from any other."""
        root = self.git.run("commit-tree", "-m", "Begin", f"{self.commit}^{{tree}}").text
        git = new_repository(folder)
        git.run("fetch", "--no-tags", "--no-write-fetch-head", str(self.checkout), root)
        git.run("reset", "--hard", root)
        if name := self.recipe.dependencies:
            (folder / ".git/info").mkdir(exist_ok=True)
            (folder / ".git/info/exclude").write_text(f"/{name}/\n__pycache__/\n.pytest_cache/\n")
            _copy_dependencies(self.checkout / name, folder / name)

    def _fetch(self, clones: Path | None) -> None:
        source = str(clones / self.task.project) if clones else self.task.url
        git = new_repository(self.checkout)
        fetched = git.attempt("fetch", "--depth=1", "--no-tags", "--", source, self.commit)
        if fetched.status:
            raise WorkbenchError(
                f"Could not fetch {self.commit} from {source}:\n{fetched.errors}\n",
                f"Put a full clone of {self.task.url} there, or leave out --clones."
                if clones
                else "Check your network, or give a folder of clones with --clones.",
            )
        git.run("reset", "--hard", self.commit)

    @contextmanager
    def _index(self, tree: str) -> Iterator[Git]:
        with TemporaryDirectory() as scratch:
            git = _git(self.checkout, GIT_INDEX_FILE=f"{scratch}/index")
            git.run("read-tree", tree)
            yield git


def new_repository(folder: Path) -> Git:
    folder.mkdir(parents=True, exist_ok=True)
    git = _git(folder)
    git.run("init", "--initial-branch=main", "--template=")
    git.run("config", "user.name", _AUTHOR["GIT_AUTHOR_NAME"])
    git.run("config", "user.email", _AUTHOR["GIT_AUTHOR_EMAIL"])
    return git


def _git(folder: Path, **variables: str) -> Git:
    config = {"core.autocrlf": "false", "apply.whitespace": "nowarn", "commit.gpgSign": "false"}
    return Git(folder, _AUTHOR | variables, config)


def _copy_dependencies(source: Path, target: Path) -> None:
    """Copy by hard links, which is safe because the sandbox never writes to a checkout."""
    shutil.copytree(source, target, symlinks=True, copy_function=os.link)
    for script in (*target.glob("bin/*"), *target.glob(".bin/*")):
        if not script.is_symlink() and script.is_file():
            content, mode = script.read_bytes(), script.stat().st_mode
            script.unlink()
            script.write_bytes(content.replace(bytes(source), bytes(target)))
            script.chmod(mode)
