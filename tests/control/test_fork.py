"""Fork and merge."""

import pytest

from tests.support.bench import statuses
from tests.support.model import edit, plan, task
from tests.support.scripts import EVENTFUL, FLIPPED, LOUDER, ONE_TASK, POWER, TWO_TASKS
from tests.support.sweeps import sweeping

pytestmark = pytest.mark.thorough


@sweeping(2, sampled_until=70, samples=4)
def test_a_fork_at_any_event_finishes_with_the_same_files(bench, model, instants):
    model.script = EVENTFUL
    parent = bench.run()
    log = bench.events(session=parent["session"])
    replies = [event["seq"] for event in log if event["type"] == "model.replied"]

    for seq in (seq for seq in instants if seq <= len(log)):
        model.requests.clear()
        assert bench.json("fork", parent["session"], "--at", seq)["reason"] == "forked"
        summary = bench.resume()

        assert bench.git("diff", parent["head"], summary["head"]) == "", seq
        # An interrupted command holds back the `finish` in its reply, which takes one more call.
        is_interrupted = log[seq - 1]["type"] == "command.started"
        calls = sum(at > seq for at in replies) + is_interrupted
        assert sum(map(len, model.requests.values())) == calls, seq
        assert bench.events()[:seq] == log[:seq]
        bench.verify()
    assert bench.events(session=parent["session"]) == log
    assert bench.git("rev-parse", parent["branch"]) == parent["head"]


@pytest.mark.smoke
def test_a_fork_copies_nothing(bench, model):
    model.script = ONE_TASK
    parent = bench.run()
    bench.cli("fork", "last", "--at", parent["seq"])
    assert not bench.logged("task.landed", 2)()
    assert len(bench.events("task.landed")) == 1


def test_a_fork_with_another_model_goes_its_own_way_and_diff_shows_where(bench, model):
    model.script = ONE_TASK
    parent = bench.run()["session"]
    before = bench.events("model.replied", agent="coder:a")[0]["seq"] - 1
    model.script = ONE_TASK | {"coder:a": [FLIPPED]}
    child = bench.json("fork", parent, "--at", before, "--model", "openai/other")["session"]
    bench.resume()

    assert model.requests["coder:a"][-1]["model"] == "other"
    shown = bench.cli("diff", parent, child).out
    assert f"share events 1 to {before}" in shown and "+    return height * width" in shown
    assert f"└ {child}" in bench.cli("sessions").out


@pytest.mark.parametrize("seq", [0, -1, 10_000])
def test_a_fork_outside_the_log_is_refused(bench, model, seq):
    last = bench.run()["seq"]
    assert f"1 to {last}" in bench.cli("fork", "last", "--at", seq, status=2).err
    assert len(bench.json("sessions")) == 1


def two_sessions(bench, model, first, second):
    sessions = []
    for turn in (first, second):
        model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": [turn]}
        sessions.append(bench.run()["session"])
    return sessions


def test_merge_makes_a_tested_session_with_two_parents(bench, model):
    parents = two_sessions(bench, model, POWER, FLIPPED + LOUDER)
    merged = bench.json("merge", *parents, "--yes")

    assert merged["parents"] == parents
    assert all(text in bench.landed("shapes.py") for text in ("side**2", "height * width"))
    assert bench.events("task.landed")[0]["data"]["tested"]
    bench.verify()


def test_merge_names_what_is_contested_and_makes_nothing(bench, model):
    parents = two_sessions(bench, model, POWER, edit("shapes.py", "side * side", "pow(side, 2)"))
    assert "shapes.py::square" in bench.cli("merge", *parents, status=1).err
    assert len(bench.json("sessions")) == 2


@pytest.mark.parametrize(("side", "kept"), [("ours", "side**2"), ("theirs", "pow(side, 2)")])
def test_a_merge_keeps_one_side_of_a_conflict_and_all_the_rest(bench, model, side, kept):
    other = edit("shapes.py", "side * side", "pow(side, 2)") + FLIPPED
    parents = two_sessions(bench, model, POWER + LOUDER, other)
    bench.cli("merge", *parents, "--keep", side, "--resolve", status=2)

    bench.json("merge", *parents, "--keep", side, "--yes")

    assert f"return {kept}\n" in bench.landed("shapes.py")
    assert "height * width" in bench.landed("shapes.py")
    assert '"!"' in bench.landed("words.py")
    assert bench.events("task.landed")[0]["data"]["tested"]
    bench.verify()


def test_a_merge_that_fails_its_tests_lands_nothing(bench, model):
    exact = edit("tests/test_basics.py", '.startswith("A")', ' == "A"')
    merged = bench.json("merge", *two_sessions(bench, model, exact, LOUDER), "--yes", status=1)
    assert merged["status"] == "failed"
    assert '"!"' not in bench.landed("words.py")


def test_a_fork_of_a_paused_session_is_steered_apart_from_it(bench, model):
    model.script = TWO_TASKS
    parent = bench.run("--break", "tool=edit_file", status=3)
    bench.cli("fork", "last", "--at", parent["seq"])
    bench.cli("drop", "last", "b")

    assert statuses(bench.resume("--no-break")) == {"a": "landed", "b": "dropped"}
    resumed = bench.resume("--no-break", session=parent["session"])
    assert statuses(resumed) == {"a": "landed", "b": "landed"}
