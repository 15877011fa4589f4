"""A repository together with its sessions."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from workbench.errors import Failed
from workbench.events.records import Record
from workbench.events.trailers import Trailers
from workbench.sessions.log.journal import POLL_SECONDS, Journal, read, state_at
from workbench.sessions.log.lock import is_held
from workbench.sessions.log.store import Store, no_such_session
from workbench.sessions.state.session import State
from workbench.sessions.summary import Summary, summarise
from workbench.workspace.repository import Repository


@dataclass(frozen=True)
class Project:
    repository: Repository

    @classmethod
    def around(cls, folder: Path) -> Project:
        return cls(Repository.around(folder))

    @cached_property
    def store(self) -> Store:
        """Opening it makes it, so whatever only reads asks `has_store` first."""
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

    def records(self, name: str, *, follow: bool = False) -> Iterator[Record]:
        """A session's events, and with `follow`, those to come for as long as an engine runs."""
        session, seq, previous = self.find(name), 0, ""
        while True:
            is_last = not (follow and self.is_running(session))
            for record in read(self.store.lines(session, after=seq), seq, previous):
                seq, previous = record.seq, record.hash
                yield record
            if is_last:
                return
            time.sleep(POLL_SECONDS)

    def parting(self, first: str, second: str) -> tuple[int, tuple[Record | None, Record | None]]:
        """How many events two sessions share, and the first thing that each then did."""
        logs = [list(self.records(session)) for session in (first, second)]
        shared = sum(one.hash == other.hash for one, other in zip(*logs, strict=False))
        one, other = (
            next((r for r in log[shared:] if r.event.agent or r.event.task), None) for log in logs
        )
        return shared, (one, other)

    def log_of(self, landing: Trailers) -> tuple[str, Iterator[str]]:
        """The session that made a commit or, if that is deleted, a fork that has its events."""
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
        """Refresh `journal`, and say whether an engine has its session."""
        # In this order, an engine that ends meanwhile is not taken for one that died.
        had_engine = self.is_running(journal.session)
        journal.refresh()
        return had_engine or self.is_running(journal.session)

    def summary(self, journal: Journal) -> Summary:
        has_engine = self.catch_up(journal)
        summary = summarise(journal.state, has_engine=has_engine)
        return summary.model_copy(update={"behind": self.behind(journal.state)})

    def behind(self, state: State) -> int | None:
        """How many commits the user's branch has that the session lacks, if git can tell."""
        ours = [state.head, *(applied.commit for applied in state.applied)]
        theirs = f"refs/heads/{state.onto}" if state.onto else "HEAD"
        count = self.repository.git.ask("rev-list", "--count", theirs, "--not", *ours, "--")
        return int(count) if count else None
