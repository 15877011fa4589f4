"""Reading the journals that the hooks in Python and Node write, one for each run.

A journal has a JSON object on each line: first the runner, then each test as it ends, and last
whether the run was complete. A runner that is killed or exits in mid-run writes no last line.
"""

from __future__ import annotations

import json
from collections.abc import Iterator

from workbench.workspace.reports.folder import ReportFolder
from workbench.workspace.reports.run import Run

_RUNNERS = ("pytest", "unittest", "jest", "vitest", "node")


def read(folder: ReportFolder) -> list[Run]:
    """Return the runs by group, such as tox's environment, and then in the order they started."""
    found = [run for _, content in folder.files("runs", ".jsonl") for run in _parse(content)]
    return [run for _, run in sorted(found, key=lambda pair: pair[0])]


def _parse(content: bytes) -> Iterator[tuple[str, Run]]:
    records = map(_record, content.splitlines())
    match next(records, None):
        case {"runner": str(runner), **header} if runner in _RUNNERS:
            run = Run(runner, is_complete=False, is_retry=header.get("is_retry") is True)
        case _:
            return
    for record in records:
        match record:
            case {"test": str(test), "outcome": "passed" | "failed" | "skipped" as outcome}:
                run.tests.append((test, outcome))
            case {"is_complete": bool(is_complete)}:
                run.is_complete = is_complete
    yield str(header.get("group", "")), run


def _record(line: bytes) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
