"""A repository together with the store of its sessions. The operations in `control` work on it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from workbench.errors import Failed
from workbench.events.trailers import Trailers
from workbench.sessions.log.journal import Journal, state_at
from workbench.sessions.log.lock import is_held
from workbench.sessions.log.store import Store, no_such_session
from workbench.sessions.state.session import State
from workbench.sessions.summary import Summary, summarise
from workbench.workspace.repository import Repository


@dataclass(frozen=True)
class ProjectStore:
    repository: Repository

    @cached_property
    def store(self) -> Store:
        """The store. This creates it, so code that only reads checks `has_store` first."""
        return Store(self.repository.store_folder, self.repository.state_folder / "checkpoints")

    @property
    def has_store(self) -> bool:
        return Store.exists_in(self.repository.store_folder)

    def sessions(self) -> list[str]:
        return self.store.sessions() if self.has_store else []

    def find(self, name: str) -> str:
        if not self.has_store:
            raise no_such_session(name, [])
        return self.store.find(name)

    def open(self, name: str) -> Journal:
        session = self.find(name)
        return Journal(self.store, session)

    def state(self, name: str, at: int | None = None) -> State:
        session = self.find(name)
        return (
            Journal(self.store, session).state if at is None else state_at(self.store, session, at)
        )

    def log_of(self, landing: Trailers) -> tuple[str, Iterator[str]]:
        """Return the session that made a commit, or a fork with its events, and that log."""
        for session in sorted(self.sessions(), key=lambda id: id != landing.session):
            lines = self.store.lines(session, landing.seq - 1, landing.seq)
            if any(line.endswith(f'"{landing.hash}"}}') for line in lines):
                return session, self.store.lines(session)
        raise Failed(
            f"Task {landing.task} of session {landing.session} wrote that, "
            "but its log is not here.",
            "If it ran in another clone, ask there. Otherwise it was deleted.",
        )

    def is_running(self, session: str) -> bool:
        return is_held(self.store, session)

    def catch_up(self, journal: Journal) -> bool:
        """Refresh `journal`, and return whether an engine is running its session."""
        # In this order, an engine that ends meanwhile is not taken for one that died.
        had_engine = self.is_running(journal.session)
        journal.refresh()
        return had_engine or self.is_running(journal.session)

    def summary(self, journal: Journal) -> Summary:
        has_engine = self.catch_up(journal)
        summary = summarise(journal.state, has_engine=has_engine)
        return summary.model_copy(update={"behind": self.behind(journal.state)})

    def behind(self, state: State) -> int | None:
        """Return how many commits the user's branch has that the session lacks, if git can tell."""
        ours = [state.head, *(applied.commit for applied in state.applied)]
        theirs = f"refs/heads/{state.onto}" if state.onto else "HEAD"
        count = self.repository.git.ask("rev-list", "--count", theirs, "--not", *ours, "--")
        return int(count) if count else None
