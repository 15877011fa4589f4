"""A cache of the sessions' summaries, which reads each event of a log only once."""

from __future__ import annotations

import threading
from contextlib import suppress

from workbench.control.store import ProjectStore
from workbench.errors import WorkbenchError
from workbench.sessions.log.journal import Journal
from workbench.sessions.log.summaries import SavedSummary
from workbench.sessions.state.search import matches
from workbench.sessions.state.session import Status
from workbench.sessions.summary import Summary

LATEST = 30


class Listing:
    def __init__(self, project: ProjectStore) -> None:
        self._project = project
        self._known: dict[str, SavedSummary] = {}
        self._running: dict[str, Journal] = {}
        self._lock = threading.Lock()

    def summaries(
        self, known: Summary | None = None, search: str = "", limit: int | None = LATEST
    ) -> list[Summary]:
        """Return the summaries, the newest first. `known` is one that the caller already has."""
        found = []
        lengths = self._project.store.lengths() if self._project.has_store else {}
        for session, length in list(lengths.items())[:limit]:
            # A damaged session is left out here. Its error is reported when it is opened.
            with self._lock, suppress(WorkbenchError):
                if matches((saved := self._saved(session, length)).text, search):
                    if known and known.session == session:
                        saved = saved.model_copy(update={"summary": known})
                    found.append(saved)
        return self._project.with_applied(found)

    def listed(self, search: str) -> set[str]:
        """Return the sessions that had each word of `search` when they were last listed."""
        return {id for id, saved in self._known.copy().items() if matches(saved.text, search)}

    def _saved(self, session: str, length: int) -> SavedSummary:
        project, known = self._project, self._known.get(session)
        is_stopped = known and known.summary.status is not Status.RUNNING
        if known and is_stopped and known.summary.seq == length:
            return known
        if saved := project.saved_summaries.load(session):
            self._running.pop(session, None)
            self._known[session] = saved
            return saved
        journal = self._running.pop(session, None) or project.open(session)
        self._known[session] = saved = project.save_summary(journal)
        if saved.summary.status is Status.RUNNING:
            self._running[session] = journal
        return saved
