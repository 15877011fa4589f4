"""The transcripts that the hooks for Go and cargo keep, one for each test binary."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from workbench.workspace.reports.folder import ReportFolder

_END = re.compile(r"workbench: exit status (\d{1,3})")
_ESCAPE = re.compile(r"\x1b(\[[0-9;]*m|\(B)|[\x0f\x16]")


@dataclass(frozen=True)
class Transcript:
    path: str
    """The package's folder or the crate's source file, from the repository's root."""
    options: str
    lines: list[str]
    status: int | None
    """None if the binary had not ended when the command did."""


def transcripts(folder: ReportFolder, suffix: str) -> Iterator[Transcript]:
    for _, content in folder.files("runs", suffix):
        match plain(content).rstrip("\n").split("\n"):
            case [path, options, *lines]:
                end = _END.fullmatch(lines[-1]) if lines else None
                status = int(end[1]) if end else None
                yield Transcript(folder.from_root(path), options, lines, status)


def plain(printed: bytes) -> str:
    """Return `printed` as text, without colors or the marks that `go test -json` adds."""
    return _ESCAPE.sub("", printed.decode(errors="replace"))
