"""Requesting a report from a command's test runners, and reading it afterwards."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

from workbench.events.reports import Report

_MAX_BYTES = 64 * 1024 * 1024
_NAME = "workbench-junit.xml"


class Collector:
    """Collects the report of one run of one command."""

    def __init__(self, temp: Path, seen_temp: Path, seen_root: Path) -> None:
        """The command sees the folder `temp` as `seen_temp`, and its files at `seen_root`."""
        self._file, self._seen = temp / _NAME, seen_temp / _NAME
        self._stopped_early = False

    def prepare(self) -> dict[str, str]:
        """Remove any earlier report, and return the variables to add to the command's."""
        self._file.unlink(missing_ok=True)
        option = shlex.quote(f"--junitxml={self._seen}")
        options = f"{os.environ.get('PYTEST_ADDOPTS', '')} {option}".strip()
        return {"WORKBENCH_JUNIT": str(self._seen), "PYTEST_ADDOPTS": options}

    def feed(self, printed: bytes) -> None:
        """Take the next piece of the command's output."""
        self._stopped_early |= bool(re.search(rb"!+ (stopping after|Interrupted)", printed))

    def report(self) -> Report | None:
        """Return the outcomes, or None if the command started no runner that is known."""
        path = self._file
        try:
            if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_BYTES:
                return None
            cases = ElementTree.parse(path).iter("testcase")
        except (OSError, ElementTree.ParseError):
            return None
        found: dict[str, list[str]] = {"passed": [], "failed": [], "skipped": []}
        for case in cases:
            tags = {child.tag for child in case}
            is_failed = tags & {"failure", "error"}
            outcome = "failed" if is_failed else "skipped" if "skipped" in tags else "passed"
            found[outcome].append(f"{case.get('classname', '')}::{case.get('name', '')}")
        return Report.model_validate(
            {"runners": ["junit"], "is_complete": not self._stopped_early, **found}
        )
