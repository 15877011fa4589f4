"""Best of N, when the base fails, other tasks are in the way, or the user steps in."""

from types import SimpleNamespace

import pytest

from tests.support.bench import PYTHON, statuses
from tests.support.candidates import LONG, NEGATIVE, PLAN, SAFE, run, winner
from tests.support.guest import POWERED, Guest
from tests.support.model import call, edit, finish, plan, task, write
from tests.support.scripts import FLIPPED, LOUDER, POWER, WRONG
from workbench.control.store import ProjectStore
from workbench.sessions.log import checkpoints
from workbench.sessions.log.journal import history, state_at
from workbench.sessions.scheduler import candidates
from workbench.sessions.state import agents
from workbench.workspace.repository import Repository

pytestmark = pytest.mark.thorough

SIGN = "from shapes import square\nassert square(-2) == 0\n"
CASES = """\
import unittest
from shapes import square


class Squares(unittest.TestCase):
    def test_negative(self):
        self.assertEqual(square(-2), 0)

    def test_positive(self):
        self.assertEqual(square(2), 4)
"""
TWO = [plan(task("a", "shapes.py", "tests/"), task("b", "words.py"))]
CONTESTED = edit("words.py", "def shout(text)", "def shout(text='')")


def results(summary):
    return [each["result"] for each in summary["tasks"][0]["candidates"]]


@pytest.mark.smoke
def test_a_fix_for_a_test_that_fails_on_the_base_outranks_a_smaller_change(bench, model):
    bench.commit({"test_squares.py": CASES})
    summary = run(bench, model, POWER, SAFE, flags=("--test", f"{PYTHON} -m unittest"))
    assert results(summary) == ["passes, leaves 1 old failure, 2 lines", "passes, 3 lines"]
    assert winner(summary) == 2


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        (f"{PYTHON} sign.py", ["fails the suite", "passes, 3 lines"]),
        (None, ["passes, leaves 1 old failure, 2 lines", "passes, leaves 1 old failure, 3 lines"]),
    ],
    ids=["the task's test", "no other test"],
)
def test_a_suite_that_fails_with_no_report_decides_nothing(bench, model, test, expected):
    bench.commit({"tests/test_broken.py": "assert False", "sign.py": SIGN})
    planned = [plan(task("a", "shapes.py", "tests/", test=test))]
    assert results(run(bench, model, POWER, SAFE + NEGATIVE, planner=planned)) == expected


def test_with_no_test_command_the_smaller_change_wins(bench, model):
    bench.git("rm", "-r", "tests")
    bench.commit({})
    model.script = {"coder:change#1": [LONG], "coder:change#2": [POWER]}
    summary = bench.json("run", "Go", "--runbook", "quick", "--best-of", 2, "--yes")
    assert winner(summary) == 2 and not bench.events("check.finished")
    bench.verify()


def test_in_a_bugfix_the_test_that_shows_the_bug_wins(bench, model):
    harmless = write("tests/test_sign.py", "assert True\n")
    model.script = PLAN | {"tester:a#1": [harmless], "tester:a#2": [NEGATIVE], "coder:a": [SAFE]}
    assert winner(bench.run("--runbook", "bugfix", "--best-of", 2)) == 2
    assert bench.landed("tests/test_sign.py") == SIGN
    bench.verify()


def test_a_candidate_that_changes_nothing_does_not_hurry_the_others(bench, model, monkeypatch):
    monkeypatch.setattr(candidates, "MIN_STEP_SECONDS", 0)
    limits = []

    def step_time_limit(state, scope):
        if scope in state.candidates and state.tasks["a"].candidates[0].has_passed:
            limits.append(candidates.step_time_limit(state, scope))

    monkeypatch.setattr("workbench.engine.loop.step_time_limit", step_time_limit)
    assert winner(run(bench, model, finish(), POWER.after(lambda: limits))) == 2
    assert limits[0] is None


def test_tests_from_a_later_head_do_not_count_against_a_candidate(bench, model):
    louder = write("tests/test_loud.py", "from words import shout\nassert shout('a') == 'A!'\n")
    more = {
        "planner": TWO,
        "coder:a#1": [POWER],
        "coder:a#2": [CONTESTED.after(bench.logged("candidate.measured")), LONG + louder],
        "coder:b#1": [LOUDER.after(bench.logged("intent.queued", task="a"))],
    }
    summary = run(bench, model, POWER, LONG, **more)
    first, second = summary["tasks"][0]["candidates"]
    assert first["base"] != second["base"]
    assert results(summary) == ["passes, 2 lines", "passes, 3 lines"]


def test_candidates_go_on_after_their_task_has_yielded_in_a_deadlock(bench, model):
    more = {
        "planner": [plan(task("a", "shapes.py"), task("b", "words.py"))],
        "coder:a#1": [LOUDER.after(model.asked("coder:b#2")), LOUDER],
        "coder:b#1": [FLIPPED, FLIPPED],
        "coder:b#2": [CONTESTED.after(bench.logged("intent.yielded")) + WRONG + finish()],
    }
    summary = run(bench, model, LOUDER, finish(), **more)
    assert statuses(summary) == {"a": "landed", "b": "landed"}
    assert "height * width" in bench.landed("shapes.py") and "!" in bench.landed("words.py")


