"""Reports from `cargo test`.

Stable Rust has no report format, and cargo's output does not say which package a test is in. So
`hooks/sh/cargo` runs each test binary, and keeps its output together with its source file.
"""

from __future__ import annotations

import os
import platform
import posixpath
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from workbench.workspace.reports.folder import ReportFolder
from workbench.workspace.reports.run import Outcome, Run
from workbench.workspace.reports.transcript import Transcript, transcripts

_MAX_NAME = 1000
_SYSTEMS = ("UNKNOWN_LINUX_GNU", "UNKNOWN_LINUX_MUSL", "APPLE_DARWIN")
_FOREIGN = re.compile(r"none|wasm|wasi|windows|android|avr|xtensa|espidf|thumb|riscv")
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_START = re.compile(r"running (\d{1,9}) tests?")
_TEST = re.compile(r"test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. ?(.*)")
_DOC_TEST = re.compile(r"(.+?) - (.*?) ?\(line (\d{1,9})\)")
_ALL_TRIED = re.compile(r"error: \d+ targets? failed")


def variables(folder: ReportFolder) -> dict[str, str]:
    """Return the variables that make cargo use the hook, unless the user has a target runner."""
    machine = platform.machine().upper().replace("ARM64", "AARCH64")
    names = [f"CARGO_TARGET_{machine}_{system}_RUNNER" for system in _SYSTEMS]
    if any(map(os.getenv, names)) or _configures_runner(folder.seen_root):
        return {}
    folder.link("sh/rustdoc", "sh/cargo")
    return dict.fromkeys(names, folder.program("cargo")) | {
        "RUSTDOC": str(folder.seen / "sh" / "rustdoc"),
        "WORKBENCH_REPORTS_RUSTDOC": os.getenv("RUSTDOC", ""),
    }


def _configures_runner(root: Path) -> bool:
    """Return whether cargo's configuration names a runner that may apply to this machine."""
    home = Path(os.getenv("CARGO_HOME") or Path.home() / ".cargo")
    folders = [home, *(folder / ".cargo" for folder in (root, *root.parents))]
    for file in (folder / name for folder in folders for name in ("config.toml", "config")):
        with suppress(OSError, ValueError, AttributeError):
            targets = tomllib.loads(file.read_text()).get("target", {}) if file.is_file() else {}
            if any(
                "runner" in table and not _FOREIGN.search(key) for key, table in targets.items()
            ):
                return True
    return False


class CargoReader:
    def __init__(self) -> None:
        self._is_not_built = False
        self._has_tried_all = False

    def feed_line(self, line: str) -> None:
        self._is_not_built |= line.startswith("error: could not compile `")
        self._has_tried_all |= bool(_ALL_TRIED.match(line))

    def read(self, folder: ReportFolder) -> Iterator[Run]:
        for transcript in transcripts(folder, ".cargo"):
            run = _parse(transcript)
            # Without `--no-fail-fast`, cargo stops at the first binary that fails.
            run.is_complete &= transcript.status == 0 or self._has_tried_all
            yield run
        if self._is_not_built:
            yield Run("cargo", is_complete=False)


def _parse(transcript: Transcript) -> Run:
    path, status = transcript.path, transcript.status
    if transcript.options == "custom":  # with `harness = false`, the binary is one test
        return Run("cargo", [(path, "passed" if status == 0 else "failed")], status is not None)
    output = _Output()
    for line in transcript.lines:
        output.feed_line(line)
    if transcript.options == "doc":
        tests = list(_doc_tests(path, output.results))
    else:
        tests = [(f"{path}::{name}", outcome) for name, outcome in output.results.items()]
    if status and "failed" not in output.results.values():
        tests.append((path, "failed"))
    return Run("cargo", tests, status in (0, 101) and output.is_complete)


def _doc_tests(workspace: str, results: dict[str, Outcome]) -> Iterator[tuple[str, Outcome]]:
    """Yield ids without line numbers. The examples of one item are in the order of their lines."""
    found = [
        (parts, result) for name, result in results.items() if (parts := _DOC_TEST.match(name))
    ]
    for parts, outcome in sorted(found, key=lambda pair: int(pair[0][3])):
        file = posixpath.normpath(posixpath.join(workspace, parts[1]))
        yield f"{file}::{parts[2]} (doc)".replace(":: ", "::"), outcome


class _Output:
    """A line-by-line parser of the standard test harness's output."""

    def __init__(self) -> None:
        self.results: dict[str, Outcome] = {}
        self._expected = 0
        self._depth = 0  # more than 1 while a test prints the output of another run
        self._unclear: set[str] = set()  # tests whose own output came before their result
        self._section = ""

    @property
    def is_complete(self) -> bool:
        return not self._depth and len(self.results) == self._expected

    def feed_line(self, line: str) -> None:
        if start := _START.fullmatch(line):
            self._depth += 1
            self._expected += int(start[1]) if self._depth == 1 else 0
        elif line.startswith("test result: ") and self._depth:
            self._depth -= 1
            if not self._depth:
                self.results |= dict.fromkeys(self._unclear, "passed")
                self._unclear, self._section = set(), ""
        elif self._depth == 1:
            self._parse_line(line)

    def _parse_line(self, line: str) -> None:
        if line in ("failures:", "successes:"):
            self._section = line
        elif self._section:
            if self._section == "failures:" and line.strip() in self._unclear:
                self._unclear.remove(line.strip())
                self.results[line.strip()] = "failed"
        elif test := _TEST.search(line[-_MAX_NAME:]):
            if outcome := _OUTCOMES.get(test[2].partition(",")[0]):
                self.results[test[1]] = outcome
            else:
                self._unclear.add(test[1])
