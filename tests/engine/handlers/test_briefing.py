"""What an agent is told when it starts on a stage."""

import pytest

from tests.support.bench import TEST
from tests.support.model import call, edit, finish, plan, task, write
from tests.support.runbooks import OWN_CONTEXT, run_book
from tests.support.scripts import MENDED, ONE_TASK, POWER, TWO_TASKS, WRONG
from tests.support.suites import SUITE, UNITTEST

pytestmark = pytest.mark.thorough


@pytest.mark.smoke
def test_the_tester_gets_the_diff_and_the_result_of_the_tests(bench, model):
    model.script = ONE_TASK
    bench.run("--test", "echo checked-$((6*7))")

    told = model.saw("tester:a", 0)
    assert "+    return side**2" in told and "has passed on these files" in told
    assert "checked-42" in told
    assert len(bench.events("check.finished", task="a")) == 1


def test_the_tester_gets_the_count_of_a_report_in_place_of_the_output(bench, model):
    bench.commit({"test_shapes.py": SUITE})
    model.script = ONE_TASK
    bench.run("--test", UNITTEST)
    assert "(2 tests: 2 passed)" in model.saw("tester:a") and "Ran 2" not in model.saw("tester:a")


def test_a_coder_is_not_told_that_failing_tests_have_passed(bench, model):
    model.script = ONE_TASK | {"coder:a": [WRONG + finish(), MENDED + finish()]}
    bench.run()
    assert "square is wrong" in model.saw("coder:a") and "has passed" not in model.saw("coder:a")


def test_the_discussion_reaches_agents_that_do_not_inherit_it(bench, model):
    question = call("ask_user", question="Which power?")
    model.script = ONE_TASK | {
        "planner": [finish("Option A is a power."), question, *ONE_TASK["planner"]]
    }
    run_book(bench, OWN_CONTEXT, goal="What are the options?")
    bench.cli("run", "Go with A.", "--in", "last", status=3)
    bench.cli("answer", "last", "The second.")
    bench.resume()

    said = ("What are the options?", "Option A is a power.", "Which power?", "The second.")
    assert [text for text in said if text not in model.saw("coder:a", 0)] == []


def test_the_discussion_of_finished_work_is_left_out(bench, model):
    model.script = TWO_TASKS | {
        "planner": [plan(task("a", "shapes.py")), plan(task("b", "words.py"))]
    }
    bench.run(goal="Mend the square")
    bench.run("--in", "last", goal="Shout louder")
    assert "Mend the square" not in model.saw("tester:b")


def test_a_briefing_has_no_internal_names(bench, model):
    changes = (
        edit("shapes.py", "Areas.", "Areas of shapes.")
        + write("CHANGELOG.md", "# Changes\n\n- The first version.\n- A power.\n")
        + WRONG
    )
    model.script = {
        "planner": [plan(task("a", "shapes.py::square"))],
        "coder:a": [changes + finish(), MENDED + finish()],
    }
    bench.run()

    told = model.saw("coder:a")
    assert "the top-level statements of shapes.py" in told
    assert "(top)" not in told and "(inserted lines)" not in told


def test_the_planner_is_told_the_rules_for_a_change_that_it_makes_itself(bench, model):
    model.script = ONE_TASK | {"coder:a": [POWER]}
    bench.run("--runbook", "refactor")

    told = model.saw("planner")
    assert "The existing tests must pass unchanged." in told and f"`{TEST}`" in told
    assert "can `skip`" not in told
