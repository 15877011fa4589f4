"""Running a command with a collector, as a check does."""

import os
import shutil
import subprocess
import textwrap

import pytest

from workbench.workspace.environments import ProjectEnvironment
from workbench.workspace.reports.collector import Collector


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


class Suite:
    """A folder of files in which commands are run."""

    def __init__(self, folder):
        self.root, self.temp = folder / "the project", folder / "the temp"
        self.root.mkdir()
        self.temp.mkdir()

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(textwrap.dedent(text))

    def run(self, command, status=None):
        """Return the report of `command`, and keep what it printed in `output`."""
        collector = Collector(self.temp, self.temp, self.root)
        done = self.run_plainly(collector.adapt(command), collector.prepare(ProjectEnvironment()))
        assert status in (None, done.returncode), self.output
        for start in range(0, len(done.stdout), 50):
            collector.feed(done.stdout[start : start + 50])
        return collector.report()

    def run_plainly(self, command, variables=()):
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=self.root,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "NO_COLOR": "1"} | dict(variables),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self.output = done.stdout.decode(errors="replace")
        return done


def outcomes(report):
    kinds = ("passed", "failed", "skipped")
    return {test: kind for kind in kinds for test in getattr(report, kind)}
