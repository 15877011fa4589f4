"""What a command can see and change."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Protocol

from workbench.errors import WorkbenchError
from workbench.workspace import seatbelt
from workbench.workspace.credentials import credential_paths
from workbench.workspace.editable import installed_from_checkout
from workbench.workspace.environments import ProjectEnvironment, borrowed
from workbench.workspace.folders import config_folder, state_folder
from workbench.workspace.git import environment_without_repository
from workbench.workspace.large_files import MAX_POINTER_BYTES, large_files
from workbench.workspace.process import Launch
from workbench.workspace.secrets import environment_without_keys
from workbench.workspace.worktree import Worktree

_CACHES = (".cache", ".npm", ".cargo", ".m2", ".gradle", "go")
_UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR"), "false"),
    "GIT_TERMINAL_PROMPT": "0",
    "TERM": "dumb",
    "NO_COLOR": "1",
    # Bytecode is matched to its source by size and whole seconds, which a quick edit can keep.
    "PYTHONDONTWRITEBYTECODE": "1",
}
_ISOLATED = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session")
_MACHINE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run")
_OURS = "/run/workbench"


@dataclass(frozen=True)
class Guest:
    """A hosted agent. It keeps the user's provider keys, and may write its own `folders`."""

    argv: Sequence[str]
    folders: Sequence[Path]


@dataclass(frozen=True)
class Command:
    text: str
    timeout: float
    values: Mapping[str, str] = field(default_factory=dict)
    """Outside text reaches a command as these environment variables, never in its text."""
    network: bool = False
    borrow_environments: bool = True
    """Whether the checkout's `.venv` and `node_modules` stand in where the worktree has none."""
    guest: Guest | None = None
    """The hosted agent to run in place of `text`."""


class Sandbox(Protocol):
    confines: bool

    def temp(self, worktree: Worktree) -> Path:
        """Return the path at which a command sees the worktree's temporary folder."""

    def files(self, worktree: Worktree) -> Path:
        """Return the path at which a command sees the worktree's files."""

    def launch(self, worktree: Worktree, command: Command) -> Launch: ...


class Unconfined:
    confines = False

    def temp(self, worktree: Worktree) -> Path:
        return worktree.temp

    def files(self, worktree: Worktree) -> Path:
        return worktree.files

    def launch(self, worktree: Worktree, command: Command) -> Launch:
        link_environments(worktree, command)
        environment = _environment(self, worktree, command)
        if folders := installed_from_checkout(worktree.repository):
            # Python looks here before it follows an editable install to the user's checkout.
            ours = [str(worktree.files / name) for name in folders]
            paths = environment.get("PYTHONPATH", "").split(os.pathsep)
            # The report hooks are in the temporary folder, and must stay first.
            hooks = list(takewhile(lambda path: Path(path).is_relative_to(worktree.temp), paths))
            paths[len(hooks) : len(hooks)] = ours
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        return Launch(_shell(command), worktree.files, environment)


class Bubblewrap:
    confines = True

    def temp(self, worktree: Worktree) -> Path:
        return Path("/tmp")

    def files(self, worktree: Worktree) -> Path:
        return worktree.repository.root

    def launch(self, worktree: Worktree, command: Command) -> Launch:
        root = worktree.repository.root
        mounts = [str(word) for mount in self._mounts(worktree, command) for word in mount]
        network = ["--share-net"] if command.network else []
        environment = _environment(self, worktree, command)
        if not _has_overlays():
            environment["XDG_CACHE_HOME"] = "/tmp/cache"
        argv = [_located("bwrap"), *_ISOLATED, *network, *mounts, "--chdir", str(root), "--"]
        return Launch([*argv, *_shell(command)], worktree.folder, environment)

    def _mounts(self, worktree: Worktree, command: Command) -> Iterator[tuple[str | Path, ...]]:
        repository, home = worktree.repository, Path.home()
        yield _MACHINE
        if (resolver := Path("/etc/resolv.conf").resolve()).is_relative_to("/run"):
            yield "--ro-bind-try", resolver, resolver
        for folder in (home / name for name in _CACHES):
            if folder.is_dir() and _has_overlays():
                yield _throwaway(folder, folder.resolve())
        yield "--bind", worktree.temp, "/tmp"
        shown = _programs_in_temp(command)
        yield from (("--ro-bind", path, path) for path in shown)
        for secret in _secrets(worktree, command):
            if secret.is_relative_to("/tmp") and not any(map(secret.is_relative_to, shown)):
                continue
            if secret.is_dir():
                yield "--tmpfs", secret.resolve()
            elif secret.exists():
                yield "--ro-bind", _stand_in(worktree, secret), secret.resolve()
        for folder in _own_folders(command):
            yield "--bind", folder.resolve(), folder.resolve()
        yield "--ro-bind", repository.common / "objects", f"{_OURS}/objects"
        yield "--bind", worktree.private_git, f"{_OURS}/git"
        # At the checkout's own path, editable installs and absolute paths mean the worktree.
        yield "--bind", worktree.files, repository.root
        pointer, text = worktree.folder / "pointer", f"gitdir: {_OURS}/git\n"
        if not pointer.exists() or pointer.read_text() != text:
            pointer.write_text(text)
        yield "--ro-bind", pointer, repository.root / ".git"
        for name in _borrowed(worktree, command):
            yield _throwaway(repository.root / name, repository.root / name)
        for name, content in large_files(repository, worktree.head or "HEAD").items():
            file = worktree.files / name
            if file.is_file() and worktree.holds(file) and file.stat().st_size <= MAX_POINTER_BYTES:
                yield "--ro-bind", content, repository.root / name


