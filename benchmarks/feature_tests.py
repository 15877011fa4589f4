"""Running the tests of a CooperBench feature on a tree of a Python project."""

from __future__ import annotations

import os
import subprocess
import venv
from collections.abc import Mapping, Sequence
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
    def installed_in(cls, folder: Path, requirements: Sequence[str] = REQUIREMENTS) -> Runner:
        """Create an environment for the tests. The project is imported from each tree's `src`."""
        venv.create(folder, with_pip=True, symlinks=True)
        python = folder / "bin" / "python"
        command = [str(python), "-m", "pip", "install", "--only-binary", ":all:", *requirements]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise click.ClickException(
                f"Could not install the tests' requirements:\n{done.stderr.strip()}\n"
                "Check that pip can reach its index, and try again."
            )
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
            try:
                subprocess.run(
                    self.command(changed.text.splitlines(), report),
                    cwd=folder,
                    env={**os.environ, "PYTHONPATH": str(folder / "src")},
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=_TIME_LIMIT,
                )
            except subprocess.TimeoutExpired:
                return {}
            return read_report(report.read_text()) if report.exists() else {}

    def command(self, files: Sequence[str], report: Path) -> list[str]:
        """Return the command that runs these test files, and writes a JUnit report."""
        options = [f"--junitxml={report}", f"--basetemp={report.parent}/tmp", "--tb=line"]
        options += ["--assert=plain", "--continue-on-collection-errors"]
        return [str(self.python), "-m", "pytest", *options, *files]


def broken(alone: Mapping[str, str], merged: Mapping[str, str]) -> dict[str, str]:
    """The tests that pass on their feature alone but not on the merge, each with the reason."""
    return {
        test: merged.get(test, "it did not run")
        for test, outcome in alone.items()
        if outcome == PASSED and merged.get(test) != PASSED
    }


def read_report(text: str) -> dict[str, str]:
    """Map each test in a JUnit report to `PASSED`, or to the reason why it did not pass."""
    outcomes = {}
    for case in ElementTree.fromstring(text).iter("testcase"):
        reasons = (
            f"{child.tag}: {child.get('message', '')}".splitlines()[0]
            for child in case
            if child.tag in ("failure", "error", "skipped")
        )
        outcomes[f"{case.get('classname')}.{case.get('name')}"] = next(reasons, PASSED)
    return outcomes