def test_candidates_of_tasks_that_share_a_function(bench, model):
    shared = [plan(*(task(id, shares=["shapes.py::square"]) for id in "ab"))]
    guard = edit("shapes.py", "def square(side):\n", "def square(side):\n    assert side\n")
    late = POWER.after(bench.logged("task.landed", task="b"))
    summary = run(bench, model, late, LONG, planner=shared, **{"coder:b#2": [guard]})
    assert statuses(summary) == {"a": "landed", "b": "landed"}
    assert "    assert side\n    return side**2" in bench.landed("shapes.py")


def test_a_choice_ends_the_wait_for_a_claim_that_only_a_loser_wants(bench, model):
    asking = [call("ask_user", question="Which?")]
    model.script = {"planner": TWO, "coder:a#1": [POWER], "coder:b#1": asking}
    model.script["coder:a#2"] = [CONTESTED.after(model.asked("coder:b#1"))]
    bench.run("--best-of", 2, status=3)
    bench.cli("choose", "last", "a", 1)
    assert statuses(bench.resume(status=3)) == {"a": "landed", "b": "running"}
    bench.verify()


@pytest.mark.parametrize("event", ["task.ready", "landing.prepared"])
def test_a_choice_in_the_merge_queue_is_what_lands(bench, model, event):
    run(bench, model, POWER, LONG, flags=("--break", f"event={event}"), status=3)
    bench.cli("choose", "last", "a", 2)
    assert winner(bench.resume("--no-break")) == 2 and "area" in bench.landed("shapes.py")
    bench.verify()


@pytest.mark.parametrize("event", ["tasks.added", "candidates.started"])
def test_the_winner_reads_a_message_to_the_tasks_coder(bench, model, event):
    run(bench, model, POWER, LONG, flags=("--break", f"event={event}"), status=3)
    bench.cli("say", "last", "Mind the sign.", "--agent", "coder:a")
    bench.resume("--no-break")
    assert "Mind the sign." in model.saw("coder:a")


def test_a_message_that_comes_as_a_candidate_finishes_is_read_and_checkpointed(
    bench, model, monkeypatch
):
    monkeypatch.setattr(checkpoints, "EVERY", 5)
    monkeypatch.setattr(agents, "_RECENT", 1)
    run(
        bench,
        model,
        POWER + finish(),
        LONG,
        flags=("--break", "tool=finish,agent=coder:a#1"),
        status=3,
    )
    bench.cli("say", "last", "Mind the sign.", "--agent", "coder:a#1")
    assert winner(bench.resume("--no-break")) == 1
    assert "Mind the sign." in model.saw("coder:a")

    project = ProjectStore(Repository.around(bench.root))
    session = project.find("last")
    for record, state in history(project.store.lines(session)):
        assert dict(state_at(project.store, session, record.seq).agents) == dict(state.agents)


def test_an_edit_in_a_shell_is_merged_into_the_winner(bench, model, tmp_path, monkeypatch):
    run(bench, model, POWER, LONG, flags=("--break", "event=candidate.measured"), status=3)
    (shell := tmp_path / "shell").write_text("#!/bin/sh\nsed -i 's/Areas/Sizes/' shapes.py\n")
    shell.chmod(0o755)
    monkeypatch.setenv("SHELL", str(shell))
    bench.cli("shell", "last", "a")
    bench.resume("--no-break")
    assert "Sizes" in bench.landed("shapes.py") and "side**2" in bench.landed("shapes.py")
    bench.verify()


def test_a_new_plan_that_reuses_a_failed_id_has_new_candidates(bench, model):
    def second_time(turn):
        turns = iter([finish("No way.", passed=False), turn + finish()])
        return lambda _: next(turns)

    more = {"coder:a#1": second_time(LONG), "coder:a#2": second_time(POWER)}
    summary = run(bench, model, LONG, POWER, planner=PLAN["planner"] * 2, **more)
    assert winner(summary) == 2 and len(summary["tasks"][0]["candidates"]) == 2
    assert bench.json("why", "shapes.py:5", "--session", "last")["agent"] == "coder:a#2"
    assert "coder" in bench.cli("stats").out


def test_a_hosted_candidate_that_keeps_working_is_not_stalled(
    bench, model, home, tmp_path, monkeypatch
):
    guest = Guest(tmp_path / "guest", home)
    steps = [["write", "tests/notes.py", f"n = {n}\n"] for n in range(6)]
    guest.play({"coder:a#2": [[*steps, POWERED]]}, roles=['"coder#2"'])
    # Each of its steps takes a second, and one step may take two.
    clock = SimpleNamespace(monotonic=lambda: len(guest.noted("write", "coder:a#2")))
    monkeypatch.setattr("workbench.engine.loop.time", clock)
    monkeypatch.setattr(
        "workbench.engine.loop.step_time_limit",
        lambda _, scope: 2 if str(scope).endswith("#2") else None,
    )
    summary = run(bench, model, LONG, finish(), **{"tester:a": [finish("Again.", passed=False)]})
    assert winner(summary) == 2 and "side**2" in bench.landed("shapes.py")
    assert "Again." in guest.noted("prompt")[0]
