"""A command's change, when it goes beyond its task's claims or meets another task's."""

import pytest

from tests.support.bench import statuses
from tests.support.model import call, edit, finish, plan, run, task, write
from tests.support.scripts import FLIPPED, LOUDER, POWER

pytestmark = pytest.mark.thorough

BOTH = {"a": "landed", "b": "landed"}


def contested(bench, model, holder, *turns):
    """Task a holds words.py until task b has had to wait for it."""
    model.script = {
        "planner": [plan(task("a", "words.py", "shapes.py"), task("b", "b.txt"))],
        "coder:a": [holder.after(bench.logged("intent.queued"))],
        "coder:b": list(turns),
    }
    assert statuses(bench.run()) == BOTH
    bench.verify()


@pytest.mark.smoke
def test_a_change_that_still_merges_is_applied_after_the_wait_with_no_model_call(bench, model):
    command = run("sed -i 's/width \\* height/height * width/' shapes.py; echo done-$((6*7))")
    contested(bench, model, POWER, command + write("b.txt", "b") + finish())

    assert "side**2" in bench.landed("shapes.py") and "height * width" in bench.landed("shapes.py")
    assert bench.landed("b.txt") == "b"
    assert len(model.requests["coder:b"]) == len(bench.events("command.started")) == 1
    assert "done-42" in bench.events("tool.finished", task="b")[0]["data"]["result"]


def test_a_failed_command_is_still_a_failure_when_its_change_is_applied(bench, model):
    contested(bench, model, POWER, run("echo 'X = 1' >> words.py; false") + finish())
    assert model.results("coder:b")[-1].startswith("Not finished")
    assert "Other work has landed" in model.saw("coder:b") and "X = 1" in bench.landed("words.py")


def test_if_it_conflicts_the_notice_comes_first_and_names_the_files(bench, model):
    contested(
        bench, model, LOUDER, run("sed -i s/upper/title/ words.py; touch b.txt; echo 30 passed")
    )

    (result,) = model.results("coder:b")
    assert result.startswith("This change was not applied.")
    assert result.index("undone: b.txt, words.py") < result.index("30 passed")
    assert "title" not in bench.landed("words.py")


def test_a_refused_command_says_so_before_its_output(bench, model):
    command = run("echo 'X = 1' >> words.py; echo 30 passed")
    model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": [command]}
    bench.run("--undeclared", "deny")
    assert model.results("coder:a")[0].startswith("Refused.")


def test_a_command_that_changes_other_symbols_says_so(bench, model):
    turns = run("sed -i 's/ \\* /*/' shapes.py"), run("sed -i 's/side\\*side/side**2/' shapes.py")
    model.script = {"planner": [plan(task("a", "shapes.py::square"))], "coder:a": list(turns)}
    bench.run()

    wide, narrow = model.results("coder:a")
    assert "more than your task was planned to: shapes.py::rectangle." in wide
    assert "planned" not in narrow


def test_a_grown_claim_ends_when_its_change_is_undone(bench, model):
    undo = edit("shapes.py", "height * width", "width * height")
    model.script = {
        "planner": [plan(task("a", "shapes.py::square"), task("b", "b.txt"))],
        "coder:a": [FLIPPED, POWER + undo, finish().after(bench.logged("task.landed"))],
        "coder:b": [FLIPPED.after(bench.logged("intent.narrowed"))],
    }
    assert statuses(bench.run()) == BOTH

    (narrowed,) = bench.events("intent.narrowed")
    assert narrowed["data"]["removed"] == [{"resource": "shapes.py::rectangle", "mode": "shared"}]
    assert not bench.events("intent.queued")
    bench.verify()


def test_a_claim_that_was_planned_or_asked_for_stays(bench, model):
    ask = call("amend_intent", writes=["words.py"], reason="It is next.")
    turns = ask, POWER, LOUDER, run("git checkout shapes.py words.py")
    model.script = {"planner": [plan(task("a", "shapes.py::square"))], "coder:a": list(turns)}
    bench.run()
    assert not bench.events("intent.narrowed")
