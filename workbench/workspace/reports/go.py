"""Reports from `go test`.

`-json` would make the output unreadable, so `-exec` has `hooks/sh/go` run each test binary. A
package that does not build has no binary, and is recognized in the command's output.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from platformdirs import user_config_path

from workbench.workspace.reports.folder import ReportFolder
from workbench.workspace.reports.run import Outcome, Run
from workbench.workspace.reports.transcript import Transcript, transcripts

_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_EVENT = re.compile(r"=== (RUN|PAUSE) +(\S+)")
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_NOT_BUILT = re.compile(r'(?:^FAIL\t|"Output":"FAIL\\t)(\S+) \[(?:build|setup) failed\]')
_NO_TESTS = re.compile(r"\? +\t\S+\t\[no test files\]")


def variables(folder: ReportFolder) -> dict[str, str]:
    option = f"-exec={folder.program('go')}"
    # The user's flags come last, so that an `-exec` among them still applies.
    return {"GOFLAGS": f"{option} {os.getenv('GOFLAGS') or _saved_flags()}".strip()}


def _saved_flags() -> str:
    """Return the flags from `go env -w`, which Go ignores once the variable is set."""
    with suppress(OSError):
        file = Path(os.getenv("GOENV") or user_config_path() / "go" / "env")
        if found := re.search(r"^GOFLAGS=(.*)", file.read_text(errors="replace"), re.MULTILINE):
            return found[1]
    return ""


class GoReader:
    def __init__(self) -> None:
        self._not_built: set[str] = set()
        self._has_empty_package = False

    def feed_line(self, line: str) -> None:
        if line.endswith(("]", "}")):
            self._not_built.update(_NOT_BUILT.findall(line))
            self._has_empty_package |= bool(_NO_TESTS.match(line))

    def read(self, folder: ReportFolder) -> Iterator[Run]:
        runs = [_parse(transcript) for transcript in transcripts(folder, ".go")]
        yield from runs
        if self._not_built or self._has_empty_package:
            is_complete = bool(runs) or not self._not_built
            yield Run("go", [(package, "failed") for package in self._not_built], is_complete)


def _parse(transcript: Transcript) -> Run:
    package = transcript.path if transcript.path == "." else f"./{transcript.path}"
    results = _results(transcript.lines)
    run = Run("go", [(f"{package}::{name}", outcome) for name, outcome in results.items()])
    has_failure = "failed" in results.values()
    if transcript.status and not has_failure:
        run.tests.append((package, "failed"))
    has_verdict = "-test.list=" in transcript.options or bool(
        {"PASS", "FAIL"} & {*transcript.lines}
    )
    is_cut_short = has_failure and "-test.failfast=true" in transcript.options
    run.is_complete = transcript.status in (0, 1) and has_verdict and not is_cut_short
    return run


def _results(lines: list[str]) -> dict[str, Outcome]:
    """Return each test's outcome. A test that `-count` repeats has failed if it ever did."""
    results: dict[str, Outcome] = {}
    started: set[str] = set()
    running = None
    for line in lines:
        if event := _EVENT.fullmatch(line):
            name, top = event[2], event[2].partition("/")[0]
            if event[1] == "PAUSE":
                running = None if name == running else running
            elif top in started or not running:  # otherwise a test is printing another run
                started.add(name)
                running = name if name == top else running
        elif (result := _RESULT.search(line)) and result[2] in started:
            if results.get(result[2]) != "failed":
                results[result[2]] = _OUTCOMES[result[1]]
            running = None if result[2] == running else running
    return results
