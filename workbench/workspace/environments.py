"""The project's installed dependencies: where they are, and how a command finds their programs."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from workbench.workspace.files import is_real_folder
from workbench.workspace.worktree import Worktree

VENV_NAMES = (".venv", "venv")
_MAX_SCRIPT = 64 * 1024


def borrowed(worktree: Worktree) -> list[str]:
    """Return the checkout's environments that `worktree` uses because it has no copy of them."""

    def is_missing(own: Path) -> bool:
        is_absent = not os.path.lexists(own) or (own.is_dir() and not any(own.iterdir()))
        return is_absent and worktree.holds(own)

    return [name for name in worktree.repository.environments if is_missing(worktree.files / name)]


def link_borrowed(worktree: Worktree) -> None:
    """Symlink the borrowed environments into the worktree, if they are not mounted or copied."""
    for name in borrowed(worktree):
        link = worktree.files / name
        if link.parent.is_dir() and not os.path.lexists(link):
            link.symlink_to(worktree.repository.root / name)


def relocate(environment: Path, earlier: Iterable[Path], place: Path) -> None:
    """Make the scripts of a virtual environment that was at an `earlier` path work at `place`."""
    if not (olds := {os.fsencode(old) for old in earlier if old != place}):
        return
    pattern = re.compile(b"|".join(re.escape(old) + rb"(?![\w.-])" for old in olds))
    for script in environment.glob("bin/*") if is_real_folder(environment, "bin") else ():
        if script.is_file() and not script.is_symlink() and script.stat().st_size < _MAX_SCRIPT:
            content = script.read_bytes()
            if b"\0" not in content and pattern.search(content):
                script.write_bytes(pattern.sub(lambda _: os.fsencode(place), content))


@dataclass(frozen=True)
class ProjectEnvironment:
    """The virtual environment and the `node_modules` at the root of the project."""

    virtual_env: Path | None = None
    """The virtual environment's folder, as a command sees it."""
    programs: Mapping[Path, Path] = field(default_factory=dict)
    """Each folder of programs as a command sees it, mapped to its path outside the sandbox."""

    @classmethod
    def find(cls, worktree: Worktree, seen_root: Path) -> ProjectEnvironment:
        """Return the environment of a command that sees the worktree's files at `seen_root`."""
        if os.pathsep in str(seen_root):  # `PATH` has no way to quote its separator
            return cls()
        repository, from_checkout = worktree.repository, borrowed(worktree)

        def installed(name: str, programs: str) -> Path | None:
            folder = (
                (repository.root if name in from_checkout else worktree.files) / name / programs
            )
            if not os.access(folder, os.X_OK):
                return None
            # An agent can change tracked files, so they must not replace a check's programs.
            is_tracked = name not in from_checkout and worktree.git.ask(
                "ls-files", f":(literal){name}"
            )
            return None if is_tracked else folder

        virtual_env, programs = None, {}
        for name in (*VENV_NAMES, *(name for name in repository.environments if "/" not in name)):
            if name != "node_modules" and (folder := installed(name, "bin")):
                virtual_env = seen_root / name
                programs[virtual_env / "bin"] = folder
                break
        if folder := installed("node_modules", ".bin"):
            programs[seen_root / "node_modules/.bin"] = folder
        return cls(virtual_env, programs)

    @property
    def path(self) -> list[str]:
        """The folders that go first on `PATH`."""
        return [str(folder) for folder in self.programs]

    def which(self, program: str) -> str | None:
        """Return the path at which a command sees `program`, or None if it is not installed."""
        for seen, actual in self.programs.items():
            if shutil.which(actual / program):
                return str(seen / program)
        return None

    def activate(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Return `variables` with the changes that an `activate` script would make."""
        activated = dict(variables)
        if self.programs:
            activated["PATH"] = os.pathsep.join([*self.path, *os.get_exec_path(variables)])
        if self.virtual_env:
            activated["VIRTUAL_ENV"] = str(self.virtual_env)
            activated.pop("PYTHONHOME", None)
        return activated
