"""Requesting a JUnit XML report and reading test outcomes from it."""

import os
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

_MAX_BYTES = 64 * 1024 * 1024
REPORT = "workbench-junit.xml"


def ask_for_report(temp: Path) -> dict[str, str]:
    """Return environment variables that make pytest write a report and give others its path."""
    path = temp / REPORT
    options = f"{os.environ.get('PYTEST_ADDOPTS', '')} {shlex.quote(f'--junitxml={path}')}"
    return {"WORKBENCH_JUNIT": str(path), "PYTEST_ADDOPTS": options.strip()}


def stopped_early(output: str) -> bool:
    """Return whether pytest stopped early, as with `-x`. Its report then omits the later tests."""
    return re.search(r"!+ stopping after \d+ failures? !+", output) is not None


def read_outcomes(path: Path) -> dict[str, bool]:
    """Map each test that ran to whether it passed. The map is empty if no report is readable."""
    try:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_BYTES:
            return {}
        cases = ElementTree.parse(path).iter("testcase")
    except (OSError, ElementTree.ParseError):
        return {}
    outcomes: dict[str, bool] = {}
    for case in cases:
        tags = {child.tag for child in case}
        if "skipped" not in tags:
            name = f"{case.get('classname', '')}::{case.get('name', '')}"
            outcomes[name] = outcomes.get(name, True) and not tags & {"failure", "error"}
    return outcomes
