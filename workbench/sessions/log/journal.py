"""One session's log and its state, kept in step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from typing import Protocol

from workbench.errors import WorkbenchError
from workbench.events import Event
from workbench.events.records import BadRecord, Record
from workbench.sessions.log import checkpoints
from workbench.sessions.log.store import Store
from workbench.sessions.state.fold import fold
from workbench.sessions.state.session import State

POLL_SECONDS = 0.1
"""How often a reader looks for what other processes have appended."""

Listener = Callable[[Record, State], None]


class Log(Protocol):
    """As much of a journal as an effect needs."""

    session: str
    state: State

    def append(self, *events: Event) -> None: ...

    def locked(self) -> AbstractContextManager[State]: ...


def read(lines: Iterable[str], seq: int = 0, previous: str = "") -> Iterator[Record]:
    """The records in `lines`, which follow event `seq`. The chain is checked on the way."""
    for number, line in enumerate(lines, seq + 1):
        record = Record.read(line, number, previous)
        previous = record.hash
        yield record


def history(lines: Iterable[str]) -> Iterator[tuple[Record, State]]:
    """Each record with the state just after it. That is one object, which changes as you go."""
    state = None
    for record in read(lines):
        state = fold(state, record)
        yield record, state


def state_at(store: Store, session: str, seq: int) -> State:
    state = Journal(store, session, until=max(seq, 1)).state
    if state.seq != seq:
        last = store.length(session)
        raise WorkbenchError(f"Session {session} has no event {seq}.", f"Choose from 1 to {last}.")
    return state


class Journal:
    def __init__(
        self, store: Store, session: str, until: int | None = None, known: State | None = None
    ) -> None:
        """`known` is the state after some of the session's events, which need not be read again."""
        self.store, self.session = store, session
        self.listeners: list[Listener] = []
        self._unannounced: list[Record] = []
        state = known or checkpoints.latest(store, session, until)
        seq, previous = (state.seq, state.hash) if state else (0, "")
        for record in read(store.lines(session, seq, until), seq, previous):
            state = fold(state, record)
            checkpoints.save(store, state)
        if state is None:
            raise BadRecord(1, "it is missing")
        self.state = state

    @classmethod
    def begin(cls, store: Store, session: str, first: Event, *rest: Event) -> Journal:
        with store.writing():
            store.add_session(session)
            store.add_line(session, 1, Record.write(first, 1, datetime.now(UTC), "").line)
            journal = cls(store, session)
            journal.append(*rest)
        return journal

    def refresh(self) -> None:
        """Fold what other processes have appended."""
        self._catch_up()
        self._announce()

    @contextmanager
    def locked(self) -> Iterator[State]:
        """The latest state, which stays the latest until the block ends.

        So whatever is decided from it is appended at the very `seq` that it was decided at.
        """
        with self.store.writing():
            self._catch_up()
            yield self.state
        self._announce()

    def append(self, *events: Event) -> None:
        with self.locked() as state:
            for event in events:
                record = Record.write(event, state.seq + 1, datetime.now(UTC), state.hash)
                self.store.add_line(self.session, record.seq, record.line)
                self._fold(record)

    def _catch_up(self) -> None:
        seq, previous = self.state.seq, self.state.hash
        for record in read(self.store.lines(self.session, after=seq), seq, previous):
            self._fold(record)

    def _fold(self, record: Record) -> None:
        fold(self.state, record)
        checkpoints.save(self.store, self.state)
        self._unannounced.append(record)

    def _announce(self) -> None:
        """Listeners hear only of what is committed, and never hold up other writers."""
        while self._unannounced and not self.store.is_writing:
            record = self._unannounced.pop(0)
            for listener in self.listeners:
                listener(record, self.state)
