"""The UI's copy of a session's state, which follows the log."""

from __future__ import annotations

import asyncio
import gc
import time
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from workbench import Recording, Session
from workbench.audit.timeline import Timeline
from workbench.errors import WorkbenchError
from workbench.events import Reason
from workbench.events.records import BadRecord, Record
from workbench.events.resources import Resource, ResourceKind
from workbench.sessions.live import Activity, LiveStatus
from workbench.sessions.state.session import Status
from workbench.ui.backend import Backend
from workbench.ui.base import BaseApp
from workbench.ui.file_watcher import FileWatcher
from workbench.ui.transcript import Transcripts

_LONG_LOG = 3000
_FRAME_SECONDS = 0.125
"""How long changes are batched before a redraw, which leaves most of the time for keys."""
_POLL_SECONDS = 1.0
"""How often the engine's lock is checked. A killed engine changes no file that could be watched."""


@dataclass(frozen=True)
class _Update:
    records: list[Record]
    live: LiveStatus
    has_engine: bool


class Feed:
    def __init__(self, recording: Recording) -> None:
        """Read the whole log. This is slow, so call it on a thread."""
        self.recording, self.is_bundle = recording, not isinstance(recording, Session)
        had_engine = not self.is_bundle and self.session.is_running
        self.error: str | None = None
        """The error that stopped the log from being read, if any."""
        self.timeline = _timeline_of(self._readable(recording.records()))
        self.state = self.timeline.state
        self.transcripts = Transcripts(self.timeline)
        self.id = self.state.session if self.is_bundle else self.session.id
        self.live = LiveStatus()
        self.has_engine = had_engine or (not self.is_bundle and self.session.is_running)
        self.edited: Set[str] = set()
        """The files that the user has changed in their checkout."""
        self.behind: int | None = None
        self.paths: Sequence[str] = ()
        self.line_counts: dict[tuple[str, ...], tuple[int, int]] = {}
        """The lines added and removed by each task that has landed, by its commits."""
        self._wake = asyncio.Event()

    @property
    def session(self) -> Session:
        """The session to act on. Actions that need one are disabled for a bundle."""
        assert isinstance(self.recording, Session)
        return self.recording

    @property
    def has_died(self) -> bool:
        state = self.state
        is_gone = state.status is Status.RUNNING and not self.has_engine
        return not self.is_bundle and (is_gone or state.reason is Reason.INTERRUPTED)

    @property
    def is_running(self) -> bool:
        return self.state.status is Status.RUNNING and self.has_engine

    def seconds_in(self, step: Activity) -> int:
        """Return how many whole seconds ago a step began, or 0 if that is not known."""
        is_known = 0 < step.since <= self.state.seq
        began = self.timeline.at(step.since).at if is_known else None
        return int((datetime.now(UTC) - began).total_seconds()) if began else 0

    def poll_now(self) -> None:
        self._wake.set()

    async def follow(
        self, app: BaseApp, changed: Callable[[], None], streamed: Callable[[], None]
    ) -> None:
        """Call `changed` for new events, and each second while a step is in flight."""
        backend, watch, next_poll = app.backend, FileWatcher(self.poll_now, _FRAME_SECONDS), 0.0
        watch.cover([backend.repository.store_folder])
        try:
            while not self.error:
                self._wake.clear()
                if is_due := time.monotonic() >= next_poll:
                    next_poll = time.monotonic() + _POLL_SECONDS
                try:
                    update = await backend.reader.run(partial(self._read_update, is_due=is_due))
                    await app.between_keys()
                    is_new = self._apply_update(update)
                except WorkbenchError as error:
                    self.error, is_new = str(error), True
                if is_new or (is_due and self.live.activities):
                    changed()
                elif self.has_engine:
                    streamed()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS):
                        await self._wake.wait()
        finally:
            watch.close()

    async def follow_checkout(self, backend: Backend, changed: Callable[[], None]) -> None:
        """Watch the user's branch, and their own edits to claimed files."""
        repository, touched, seen = backend.repository, asyncio.Event(), None
        watch, state = FileWatcher(touched.set, settle=0.3), self.state
        branch = repository.common / "refs/heads" / (state.onto or "HEAD")

        def look() -> tuple[Set[str], int | None, list[str]]:
            paths = sorted(path for path, _ in repository.objects.walk(state.head))
            return set(repository.uncommitted()), self.session.commits_behind(state), paths

        try:
            while True:
                held = [c.resource for g in state.plane.grants.values() for c in g.intent.writes]
                folders = [branch.parent, *(repository.root / _folder_of(r) for r in held)]
                if touched.is_set() or seen != (state.head, set(folders)):
                    touched.clear()
                    seen = (state.head, set(folders))
                    await asyncio.to_thread(watch.cover, folders)
                    with suppress(WorkbenchError):  # the checkout may be in the middle of a rebase
                        self.edited, self.behind, self.paths = await asyncio.to_thread(look)
                    changed()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS):
                        await touched.wait()
        finally:
            watch.close()

    def count_lines(self) -> None:
        for task in list(self.state.tasks.values()):
            if task.commits and (commits := tuple(task.commits)) not in self.line_counts:
                spans = self.timeline.landings(task)[: len(commits)]
                self.line_counts[commits] = self.recording.repository.objects.line_counts(spans)

    def _read_update(self, *, is_due: bool) -> _Update:
        """Read what is new. Testing a held lock is slow, so that is done only if `is_due`."""
        # In this order, an engine that starts or ends meanwhile is not mistaken for one that died.
        has_engine = (self.is_running and not is_due) or self.session.is_running
        live = self.session.live_status()
        records = list(self.session.records(after=self.state))
        has_engine = has_engine or (bool(records) and self.session.is_running)
        return _Update(records, live if has_engine else LiveStatus(), has_engine)

    def _apply_update(self, update: _Update) -> bool:
        is_new = bool(update.records) or update.has_engine != self.has_engine
        self.timeline.extend(update.records)
        self.transcripts.get_ahead()
        self.live, self.has_engine = update.live, update.has_engine
        return is_new

    def _readable(self, records: Iterator[Record]) -> Iterator[Record]:
        try:
            yield from records
        except BadRecord as error:
            if error.seq == 1:
                raise
            self.error = error.cause


def _timeline_of(records: Iterator[Record]) -> Timeline:
    """Build a timeline. A long one is frozen, since garbage collection would stall the UI."""
    if gc.get_freeze_count():  # the logs that were shown before
        gc.unfreeze()
        gc.collect()
    gc.disable()
    try:
        timeline = Timeline(records)
        if len(timeline.moments) > _LONG_LOG:
            gc.freeze()
        return timeline
    finally:
        gc.enable()


def _folder_of(resource: Resource) -> Path:
    return Path(resource.path).parent if resource.kind is ResourceKind.FILE else Path(resource.path)
