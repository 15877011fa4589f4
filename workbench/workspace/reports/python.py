"""Requesting reports from pytest and unittest.

The hooks in `hooks/python` are found through `PYTHONPATH`, and write journals. A command that
replaces `PYTHONPATH` may lose them, so pytest is also asked for JUnit XML. The hook withdraws that
request where it is loaded.
"""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from itertools import takewhile
from xml.etree.ElementTree import Element

from workbench.workspace.reports import junit
from workbench.workspace.reports.folder import ReportFolder
from workbench.workspace.reports.run import Run

_STOPPED = re.compile(r"!+ (stopping after|Interrupted|KeyboardInterrupt|_pytest.outcomes.Exit)")
_WROTE = re.compile(r"generated xml file: .*/workbench-reports/pytest/.*/report\.xml")
_ASSIGNMENT = re.compile(r"((?:^|[;&|(\n])\s*(?:export |env )?(?:\w+=\S* )*PYTHONPATH=)(?=[^\s;])")


def variables(folder: ReportFolder) -> dict[str, str]:
    # pytest expands the variables, so a run in another folder or in a test has another file.
    file = f"{folder.seen}/pytest${{WORKBENCH_REPORTS_NESTED}}/${{PWD}}/report.xml"
    fallback = shlex.join([f"--junitxml={file}", "-o", "junit_family=xunit1"])
    paths = [str(folder.seen / "python"), os.getenv("PYTHONPATH")]
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "PYTEST_ADDOPTS": f"{fallback} {os.getenv('PYTEST_ADDOPTS', '')}".strip(),
        "WORKBENCH_REPORTS_PYTEST": fallback,
    }


def keeping_hooks(command: str) -> str:
    """Prepend the hooks to each `PYTHONPATH` that `command` sets before its first quote."""
    unquoted = re.split(r"""['"`\\]|<<""", command, maxsplit=1)[0]

    def with_hooks(found: re.Match[str]) -> str:
        is_quoted = found.end() > len(unquoted)
        return found[0] if is_quoted else f'{found[0]}"$WORKBENCH_REPORTS/python":'

    return _ASSIGNMENT.sub(with_hooks, command)


class PytestFallback:
    """Reads the runs of pytest that did not load the hook."""

    def __init__(self) -> None:
        self._is_stopped = False
        self._files_written = 0

    def feed_line(self, line: str) -> None:
        self._is_stopped |= bool(_STOPPED.match(line))
        self._files_written += line.startswith("-") and bool(_WROTE.search(line))

    def read(self, folder: ReportFolder) -> Iterator[Run]:
        files = list(folder.files("pytest", "report.xml"))
        is_complete = not self._is_stopped and self._files_written <= len(files)
        for path, content in files:
            if (root := junit.parse(content)) is None:
                continue
            start = folder.from_root(f"/{posixpath.dirname(path)}")
            start = "" if start == "." or start.startswith("/") else f"{start}/"
            cases = (case for _, case in junit.cases(root) if case.get("name"))
            tests = [(start + _node_id(case), junit.outcome(case)) for case in cases]
            yield Run("pytest", tests, is_complete)


def _node_id(case: Element) -> str:
    """Rebuild the node id that pytest has split into a dotted class name and a name."""
    file, owner, name = (case.get(key, "") for key in ("file", "classname", "name"))
    if not owner:
        return file or name
    module = file.removesuffix(".py").replace("/", ".")
    if not f"{owner}.".startswith(f"{module}."):  # the test is inherited from another file
        module = ".".join(takewhile(lambda part: not part[:1].isupper(), owner.split(".")))
        file = module.replace(".", "/") + ".py"
    return "::".join(filter(None, [file, *owner.removeprefix(module).split("."), name]))
