"""The demo: a sample repository, and scripted model replies that the real engine runs on it."""

from __future__ import annotations

import os
import shlex
import sys
import tempfile
from pathlib import Path

from ruamel.yaml import YAML

from workbench.config.options import RunFlags
from workbench.control.project import Project
from workbench.errors import WorkbenchError
from workbench.models.model import SCRIPT
from workbench.workspace.git import Git

GOAL = "Add totals by category and a CSV export, and accept refunds and thousands separators"
SMALL_GOAL = 'Correct "expences" in the README'
"""The session's second goal. The planner's one reply to it holds both the plan and the work."""
_HERE = Path(__file__).parent


def make_demo(folder: Path | None, slowness: float = 1) -> tuple[Project, RunFlags]:
    """Make the sample repository, and return it with the flags that run the script in it.

    `slowness` multiplies the time that each reply takes.
    """
    folder = folder or Path(tempfile.mkdtemp(prefix="workbench-demo-"))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise WorkbenchError(
            f"{folder} is not an empty folder.", "Give --dir a new or empty folder."
        )
    files: dict[str, str] = YAML(typ="safe").load(_HERE / "sample.yaml")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, "utf-8")
    git = Git(folder)
    git.run("init", "-q", "-b", "main")
    git.run("add", "-A", "-f")
    project = Project.open(folder)
    first = project.repository.objects.write_commit(
        git.run("write-tree").text, [], "Start the ledger\n"
    )
    git.run("update-ref", "HEAD", first)
    # The script is copied, so that the session can be resumed after this installation is removed.
    script = project.repository.common / "demo-script.yaml"
    replies = YAML(typ="safe").load(_HERE / "script.yaml")
    for turn in (turn for turns in replies.values() for turn in turns):
        turn["seconds"] = turn.get("seconds", 0) * slowness
    YAML().dump(replies, script)
    python = shlex.quote(os.path.realpath(sys.executable))
    flags = RunFlags(model=f"{SCRIPT}{script}", test=f"{python} -m unittest -q", runbook="feature")
    return project, flags
