"""Keeping the hooks in place for a script that replaces `NODE_OPTIONS` or `PYTHONPATH`."""

from __future__ import annotations

import os
import shlex
import shutil

from workbench.workspace.environments import ProjectEnvironment
from workbench.workspace.reports.folder import ReportFolder

_PROGRAMS = ("node", "python", "python3", "pytest")
_SHIM = '#!/bin/sh\nfolder={} original={}\n. "$folder/sh/shim"\n'


def variables(folder: ReportFolder, project: ProjectEnvironment) -> dict[str, str]:
    """Put a shim on the path in front of each of the programs that is installed."""
    shims = str(folder.seen / "bin")
    paths = [path for path in os.get_exec_path() if path != shims]
    for program in _PROGRAMS:
        if original := project.which(program) or shutil.which(program, path=os.pathsep.join(paths)):
            script = _SHIM.format(shlex.quote(str(folder.seen)), shlex.quote(original))
            folder.add_script(f"bin/{program}", script)
    return {"PATH": os.pathsep.join([shims, *project.path, *paths])}
