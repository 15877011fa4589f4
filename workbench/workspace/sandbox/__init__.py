"""Sandboxes, which limit what a command can read and write."""

from __future__ import annotations

import shutil
import sys
from functools import cache

from workbench.errors import WorkbenchError
from workbench.workspace.sandbox.bubblewrap import Bubblewrap, try_bubblewrap
from workbench.workspace.sandbox.command import AgentProgram, Command, Sandbox
from workbench.workspace.sandbox.seatbelt import Seatbelt, try_seatbelt
from workbench.workspace.sandbox.unconfined import Unconfined
from workbench.workspace.sandbox.variables import project_environment

__all__ = [
    "AgentProgram",
    "Bubblewrap",
    "Command",
    "Sandbox",
    "choose_sandbox",
    "project_environment",
    "sandbox_problem",
    "why_unconfined",
]


def choose_sandbox(setting: str) -> Sandbox:
    if setting == "off":
        return Unconfined()
    if not (problem := sandbox_problem()):
        return Seatbelt() if sys.platform == "darwin" else Bubblewrap()
    if setting == "require":
        raise WorkbenchError(
            f"A sandbox is required, but {problem}.",
            "Use `--sandbox auto` or, on Linux, install bubblewrap and allow user namespaces.",
        )
    return Unconfined()


def why_unconfined(setting: str) -> str | None:
    """Return why commands get no sandbox under this setting, or None if they get one."""
    return "it is turned off" if setting == "off" else sandbox_problem()


@cache
def sandbox_problem() -> str | None:
    """Return why commands cannot be sandboxed on this machine, or None if they can."""
    if sys.platform == "darwin":
        if not shutil.which("sandbox-exec"):
            return "sandbox-exec is missing"
        refusal = try_seatbelt()
        return refusal and f"sandbox-exec does not work here ({refusal})"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    refusal = try_bubblewrap()
    return refusal and f"bubblewrap cannot run here ({refusal})"
