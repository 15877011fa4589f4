"""Running the tests of a CooperBench feature on a tree of click or jinja."""

from __future__ import annotations

import os
import subprocess
import venv
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import click

from workbench.workspace.git import Git

REQUIREMENTS = ("pytest==8.3.3", "MarkupSafe==2.1.5")
PASSED = "passed"

_TIME_LIMIT = 120


@dataclass(frozen=True)
class Runner:
    python: Path

    @classmethod
    def installed_in(cls, folder: Path) -> Runner:
        """Create an environment for the tests. The project is imported from each tree's `src`."""
        venv.create(folder, with_pip=True, symlinks=True)
        python = folder / "bin" / "python"
        command = [str(python), "-m", "pip", "install", "--only-binary", ":all:", *REQUIREMENTS]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise click.ClickException(f"Could not install pytest:\n{done.stderr.strip()}")
        return cls(python)

    def outcomes(self, git: Git, tree: str, patch: Path) -> dict[str, str]:
        """Apply `patch` to a copy of `tree`, and run the files that it changes.

        Each test maps to `PASSED`, or to the reason why it did not pass.
        """
        with TemporaryDirectory() as scratch:
            folder, report = Path(scratch, "tree"), Path(scratch, "report.xml")
            index = {"GIT_INDEX_FILE": f"{scratch}/index"}
            git.run("read-tree", tree, env=index)
            git.run("apply", "--cached", "--ignore-whitespace", str(patch), env=index)
            git.run("checkout-index", "--all", f"--prefix={folder}/", env=index)
            changed = git.run("diff-index", "--cached", "--name-only", tree, "*.py", env=index)
            options = [f"--junitxml={report}", f"--basetemp={scratch}/tmp", "--tb=line"]
            options += ["--assert=plain", "--continue-on-collection-errors"]
            try:
                subprocess.run(
                    [str(self.python), "-m", "pytest", *options, *changed.text.splitlines()],
                    cwd=folder,
                    env={**os.environ, "PYTHONPATH": str(folder / "src")},
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=_TIME_LIMIT,
                )
            except subprocess.TimeoutExpired:
                return {}
            return dict(_read_report(report)) if report.exists() else {}


def broken(alone: Mapping[str, str], merged: Mapping[str, str]) -> dict[str, str]:
    """The tests that pass on their feature alone but not on the merge, each with the reason."""
    return {
        test: merged.get(test, "it did not run")
        for test, outcome in alone.items()
        if outcome == PASSED and merged.get(test) != PASSED
    }


def _read_report(report: Path) -> Iterator[tuple[str, str]]:
    for case in ElementTree.parse(report).iter("testcase"):
        reasons = (
            f"{child.tag}: {child.get('message', '')}".splitlines()[0]
            for child in case
            if child.tag in ("failure", "error", "skipped")
        )
        yield f"{case.get('classname')}.{case.get('name')}", next(reasons, PASSED)
