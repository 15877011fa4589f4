"""Keeping the held-out tests from the agents, and the agents' code from the machine."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import workbench
from benchmarks.evaluation.base import new_repository
from workbench.workspace.credentials import HIDE_VARIABLE, credential_paths
from workbench.workspace.folders import config_folder, state_folder
from workbench.workspace.git import Git
from workbench.workspace.sandbox import sandbox_problem

_INSTALLED_WITH_WORKBENCH = ("click", "jinja2")
_PROBE = "name: probe\ndescription: Look for files.\nstages:\n  look: {run: 'bash look.sh'}\n"


def require_sandbox() -> None:
    if problem := sandbox_problem() if sys.platform == "linux" else "this is not Linux":
        raise workbench.WorkbenchError(
            f"The evaluation needs bubblewrap to hide the held-out tests, but {problem}.",
            "Run it on Linux or WSL. There, `workbench doctor --quick` says how to get a sandbox.",
        )


def folders_to_hide(given: Iterable[Path]) -> list[Path]:
    """Return the given folders, with the others that hold answers or the user's own settings."""
    folders = [config_folder(), state_folder()]
    for folder in given:
        folders.append(folder)
        if (folder / ".git").is_file():  # a linked worktree, whose objects are elsewhere
            found = Git(folder).ask("rev-parse", "--path-format=absolute", "--git-common-dir")
            folders += [Path(found)] if found else []
    # These are later releases of two of the projects, which have some of the features.
    for spec in filter(None, map(find_spec, _INSTALLED_WITH_WORKBENCH)):
        folders += map(Path, spec.submodule_search_locations or ())
    return sorted({folder.resolve() for folder in folders if folder.is_dir()})


@contextmanager
def isolated(home: Path, hidden: Sequence[Path]) -> Iterator[None]:
    """Give sessions their own settings folder, and hide it and `hidden` from their commands."""
    listed = [*map(str, hidden), *filter(None, [os.environ.get(HIDE_VARIABLE)])]
    variables = {"WORKBENCH_HOME": str(home), HIDE_VARIABLE: os.pathsep.join(listed)}
    with patch.dict(os.environ, variables):
        yield


@contextmanager
def empty_project(home: Path) -> Iterator[Path]:
    with TemporaryDirectory(dir=home, prefix="probe-") as name:
        new_repository(Path(name)).run("commit", "--allow-empty", "-m", "Begin")
        yield Path(name)


def verify_hidden(home: Path, hidden: Sequence[Path]) -> None:
    """Run a session with no model, which fails if it can read a file in any of these folders."""
    with empty_project(home) as root:
        lines = [
            f"if test -r {shlex.quote(str(file))}; then echo {shlex.quote(str(folder))}; exit 1; fi"
            for folder in (home, *hidden)
            if (file := _some_file(folder))
        ]
        (root / "look.sh").write_text("\n".join(lines) + "\n")
        (root / "probe.yaml").write_text(_PROBE)
        session = workbench.Project.open(root).start(
            "Look", runbook="probe.yaml", test="", sandbox="require", include_uncommitted=True
        )
        summary = session.run()
    if summary.status != "done":
        raise workbench.WorkbenchError(
            "The sandbox does not hide all that it must:\n"
            f"{summary.failure or summary.detail or summary.question}\n",
            "Move that folder. It cannot contain your home folder, or have a colon in its path.",
        )


def run_confined(
    command: Sequence[str], folder: Path, mounts: Mapping[Path, tuple[str, Path]], seconds: float
) -> str:
    """Run a command with no network, keys or hidden folders, and return the end of its output.

    `mounts` maps each path that it sees to a bubblewrap option and a folder. Call this inside
    `isolated`.
    """
    options = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]
    options += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run"]
    for path in map(str, (*credential_paths(), config_folder())):
        options += ["--tmpfs", path] if Path(path).is_dir() else ["--ro-bind", os.devnull, path]
    for target, (option, source) in mounts.items():
        options += [option, str(source), str(target)]
    variables = {
        name: os.environ[name] for name in ("PATH", "HOME", "GOROOT") if name in os.environ
    }
    variables |= {"LANG": "C.UTF-8", "XDG_CACHE_HOME": "/tmp/cache"}
    try:
        done = subprocess.run(
            [shutil.which("bwrap") or "bwrap", *options, "--chdir", str(folder), "--", *command],
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=seconds,
            start_new_session=True,  # or Ctrl-C would end the tests, which looks like a failure
        )
    except subprocess.TimeoutExpired:
        return f"The tests did not end in {seconds:.0f} s."
    output = done.stdout[-4000:].decode(errors="replace").strip()
    if output.startswith("bwrap: "):
        raise workbench.Blocked(f"The tests could not start: {output}.", "Fix that, and run again.")
    return output


def _some_file(folder: Path) -> Path | None:
    return next((Path(top, name) for top, _, names in os.walk(folder) for name in names), None)
