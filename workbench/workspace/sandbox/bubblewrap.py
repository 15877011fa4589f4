"""The sandbox on Linux."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench.workspace.copies import key_for
from workbench.workspace.credentials import without_secrets
from workbench.workspace.environments import borrowed
from workbench.workspace.large_files import MAX_POINTER_BYTES, large_files
from workbench.workspace.layers import Layers
from workbench.workspace.process import Launch
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox.command import (
    Command,
    agent_folders,
    argv_of,
    hidden_paths,
    located,
)
from workbench.workspace.sandbox.home_caches import (
    HomeCache,
    home_caches,
    jest_cache,
    pnpm_variables,
    poetry_environments,
)
from workbench.workspace.sandbox.home_snapshot import Mount, home_snapshot
from workbench.workspace.sandbox.variables import variables
from workbench.workspace.worktree import Worktree

_ISOLATED = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session")
_SYSTEM_MOUNTS = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run")
_RUNTIME_FOLDER = Path("/run/workbench")
_BRIDGE = Path(__file__).with_name("bridge.py")


class Bubblewrap:
    confines = True

    def has_overlays(self, repository: Repository) -> bool:
        return _has_overlays(repository.state_folder)

    def temp(self, worktree: Worktree) -> Path:
        return Path("/tmp")

    def files(self, worktree: Worktree) -> Path:
        return worktree.repository.root

    def launch(self, worktree: Worktree, command: Command) -> Launch:
        argv = argv_of(command)
        if command.ports and not command.network:
            argv = self._bridged(worktree, command, "run", argv)
        else:
            argv = [*self._confinement(worktree, command, "run"), "--", *argv]
        return Launch(argv, worktree.folder, self._variables(worktree, command))

    def host(self, worktree: Worktree, command: Command) -> Launch | None:
        argv = self._bridged(worktree, command, "host", ())
        return Launch(argv, worktree.folder, self._variables(worktree, command))

    def join(self, worktree: Worktree, command: Command) -> Launch:
        argv = [*_python(), str(_BRIDGE), "join", *argv_of(command)]
        return Launch(argv, worktree.folder, self._variables(worktree, command))

    def _bridged(
        self, worktree: Worktree, command: Command, role: str, argv: Sequence[str]
    ) -> list[str]:
        """Return the arguments that run `bridge.py` around the sandbox, and inside it."""
        ports, inner = ",".join(map(str, command.ports)), str(_RUNTIME_FOLDER / _BRIDGE.name)
        mounts = ["--ro-bind", str(_BRIDGE), inner]
        prefix = Path(sys.base_prefix).resolve()
        covered = (Path("/tmp"), worktree.repository.root, *(c.folder for c in home_caches()))
        if any(prefix.is_relative_to(folder) for folder in covered):
            mounts += ["--ro-bind", str(prefix), str(prefix)]
        sandbox = [*self._confinement(worktree, command, role), *mounts, "--"]
        inside = [*_python(), inner, "inside", ports, *argv]
        return [*_python(), str(_BRIDGE), role, ports, *sandbox, *inside]

    def _confinement(self, worktree: Worktree, command: Command, role: str) -> list[str]:
        mounts = (str(word) for mount in self._mounts(worktree, command, role) for word in mount)
        network = ["--share-net"] if command.network else []
        root = str(worktree.repository.root)
        return [located("bwrap"), *_ISOLATED, *network, *mounts, "--chdir", root]

    def _variables(self, worktree: Worktree, command: Command) -> dict[str, str]:
        moved = {
            c.variable: str(_mount_point(c)) for c in home_caches() if c.variable and not c.exists
        }
        return variables(self, worktree, command) | moved | pnpm_variables(worktree, _mount_point)

    def _mounts(self, worktree: Worktree, command: Command, role: str) -> Iterator[Mount]:
        repository = worktree.repository
        writable = agent_folders(command)  # they must exist before the snapshot is taken
        yield _SYSTEM_MOUNTS
        if command.is_long_lived:  # its many mounts would slow every short command
            yield from home_snapshot(command)
        if (resolver := Path("/etc/resolv.conf").resolve()).is_relative_to("/run"):
            yield "--ro-bind-try", resolver, resolver
        yield "--bind", worktree.temp, "/tmp"
        if (worktree.files / "package.json").exists():
            (own := worktree.home / "folders/jest").mkdir(parents=True, exist_ok=True)
            yield "--bind", own, jest_cache(self.temp(worktree))
        caches = home_caches()
        for found in caches:
            yield from self._cache_mounts(worktree, found, command, role)
        programs = _programs_in_temp(command)
        yield from (("--ro-bind", path, path) for path in programs)
        shown = [*programs, *(found.folder for found in caches if found.exists)]
        for secret in hidden_paths(worktree, command):
            if secret.is_relative_to("/tmp") and not any(map(secret.is_relative_to, shown)):
                continue
            if secret.is_dir():
                yield "--tmpfs", secret.resolve()
            elif secret.exists():
                yield "--ro-bind", _redacted_copy(worktree, secret), secret.resolve()
        for folder in writable:
            yield "--bind", folder.resolve(), folder.resolve()
        yield "--ro-bind", repository.common / "objects", _RUNTIME_FOLDER / "objects"
        yield "--bind", worktree.private_git, _RUNTIME_FOLDER / "git"
        # Mounting at the checkout's path makes editable installs and absolute paths use the
        # worktree.
        yield "--bind", worktree.files, repository.root
        pointer, text = worktree.folder / "pointer", f"gitdir: {_RUNTIME_FOLDER}/git\n"
        if not pointer.exists() or pointer.read_text() != text:
            pointer.write_text(text)
        yield "--ro-bind", pointer, repository.root / ".git"
        for name in borrowed(worktree) if command.borrow_environments else ():
            source, target = (repository.root / name).resolve(), repository.root / name
            if self.has_overlays(repository):
                yield _overlay(worktree, source, worktree.layers / key_for(name), target, role)
            else:
                yield "--ro-bind", source, target
        for name, content in large_files(repository, worktree.head or "HEAD").items():
            file = worktree.files / name
            if file.is_file() and worktree.holds(file) and file.stat().st_size <= MAX_POINTER_BYTES:
                yield "--ro-bind", content, repository.root / name

    def _cache_mounts(
        self, worktree: Worktree, found: HomeCache, command: Command, role: str
    ) -> Iterator[Mount]:
        """Yield the mounts that send a command's writes to one cache into the worktree's copy."""
        # The kernel refuses an overlay whose upper layer lies inside the lower one.
        is_inside = worktree.folder.is_relative_to(found.folder)
        is_overlaid = self.has_overlays(worktree.repository) and not is_inside
        own = worktree.home / ("overlays" if is_overlaid else "folders") / found.name
        if found.exists and is_overlaid:
            yield _overlay(worktree, found.folder, own, found.folder, role)
            return
        own.mkdir(parents=True, exist_ok=True)
        yield "--bind", own, _mount_point(found)
        if not found.exists:
            return
        layers = Layers(worktree)
        has_downloaded = layers.has_downloaded
        shown = found.read_only(own, can_download=command.network, has_downloaded=has_downloaded)
        yield from (("--ro-bind-try", entry, entry) for entry in shown)
        if command.network or has_downloaded:
            for environment in poetry_environments(found, worktree.repository.root):
                yield "--bind", layers.copy_of(environment), environment


def _mount_point(found: HomeCache) -> Path:
    """Return where a command sees a cache. A folder that does not exist cannot be mounted on."""
    return found.folder if found.exists else _RUNTIME_FOLDER / "caches" / found.name


def _overlay(worktree: Worktree, lower: Path, upper: Path, target: Path, role: str) -> Mount:
    work = worktree.layers / f"work-{role}-{upper.name}"
    for folder in (upper, work):
        folder.mkdir(parents=True, exist_ok=True)
    return "--overlay-src", lower, "--overlay", upper, work, target


def _python() -> list[str]:
    """Return the interpreter outside any virtual environment, which the sandbox may hide."""
    return [os.path.realpath(getattr(sys, "_base_executable", sys.executable)), "-I", "-S"]


def _programs_in_temp(command: Command) -> list[Path]:
    """Return the paths of a hosted agent's program that the command's own /tmp would hide."""
    named = (
        [Path(word) for word in command.agent.argv if word.startswith("/")] if command.agent else []
    )
    homes = []
    for path in (found for name in named for found in (name, name.resolve()) if found.exists()):
        home = path.parents[1] if path.parent.name in ("bin", ".bin") else path.parent
        homes.append(path if home == Path("/tmp") else home)
    return [home for home in dict.fromkeys(homes) if Path("/tmp") in home.parents]


def _redacted_copy(worktree: Worktree, secret: Path) -> Path:
    """Return the file to mount over a credential file. It has only the harmless lines, if any."""
    if not (text := without_secrets(secret)):
        return Path(os.devnull)
    file = worktree.folder / f"{key_for(str(secret))}.hidden"
    if not file.exists() or file.read_text() != text:
        file.write_text(text)
    return file


@cache
def _has_overlays(state: Path) -> bool:
    """Return whether bubblewrap and the file system of `state` both support overlays."""
    state.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=state) as upper, TemporaryDirectory(dir=state) as work:
        return not try_bubblewrap("--overlay-src", "/etc", "--overlay", upper, work, "/etc")


def try_bubblewrap(*mounts: str) -> str | None:
    """Return why bubblewrap cannot start a command with these mounts, or None if it can."""
    argv = ["bwrap", *_ISOLATED, *_SYSTEM_MOUNTS, *mounts, "true"]
    done = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else None
