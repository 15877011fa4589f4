"""`sessions` prints what `show` does, from saved summaries where those are current."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.scripts import ONE_TASK
from workbench import Project
from workbench.sessions.log.journal import Journal
from workbench.workspace.git import Git
from workbench.workspace.history import Comparison, count_ahead, count_all_ahead
from workbench.workspace.repository import Repository

pytestmark = pytest.mark.thorough


@pytest.fixture
def finished(bench, model):
    model.script = ONE_TASK
    bench.run()
    return bench


def assert_listed_as_shown(bench):
    listed = bench.json("sessions")
    assert listed and listed == [bench.json("show", row["session"]) for row in listed]
    return listed


@pytest.mark.smoke
def test_no_log_is_folded_even_the_first_time_or_after_gc(finished, monkeypatch):
    finished.cli("apply", "last")
    Project.open(finished.root).session("last").fork(at=3)
    finished.cli("gc")
    monkeypatch.setattr(Journal, "__init__", lambda *_: pytest.fail("A log was folded."))
    assert len(finished.json("sessions")) == 2


def test_new_events_and_new_commits_are_seen(finished):
    finished.cli("say", "last", "Again.", "--agent", "coder:a")
    finished.commit({"new.txt": "new\n"})
    assert assert_listed_as_shown(finished)[0]["behind"] == 1


def test_a_damaged_summary_is_ignored_and_a_deleted_session_leaves_none(finished, home):
    (saved,) = home.glob("state/repositories/*/summaries/*")
    saved.write_bytes(b'{"summary": \xff')
    assert_listed_as_shown(finished)
    finished.cli("delete", "last")
    assert not saved.exists()


def test_a_search_looks_through_names_goals_tasks_messages_and_paths(finished):
    project = Project.open(finished.root)
    session, other = project.session("last"), project.start("Count the zebras")
    session.say("Mind the Straße", agent="coder:a")
    finished.cli("rename", session.id, "My\nfavourite")
    assert "My favourite" in finished.cli("sessions").out
    for text in ("IMPROVE", "Shapes.py", "strasse", "favourite", "mind improve"):
        assert project.sessions(search=text) == [session]
        assert [row["name"] for row in finished.json("sessions", "--search", text)] == [
            "My favourite"
        ]
    assert project.sessions(search="zebra") == [other]
    assert finished.json("sessions", "--search", "CHANGELOG") == []
    session.rename("")
    assert project.sessions(search="favourite") == [] and session.summary().name is None


@pytest.mark.parametrize("way", ["apply", "squash", "staged", "merge", "cherry-pick", "rebase"])
def test_applied_follows_the_users_branch(finished, way):
    project = Project.open(finished.root)
    head = project.session("last").summary().head

    def is_applied():
        assert project.inbox()[0].applied == assert_listed_as_shown(finished)[0]["applied"]
        return project.inbox()[0].applied

    if way != "staged":
        finished.commit({"new.txt": "new\n"})
    assert is_applied() is False
    if way in ("merge", "cherry-pick"):
        finished.git(way, "--no-edit", head)
    else:
        project.session("last").apply(squash=way == "squash", commit=way != "staged")
    if way == "staged":
        finished.git("commit", "-m", "In my words")
    if way == "rebase":
        finished.git("rebase", "HEAD~")
    assert is_applied() is True
    finished.git("reset", "--hard", "HEAD~")
    assert is_applied() is False


def test_a_sync_leaves_work_applied_and_new_work_does_not(finished):
    finished.cli("apply", "last", "--squash")
    finished.commit({"new.txt": "new\n"})
    finished.cli("sync", "last")
    assert finished.resume()["applied"]
    finished.cli("drop", "last", "a")
    assert not finished.resume()["applied"]


def test_git_is_not_run_for_each_session(finished, monkeypatch):
    session, calls, start = Project.open(finished.root).session("last"), [], Git.start
    for _ in range(12):
        session.fork()
    monkeypatch.setattr(Git, "start", lambda *a, **k: calls.append(a) or start(*a, **k))
    assert len(finished.json("sessions", "--search", "shapes")) == 13
    assert len(calls) < 8


def test_a_fork_has_its_own_start_cost_and_name(bench, model):
    model.script = ONE_TASK
    model.cost = 0.01
    bench.run()
    parent = Project.open(bench.root).session("last")
    parent.rename("First")
    fork = parent.fork()
    before, after = parent.summary(), fork.summary()
    assert (after.usage, after.started_at) == (before.own_usage, before.created_at)
    assert (after.own_usage.calls, after.name) == (0, None)
    assert after.created_at == fork.events()[-1].at.isoformat(timespec="seconds")
    now, day = datetime.now(UTC), timedelta(days=1)
    assert before.cost_since(now - day) == pytest.approx(before.usage.cost_usd) != 0
    assert before.cost_since(now + day) == after.cost_since(now - day) == 0


def test_counting_for_all_sessions_at_once_agrees_with_git(bench):
    chance, commits = random.Random(7), [bench.git("rev-parse", "HEAD")]
    for number in range(25):
        parents = {chance.choice(commits[-6:]) for _ in range(0 if number == 20 else 2)}
        links = [word for parent in parents for word in ("-p", parent)]
        commits.append(bench.git("commit-tree", "HEAD^{tree}", "-m", str(number), *links))
    repository = Repository.around(bench.root)
    for names in (commits[8:20], [*commits, "HEAD", "refs/heads/gone"]):
        pairs = [Comparison(name, tuple(chance.choices(names, k=2))) for name in names]
        assert count_all_ahead(repository, pairs) == [count_ahead(repository, p) for p in pairs]
