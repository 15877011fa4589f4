"""A repository together with the store of its sessions. The operations in `control` work on it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from workbench.control.deliver.applied import Checkout
from workbench.errors import Failed, WorkbenchError
from workbench.events.trailers import Trailers
from workbench.sessions.log.journal import Journal, state_at
from workbench.sessions.log.lock import is_held
from workbench.sessions.log.store import Store, no_such_session
from workbench.sessions.log.summaries import SavedSummaries, SavedSummary, comparison_for
from workbench.sessions.state.search import matches
from workbench.sessions.state.session import State, Status
from workbench.sessions.summary import Summary, summarise
from workbench.workspace.folders import require_writable
from workbench.workspace.history import count_ahead, count_all_ahead
from workbench.workspace.pool import worktrees_folder
from workbench.workspace.repository import Repository

CHECKPOINTS = "checkpoints"


@dataclass(frozen=True)
class ProjectStore:
    repository: Repository
    _checkouts: deque[Checkout] = field(default_factory=lambda: deque(maxlen=1), compare=False)
    """A cache of the latest `Checkout`, which is valid until the user's branch moves."""

    @cached_property
    def store(self) -> Store:
        """The store. This creates it, so code that only reads checks `has_store` first."""
        return Store(self.repository.store_folder, self.repository.state_folder / CHECKPOINTS)

    @cached_property
    def saved_summaries(self) -> SavedSummaries:
        return SavedSummaries(self.store, self.repository.state_folder / "summaries")

    def review_file(self, session: str) -> Path:
        return self.repository.state_folder / "reviews" / f"{session}.json"

    @property
    def has_store(self) -> bool:
        return Store.exists_in(self.repository.store_folder)

    def check_writable(self) -> None:
        """Raise unless a session could write its worktrees, its log and its git objects."""
        repository = self.repository
        hint = "Worktrees are kept there. Make it writable, or point WORKBENCH_HOME elsewhere."
        for folder in (repository.state_folder, worktrees_folder(repository)):
            require_writable(folder, hint)
        for folder in (repository.store_folder, repository.objects_folder):
            require_writable(folder, "Sessions are kept there. Make it writable, or use a clone.")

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
            f"Task {landing.task} of session {landing.session} wrote that line, "
            "but the session's log is not here.",
            "If the session ran in another clone, try there. Otherwise it was deleted.",
        )

    def is_running(self, session: str) -> bool:
        return is_held(self.store, session)

    def catch_up(self, journal: Journal) -> bool:
        """Refresh `journal`, and return whether an engine is running its session."""
        # Check before and after, so that an engine that ends normally is not reported as killed.
        had_engine = self.is_running(journal.session)
        journal.refresh()
        return had_engine or self.is_running(journal.session)

    def summary(self, journal: Journal) -> Summary:
        (summary,) = self.with_applied([self.save_summary(journal)])
        return summary.model_copy(update={"behind": self.behind(journal.state)})

    def summaries(
        self, on_error: Callable[[str, WorkbenchError], object], search: str = ""
    ) -> list[Summary]:
        """Return the matching summaries, the newest first. Unreadable ones go to `on_error`."""
        found = self.search(search, on_error)
        counts = count_all_ahead(self.repository, [saved.comparison for saved in found])
        applied = self._checkout().has_all([saved.traces for saved in found])
        return [
            saved.summary.model_copy(update={"behind": count, "applied": is_applied})
            for saved, count, is_applied in zip(found, counts, applied, strict=True)
        ]

    def search(
        self, search: str, on_error: Callable[[str, WorkbenchError], object]
    ) -> list[SavedSummary]:
        """Return what is saved of each session that has every word of `search`."""
        found = []
        for session in self.sessions():
            try:
                saved = self.saved_summaries.load(session)
                found.append(saved or self.save_summary(Journal(self.store, session)))
            except WorkbenchError as error:
                on_error(session, error)
        return [saved for saved in found if matches(saved.text, search)]

    def with_applied(self, found: Sequence[SavedSummary]) -> list[Summary]:
        """Return the summaries, each saying whether the user's branch has its work."""
        applied = self._checkout().has_all([saved.traces for saved in found])
        return [
            saved.summary.model_copy(update={"applied": is_applied})
            for saved, is_applied in zip(found, applied, strict=True)
        ]

    def behind(self, state: State) -> int | None:
        """Return how many commits the user's branch has that the session lacks, if git can tell."""
        return count_ahead(self.repository, comparison_for(state))

    def save_summary(self, journal: Journal) -> SavedSummary:
        """Summarise a session, and save the result so that `summaries` need not fold its log."""
        has_engine = self.catch_up(journal)
        saved = SavedSummary.of(journal.state, summarise(journal.state, has_engine=has_engine))
        # The summary of a running session also depends on whether its engine is alive.
        if journal.state.status is not Status.RUNNING:
            self.saved_summaries.save(journal.session, saved)
        return saved

    def _checkout(self) -> Checkout:
        commit = self.repository.objects.find("HEAD")
        if not self._checkouts or (checkout := self._checkouts[0]).commit != commit:
            self._checkouts.append(checkout := Checkout(self.repository, commit))
        return checkout
