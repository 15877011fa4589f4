"""A folder that contains one tree's files. It is a cache that can be rebuilt from the log.

Files are checked out exactly as git stores them, with no filters or line-ending conversion. An edit
therefore has the same effect on disk, in a tree and in a replay, and no `.gitattributes` file can
run a program.
"""

from __future__ import annotations

import math
import os
import shutil
import stat
import threading
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.workspace.copies import Copies
from workbench.workspace.files import make_writable, remove
from workbench.workspace.git import Git, GitError
from workbench.workspace.git_folders import anchored, copy_refs, make_git_folder, reset_private_git
from workbench.workspace.ignored_moves import IgnoredMoves
from workbench.workspace.objects import EXECUTABLE, FILE, Entry
from workbench.workspace.repository import Repository
from workbench.workspace.submodules import submodules

MAX_STORED_BYTES = 100 * 1024 * 1024
_MAX_DIRECT_WRITES, _MAX_DIRECT_BYTES = 16, 256 * 1024
_MAX_DIFFS = 20


class CannotSnapshot(WorkbenchError):
    """Raised when the files that a command wrote cannot be stored."""


@dataclass(frozen=True)
class Snapshot:
    tree: str
    unnested: tuple[str, ...] = ()
    """The folders that had become nested repositories, and were turned back into plain folders."""
    reverted: tuple[str, ...] = ()
    """The submodules whose files were changed. A tree cannot record such changes."""
    dropped: tuple[str, ...] = ()
    """The deleted files that may have been moved to a name which git ignores."""


