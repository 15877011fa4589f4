"""The shell commands that install one project's dependencies, when run in the project's folder.

Each adds to what is installed, accepts a lockfile that is out of date, and asks no questions.
"""

from __future__ import annotations

from pathlib import Path

from workbench.workspace.dependencies.projects import Project
from workbench.workspace.dependencies.python import PythonProject

_NODE_LOCKFILES = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    ".yarnrc.yml": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_NODE_COMMANDS = {
    "npm": "npm install --no-save --no-audit --no-fund",
    # With `CI`, pnpm does not ask before it rebuilds a `node_modules` made from another store.
    "pnpm": "CI=true pnpm install --no-frozen-lockfile",
    # Yarn 1 and its successors take different flags, so this uses variables.
    "yarn": "CI=true YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
    "bun": "bun install --no-save",
}


def install_steps(project: Project, root: Path) -> list[str]:
    """Return the commands to run in turn, in one shell. `root` is the user's checkout."""
    match project.ecosystem:
        case "python":
            return PythonProject(project, root).install_steps()
        case "node":  # `NODE_ENV=production` would leave out the test runner
            return ["unset NODE_ENV", _NODE_COMMANDS[_node_manager(project)]]
        case "cargo":
            return ["cargo fetch"]
        case _:
            return ["go mod download"]


def _node_manager(project: Project) -> str:
    manifest = project.files.get("package.json")
    named = str(manifest.declares.get("packageManager")).partition("@")[0] if manifest else ""
    implied = (manager for name, manager in _NODE_LOCKFILES.items() if name in project.files)
    return named if named in _NODE_COMMANDS else next(implied, "npm")
