"""`sessions` prints what `show` does, from saved summaries where those are current."""

import random

import pytest

from tests.support.scripts import ONE_TASK
from workbench import Project
from workbench.sessions.log.journal import Journal
from workbench.workspace.history import Comparison, count_ahead, count_all_ahead
from workbench.workspace.repository import Repository


@pytest.fixture
def finished(bench, model):
    model.script = ONE_TASK
    bench.run()
    return bench


def assert_listed_as_shown(bench):
    listed = bench.json("sessions")
    assert listed and listed == [bench.json("show", row["session"]) for row in listed]
    return listed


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
