"""Verifying a whole log by folding it and checking each event. No model or command runs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from workbench import events
from workbench.agents.tools.base import Tool
from workbench.agents.tools.edit_file import FileEdit
from workbench.agents.tools.registry import TOOLS
from workbench.audit.bundle import Manifest, named_by, reachable
from workbench.audit.flags import flags_of, is_excused
from workbench.audit.invariants import (
    BATCH_CUT_SHORT,
    Invariants,
    Writing,
    has_current_region_rules,
)
from workbench.audit.report import Finding, ReplayReport
from workbench.events.records import BadRecord, Record
from workbench.sessions.log.journal import read
from workbench.sessions.state.fold import fold
from workbench.sessions.state.session import State
from workbench.workspace.git import GitError
from workbench.workspace.objects import Objects

_NO_SANDBOX = "That commands changed nothing outside their worktrees: there was no sandbox."
_OTHER_RULES = (
    "That changes and merges stayed within their regions, because another release defined the "
    "regions. Only the changed files were checked."
)


class Replay:
    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self.report = ReplayReport()
        self.records: list[Record] = []
        self.state: State | None = None
        self._invariants = Invariants(objects)
        self._present: set[str] = set()

    def run(self, lines: Iterable[str], manifest: Manifest | None = None) -> None:
        try:
            for record in read(lines):
                self._judge(record, is_bundled=manifest is not None)
        except BadRecord as damage:
            self._problem(damage.seq, damage.cause)
            return
        if not self.records:
            self._problem(1, "Event 1 is missing: the log is empty.")
        elif manifest:
            self._check_end(manifest)
        if self.state and self.state.promised_tree:
            self._problem(self.state.seq, BATCH_CUT_SHORT)

    def _check_end(self, manifest: Manifest) -> None:
        last, promised = self.report.events, manifest.events
        if last < promised:
            missing = f"event {last + 1} of {promised} is missing"
            self._problem(last + 1, f"The log is cut short: {missing}.")
        elif (promised, manifest.hash) != (last, self.report.hash):
            self._problem(min(promised + 1, last), "The log does not end as its manifest says.")

    def _judge(self, record: Record, *, is_bundled: bool) -> None:
        _check_times(record)
        settings = self.state.settings if self.state else None
        with self._verifying(record):
            for message in self._invariants.broken_by(self.state, record):
                self._problem(record.seq, message)
            # A repository's trees are complete, but a bundle can lack any object. Walking the
            # objects raises an error if one is missing.
            list(reachable(self.objects, named_by(record.event), self._present, deeply=is_bundled))
        self.state = state = fold(self.state, record)
        self.records.append(record)
        self._count(state, record)
        self._note_limits(state, record.event)
        if self.report.ok:
            with self._verifying(record):
                for message in flags_of(self.objects, settings, state, record.event):
                    self.report.flags.append(Finding(seq=record.seq, message=message))

    @contextmanager
    def _verifying(self, record: Record) -> Iterator[None]:
        try:
            yield
        except GitError as error:
            self._problem(record.seq, f"This event cannot be verified: {error.message}.")
        except LookupError:
            self._problem(record.seq, "This event is inconsistent with the events before it.")

    def _count(self, state: State, record: Record) -> None:
        report, event = self.report, record.event
        report.session, report.events, report.hash = state.session, record.seq, record.hash
        report.status, report.test = state.status.value, state.settings.test
        report.base, report.head = state.base, state.head
        if isinstance(event, Writing) and event.change:
            report.changes_checked += 1
            if isinstance(event, events.ToolFinished):
                report.edits_applied += issubclass(TOOLS.get(event.tool, Tool), FileEdit)
        elif isinstance(event, events.TaskLanded) and event.commit:
            report.landings += 1
            report.untested_landings += not event.tested
            report.excused_landings += is_excused(state, event)
            if event.tested_as:
                report.batched_commits.append(event.commit)

    def _note_limits(self, state: State, event: events.Event) -> None:
        match event:
            case events.SessionStarted(parents=parents) if parents:
                self.report.merged = parents
                self._limit(f"Anything about the merged work. Replay {' and '.join(parents)}.")
            case events.SessionResumed(options=events.RunOptions(sandboxed=False)):
                self._limit(_NO_SANDBOX)
            case events.LandingPrepared() | events.TaskMoved() if not has_current_region_rules(
                state
            ):
                self._limit(_OTHER_RULES)
            case _ if (
                isinstance(event, Writing) and event.change and not has_current_region_rules(state)
            ):
                self._limit(_OTHER_RULES)

    def _limit(self, text: str) -> None:
        if text not in self.report.limits:
            self.report.limits.append(text)

    def _problem(self, seq: int, message: str) -> None:
        self.report.problems.append(Finding(seq=seq, message=message))


def _check_times(record: Record) -> None:
    """Raise `BadRecord` for a time or a duration that the timeline could not compute with."""
    if record.at.tzinfo is None or not math.isfinite(getattr(record.event, "seconds", 0) or 0):
        raise BadRecord(record.seq, "it has an invalid time or duration")
