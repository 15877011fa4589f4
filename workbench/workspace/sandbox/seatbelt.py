"""The sandbox on macOS, which is a profile for `sandbox-exec`. It has not been tested on a Mac."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from workbench.workspace.copies import key_for
from workbench.workspace.files import remove
from workbench.workspace.process import Launch
from workbench.workspace.sandbox.command import Command, agent_folders, hidden_paths, located
from workbench.workspace.sandbox.home_caches import HomeCache, home_caches, pnpm_variables
from workbench.workspace.sandbox.unconfined import Unconfined
from workbench.workspace.worktree import Worktree

_LIBRARY_CACHES = (
    ("go-build", "GOCACHE", ("*",)),
    ("golangci-lint", "GOLANGCI_LINT_CACHE", ("*",)),
    ("pip", "PIP_CACHE_DIR", ("*",)),
    ("ccache", "CCACHE_DIR", ("*",)),
    ("pypoetry", "POETRY_CACHE_DIR", ("cache", "artifacts")),
)
"""The caches in `~/Library/Caches`, each with its variable and its rebuildable entries."""
_DEVICES = (
    '(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty"))',
    '(allow file-write* (literal "/dev/ptmx") (subpath "/dev/fd"))',
    # Only a terminal that was opened in the sandbox has this extension, and none of the user's.
    "(allow file-write*"
    ' (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))',
)


class Seatbelt(Unconfined):
    """The macOS sandbox. It cannot mount folders, so the worktree stays at its own path."""

    confines = True

    def launch(self, worktree: Worktree, command: Command) -> Launch:
        plain, folder = super().launch(worktree, command), worktree.folder.resolve()
        caches = {c.variable: _own_cache(worktree, c, command) for c in _caches() if c.variable}
        own = (worktree.files, worktree.temp, worktree.private_git, *caches.values())
        # These are not resolved, since a command can replace one with a link to anywhere.
        writable = [folder / path.relative_to(worktree.folder) for path in own]
        writable += [path.resolve() for path in agent_folders(command)]
        hidden = [
            path.resolve()
            for path in hidden_paths(worktree, command)
            if not any(map(path.is_relative_to, writable))
        ]
        environment = {
            **plain.environment,
            **{variable: str(path) for variable, path in caches.items()},
            **pnpm_variables(worktree, lambda found: _cache_folder(worktree, found)),
            "TMPDIR": str(_short_path(worktree.temp)),
        }
        confinement = arguments(hidden, folder, writable, network=command.network)
        return Launch([*confinement, *plain.argv], plain.folder, environment)


def arguments(
    hidden: Iterable[Path], own: Path, writable: Sequence[Path], *, network: bool
) -> list[str]:
    """Return the `sandbox-exec` arguments that apply the profile. No path may have a link in it.

    A later rule overrides an earlier one. Paths are passed as parameters, never as profile text.
    """
    names: dict[Path, str] = {}

    def under(path: Path) -> str:
        name = names.setdefault(path, f"P{len(names) + 1}")
        return f'(subpath (param "{name}"))'

    rules = [
        "(version 1)",
        "(allow default)",
        "(deny file-write*)",
        *_DEVICES,
        *(f"(deny file-read-data {under(path)})" for path in hidden),
        f"(allow file-read-data {under(own)})",
        *(f"(allow file-write* {under(path)})" for path in writable),
        "(deny appleevent-send)",
        "(deny lsopen)",
    ]
    if not network:
        # A task has no loopback interface of its own, and its servers can be on any port.
        rules += [
            "(deny network*)",
            '(allow network-bind network-inbound (local ip "localhost:*"))',
            '(allow network-outbound (remote ip "localhost:*"))',
        ]
        for place in map(under, writable):
            rules.append(f"(allow network-bind network-inbound (local unix-socket {place}))")
            rules.append(f"(allow network-outbound (remote unix-socket {place}))")
    parameters = [word for path, name in names.items() for word in ("-D", f"{name}={path}")]
    return [located("sandbox-exec"), *parameters, "-p", "\n".join(rules)]


def try_seatbelt() -> str | None:
    """Return why the profile does not work on this machine, or None if it confines a command."""
    with TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (own := folder / "own").mkdir()
        argv = arguments([folder / "hidden"], own, [own], network=False)
        argv += ["/bin/sh", "-c", "echo > ../outside; echo > inside"]
        done = subprocess.run(
            argv, cwd=own, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        if done.returncode:
            return done.stderr.strip().partition("\n")[0] or f"exit status {done.returncode}"
        return "it let a command write outside" if (folder / "outside").exists() else None


def _caches() -> list[HomeCache]:
    usual, library = home_caches(), Path.home() / "Library/Caches"
    return usual + [
        HomeCache(name, Path(os.environ.get(variable) or library / name), variable, rebuilt)
        for name, variable, rebuilt in _LIBRARY_CACHES
        if all(found.variable != variable for found in usual)
    ]


def _cache_folder(worktree: Worktree, found: HomeCache) -> Path:
    return worktree.home / "folders" / found.name


def _own_cache(worktree: Worktree, found: HomeCache, command: Command) -> Path:
    """Make the worktree's version of a cache, with links to the user's entries that it needs."""
    own = _cache_folder(worktree, found)
    if own.is_symlink() or not own.is_dir():
        remove(own)
    own.mkdir(parents=True, exist_ok=True)
    for link in filter(Path.is_symlink, own.iterdir()):
        if not link.exists() or (command.network and link.name in found.downloads):
            link.unlink()
    # Unlike a mount, a symlink would replace the worktree's own downloads, so those are kept.
    for entry in found.read_only(own, can_download=command.network, has_downloaded=True):
        remove(own / entry.name)
        (own / entry.name).symlink_to(entry)
    return own


def _short_path(folder: Path) -> Path:
    """Return a link to `folder`, since the path of a Unix socket can have only 104 bytes."""
    link = Path(gettempdir(), f"wb-{key_for(str(folder))[:10]}")
    with suppress(OSError):
        link.symlink_to(folder)
    is_ours = link.is_symlink() and link.lstat().st_uid == os.geteuid()
    return link if is_ours and link.readlink() == folder else folder
