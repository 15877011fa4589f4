"""Undoing a task, and keeping up with the user's branch."""

import pytest

from tests.support.bench import FILES, statuses
from tests.support.model import edit, finish, plan, task, write
from tests.support.scripts import LOUDER, ONE_TASK, POWER, TWO_TASKS
from workbench.sessions.log.lock import holding, shell_lock
from workbench.sessions.log.store import Store

pytestmark = pytest.mark.thorough


@pytest.mark.smoke
def test_drop_cancels_one_live_task_and_names_its_dependents(bench, model, day):
    model.script = {
        "planner": [
            plan(task("a", "shapes.py"), task("b", "words.py"), task("c", "x", after=["a"]))
        ],
        "coder:a": [day.held(POWER)],
        "coder:b": [day.held(LOUDER)],
    }
    day.begin(asked=["coder:a", "coder:b"])
    assert "These tasks depend on a: c" in bench.cli("drop", "last", "a").out

    assert statuses(day.finish(status=1)) == {"a": "dropped", "b": "landed", "c": "failed"}
    assert bench.landed("shapes.py") == FILES["shapes.py"]


def test_drop_lands_a_tested_revert_of_a_landed_task(bench, model, day):
    model.script = TWO_TASKS | {"coder:b": [day.held(LOUDER)]}
    day.begin(landed=1)
    bench.cli("drop", "last", "a")
    bench.cli("drop", "last", "a", status=2)
    summary = day.finish()

    assert statuses(summary) == {"a": "dropped", "b": "landed"}
    assert bench.git("diff", "--name-only", "main", summary["head"]) == "words.py"
    assert summary["chores"][0]["tested"]
    bench.verify()


def test_a_task_cannot_be_reopened_until_its_revert_is_cancelled(bench, model):
    model.script = ONE_TASK
    session = bench.run()["session"]
    bench.cli("drop", "last", "a")
    say = ("say", "last", "Keep it after all.", "--agent", "coder:a")
    for command in (say, ("shell", "last", "a")):
        assert f"workbench drop {session} revert-a" in bench.cli(*command, status=2).err

    bench.cli("drop", "last", "revert-a")
    bench.cli(*say)
    assert statuses(bench.resume()) == {"a": "landed"}
    assert "side**2" in bench.landed("shapes.py")


def test_a_task_is_not_reverted_while_a_shell_is_open_on_it(bench, model):
    model.script = ONE_TASK
    session = bench.run()["session"]
    with holding(Store(bench.root / ".git/workbench"), shell_lock(session, "a")):
        assert "A shell is open" in bench.cli("drop", "last", "a", status=2).err


def test_a_revert_that_fails_its_tests_lands_nothing(bench, model):
    model.script = {
        "planner": [plan(task("a", "units.py"), task("b", "tests/", after=["a"]))],
        "coder:a": [write("units.py", "METRE = 1\n")],
        "coder:b": [write("tests/test_units.py", "import units\n")],
    }
    head = bench.run()["head"]
    assert "depend on a: b" in bench.cli("drop", "last", "a").out
    summary = bench.resume(status=1)

    assert (summary["head"], statuses(summary)) == (head, {"a": "landed", "b": "landed"})


def test_sync_lands_what_the_users_branch_has_gained(bench, model, day):
    model.script = TWO_TASKS | {"coder:b": [day.held(LOUDER)]}
    day.begin(landed=1)
    moved = bench.commit({"shapes.py": FILES["shapes.py"] + "\n\nSIDES = 4\n"})
    assert bench.json("show", "last")["behind"] == 1
    bench.cli("sync", "last")
    summary = day.finish()

    assert (summary["base"], summary["behind"]) == (moved, 0)
    assert "SIDES" in bench.landed("shapes.py") and "side**2" in bench.landed("shapes.py")
    assert "has not been tested" not in bench.cli("apply", "last").err
    assert bench.git("rev-parse", "HEAD") == summary["head"]
    bench.verify()


def test_sync_gives_a_conflict_to_a_coder(bench, model):
    resolved = FILES["shapes.py"].replace("side * side", "pow(side, 2)")
    model.script = ONE_TASK | {"coder:sync": [finish(), write("shapes.py", resolved)]}
    bench.run()
    moved = bench.commit(
        {"shapes.py": FILES["shapes.py"].replace("side * side", "1 * side * side")}
    )
    bench.cli("sync", "last")
    summary = bench.resume()

    assert "shapes.py" in model.saw("coder:sync", 0)
    assert bench.landed("shapes.py") == resolved
    assert bench.git("rev-parse", summary["head"] + "^2") == moved
    bench.verify()


def test_a_sync_that_fails_its_tests_lands_nothing(bench, model):
    model.script = ONE_TASK | {"coder:a": [edit("words.py", "upper()", 'upper() + "!"')]}
    before = bench.run()
    bench.commit({"tests/test_quiet.py": 'import words\nassert words.shout("a") == "A"\n'})
    bench.cli("sync", "last")
    after = bench.resume(status=1)

    assert (after["base"], after["head"]) == (before["base"], before["head"])


def test_sync_with_nothing_new_queues_nothing(bench, model):
    seq = bench.run()["seq"]
    assert "nothing to sync" in bench.cli("sync", "last").out
    assert bench.json("show", "last")["seq"] == seq


def test_the_agents_of_a_sync_have_no_more_authority_than_any_others(bench, model):
    resolved = write("shapes.py", FILES["shapes.py"])
    model.script = ONE_TASK | {
        "coder:sync": [resolved + write(".workbench/config.toml", "")],
        "tester:sync": [LOUDER],
    }
    bench.run()
    theirs = FILES["shapes.py"].replace("side * side", "1 * side * side")
    moved = bench.commit({"shapes.py": theirs, ".workbench/notes.md": "Mine.\n"})
    bench.cli("sync", "last")
    summary = bench.resume()

    assert bench.git("diff", "--name-only", moved, summary["head"]) == "shapes.py"
    bench.verify()
