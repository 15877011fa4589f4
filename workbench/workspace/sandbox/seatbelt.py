"""The sandbox on macOS, which is a profile for `sandbox-exec`. It has not been tested on a Mac."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from workbench.workspace.process import Launch
from workbench.workspace.sandbox.command import Command, guest_folders, hidden_paths, located
from workbench.workspace.sandbox.unconfined import Unconfined
from workbench.workspace.worktree import Worktree


class Seatbelt(Unconfined):
    """The macOS sandbox. It cannot mount folders, so the worktree stays at its own path."""

    confines = True

    def launch(self, worktree: Worktree, command: Command) -> Launch:
        plain = super().launch(worktree, command)
        writable = (worktree.files, worktree.temp, worktree.private_git, *guest_folders(command))
        own = [folder.resolve() for folder in writable]
        hidden = [p for p in hidden_paths(worktree, command) if not any(map(p.is_relative_to, own))]
        program, *rules = arguments(hidden, worktree.folder, writable, network=command.network)
        environment = {**plain.environment, "XDG_CACHE_HOME": str(worktree.temp / "cache")}
        return Launch([located(program), *rules, *plain.argv], plain.folder, environment)


def arguments(
    hidden: Iterable[Path], own: Path, writable: Iterable[Path], *, network: bool
) -> list[str]:
    """Return the `sandbox-exec` arguments that apply the profile.

    A later rule overrides an earlier one. Paths are passed as parameters, never as profile text.
    """
    paths: list[Path] = []

    def under(path: Path) -> str:
        paths.append(path.resolve())
        return f'(subpath (param "P{len(paths)}"))'

    rules = [
        "(version 1)",
        "(allow default)",
        "(deny file-write*)",
        '(allow file-write* (literal "/dev/null") (literal "/dev/tty") (subpath "/dev/fd"))',
        *(f"(deny file-read-data {under(path)})" for path in hidden),
        f"(allow file-read-data {under(own)})",
        *(f"(allow file-write* {under(path)})" for path in writable),
        "(deny appleevent-send)",
        "(deny lsopen)",
    ]
    if not network:
        rules += [
            "(deny network*)",
            '(allow network-bind network-inbound (local ip "localhost:*"))',
            '(allow network-outbound (remote ip "localhost:*"))',
        ]
    parameters = [word for n, path in enumerate(paths, 1) for word in ("-D", f"P{n}={path}")]
    return ["sandbox-exec", *parameters, "-p", "\n".join(rules)]
