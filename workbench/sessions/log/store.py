"""The SQLite file that holds every session's log."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from filelock import FileLock

from workbench.errors import Blocked, Moved, WorkbenchError
from workbench.events.records import BadRecord
from workbench.text import listed

if TYPE_CHECKING:
    from sqlite_utils import Database


def _create_tables(db: Database) -> None:
    db.execute(
        """create table sessions (
            number integer primary key,
            id text not null unique,
            parent integer references sessions,
            forked_at integer not null default 0,
            deleted integer not null default 0
        )"""
    )
    db.execute(
        """create table events (
            session integer not null references sessions,
            seq integer not null,
            line text not null,
            primary key (session, seq)
        )"""
    )


MIGRATIONS: tuple[Callable[[Database], None], ...] = (_create_tables,)
"""The store's format is the number of these that it has had. Only ever add to the end."""

_FILE = "sessions.db"
_PAGE = 500
_UNBOUNDED = 2**62
_RESTORE = "Nothing was changed. Restore the file from a backup, or move it aside to start again."


class _Span(NamedTuple):
    """The events up to `last` that session `number` wrote itself."""

    number: int
    last: int


class WriteFailed(Blocked):
    """The store could not commit a transaction, so nothing in it was stored."""


class Store:
    """The logs of one repository's sessions. Each thread that uses it gets its own connection."""

    def __init__(self, folder: Path, cache: Path | None = None) -> None:
        """Open or create the store. `cache` is a folder for data that can be computed again."""
        self.folder, self.cache = folder, cache
        self.path = folder / _FILE
        self._lineages: dict[str, list[_Span]] = {}
        for path in (folder, folder / "locks"):
            path.mkdir(exist_ok=True)
        self._thread = threading.local()
        with self._reading():
            self._migrate()

    @property
    def _db(self) -> sqlite3.Connection:
        if not hasattr(self._thread, "db"):
            self._require_folder()
            connection = sqlite3.connect(self.path, timeout=30, isolation_level=None)
            connection.execute("pragma synchronous = full")
            self._thread.db = connection
        db: sqlite3.Connection = self._thread.db
        return db

    @staticmethod
    def exists_in(folder: Path) -> bool:
        return (folder / _FILE).exists()

    def lock(self, name: str) -> FileLock:
        """Return the lock of this name, which all processes that use the store share."""
        self._require_folder()  # taking the lock would make the folder again
        return FileLock(self.folder / "locks" / name)

    def close(self) -> None:
        """Close this thread's connection. Its next use of the store opens another."""
        if db := vars(self._thread).pop("db", None):
            db.close()

    def sessions(self, *, deleted: bool = False) -> list[str]:
        """Return the ids of all live sessions, or of all `deleted` ones, the newest first."""
        query = "select id from sessions where deleted = ? order by number desc"
        with self._reading():
            return [row[0] for row in self._db.execute(query, [deleted])]

    def lengths(self) -> dict[str, int]:
        """Return the number of each live session's last event, the newest session first."""
        query = """
            select id, coalesce((select max(seq) from events where session = number), forked_at)
            from sessions where not deleted order by number desc"""
        with self._reading():
            return dict(self._db.execute(query).fetchall())

    def find(self, name: str) -> str:
        """Return the session that an id, a unique prefix of an id, or `last` refers to."""
        known, name = self.sessions(), str(name)
        found = (
            known[:1] if name == "last" else [id for id in known if name and id.startswith(name)]
        )
        if len(found) == 1:
            return found[0]
        if found:
            raise WorkbenchError(
                f"'{name}' matches several sessions: {listed(found)}.", "Give more of the id."
            )
        raise no_such_session(name, known)

    def require(self, session: str) -> None:
        """Raise unless the session exists. Another process may have deleted it."""
        with self._reading():
            self._number(session)

    def lines(self, session: str, after: int = 0, until: int | None = None) -> Iterator[str]:
        """Yield a session's events as stored, including those that it inherits."""
        for span in self._lineage(session):
            last = span.last if until is None else min(span.last, until)
            while after < last and (rows := self._page(span.number, after, last)):
                # Bytes that are not text then fail their hash, like any other damage.
                yield from (line.decode(errors="replace") for _, line in rows)
                after = rows[-1][0]

    def length(self, session: str) -> int:
        """Return the number of a session's last event."""
        query = "select max(seq) from events where session = ? and seq <= ?"
        spans = self._lineage(session)
        with self._reading():
            lasts = [self._db.execute(query, [s.number, s.last]).fetchone()[0] for s in spans]
        return max(filter(None, lasts), default=0)

    @property
    def is_writing(self) -> bool:
        return self._db.in_transaction

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Run the block as one transaction, during which nobody else can append."""
        if self.is_writing:
            yield
            return
        try:
            self._db.execute("begin immediate")
            yield
            self._db.execute("commit")
        except sqlite3.Error as error:
            raise WriteFailed(
                f"Could not write to {self.path}: {error}.",
                "Check the disk, then continue with `workbench resume last`.",
            ) from error
        finally:
            self._db.rollback()

    def add_session(self, session: str, parent: str | None = None, forked_at: int = 0) -> None:
        number = self._number(parent) if parent else None
        query = "insert into sessions (id, parent, forked_at) values (?, ?, ?)"
        self._db.execute(query, [session, number, forked_at])

    def add_line(self, session: str, seq: int, line: str) -> None:
        """Append event number `seq`. It is refused unless it follows the session's last event."""
        query = """
            insert into events select number, :seq, :line from sessions
            where number = :number and :seq - 1 = max(
                forked_at, (select coalesce(max(seq), 0) from events where session = :number))"""
        values = {"number": self._number(session), "seq": seq, "line": line}
        if not self._db.execute(query, values).rowcount:
            raise WriteFailed(
                f"Event {seq} cannot follow event {self.length(session)} of session {session}.",
                f"Nothing was stored. Continue with `workbench resume {session}`.",
            )

    def delete(self, session: str) -> None:
        """Delete a session, keeping just the events that its forks inherit."""
        with self.writing():
            self._db.execute(
                "update sessions set deleted = 1 where number = ?", [self._number(session)]
            )
            needed: dict[int, int] = {}
            for span in (span for alive in self.sessions() for span in self._lineage(alive)):
                needed[span.number] = max(span.last, needed.get(span.number, 0))
            deleted = self._db.execute("select number from sessions where deleted")
            unused = [(number, needed.get(number, 0)) for (number,) in deleted]
            self._db.executemany("delete from events where session = ? and seq > ?", unused)

    def compact(self) -> None:
        """Free the space of deleted events. Nobody can append meanwhile."""
        try:
            self._db.execute("vacuum")
            self._db.execute("pragma wal_checkpoint(truncate)")
        except sqlite3.Error as error:
            raise WorkbenchError(
                f"Could not compact {self.path}: {error}.", "Nothing was changed. Check the disk."
            ) from error

    def _require_folder(self) -> None:
        if not self.folder.is_dir():
            raise Moved(self.folder)

    def _page(self, number: int, after: int, last: int) -> list[tuple[int, bytes]]:
        """Return the next events. In a damaged file, those before the damage are still read."""
        query = """
            select seq, cast(line as blob) from events
            where session = ? and seq > ? and seq <= ? order by seq limit ?"""
        with self._reading():
            for size in (_PAGE, 1):
                try:
                    return self._db.execute(query, [number, after, last, size]).fetchall()
                except sqlite3.DatabaseError as error:
                    if error.sqlite_errorcode != sqlite3.SQLITE_CORRUPT:
                        raise
        raise BadRecord(after + 1, f"{self.path} is corrupt at that event")

    def _number(self, session: str) -> int:
        """Return a session's row number. Another process may have deleted the session meanwhile."""
        query = "select number from sessions where id = ? and not deleted"
        if row := self._db.execute(query, [session]).fetchone():
            return int(row[0])
        raise no_such_session(session, self.sessions())

    def _lineage(self, session: str) -> list[_Span]:
        """Return the spans from the first ancestor down to `session`. They never change."""
        if known := self._lineages.get(session):
            return known
        query = """
            with recursive line(number, parent, forked_at, last) as (
                select number, parent, forked_at, ? from sessions where id = ?
                union all
                select s.number, s.parent, s.forked_at, min(line.last, line.forked_at)
                from sessions s join line on s.number = line.parent and s.number < line.number
            ) select number, last from line order by number"""
        with self._reading():
            rows = self._db.execute(query, [_UNBOUNDED, session])
            self._lineages[session] = [_Span(*row) for row in rows]
        return self._lineages[session]

    def _migrate(self) -> None:
        if self._format() == len(MIGRATIONS):
            return
        from sqlite_utils import Database  # it is slow to import, and only a migration needs it

        database = Database(self._db, execute_plugins=False)
        with self.lock("migration"):
            database.enable_wal()
            with self.writing():
                for migration in MIGRATIONS[self._format() :]:
                    migration(database)
                self._db.execute(f"pragma user_version = {len(MIGRATIONS)}")

    def _format(self) -> int:
        query = "select user_version, (select count(*) from sqlite_master) from pragma_user_version"
        version, tables = map(int, self._db.execute(query).fetchone())
        if version > len(MIGRATIONS):
            newest = f"this release reads up to format {len(MIGRATIONS)}"
            raise WorkbenchError(
                f"{self.path} has format {version}, and {newest}.", "Upgrade workbench to open it."
            )
        if version < 1 and (version or tables):
            raise WorkbenchError(f"{self.path} is not a workbench session store.", _RESTORE)
        return version

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise WorkbenchError(f"Could not read {self.path}: {error}.", _RESTORE) from error


def no_such_session(name: str, known: list[str]) -> WorkbenchError:
    hint = f"The latest are {listed(known, 5)}." if known else "Start one with `workbench run`."
    return WorkbenchError(f"There is no session '{name}' in this repository.", hint)