class Worktree:
    """A checkout of one tree, in which commands run.

    The methods block, and are serialized by a lock because the thread of a cancelled step may still
    be running.
    """

    def __init__(
        self,
        repository: Repository,
        folder: Path,
        files: Path | None = None,
        *,
        holding: str | None = None,
    ) -> None:
        """Open the worktree. `holding` is a tree it is known to contain, with no leftover files."""
        self.repository = repository
        self.folder = folder
        self.files = files or folder / "files"
        self.temp = folder / "tmp"
        self.private_git = folder / "git"
        """The git directory that commands see. They can write to it, so our git never reads it."""
        self.home = folder / "home"
        """The worktree's version of the caches in the user's home folder."""
        self.layers = folder / "layers"
        """The overlay layers, which hold what commands wrote over the checkout's environments."""
        self.copies = Copies(folder / "copies", self.files)
        self._admin = folder / "admin"
        self._unrecorded = folder / "unrecorded"
        self._lock = threading.RLock()
        if holding and submodules(repository, holding):
            holding = None  # the submodules' worktrees still have to be found
        self._is_untouched = bool(holding)
        self._tree = self._indexed = holding
        """The trees that the files and our index match, or None if unknown."""
        self._refresh_after = 0.0
        self.head: str | None = None
        """The commit that commands see as HEAD, or as its parent if they are shown a commit."""
        self._shows_commit = False
        self._submodules: dict[str, Worktree] = {}
        self._has_submodules = False
        self._write_blob = lru_cache(maxsize=_MAX_DIRECT_WRITES)(repository.objects.write)

    def is_at(self, tree: str) -> bool:
        return self._tree == tree and not self.has_unrecorded_changes

    def restore(self, tree: str, keep: Collection[str] | None = None) -> None:
        """Check out `tree`. Keep all ignored files, or only those in `keep` if it is given."""
        with self._lock:
            is_dirty = self._tree is None or self._has_submodules
            if self._tree != tree and (is_dirty or not self._write_directly(tree)):
                self._tree = self._indexed = None
                self._run_with_write_access("read-tree", "--reset", "-u", tree)
                self._indexed, self._refresh_after = tree, time.monotonic() + 1
                if is_dirty and keep is None:
                    self._clean(*self._never_tracked("-e"))
                self._restore_submodules(tree)
            if keep is not None and not self._is_untouched:
                self._deep_clean(keep)
            self._tree, self._is_untouched = tree, False
            self._unrecorded.unlink(missing_ok=True)

    def untracked(self) -> list[str]:
        with self._lock:
            names = self.git.names("ls-files", "-z", "--others", "--directory")
            return [name.rstrip("/") for name in names]

    def is_ignored(self, path: str) -> bool:
        extra = any(f"{path}/".startswith(f"{name}/") for name in self.repository.extras)
        return extra or self.git.ask("check-ignore", "-q", "--", f"./{path}") is not None

    def prepare_for_command(
        self, head: str, *, keep_changes: bool, showing: str | None = None
    ) -> None:
        """Prepare the worktree for a command, whose git will see the commit `head` as HEAD.

        If `showing` is a tree, its git sees that tree as a clean commit on top of `head` instead.
        """
        with self._lock:
            if showing or self.head != head or self._shows_commit:
                self.head = None
                reset_private_git(self.repository, self.private_git, head)
                if showing:
                    self._show_as_commit(head, showing)
                else:
                    index = {"GIT_INDEX_FILE": f"{self.private_git}/index"}
                    self.git.run("read-tree", head, env=index)
                self.head, self._shows_commit = head, bool(showing)
            pointer, wanted = self.files / ".git", os.fsencode(f"gitdir: {self.private_git}\n")
            if pointer.is_symlink() or not pointer.is_file() or pointer.read_bytes() != wanted:
                remove(pointer)
                pointer.write_bytes(wanted)
            if keep_changes:
                self._unrecorded.touch()
            self._tree = None

    def _show_as_commit(self, parent: str, tree: str) -> None:
        """Commit `tree` in the command's own git directory, and give that the repository's refs."""
        if self._indexed != tree:
            self._indexed = None
            self.git.run("read-tree", "--reset", tree)
        self.git.attempt("update-index", "-q", "--refresh")
        self._indexed = tree
        copy_refs(self.repository, self.private_git)
        shutil.copy2(self._admin / "index", self.private_git)
        if self.repository.objects.commit(parent).tree != tree:
            private = {"GIT_OBJECT_DIRECTORY": f"{self.private_git}/objects"}
            message = ("--no-gpg-sign", "-m", "Test this change")
            commit = self.git.run("commit-tree", tree, "-p", parent, *message, env=private).text
            (self.private_git / "HEAD").write_text(f"{commit}\n")

    def rewritten(self) -> dict[str, str]:
        """Return each tracked file that differs from the commit shown, with some diffs."""
        with self._lock:
            paths = self.git.names("ls-files", "-z", "--modified")
            diffs = dict.fromkeys(paths, "")
            for path in paths[:_MAX_DIFFS]:
                patch = self.git.attempt("diff-files", "-p", "--", f":(literal){path}").output
                diffs[path] = patch.decode(errors="replace")
            return diffs

    @property
    def has_unrecorded_changes(self) -> bool:
        """Return whether a command may have made changes that are not yet in a log."""
        return self._unrecorded.exists()

    def mark_recorded(self) -> None:
        self._unrecorded.unlink(missing_ok=True)

    def mark_dirty(self) -> None:
        """Record that the files may have changed since the last snapshot."""
        self._tree = None

    def snapshot(self) -> Snapshot:
        with self._lock:
            if time.monotonic() > self._refresh_after:
                # Without a refresh, every scan would re-read each file that was written in the same
                # second as the index.
                self.git.attempt("update-index", "-q", "--refresh")
                self._refresh_after = math.inf
            try:
                unnested, rows = self._list_changes()
                edits = self._store_edits(rows)
                deleted = self._stage([row for row in rows if row[2:] not in edits])
                dropped = self._stage_moves(deleted)
            except GitError as error:
                raise CannotSnapshot(f"git cannot store these files: {error.message}") from error
            tree = self._staged_tree()
            tree = self.repository.objects.with_entries(tree, edits) if edits else tree
            reverted = [path for path, inner in self._submodules.items() if inner._has_changed()]
            self._tree = None if self._has_submodules else tree
            return Snapshot(tree, tuple(unnested), tuple(reverted), tuple(dropped))

    def snapshot_after_crash(self, since: str) -> str:
        """Snapshot the files that a crash left behind, and return the tree.

        The index is first reset to `since`, because it may refer to objects that git has pruned.
        """
        with self._lock:
            self._indexed = None
            self.git.run("read-tree", since)
            return self.snapshot().tree

    def put(self, tree: str, paths: Iterable[str]) -> None:
        """Check out only `paths` from `tree`."""
        with self._lock:
            names, self._indexed = (f":(literal){path}" for path in paths), None
            self.git.run("restore", f"--source={tree}", "--staged", "--worktree", "--", *names)

    def _write_directly(self, tree: str) -> bool:
        """Write the changed files directly, and return whether that was possible.

        This saves git from scanning every file when only the content of a few has changed. The
        index is not updated, so git correctly sees those files as modified.
        """
        objects = self.repository.objects
        changes = objects.differences(self._tree or tree, tree)
        edits = {path: new for path, old, new in changes if old and new and old.mode == new.mode}
        if len(changes) > min(len(edits), _MAX_DIRECT_WRITES):
            return False
        if not all(new.is_file and self._has_real_parents(path) for path, new in edits.items()):
            return False
        self._tree = None
        try:
            for path, entry in edits.items():
                (file := self.files / path).unlink()  # a command may have made it a hard link
                file.touch(0o777 if entry.mode.endswith("755") else 0o666, exist_ok=False)
                file.write_bytes(objects.read(entry.id))
        except (PermissionError, FileNotFoundError):
            return False
        return True

    def _clean(self, *flags: str) -> None:
        self._run_with_write_access("clean", "-qffd", *flags)
        self._copy_included()

    def _run_with_write_access(self, *words: str) -> None:
        """Run git. If it fails or warns, make all folders writable and retry.

        Some tools, such as Go, leave read-only folders.
        """
        if (reply := self.git.attempt(*words)).status or reply.errors:
            make_writable(self.files)
            self.git.run(*words)

    def _deep_clean(self, keep: Collection[str] = ()) -> None:
        self.copies.set_aside(but=keep)
        self._clean("-x", *(f"--exclude={anchored(path)}" for path in keep))
        for inner in self._submodules.values():
            inner._deep_clean()
        remove(self.temp)
        self.temp.mkdir()

    def _has_changed(self) -> bool:
        is_in_place = self.files.is_dir() and not self.files.is_symlink()
        listing = ("ls-files", "--modified", "--others", "--exclude-standard")
        return not is_in_place or self.git.ask(*listing) != ""

    def _restore_submodules(self, tree: str) -> None:
        """Check out each submodule at the commit in `tree`, regardless of the user's checkout."""
        named = submodules(self.repository, tree)
        self._submodules, self._has_submodules = {}, bool(named)
        for found in named:
            files = self.files / found.path
            if not self.holds(files):
                continue
            if not found.repository:  # git cannot see changes in this folder, so empty it
                remove(files)
                files.mkdir(parents=True)
            else:
                name = sha256(os.fsencode(found.path)).hexdigest()[:12]
                inner = Worktree(found.repository, self.folder / "modules" / name, files)
                inner.restore(found.commit)
                self._submodules[found.path] = inner

    @cached_property
    def git(self) -> Git:
        """Return our own `Git` for this worktree, which does not rely on the `.git` file."""
        self.files.mkdir(parents=True, exist_ok=True)
        self.temp.mkdir(parents=True, exist_ok=True)
        make_git_folder(self.repository, self._admin)
        (self._admin / "index.lock").unlink(missing_ok=True)
        objects = self.repository.common / "objects"
        remove(self.folder / "objects")
        (self.folder / "objects").symlink_to(objects)
        written = self.repository.objects_folder
        places = {"DIR": self._admin, "WORK_TREE": self.files, "OBJECT_DIRECTORY": written}
        return Git(self.files, {f"GIT_{name}": str(path) for name, path in places.items()})

    def _list_changes(self) -> tuple[list[str], list[str]]:
        """Return the repositories that were unnested, and git's row for each changed file."""
        listing = ("ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard")
        unnested: list[str] = []
        while True:
            rows = self.git.names(*listing, *self._never_tracked("-x"))
            nested = [row[2:] for row in rows if row.endswith("/")]
            if not nested:
                return unnested, rows
            for name in nested:
                remove(self.files / name / ".git")
            unnested += nested

    def _store_edits(self, rows: list[str]) -> dict[str, Entry]:
        """Store the files that were edited in place, and return their entries.

        For a few small files this is quicker than starting git. The index is not updated, so the
        next snapshot finds the same files again.
        """
        if not self._indexed or len(rows) > _MAX_DIRECT_WRITES:
            return {}
        edits = {}
        for name in (row[2:] for row in rows if not row.startswith("?")):
            old, file = self.repository.objects.leaf(self._indexed, name), self.files / name
            if old and old.is_file and not file.is_symlink() and self._is_storable(name):
                status = file.stat()
                mode = EXECUTABLE if status.st_mode & stat.S_IXUSR else FILE
                if status.st_size <= _MAX_DIRECT_BYTES and os.access(file, os.R_OK):
                    edits[name] = Entry(mode, self._write_blob(file.read_bytes()))
        return edits

    def _stage(self, rows: list[str]) -> list[str]:
        """Update our index for the files in `rows`, and return those that were deleted."""
        stale = [row[2:] for row in rows if not row.startswith("?")]
        fresh = [row[2:] for row in rows if self._is_storable(row[2:])]
        for paths, flags in ((stale, ["--force-remove"]), (fresh, ["--add", "--replace"])):
            if paths:
                self._indexed = None
                self.git.run("update-index", *flags, "-z", "--stdin", feed=_joined(paths))
        return sorted(set(stale) - set(fresh))

    def _staged_tree(self) -> str:
        self._indexed = self._indexed or self.git.run("write-tree").text
        return self._indexed

    def _stage_moves(self, deleted: list[str]) -> list[str]:
        """Stage what git moved to an ignored name. Return the `deleted` files that may be lost."""
        if not self.head:
            return []
        excluded = self._never_tracked("-x")
        moves = IgnoredMoves(self.repository, self.git, self.files, self.head, excluded)
        tracked = moves.tracked(self.private_git / "index", self._staged_tree())
        if paths := list(filter(self._is_storable, tracked)):
            self._indexed = None
            self.git.run("update-index", "--add", "--replace", "-z", "--stdin", feed=_joined(paths))
        return moves.suspected(deleted, self._staged_tree())

    @cached_property
    def _real_files(self) -> Path:
        return self.files.resolve()

    def _has_real_parents(self, name: str) -> bool:
        """Return whether no parent folder of `name` is a symlink, which could point anywhere."""
        folder = self._real_files / Path(name).parent
        return os.path.realpath(folder) == str(folder)

    def _is_storable(self, name: str) -> bool:
        path = self.files / name
        if not self._has_real_parents(name):
            return False
        if path.is_symlink():
            return True
        if path.is_file() and path.stat().st_size > MAX_STORED_BYTES:
            raise CannotSnapshot(
                f"{name} is over {MAX_STORED_BYTES >> 20} MB, too large to commit."
            )
        return path.is_file()

    def _never_tracked(self, flag: str) -> list[str]:
        """Return arguments that exclude the repository's extras, which are never tracked.

        Command-line patterns take precedence over anything that an agent writes in a `.gitignore`.
        """
        return [word for path in self.repository.extras for word in (flag, anchored(path))]

    def _copy_included(self) -> None:
        for name in self.repository.included:
            source, copy = self.repository.root / name, self.files / name
            if os.path.lexists(copy) or not source.exists() or not self.holds(copy):
                continue
            copy.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, copy, symlinks=True)
            else:
                shutil.copy2(source, copy)

    def holds(self, path: Path) -> bool:
        """Return whether `path` is inside the worktree's files after resolving symlinks."""
        return Path(os.path.realpath(path)).is_relative_to(self._real_files)


def _joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
