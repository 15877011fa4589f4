"""The environment variables that a command gets."""

from __future__ import annotations

import os
import re
from pathlib import Path

from workbench.workspace.environments import VENV_NAMES, ProjectEnvironment
from workbench.workspace.git import environment_without_repository
from workbench.workspace.sandbox.command import Command, Sandbox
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


def project_environment(
    sandbox: Sandbox, worktree: Worktree, command: Command
) -> ProjectEnvironment:
    """Return the environment to activate for `command`.

    Setup gets none because it creates the environment. A hosted agent gets none because its own
    program must start with the interpreter that it was installed for.
    """
    if command.agent or not command.borrow_environments:
        return ProjectEnvironment()
    return ProjectEnvironment.find(worktree, sandbox.files(worktree))


def variables(sandbox: Sandbox, worktree: Worktree, command: Command) -> dict[str, str]:
    """Return the environment variables of a command."""
    inherited = environment_without_repository() if command.agent else environment_without_keys()
    for name in (
        "SSH_AUTH_SOCK",
        "DBUS_SESSION_BUS_ADDRESS",
        "TMUX",
        "PWD",
        *(() if command.agent else command.withheld),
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
