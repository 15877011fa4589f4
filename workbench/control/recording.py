"""The read-only half of the public API, which a session and a bundle have in common.

Methods import the audit code when they need it, so that commands which only read start quickly.
"""

from __future__ import annotations

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

from workbench.errors import WorkbenchError
from workbench.events.records import Record
from workbench.events.trailers import Trailers
from workbench.sessions.log.journal import history, read
from workbench.sessions.state.session import State
from workbench.sessions.summary import AgentSummary, Summary, summarise, summarise_agent
from workbench.workspace.files import replacing
from workbench.workspace.repository import Repository

if TYPE_CHECKING:
    from workbench.audit.bundle import Manifest
    from workbench.audit.replay import Replay
    from workbench.audit.report import ReplayReport
    from workbench.audit.why import Origin

ExportFormat = Literal["bundle", "pr", "html", "atif", "otlp"]


@dataclass(frozen=True)
class LogEntry:
    """One event, with the fields that `workbench log --json` prints."""

    seq: int
    type: str
    at: datetime
    task: str | None
    agent: str | None
    data: dict[str, Any]
    hash: str

    @classmethod
    def of(cls, record: Record) -> LogEntry:
        event, data = record.event, json.loads(record.line)["data"]
        return cls(record.seq, event.type, record.at, event.task, event.agent, data, record.hash)


class Recording(ABC):
    """A session's log, with the git objects that it names."""

    repository: Repository
    _manifest: Manifest | None = None

    def events(self) -> list[LogEntry]:
        """Return every event, the oldest first."""
        return [LogEntry.of(record) for record in self.records()]

    def summary(self, at: int | None = None) -> Summary:
        """Return the session's summary, now or just after event `at`."""
        return summarise(self.state(at))

    def agent(self, name: str, at: int | None = None) -> AgentSummary:
        """Return one agent, with the messages that its model gets."""
        return summarise_agent(self.state(at), name)

    def diff(self, other: Recording | None = None) -> bytes:
        """Return the landed work as a patch, or the patch from this head to that of `other`."""
        state = self.state()
        before, after = (state.head, other.state().head) if other else (state.base, state.head)
        return self.repository.objects.exact_patch(before, after)

    def replay(
        self,
        *,
        rerun: bool = False,
        trust: bool = False,
        html: str | os.PathLike[str] | None = None,
    ) -> ReplayReport:
        """Verify the log. `rerun` runs its checks again, and `html` names a page to write."""
        replay = self._replay(self._lines(), rerun=rerun, trust=trust)
        if html:
            from workbench.audit.export.html import page

            with replacing(Path(html)) as file:
                file.write(page(replay).encode())
        return replay.report

    def export(
        self, to: str | os.PathLike[str] | BinaryIO, format: ExportFormat = "bundle"
    ) -> None:
        """Write the session to a path or a binary file."""
        from workbench.control.deliver.export import export

        with replacing(Path(to)) if isinstance(to, str | os.PathLike) else nullcontext(to) as file:
            export(self.repository.objects, self.records(), format, file)

    def why(self, path: str | os.PathLike[str], line: int, *, commit: str | None = None) -> Origin:
        """Return the step that wrote a line of the head, or of an earlier landing's `commit`."""
        from workbench.audit.why import why

        return why(
            self.repository, self._log_of, os.fspath(path), line, commit or self.state().head
        )

    # The methods below return internal types. They serve the front ends, and are not public.

    def records(self, after: Record | State | None = None) -> Iterator[Record]:
        """Yield the events that follow `after`, checking the hash chain."""
        seq, previous = (after.seq, after.hash) if after else (0, "")
        return read(self._lines(seq), seq, previous)

    @abstractmethod
    def state(self, at: int | None = None) -> State:
        """Return the latest state, or the state just after event `at`."""

    @abstractmethod
    def _lines(self, after: int = 0) -> Iterable[str]: ...

    @abstractmethod
    def _log_of(self, landing: Trailers) -> tuple[str, Iterable[str]]:
        """Return the id and the lines of a session that has this landing."""

    def _replay(self, lines: Iterable[str], *, rerun: bool, trust: bool) -> Replay:
        from workbench.audit.replay import Replay

        replay = Replay(self.repository.objects)
        replay.run(lines, self._manifest)
        if rerun and replay.report.ok:  # the commands of a log that was tampered with are not run
            from workbench.control.rerun import rerun_checks

            verified = (record.line for record in replay.records)  # the log may have grown since
            rerun_checks(self.repository, verified, replay.report, trusted=trust)
        return replay


class Bundle(Recording):
    """A session in a zip file, from `export`. It can be read and verified with no repository."""

    def __init__(self, repository: Repository, manifest: Manifest, log: Path) -> None:
        self.repository, self._manifest, self._log = repository, manifest, log

    @classmethod
    @contextmanager
    def open(cls, path: str | os.PathLike[str]) -> Iterator[Bundle]:
        """Unpack a bundle into a temporary folder, for the length of a `with` block."""
        from workbench.audit.bundle import unpacked

        if not Path(path).is_file():
            raise WorkbenchError(f"There is no file {path}.", "Give a bundle, or a session's id.")
        with unpacked(Path(path)) as contents:
            yield cls(contents.repository, contents.manifest, contents.log)

    def state(self, at: int | None = None) -> State:
        state = None
        for _, state in history(self._lines()):
            if state.seq == at:
                return state
        if state and at is None:
            return state
        last = state.seq if state else 0
        raise WorkbenchError(f"The bundle has no event {at or 1}.", f"Choose from 1 to {last}.")

    def _lines(self, after: int = 0) -> Iterable[str]:
        with self._log.open("rb") as file:
            for line in islice(file, after, None):
                yield line.rstrip(b"\r\n").decode(errors="replace")

    def _log_of(self, landing: Trailers) -> tuple[str, Iterable[str]]:
        return landing.session, self._lines()
