"""`Project`, the entry point of the public API.

Methods import their operation when they are called, so that commands which only read start quickly.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from workbench.config.options import RunFlags
from workbench.config.validation import validate_flags
from workbench.control.listing import Listing
from workbench.control.session import Session
from workbench.control.store import ProjectStore
from workbench.errors import WorkbenchError
from workbench.sessions.summary import Summary
from workbench.workspace.repository import Repository

if TYPE_CHECKING:
    from workbench.audit.why import Origin
    from workbench.control.attaching import Files
    from workbench.control.gc import Collected
    from workbench.control.inventory import Inventory
    from workbench.control.overlap import Overlap
    from workbench.control.preflight import Preflight
    from workbench.control.stats import Stats


class Project:
    """A git repository and its sessions. Threads may share it."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._store = ProjectStore(repository)
        self._listing = Listing(self._store)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Project:
        """Open the repository that contains the folder `path`. This creates nothing."""
        return cls(Repository.around(Path(path)))

    def __repr__(self) -> str:
        return f"Project({str(self.root)!r})"

    @property
    def root(self) -> Path:
        """The top folder of the checkout."""
        return self.repository.root

    def start(
        self, goal: str | None = None, *, attach: Files = (), **flags: Unpack[RunFlags]
    ) -> Session:
        """Create a paused session for a goal. Call its `run` to do the work."""
        from workbench.control.start import start_session

        journal = start_session(self._store, goal, validate_flags(flags), attach)
        return Session(self._store, journal.session, journal)

    def session(self, id: str) -> Session:
        """Return the session that an id, a unique prefix of one, or `last` stands for."""
        return Session(self._store, self._store.find(id))

    def sessions(self, search: str | None = None) -> list[Session]:
        """Return the sessions, the newest first.

        With `search`, only those whose name, goals, tasks, messages or changed paths have each of
        its words, ignoring case.
        """
        if search:
            ids = [found.session for found in self._listing.summaries(search=search, limit=None)]
        else:
            ids = self._store.sessions()
        return [Session(self._store, id) for id in ids]

    def why(self, path: str | os.PathLike[str], line: int) -> Origin:
        """Return the step that wrote a line of the user's checkout. `path` starts at the root."""
        from workbench.audit.why import why

        return why(self.repository, self._store.log_of, os.fspath(path), line, None)

    def overlap(self, *refs: str, base: str) -> Overlap:
        """Return, for each pair of `refs`, whether they could have been written side by side."""
        from workbench.control.overlap import overlap

        return overlap(self.repository, base, refs)

    def customizations(self, *, trust: bool = False) -> Inventory:
        """Return the instructions, skills, commands and servers that a new goal would get."""
        from workbench.control.inventory import inventory

        return inventory(self.repository.reopened(), trust=trust)

    def stats(self) -> Stats:
        """Return success, attempts, cost and time by runbook, role and model, over all sessions."""
        from workbench.control.stats import stats

        return stats(self._store)

    def gc(self) -> Collected:
        """Free disk space, keeping everything that a session needs."""
        from workbench.control.gc import collect

        return collect(self._store)

    # The methods below serve the front ends, and are not public.

    def preflight(self, flags: RunFlags) -> Preflight:
        """Return what a session would work with if it were started now."""
        from workbench.control.preflight import preflight

        return preflight(self.repository, flags)

    def summaries(
        self, on_error: Callable[[str, WorkbenchError], object], search: str = ""
    ) -> list[Summary]:
        """Return the matching summaries, the newest first. Unreadable ones go to `on_error`."""
        return self._store.summaries(on_error, search)

    def inbox(self, search: str = "", known: Summary | None = None) -> list[Summary]:
        """Return all matching summaries, without `behind`. Repeated calls read only what is new."""
        return self._listing.summaries(known, search, limit=None)

    def listed_sessions(self, search: str) -> set[str]:
        """Return the ids of the sessions from `inbox` that match. This reads nothing."""
        return self._listing.listed(search)

    def recent_summaries(self, known: Summary | None = None) -> list[Summary]:
        """Return the latest sessions' summaries. Repeated calls read only what is new."""
        return self._listing.summaries(known)
