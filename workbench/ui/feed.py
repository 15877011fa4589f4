"""A session as the screen knows it, kept up with its log."""

from __future__ import annotations

import asyncio
import gc
import time
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from workbench.audit.timeline import Timeline
from workbench.control.audits import Source
from workbench.control.line_counts import line_counts
from workbench.control.project import Project
from workbench.errors import WorkbenchError
from workbench.events import Reason
from workbench.events.records import BadRecord, Record
from workbench.events.resources import Resource, ResourceKind
from workbench.sessions.live import LiveFile, LiveStatus
from workbench.sessions.log.journal import read
from workbench.sessions.state.session import Status
from workbench.ui.backend import Backend
from workbench.ui.file_watcher import FileWatcher
from workbench.ui.views.transcript import Transcripts

_LONG_LOG = 3000
_FRAME_SECONDS = 0.125
"""News is gathered for this long, which leaves most of the time free for keys."""
_PULSE_SECONDS = 1.0
"""An engine that is killed changes no file, so its lock is looked at this often."""


@dataclass(frozen=True)
class _News:
    records: list[Record]
    live: LiveStatus
    has_engine: bool


class Feed:
    def __init__(
        self, lines: Iterable[str], session: str | None = None, bundle: Source | None = None
    ) -> None:
        """This reads the whole log, so it is for a thread."""
        self.fault: str | None = None
        """Why the log can be read no further."""
        self.timeline = _timeline_of(self._readable(read(lines)))
        self.state = self.timeline.state
        self.transcripts = Transcripts(self.timeline)
        self.session = session or self.state.session
        self.is_bundle, self._bundle = bundle is not None, bundle
        self.live, self.has_engine = LiveStatus(), False
        self.edited: Set[str] = set()
        """The files that the user has changed in their checkout."""
        self.behind: int | None = None
        self.paths: Sequence[str] = ()
        self.line_counts: dict[tuple[str, ...], tuple[int, int]] = {}
        """The lines added and removed by each task that has landed, by its commits."""
        self._wake, self._stir = asyncio.Event(), asyncio.Event()

    @classmethod
    def of(cls, project: Project, session: str) -> Feed:
        has_engine = project.is_running(session)
        feed = cls(project.store.lines(session), session)
        feed.has_engine = has_engine or project.is_running(session)
        return feed

    def source(self, project: Project) -> Source:
        return self._bundle or Source(
            project.repository, partial(project.store.lines, self.session)
        )

    @property
    def has_died(self) -> bool:
        state = self.state
        is_gone = state.status is Status.RUNNING and not self.has_engine
        return not self.is_bundle and (is_gone or state.reason is Reason.INTERRUPTED)

    @property
    def is_running(self) -> bool:
        return self.state.status is Status.RUNNING and self.has_engine

    def look_again(self) -> None:
        self._wake.set()
        self._stir.set()

    async def stirred(self) -> None:
        """Until something may have changed in the store, in any session."""
        await self._stir.wait()
        self._stir.clear()

    async def follow(
        self, backend: Backend, changed: Callable[[], None], streamed: Callable[[], None]
    ) -> None:
        """Call `changed` for new events, and each second while a step is in flight."""
        watch, pulse = FileWatcher(self.look_again, _FRAME_SECONDS), 0.0
        watch.cover([backend.repository.store_folder])
        try:
            while not self.fault:
                self._wake.clear()
                if is_due := time.monotonic() >= pulse:
                    pulse = time.monotonic() + _PULSE_SECONDS
                try:
                    is_new = self._take(await backend.reader.do(partial(self._news, is_due=is_due)))
                except WorkbenchError as error:
                    self.fault, is_new = str(error), True
                if is_new or (is_due and self.live.activities):
                    changed()
                elif self.has_engine:
                    streamed()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PULSE_SECONDS):
                        await self._wake.wait()
        finally:
            watch.close()

    async def follow_the_checkout(self, backend: Backend, changed: Callable[[], None]) -> None:
        """Keep up with the user's own edits to what is claimed, and with their branch."""
        repository, touched, seen = backend.repository, asyncio.Event(), None
        watch, state = FileWatcher(touched.set, settle=0.3), self.state
        branch = repository.common / "refs/heads" / (state.onto or "HEAD")

        def look(project: Project) -> tuple[Set[str], int | None, list[str]]:
            paths = sorted(path for path, _ in repository.objects.walk(state.head))
            return set(repository.uncommitted()), project.behind(state), paths

        try:
            while True:
                held = [c.resource for g in state.plane.grants.values() for c in g.intent.writes]
                folders = [branch.parent, *(repository.root / _folder_of(r) for r in held)]
                if touched.is_set() or seen != (state.head, set(folders)):
                    touched.clear()
                    seen = (state.head, set(folders))
                    await asyncio.to_thread(watch.cover, folders)
                    with suppress(WorkbenchError):  # the checkout may be in the middle of a rebase
                        self.edited, self.behind, self.paths = await backend.errand(look)
                    changed()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PULSE_SECONDS):
                        await touched.wait()
        finally:
            watch.close()

    def count_lines(self, project: Project) -> None:
        for task in list(self.state.tasks.values()):
            if task.commits and (commits := tuple(task.commits)) not in self.line_counts:
                spans = self.timeline.landings(task)[: len(commits)]
                self.line_counts[commits] = line_counts(project.repository, spans)

    def _news(self, project: Project, *, is_due: bool) -> _News:
        """A lock that is held takes a while to try, so that is done only when it `is_due`."""
        # In this order, an engine that starts or ends meanwhile is not taken for one that died.
        has_engine = (self.is_running and not is_due) or project.is_running(self.session)
        seq = self.state.seq
        live = LiveFile(project.store.folder, self.session).read()
        records = list(read(project.store.lines(self.session, after=seq), seq, self.state.hash))
        has_engine = has_engine or (bool(records) and project.is_running(self.session))
        return _News(records, live if has_engine else LiveStatus(), has_engine)

    def _take(self, news: _News) -> bool:
        is_new = bool(news.records) or news.has_engine != self.has_engine
        self.timeline.extend(news.records)
        self.transcripts.get_ahead()
        self.live, self.has_engine = news.live, news.has_engine
        return is_new

    def _readable(self, records: Iterator[Record]) -> Iterator[Record]:
        try:
            yield from records
        except BadRecord as error:
            if error.seq == 1:
                raise
            self.fault = error.cause


def _timeline_of(records: Iterator[Record]) -> Timeline:
    """A long log's objects are kept from the collector, whose look at them is a visible stall."""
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
