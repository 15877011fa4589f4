"""The file that holds the logs: lineage, damage, formats and migrations."""

import sqlite3
from contextlib import closing

import pytest

from workbench.errors import Blocked, WorkbenchError
from workbench.events.records import BadRecord
from workbench.sessions.log import store as stores
from workbench.sessions.log.store import Store


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "store")) as store:
        yield store


def add(store, session, last, parent=None, at=0, padding=""):
    with store.writing():
        store.add_session(session, parent, at)
        for seq in range(at + 1, last + 1):
            store.add_line(session, seq, f"{session}{seq}{padding}")


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def test_a_fork_reads_its_ancestors_events_and_stores_only_its_own(store):
    add(store, "a", 4)
    add(store, "b", 5, "a", 3)
    add(store, "c", 5, "b", 4)
    add(store, "d", 3, "c", 2)
    assert " ".join(store.lines("c")) == "a1 a2 a3 b4 c5"
    assert " ".join(store.lines("c", after=2, until=4)) == "a3 b4"
    assert " ".join(store.lines("d")) == "a1 a2 d3"
    assert sql(store.path, "select count(*) from events") == [(8,)]


def test_a_long_log_is_read_whole(store):
    add(store, "a", 1200)
    add(store, "b", 1500, "a", 1000)
    assert [int(line[1:]) for line in store.lines("b")] == list(range(1, 1501))


def test_a_session_is_found_by_a_unique_prefix_or_as_the_last(store):
    for session in ("abc", "abd", "f00"):
        add(store, session, 1)
    assert [store.find(name) for name in ("abc", "f", "last")] == ["abc", "f00", "f00"]
    for name, message in [
        ("ab", "several sessions: abd, abc"),
        ("x", "no session"),
        ("", "no session"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            store.find(name)


def test_deleting_keeps_just_what_forks_inherit(store):
    add(store, "a", 4)
    add(store, "b", 5, "a", 3)
    add(store, "c", 3, "b", 2)
    kept = []
    for session in "abc":
        assert " ".join(store.lines("c")) == "a1 a2 c3"
        store.delete(session)
        kept.append(" ".join(line for (line,) in sql(store.path, "select line from events")))
    assert kept == ["a1 a2 a3 b4 b5 c3", "a1 a2 c3", ""]


def test_a_session_deleted_meanwhile_takes_no_event_and_no_fork(store):
    add(store, "a", 2)
    store.delete("a")
    with pytest.raises(WorkbenchError, match="no session 'a'"), store.writing():
        store.add_line("a", 3, "a3")
    with pytest.raises(WorkbenchError, match="no session 'a'"):
        add(store, "b", 3, "a", 2)
    assert store.sessions() == []


def test_a_write_that_fails_leaves_nothing(store):
    add(store, "a", 1)
    with pytest.raises(Blocked, match="Event 1 cannot follow event 2"), store.writing():
        store.add_line("a", 2, "new")
        store.add_line("a", 1, "over the old")
    assert list(store.lines("a")) == ["a1"]


def test_a_damaged_page_is_named_by_the_first_event_on_it(store):
    add(store, "a", 30, padding="." * 3000)  # so each has a page to itself
    store.close()
    content = bytearray(store.path.read_bytes())
    page = content.index(b"a17...") // 4096 * 4096
    content[page : page + 4096] = bytes(4096)
    store.path.write_bytes(content)

    read = []
    with closing(Store(store.folder)) as damaged, pytest.raises(BadRecord) as raised:
        read.extend(damaged.lines("a"))
    assert (len(read), raised.value.seq) == (16, 17)
    assert store.path.read_bytes() == content


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(b"Dear diary. " * 100), "file is not a database"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "malformed"),
        (lambda path: sql(path, "pragma user_version = 0"), "is not a workbench session store"),
        (lambda path: sql(path, "pragma user_version = 99"), "has format 99"),
    ],
    ids=["another file", "cut", "no format", "newer"],
)
def test_a_damaged_or_newer_store_is_named_and_left_as_it_is(bench, damage, message):
    with closing(Store(bench.root / ".git/workbench")) as store:
        add(store, "a", 1)
    damage(store.path)
    before, refs = store.path.read_bytes(), bench.git("for-each-ref")
    for command in ("sessions", "replay last", "gc", "delete a", "run Improve --yes"):
        error = bench.cli(*command.split(), status=2).err
        assert message in error and "sessions.db" in error
    assert store.path.read_bytes() == before
    assert bench.git("for-each-ref", "refs/heads") == refs


@pytest.mark.thorough
@pytest.mark.parametrize(
    "change",
    [
        'update events set line = replace(line, \'"at":"2\', \'"at":"1\') where seq = 5',
        "update events set line = cast(x'ff00fe' as text) where seq = 5",
        "delete from events where seq = 5",
    ],
    ids=["altered", "not text", "missing"],
)
def test_a_damaged_event_is_named_and_what_came_before_can_be_forked(bench, change):
    session, path = bench.run()["session"], bench.root / ".git/workbench/sessions.db"
    sql(path, change)
    before = sql(path, "select seq, hex(line) from events")
    for command in (["show"], ["resume"], ["export", "-o", "out.zip"]):
        assert "Event 5 is damaged" in bench.cli(*command, session, status=2).err
    assert bench.json("replay", session, status=1)["problems"][0]["seq"] == 5
    assert sql(path, "select seq, hex(line) from events") == before
    assert not (bench.root / "out.zip").exists()

    bench.cli("fork", session, "--at", 4)
    assert bench.resume()["status"] == "done"


def test_each_new_migration_runs_once_and_in_order(store, monkeypatch):
    add(store, "a", 2)
    known = len(stores.MIGRATIONS)
    later = (
        lambda db: db.execute("create table notes (text)"),
        lambda db: db.execute("insert into notes values ('once')"),
    )
    monkeypatch.setattr(stores, "MIGRATIONS", (*stores.MIGRATIONS, *later))
    for _ in range(2):
        with closing(Store(store.folder)) as migrated:
            assert list(migrated.lines("a")) == ["a1", "a2"]
    assert sql(store.path, "select text from notes") == [("once",)]
    assert sql(store.path, "pragma user_version") == [(known + 2,)]


def test_a_migration_that_fails_changes_nothing(store, monkeypatch):
    add(store, "a", 2)
    later = (lambda db: db.execute("delete from events"), lambda db: db.execute("nonsense"))
    with monkeypatch.context() as patch, pytest.raises(Blocked):
        patch.setattr(stores, "MIGRATIONS", (*stores.MIGRATIONS, *later))
        Store(store.folder)
    with closing(Store(store.folder)) as unchanged:
        assert list(unchanged.lines("a")) == ["a1", "a2"]


@pytest.mark.parametrize("seq", [2, 4])
def test_a_fork_too_refuses_a_gap_or_an_overlap(store, seq):
    add(store, "a", 5)
    with store.writing():
        store.add_session("b", "a", 2)
    with pytest.raises(Blocked, match=f"Event {seq} cannot follow event 2"), store.writing():
        store.add_line("b", seq, "out of place")
