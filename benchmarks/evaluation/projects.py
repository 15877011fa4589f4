"""How each supported project is installed and tested, without Docker."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol
from xml.etree.ElementTree import ParseError

from benchmarks.feature_tests import PASSED, REQUIREMENTS, Runner, read_report
from workbench import WorkbenchError


class Recipe(Protocol):
    @property
    def programs(self) -> Sequence[str]:
        """The programs that must be on `PATH`."""

    @property
    def sources(self) -> Sequence[str]:
        """The files whose changes are scored, as gitignore patterns. No test is among them."""

    @property
    def dependencies(self) -> str | None:
        """The folder that `install` creates, if any."""

    @property
    def suite(self) -> str:
        """The test command that the sessions get."""

    def install(self, checkout: Path) -> None:
        """Install the dependencies in a checkout of the base commit."""

    def command(self, checkout: Path, files: Sequence[str], patch: str, report: Path) -> list[str]:
        """Return the command that runs the tests of a `patch`, which changes these `files`."""

    def outcomes(self, report: str) -> dict[str, str]:
        """Map each test to `PASSED`, or to the reason why it did not pass."""


@dataclass(frozen=True)
class Python:
    package: str
    """The folder of the project's own package."""
    requirements: Sequence[str] = REQUIREMENTS
    suite: str = "python -m pytest -q"
    programs = ()
    dependencies = ".venv"

    @property
    def sources(self) -> Sequence[str]:
        return (f"/{self.package}/",)

    def install(self, checkout: Path) -> None:
        self.create_environment(checkout / self.dependencies)
        [packages] = checkout.glob(f"{self.dependencies}/lib/python*/site-packages")
        # The path is relative, so that a copy of the environment imports the source beside it.
        source = os.path.relpath((checkout / self.package).parent, packages)
        (packages / "project.pth").write_text(f"{source}\n")

    def create_environment(self, folder: Path) -> None:
        Runner.installed_in(folder, self.requirements)

    def command(self, checkout: Path, files: Sequence[str], patch: str, report: Path) -> list[str]:
        runner = Runner(checkout / self.dependencies / "bin/python")
        return runner.command([file for file in files if file.endswith(".py")], report)

    def outcomes(self, report: str) -> dict[str, str]:
        try:
            return read_report(report)
        except ParseError:
            return {}


class Go:
    """A module that needs only the standard library."""

    programs = ("go",)
    sources = ("*.go", "!*_test.go")
    dependencies = None
    suite = "go test ./..."

    def install(self, checkout: Path) -> None:
        """Do nothing, since there is nothing to download."""

    def command(self, checkout: Path, files: Sequence[str], patch: str, report: Path) -> list[str]:
        # CooperBench's own runner also selects the test functions that the patch mentions.
        names = "|".join(sorted(set(re.findall(r"func (Test\w*)", patch))))
        script = 'go test -json -count=1 -run "$1" ./... > "$2"'
        return ["sh", "-c", script, "sh", names, str(report)]

    def outcomes(self, report: str) -> dict[str, str]:
        events = (json.loads(line) for line in re.findall(r'^\{"Time".*\}$', report, re.MULTILINE))
        results = {"pass": PASSED, "fail": "failure", "skip": "skipped"}
        return {
            f"{event['Package']}.{event['Test']}": results[event["Action"]]
            for event in events
            if "Test" in event and event["Action"] in results
        }


class Jest:
    """A package with a pnpm lockfile, whose `test` script runs Jest."""

    programs = ("node", "npm", "npx")
    sources = ("/src/**/*.ts", "/src/**/*.tsx", "!**/__tests__/**", "!**/__mocks__/**")
    dependencies = "node_modules"
    suite = "npm test"

    def install(self, checkout: Path) -> None:
        is_old = (checkout / "pnpm-lock.yaml").read_text().startswith("lockfileVersion: '6")
        pnpm = "pnpm@8.15.9" if is_old else "pnpm@9.15.9"
        command = ["npx", "--yes", pnpm, "install", "--frozen-lockfile", "--ignore-scripts"]
        done = subprocess.run(
            command, cwd=checkout, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            raise WorkbenchError(
                f"`{' '.join(command)}` failed:\n{(done.stdout + done.stderr).strip()[-2000:]}\n",
                "Check that npm can reach its registry, and try again.",
            )
        # Tests write in this folder, so the scorer replaces it with an empty, writable one.
        (checkout / self.dependencies / ".cache").mkdir(exist_ok=True)

    def command(self, checkout: Path, files: Sequence[str], patch: str, report: Path) -> list[str]:
        options = ["--ci", "--json", f"--outputFile={report}", "--runTestsByPath"]
        return ["npm", "test", "--", *options, *files]

    def outcomes(self, report: str) -> dict[str, str]:
        try:
            files = json.loads(report)["testResults"]
        except ValueError:
            return {}
        results = {"passed": PASSED, "failed": "failure"}
        tests = [test for file in files for test in file["assertionResults"]]
        # Two tests may have one name. A failure is sorted last, so that it is the one that counts.
        tests.sort(key=lambda test: test["status"] == "failed")
        return {test["fullName"]: results.get(test["status"], "skipped") for test in tests}


RECIPES: dict[str, Recipe] = {
    "click": Python("src/click"),
    "jinja": Python("src/jinja2"),
    "dirty-equals": Python(
        "dirty_equals", ("pytest==8.3.3", "pytest-mock==3.14.0", "pytz==2024.2")
    ),
    "chi": Go(),
    "react-hook-form": Jest(),
}


def require_programs(recipes: Mapping[str, Recipe]) -> None:
    for project, recipe in recipes.items():
        if missing := [program for program in recipe.programs if not shutil.which(program)]:
            raise WorkbenchError(
                f"{project} needs `{missing[0]}`, which is not on PATH.",
                "Install it, or name the other projects with --project.",
            )