class Seatbelt(Unconfined):
    """The macOS sandbox. It cannot mount folders, so the worktree stays at its own path."""

    confines = True

    def launch(self, worktree: Worktree, command: Command) -> Launch:
        plain = super().launch(worktree, command)
        writable = (worktree.files, worktree.temp, worktree.private_git, *_own_folders(command))
        own = [folder.resolve() for folder in writable]
        hidden = [p for p in _secrets(worktree, command) if not any(map(p.is_relative_to, own))]
        program, *rules = seatbelt.arguments(
            hidden, worktree.folder, writable, network=command.network
        )
        environment = {**plain.environment, "XDG_CACHE_HOME": str(worktree.temp / "cache")}
        return Launch([_located(program), *rules, *plain.argv], plain.folder, environment)


def _own_folders(command: Command) -> list[Path]:
    """Return a hosted agent's writable paths, creating any missing one that has no suffix."""
    folders = command.guest.folders if command.guest else ()
    for folder in (folder for folder in folders if not folder.suffix and not folder.exists()):
        folder.mkdir(parents=True)
    return [folder for folder in folders if folder.exists()]


def _programs_in_temp(command: Command) -> list[Path]:
    """Return the paths of a hosted agent's program that the command's own /tmp would hide."""
    named = (
        [Path(word) for word in command.guest.argv if word.startswith("/")] if command.guest else []
    )
    homes = []
    for path in (found for name in named for found in (name, name.resolve()) if found.exists()):
        home = path.parents[1] if path.parent.name in ("bin", ".bin") else path.parent
        homes.append(path if home == Path("/tmp") else home)
    return [home for home in dict.fromkeys(homes) if Path("/tmp") in home.parents]


def _secrets(worktree: Worktree, command: Command) -> list[Path]:
    ours = (config_folder(), state_folder(), worktree.repository.store_folder)
    return [*credential_paths(for_hosted_agent=bool(command.guest)), *ours]


def _stand_in(worktree: Worktree, secret: Path) -> Path:
    """Return what replaces a hidden file. Maven does not start unless its settings are valid."""
    if secret.name != "settings.xml":
        return Path(os.devnull)
    if not (empty := worktree.folder / secret.name).exists():
        empty.write_text("<settings/>\n")
    return empty


def link_environments(worktree: Worktree, command: Command) -> None:
    """Link the checkout's environments into the worktree, for when they cannot be mounted."""
    for name in _borrowed(worktree, command):
        link = worktree.files / name
        if link.parent.is_dir() and not os.path.lexists(link):
            link.symlink_to(worktree.repository.root / name)


def choose_sandbox(setting: str) -> Sandbox:
    if setting == "off":
        return Unconfined()
    if not (problem := sandbox_problem()):
        return Seatbelt() if sys.platform == "darwin" else Bubblewrap()
    if setting == "require":
        raise WorkbenchError(
            f"A sandbox is required, but {problem}.",
            "Install bubblewrap and allow user namespaces, or use `--sandbox auto`.",
        )
    return Unconfined()


def why_unconfined(setting: str) -> str | None:
    """Return why commands get no sandbox under this setting, or None if they get one."""
    return "it is turned off" if setting == "off" else sandbox_problem()


@cache
def sandbox_problem() -> str | None:
    """Return why commands cannot be sandboxed on this machine, or None if they can."""
    if sys.platform == "darwin":
        return None if shutil.which("sandbox-exec") else "sandbox-exec is missing"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    refusal = _try_bubblewrap()
    return refusal and f"bubblewrap cannot run here ({refusal})"


@cache
def _has_overlays() -> bool:
    return not _try_bubblewrap("--overlay-src", "/etc", "--tmp-overlay", "/etc")


def _try_bubblewrap(*mounts: str) -> str | None:
    argv = ["bwrap", *_ISOLATED, *_MACHINE, *mounts, "true"]
    done = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else None


def _throwaway(source: Path, target: Path) -> tuple[str | Path, ...]:
    if _has_overlays():
        return "--overlay-src", source.resolve(), "--tmp-overlay", target
    return "--ro-bind", source.resolve(), target


def _borrowed(worktree: Worktree, command: Command) -> list[str]:
    return borrowed(worktree) if command.borrow_environments else []


def _located(program: str) -> str:
    """Return the path of a sandbox's program. The command's `PATH` must not choose it."""
    return shutil.which(program) or f"/usr/bin/{program}"


def _shell(command: Command) -> list[str]:
    if command.guest:
        return list(command.guest.argv)
    return [shutil.which("bash") or "/bin/sh", "-c", command.text]


def project_environment(
    sandbox: Sandbox, worktree: Worktree, command: Command
) -> ProjectEnvironment:
    """Return the environment to activate for `command`.

    Setup gets none because it creates the environment. A hosted agent gets none because its own
    program must start with the interpreter that it was installed for.
    """
    if command.guest or not command.borrow_environments:
        return ProjectEnvironment()
    return ProjectEnvironment.find(worktree, sandbox.files(worktree))


def _environment(sandbox: Sandbox, worktree: Worktree, command: Command) -> dict[str, str]:
    inherited = environment_without_repository() if command.guest else environment_without_keys()
    for name in ("SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "TMUX", "PWD"):
        inherited.pop(name, None)
    activated = project_environment(sandbox, worktree, command).activate(inherited)
    return activated | _UNATTENDED | {"TMPDIR": str(sandbox.temp(worktree)), **command.values}
