"""The journal: one session's log together with the state that it folds to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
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
    """The part of a journal that an effect needs."""

    session: str
    state: State

    def append(self, *events: Event) -> None: ...

    def locked(self) -> AbstractContextManager[State]: ...


def read(lines: Iterable[str], seq: int = 0, previous: str = "") -> Iterator[Record]:
    """Yield the records in `lines`, which follow event `seq`, and verify the hash chain."""
    for number, line in enumerate(lines, seq + 1):
        record = Record.read(line, number, previous)
        previous = record.hash
        yield record


def history(lines: Iterable[str]) -> Iterator[tuple[Record, State]]:
    """Yield each record with the state just after it. The state is one object, changed in place."""
    state = None
    for record in read(lines):
        state = fold(state, record)
        yield record, state


def state_at(store: Store, session: str, seq: int) -> State:
    if isinstance(seq, int) and (state := Journal(store, session, max(seq, 1)).state).seq == seq:
        return state
    last = store.length(session)
    raise WorkbenchError(f"Session {session} has no event {seq!r}.", f"Choose from 1 to {last}.")


class Journal:
    """Reads and appends a session's events. One thread may use it at a time."""

    def __init__(
        self, store: Store, session: str, until: int | None = None, known: State | None = None
    ) -> None:
        """Fold the log up to event `until`, starting from the state `known` if one is given."""
        self.store, self.session = store, session
        self.listeners: list[Listener] = []
        self.state = self._load(until, known)
        self._unannounced: list[Record] = []
        self._uncommitted: int | None = None
        """The number of the first event that is folded and not yet committed, if there is one."""

    @classmethod
    def begin(cls, store: Store, session: str, first: Event, *rest: Event) -> Journal:
        """Create a session with these events, in one transaction."""
        with store.writing():
            store.add_session(session)
            store.add_line(session, 1, Record.write(first, 1, datetime.now(UTC), "").line)
            journal = cls(store, session)
            journal.append(*rest)
        journal._uncommitted = None
        return journal

    @classmethod
    def fork(cls, store: Store, parent: str, state: State, session: str, *events: Event) -> Journal:
        """Create a session with the events of `parent` up to `state`, followed by `events`."""
        with store.writing():
            store.add_session(session, parent, state.seq)
            journal = cls(store, session, known=state)
            journal.append(*events)
        journal._uncommitted = None
        return journal

    def refresh(self) -> None:
        """Fold the events that other processes have appended."""
        if not self.store.is_writing:
            self._roll_back()
        self._catch_up()
        self._announce()

    @contextmanager
    def locked(self) -> Iterator[State]:
        """Yield the latest state, and keep others from appending until the block ends.

        The block's appends are one transaction. If it fails, the state goes back to the store's.
        """
        if self.store.is_writing:
            yield self.state
            return
        self._roll_back()
        try:
            with self.store.writing():
                self._catch_up()
                yield self.state
            self._uncommitted = None
        finally:
            with suppress(WorkbenchError):  # the next use tries again
                self._roll_back()
        self._announce()

    def append(self, *events: Event) -> None:
        with self.locked() as state:
            for event in events:
                record = Record.write(event, state.seq + 1, datetime.now(UTC), state.hash)
                self.store.add_line(self.session, record.seq, record.line)
                # It is folded before the commit, so that an event which does not fit is not stored.
                self._uncommitted = self._uncommitted or record.seq
                self._fold(record)

    def _load(self, until: int | None = None, known: State | None = None) -> State:
        state = known or checkpoints.latest(self.store, self.session, until)
        seq, previous = (state.seq, state.hash) if state else (0, "")
        for record in read(self.store.lines(self.session, seq, until), seq, previous):
            state = fold(state, record)
            checkpoints.save(self.store, state)
        if state is None:
            raise BadRecord(1, "it is missing")
        return state

    def _roll_back(self) -> None:
        """Undo the folding of uncommitted events. The state stays the object that callers hold."""
        if first := self._uncommitted:
            vars(self.state).update(vars(self._load(until=first - 1)))
            self._unannounced = [record for record in self._unannounced if record.seq < first]
            self._uncommitted = None

    def _catch_up(self) -> None:
        seq, previous = self.state.seq, self.state.hash
        for record in read(self.store.lines(self.session, after=seq), seq, previous):
            self._fold(record)

    def _fold(self, record: Record) -> None:
        fold(self.state, record)
        checkpoints.save(self.store, self.state)
        self._unannounced.append(record)

    def _announce(self) -> None:
        """Pass the committed events to the listeners, outside any transaction."""
        while self._unannounced and not self.store.is_writing:
            record = self._unannounced.pop(0)
            for listener in self.listeners:
                listener(record, self.state)
