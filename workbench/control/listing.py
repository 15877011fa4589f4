"""The latest sessions' summaries, kept current without reading any log twice."""

from __future__ import annotations

import threading
from contextlib import suppress

from workbench.control.store import ProjectStore
from workbench.errors import WorkbenchError
from workbench.sessions.log.journal import Journal
from workbench.sessions.state.session import Status
from workbench.sessions.summary import Summary, summarise

LATEST = 30


class Listing:
    def __init__(self, project: ProjectStore) -> None:
        self._project = project
        self._known: dict[str, Summary] = {}
        self._running: dict[str, Journal] = {}
        self._lock = threading.Lock()

    def summaries(self, but: Summary | None = None) -> list[Summary]:
        """Return the summaries, the newest first. `but` is one that the caller has already."""
        found = []
        for session in self._project.sessions()[:LATEST]:
            with (
                self._lock,
                suppress(WorkbenchError),
            ):  # opening a damaged one says what is wrong with it
                found.append(but if but and but.session == session else self._summary(session))
        return found

    def _summary(self, session: str) -> Summary:
        project, known = self._project, self._known.get(session)
        is_settled = known and known.status is not Status.RUNNING
        if known and is_settled and not any(project.store.lines(session, after=known.seq)):
            return known
        if saved := project.saved_summaries.load(session):
            self._running.pop(session, None)
            self._known[session] = saved.summary
            return saved.summary
        journal = self._running.pop(session, None) or project.open(session)
        if has_engine := project.catch_up(journal):
            self._running[session] = journal
        self._known[session] = summarise(journal.state, has_engine=has_engine)
        return self._known[session]
