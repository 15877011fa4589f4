"""A command, the interface of the sandboxes that run it, and the variables that it gets."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from workbench.workspace.credentials import credential_paths
from workbench.workspace.environments import VENV_NAMES, ProjectEnvironment
from workbench.workspace.folders import config_folder, state_folder
from workbench.workspace.git import environment_without_repository
from workbench.workspace.process import Launch
from workbench.workspace.secrets import environment_without_keys
from workbench.workspace.worktree import Worktree

_UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR"), "false"),
    "GIT_TERMINAL_PROMPT": "0",
}
_NODE_TESTS = re.compile(
    r"\b(p?npm|npx|yarn|bun|turbo|lerna|nx|ng|react-scripts)\b.*\bt(est)?\b|\b(jest|vitest|karma)\b"
)
_SCRIPTED_TESTS = re.compile(r"\b(make|just|task)\b.*\b(test|check)")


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
    """Extra environment variables. Untrusted text is passed here, and never in `text`."""
    network: bool = False
    ports: Sequence[int] = ()
    """The ports of this machine's loopback interface that it can reach without the network."""
    passed: Sequence[str] = ()
    """The variables that it gets although they look like secrets."""
    withheld: Sequence[str] = ()
    """The variables that it does not get, although they may not look like secrets."""
    borrow_environments: bool = True
    """Whether to use the checkout's `.venv` and `node_modules` if the worktree has none."""
    writes_bytecode: bool = False
    """Whether Python may write bytecode, which a quick edit of the same size would leave stale."""
    guest: Guest | None = None
    """The hosted agent to run in place of `text`."""


class Sandbox(Protocol):
    confines: bool

    def has_overlays(self, worktree: Worktree) -> bool:
        """Return whether folders can be mounted with a writable overlay, instead of copied."""

    def temp(self, worktree: Worktree) -> Path:
        """Return the path at which a command sees the worktree's temporary folder."""

    def files(self, worktree: Worktree) -> Path:
        """Return the path at which a command sees the worktree's files."""

    def launch(self, worktree: Worktree, command: Command) -> Launch: ...

    def host(self, worktree: Worktree, command: Command) -> Launch | None:
        """Return a long-lived sandbox that commands can `join`, or None if they need none."""

    def join(self, worktree: Worktree, command: Command) -> Launch:
        """Return a launch of `command` inside the worktree's `host`."""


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


def variables(sandbox: Sandbox, worktree: Worktree, command: Command) -> dict[str, str]:
    """Return the environment variables of a command."""
    inherited = environment_without_repository() if command.guest else environment_without_keys()
    for name in (
        "SSH_AUTH_SOCK",
        "DBUS_SESSION_BUS_ADDRESS",
        "TMUX",
        "PWD",
        *(() if command.guest else command.withheld),
    ):
        inherited.pop(name, None)
    inherited |= {name: os.environ[name] for name in command.passed if name in os.environ}
    if _may_watch(worktree, command.text) and not inherited.get("CI"):
        inherited["CI"] = "true"
    if not command.writes_bytecode:
        inherited["PYTHONDONTWRITEBYTECODE"] = "1"
    project = project_environment(sandbox, worktree, command)
    if sandbox.confines and not command.network:
        inherited = _offline(worktree, project) | inherited
    activated = project.activate(inherited)
    return activated | _UNATTENDED | {"TMPDIR": str(sandbox.temp(worktree)), **command.values}


def _offline(worktree: Worktree, project: ProjectEnvironment) -> dict[str, str]:
    """Return the variables that make tools use what is installed, and not ask a registry.

    cargo would contact one if its lockfile is ignored or outdated. `uv run` would do so in every
    worktree, because it rebuilds the project when the manifest is a newly created file.
    """
    names = (*worktree.repository.environments, *worktree.copies.placed())
    has_venv = project.virtual_env or any(Path(name).name in VENV_NAMES for name in names)
    return {"CARGO_NET_OFFLINE": "true"} | ({"UV_NO_SYNC": "1"} if has_venv else {})


def _may_watch(worktree: Worktree, text: str) -> bool:
    """Return whether a command may start a Node test runner, which watches unless `CI` is set.

    Other commands do not get the variable, since many suites skip tests or are stricter with it.
    """
    is_script = _SCRIPTED_TESTS.search(text) and (worktree.files / "package.json").exists()
    return bool(_NODE_TESTS.search(text) or is_script)


def argv_of(command: Command) -> list[str]:
    if command.guest:
        return list(command.guest.argv)
    return [shutil.which("bash") or "/bin/sh", "-c", command.text]


def guest_folders(command: Command) -> list[Path]:
    """Return a hosted agent's writable paths, creating any missing one that has no suffix."""
    folders = command.guest.folders if command.guest else ()
    for folder in (folder for folder in folders if not folder.suffix and not folder.exists()):
        folder.mkdir(parents=True)
    return [folder for folder in folders if folder.exists()]


def hidden_paths(worktree: Worktree, command: Command) -> list[Path]:
    ours = (config_folder(), state_folder(), worktree.repository.store_folder)
    return [*credential_paths(for_hosted_agent=bool(command.guest)), *ours]


def located(program: str) -> str:
    """Return the path of a sandbox's program. The command's `PATH` must not choose it."""
    return shutil.which(program) or f"/usr/bin/{program}"
