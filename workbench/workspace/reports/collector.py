"""Requesting a report from a command's test runners, and reading it afterwards."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from workbench.events.reports import Report
from workbench.workspace.environments import ProjectEnvironment
from workbench.workspace.reports import cargo, go, journal, junit, node, python, shims
from workbench.workspace.reports.folder import ReportFolder
from workbench.workspace.reports.run import Run, combine
from workbench.workspace.reports.transcript import plain

_MAX_LINE_BYTES = 4096
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-f]{6,}")


class Collector:
    """Collects the report of one run of one command."""

    def __init__(self, temp: Path, seen_temp: Path, seen_root: Path) -> None:
        """The command sees the folder `temp` as `seen_temp`, and its files at `seen_root`."""
        self._folder = ReportFolder(temp, seen_temp, seen_root)
        self._readers = (python.PytestFallback(), go.GoReader(), cargo.CargoReader())
        self._partial_line = b""

    def prepare(self, project: ProjectEnvironment) -> dict[str, str]:
        """Remove any earlier report, and return the variables to add to the command's."""
        folder = self._folder
        folder.reset()
        return {
            "WORKBENCH_REPORTS": str(folder.seen),
            "WORKBENCH_REPORTS_ROOT": str(folder.seen_root),
            "WORKBENCH_REPORTS_NESTED": "",
            **junit.variables(folder),
            **python.variables(folder),
            **node.variables(folder),
            **go.variables(folder),
            **cargo.variables(folder),
            **shims.variables(folder, project),
        }

    def adapt(self, command: str) -> str:
        """Return `command`, changed if need be so that its own `PYTHONPATH` keeps the hooks."""
        return python.keeping_hooks(command)

    def feed(self, printed: bytes) -> None:
        """Process the next chunk of the command's output."""
        *lines, rest = (self._partial_line + printed).split(b"\n")
        self._partial_line = rest[:_MAX_LINE_BYTES]
        for line in lines:
            text = plain(line[:_MAX_LINE_BYTES])
            for reader in self._readers:
                reader.feed_line(text)

    def report(self) -> Report | None:
        """Return the outcomes, or None if the command started no runner that is known."""
        folder = self._folder
        runs = journal.read(folder) + [run for each in self._readers for run in each.read(folder)]
        known = [self._stable(run) for run in runs]
        runs = [*known, *map(self._stable, junit.read(folder, known))]
        return combine(runs, is_truncated=folder.is_truncated)

    def traces(self) -> list[bytes]:
        """Return what the tracer recorded in each Python process, if the command asked for that."""
        return [content for _, content in self._folder.files("runs", ".trace")]

    def _stable(self, run: Run) -> Run:
        """Return `run` without the worktree's path and object addresses in its ids."""
        root = re.compile(rf"(?<![\w.]){re.escape(str(self._folder.seen_root))}(/|(?![\w.-]))")

        def stable(name: str) -> str:
            name = root.sub(lambda found: "" if found[1] else ".", name)
            return _ADDRESS.sub("0x", name).encode(errors="replace").decode()

        tests = [(stable(name), outcome) for name, outcome in run.tests]
        return replace(run, tests=tests)
