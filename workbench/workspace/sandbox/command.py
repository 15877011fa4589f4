"""A command, and the interface of the sandboxes that run it."""

from __future__ import annotations

import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from workbench.workspace.credentials import credential_paths
from workbench.workspace.folders import config_folder, state_folder
from workbench.workspace.process import Launch
from workbench.workspace.repository import Repository
from workbench.workspace.worktree import Worktree


class AgentProgram(NamedTuple):
    """A hosted agent's program. It gets the user's provider keys, and may write in `folders`."""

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
    agent: AgentProgram | None = None
    """The hosted agent to run in place of `text`."""

    @property
    def is_long_lived(self) -> bool:
        return bool(self.agent) or math.isinf(self.timeout)


class Sandbox(Protocol):
    confines: bool

    def has_overlays(self, repository: Repository) -> bool:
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


def argv_of(command: Command) -> list[str]:
    if command.agent:
        return list(command.agent.argv)
    return [shutil.which("bash") or "/bin/sh", "-c", command.text]


def agent_folders(command: Command) -> list[Path]:
    """Return a hosted agent's writable paths, creating any missing one that has no suffix."""
    folders = command.agent.folders if command.agent else ()
    for folder in (folder for folder in folders if not folder.suffix and not folder.exists()):
        folder.mkdir(parents=True)
    return [folder for folder in folders if folder.exists()]


def hidden_paths(worktree: Worktree, command: Command) -> list[Path]:
    ours = (config_folder(), state_folder(), worktree.repository.store_folder)
    return [*credential_paths(for_hosted_agent=bool(command.agent)), *ours]


def located(program: str) -> str:
    """Return the path of a sandbox's program. The command's `PATH` must not choose it."""
    return shutil.which(program) or f"/usr/bin/{program}"
