"""A checkpoint makes a log quicker to read, and never changes what is read."""

import pytest

from tests.support.bench import statuses
from tests.support.scripts import EVENTFUL
from workbench.control.store import ProjectStore
from workbench.events.records import Record
from workbench.sessions.log import checkpoints
from workbench.sessions.log.journal import history, state_at
from workbench.sessions.state import agents
from workbench.sessions.summary import summarise, summarise_agent
from workbench.workspace.repository import Repository

pytestmark = pytest.mark.thorough

EVERY = 10


@pytest.fixture
def project(bench, model, monkeypatch):
    monkeypatch.setattr(checkpoints, "EVERY", EVERY)
    monkeypatch.setattr(agents, "_RECENT", 3)
    model.script = EVENTFUL
    bench.run()
    return ProjectStore(Repository.around(bench.root))


def saved(project):
    return [path for path in project.store.cache.rglob("*") if path.is_file()]


def all_of(state):
    agents = [(summarise_agent(state, name), state.agents[name]) for name in state.agents]
    return summarise(state, has_engine=False), agents


def test_every_moment_is_the_same_from_a_checkpoint_as_from_the_first_event(project):
    session = project.find("last")
    assert len(saved(project)) == project.store.length(session) // EVERY
    for record, state in history(project.store.lines(session)):
        assert all_of(state_at(project.store, session, record.seq)) == all_of(state)


def test_no_event_before_a_checkpoint_is_read(project, monkeypatch):
    session, read, numbers = project.find("last"), Record.read, []
    monkeypatch.setattr(Record, "read", lambda *args: numbers.append(args[1]) or read(*args))
    assert state_at(project.store, session, 4 * EVERY).seq == 4 * EVERY
    assert numbers == []


def test_a_fork_from_a_checkpoint_runs_on_after_its_parent_is_deleted(project, bench):
    parent = project.find("last")
    bench.cli("fork", parent, "--at", bench.events("task.landed")[0]["seq"])
    bench.cli("delete", parent)
    assert not saved(project)
    bench.cli("show", "last")
    assert saved(project)
    assert set(statuses(bench.resume()).values()) == {"landed"}
    bench.verify()


def test_damaged_checkpoints_are_passed_over_and_gc_removes_them(project, bench):
    summary = bench.json("show", "last")
    for number, path in enumerate(saved(project)):
        path.write_bytes(path.read_bytes()[: number * 20])
    assert bench.json("show", "last") == summary
    bench.cli("gc")
    assert not saved(project)
    assert bench.json("show", "last") == summary
