"""Tasks that are ready together are tested together, and the head is always a tested tree."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.bench import TEST, statuses
from tests.support.forging import Forgery
from tests.support.model import finish, plan, task, write
from tests.support.scripts import ONE_TASK
from tests.support.waiting import files_named, until
from workbench.control.store import ProjectStore
from workbench.events import SettingsChanged
from workbench.workspace.objects import Objects
from workbench.workspace.repository import Repository

pytestmark = pytest.mark.thorough

BREAKS = "assert False, 'broken'\n"


def adding(**contents):
    return {id: write(f"tests/test_{id}.py", content) for id, content in contents.items()}


def harmless(ids):
    return adding(**{id: f"{id} = 1\n" for id in ids})


def queue_up(bench, changes, *flags, repairs=None):
    """Start a run whose tasks all reach the queue, in order, before the first can be tested."""
    ids, gate = list(changes), bench.root.parent / "gate"
    bench.model.script = {"planner": [plan(*(task(id, f"lock:{id}", test="true") for id in ids))]}
    for place, id in enumerate(ids):
        first = (changes[id] + finish()).after(bench.logged("task.ready", place))
        bench.model.script[f"coder:{id}"] = [first, *(repairs or {}).get(id, ())]
    held = f"until [ -e {gate} ]; do sleep 0.02; done; {TEST}"
    engine = bench.start("--test", held, "--sandbox", "off", "--jobs", len(ids), *flags)
    bench.wait_for("task.ready", len(ids))
    gate.touch()
    return engine


def runs(bench):
    """Whose tree each landing check ran on, and whether it passed."""
    checks = (e for e in bench.events("check.finished") if e["data"]["purpose"] == "landing")
    return [(check["task"], check["data"]["passed"]) for check in checks]


@pytest.mark.smoke
def test_eight_tasks_land_on_one_run_and_each_commit_says_how_it_was_tested(bench):
    summary = queue_up(bench, harmless("abcdefgh")).wait().json
    assert runs(bench) == [("h", True)]
    commits = bench.git("rev-list", "--reverse", f"main..{summary['branch']}").split()
    assert commits == [commit for task in summary["tasks"] for commit in task["commits"]]
    assert all(task["tested"] for task in summary["tasks"])
    said = ["Tested: in a batch" in bench.git("show", "-s", commit) for commit in commits]
    assert said == [True] * 7 + [False]
    assert bench.verify()["batched_commits"] == commits[:7]
    assert "7 passed only as part of a batch" in bench.cli("replay", "last").out
    assert bench.json("why", "tests/test_c.py:1", "--session", "last")["task"] == "c"

    heads = bench.git("reflog", "--format=%H", summary["branch"]).split()
    assert set(heads) == {summary["base"], summary["head"]}

    inside = bench.events("task.landed")[2]["seq"]
    assert bench.json("fork", "last", "--at", inside)["head"] == summary["head"]
    bench.verify()


def test_halving_finds_the_task_that_breaks_a_batch_and_only_that_one_goes_back(bench):
    mended = [write("tests/test_f.py", "f = 1\n").after(bench.logged("task.landed", 7))]
    changes = harmless("abcdefgh") | adding(f=BREAKS)
    summary = queue_up(bench, changes, repairs={"f": mended}).wait().json
    halving = [("h", False), ("d", True), ("f", False), ("e", True)]
    assert runs(bench) == [*halving, ("h", True), ("f", True)]
    assert [event["task"] for event in bench.events("landing.refused")] == ["f"]
    assert "broken" in bench.model.saw("coder:f")
    assert set(statuses(summary).values()) == {"landed"}
    bench.verify()


def test_a_failing_lint_is_halved_like_a_failing_test(bench):
    bench.commit({".workbench/config.toml": 'checks = ["! grep -r TODO tests"]'})
    mended = [write("tests/test_b.py", "b = 1\n").after(bench.logged("task.landed", 2))]
    changes = harmless("abc") | adding(b="# TODO\n")
    queue_up(bench, changes, "--trust", repairs={"b": mended}).wait()
    assert [event["task"] for event in bench.events("task.landed")] == ["a", "c", "b"]
    bench.verify()


def test_a_batch_of_one_tests_every_commit(bench):
    bench.commit({".workbench/config.toml": "landing_batch = 1"})
    queue_up(bench, harmless("abc")).wait()
    assert runs(bench) == [("a", True), ("b", True), ("c", True)]
    assert bench.verify()["batched_commits"] == []


def test_nothing_is_batched_while_the_suite_fails_on_the_head(bench):
    bench.commit({"tests/test_old.py": BREAKS})
    queue_up(bench, harmless("ab")).wait()
    assert not any("onto" in event["data"] for event in bench.events("landing.prepared"))
    bench.verify()


def test_those_behind_a_dropped_task_are_merged_again_without_it(bench):
    queue_up(bench, harmless("abc")).wait()
    bench.cli("fork", "last", "--at", bench.events("task.landed")[0]["seq"] - 1)
    bench.cli("drop", "last", "b")
    assert statuses(bench.resume()) == {"a": "landed", "b": "dropped", "c": "landed"}
    assert runs(bench) == [("c", True), ("c", True)]
    assert bench.landed("tests/test_b.py") is None
    bench.verify()


def test_a_task_that_does_not_merge_onto_one_that_then_fails_still_lands(bench):
    bench.commit(
        {"tools.py": "import os\n\n\ndef first():\n    pass\n\n\ndef second():\n    pass\n"}
    )
    removes = write("tools.py", "def first():\n    pass\n\n\ndef second():\n    pass\n")
    uses = write(
        "tools.py", "import os\n\n\ndef first():\n    pass\n\n\ndef second():\n    os.sync()\n"
    )
    changes = {"a": removes + adding(a=BREAKS)["a"], "b": uses}
    gives_up = [finish(passed=False).after(bench.logged("task.landed"))]
    summary = queue_up(bench, changes, repairs={"a": gives_up}).wait(1).json
    assert [event["task"] for event in bench.events("landing.deferred")] == ["b"]
    assert [event["task"] for event in bench.events("landing.refused")] == ["a"]
    assert statuses(summary) == {"a": "failed", "b": "landed"}
    bench.verify()


@pytest.fixture
def forgery(bench):
    queue_up(bench, harmless("abc")).wait()
    lines = bench.cli("log", "last", "--json").out.splitlines()
    return Forgery(ProjectStore(Repository.around(bench.root)).repository.objects, lines)


def test_replay_refuses_a_batch_that_stops_short_of_its_tested_tree(forgery):
    last = forgery.find("task.landed", task="c")
    last |= {"type": "task.dropped", "data": {}}
    assert "ends before the tree" in forgery.problems(last)[0]
    del forgery.events[last["seq"] - 1 :]
    assert "ends before the tree" in forgery.problems(forgery.events[-1])[0]


def test_a_fork_in_a_batch_that_is_cut_short_is_refused(bench):
    queue_up(bench, harmless("ab")).wait()
    first = bench.events("task.landed")[0]["seq"]
    with closing(sqlite3.connect(bench.root / ".git/workbench/sessions.db")) as db, db:
        db.execute("delete from events where seq > ?", [first])
    assert "has no event" in bench.cli("fork", "last", "--at", first, status=2).err


def test_dropping_the_task_that_hangs_a_batch_frees_the_queue(bench):
    hangs = adding(b="import time\nopen('hanging', 'w').close()\ntime.sleep(1000)\n")
    engine = queue_up(bench, harmless("abc") | hangs)
    until(lambda: files_named("hanging", bench.root.parent))
    bench.cli("drop", "last", "b")
    assert statuses(engine.wait().json) == {"a": "landed", "b": "dropped", "c": "landed"}


def test_a_command_that_differs_by_task_is_run_for_each(bench):
    bench.commit({".workbench/config.toml": 'checks = ["test -e tests/test_$WORKBENCH_TASK.py"]'})
    queue_up(bench, harmless("ab"), "--trust").wait()
    assert runs(bench) == [("a", True), ("a", True), ("b", True), ("b", True)]


def test_a_landing_is_tested_again_if_the_command_changes_as_it_is_committed(bench, monkeypatch):
    write_commit, changed = Objects.write_commit, []

    def overtaken(objects, *arguments):
        if not changed:
            changed.append(journal := ProjectStore(Repository.around(bench.root)).open("last"))
            settings = journal.state.settings.model_copy(update={"test": "true"})
            journal.append(SettingsChanged(settings=settings))
        return write_commit(objects, *arguments)

    monkeypatch.setattr(Objects, "write_commit", overtaken)
    bench.model.script = ONE_TASK
    bench.run()
    (seq,) = bench.events("task.landed")[0]["data"]["checks"]
    assert bench.events()[seq - 1]["data"]["command"] == "true"
    bench.verify()
