"""Keeping the hooks in place for a script that replaces `NODE_OPTIONS` or `PYTHONPATH`."""

from __future__ import annotations

import os
import shutil

from workbench.workspace.reports.folder import ReportFolder

_PROGRAMS = ("node", "python", "python3", "pytest")


def variables(folder: ReportFolder) -> dict[str, str]:
    """Put `hooks/sh/shim` on the path, in front of each of the programs that is installed."""
    for program in filter(shutil.which, _PROGRAMS):
        folder.link(f"bin/{program}", "sh/shim")
    return {"PATH": os.pathsep.join([str(folder.seen / "bin"), os.getenv("PATH", os.defpath)])}
