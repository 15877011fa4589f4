"""The claim plane at work: agents share a file, and never meet a merge conflict."""

import asyncio

import pytest

from tests.support.bench import FILES, statuses
from tests.support.model import call, edit, finish, plan, run, task, write
from tests.support.scripts import FLIPPED, LOUDER, POWER
from workbench.engine import dispatch
from workbench.engine.handlers.tools import call_tool
from workbench.events import TaskScope
from workbench.sessions.scheduler.effects import CallTool

pytestmark = pytest.mark.thorough

SQUARE, RECTANGLE = task("a", "shapes.py::square"), task("b", "shapes.py::rectangle")
BOTH = {"a": "landed", "b": "landed"}


def growing(name, imported):
    """An import, a new function and a changelog line, each where the other task puts its own."""
    return (
        edit("shapes.py", '"""Areas."""\n', f'"""Areas."""\n\nfrom math import {imported}\n')
        + edit("shapes.py", "height\n", f"height\n\n\ndef {name}(r):\n    return {imported} * r\n")
        + edit("CHANGELOG.md", "# Changes\n\n", f"# Changes\n\n- Add {name}.\n")
    )


@pytest.mark.smoke
def test_additions_at_the_same_spots_land_side_by_side(bench, model):
    model.script = {
        "planner": [plan(task("a", "shapes.py::arc"), task("b", "shapes.py::ring"))],
        "coder:a": [growing("arc", "pi"), finish().after(model.asked("coder:b", 2))],
        "coder:b": [growing("ring", "tau"), finish().after(model.asked("coder:a", 2))],
    }
    assert statuses(bench.run("--undeclared", "deny")) == BOTH

    assert not bench.events("intent.queued") and not bench.events("write.refused")
    shapes = {}
    exec(bench.landed("shapes.py"), shapes)
    assert shapes["ring"](1) == 2 * shapes["arc"](1)
    assert bench.landed("CHANGELOG.md").count("- Add") == 2
    bench.verify()


@pytest.mark.smoke
def test_a_contested_write_waits_and_is_shown_what_changed(bench, model):
    model.script = {
        "planner": [plan(SQUARE, RECTANGLE)],
        "coder:a": [POWER.after(bench.logged("intent.queued", task="b"))],
        "coder:b": [
            FLIPPED + edit("shapes.py", "side * side", "abs(side * side)"),
            edit("shapes.py", "side**2", "abs(side**2)"),
        ],
    }
    assert statuses(bench.run()) == BOTH

    refusal = model.results("coder:b")[1]
    assert "task a holds shapes.py::square" in refusal and "+    return side**2" in refusal
    assert all(text in bench.landed("shapes.py") for text in ("abs(side**2)", "height * width"))
    bench.verify()


def test_a_write_over_a_landing_that_the_task_has_not_seen_is_not_applied(bench, model):
    late = edit("shapes.py", "side * side", "side * side * 1")
    model.script = {
        "planner": [plan(SQUARE, RECTANGLE)],
        "coder:a": [POWER.after(model.asked("coder:b"))],
        "coder:b": [late.after(bench.logged("task.landed", task="a"))],
    }
    assert statuses(bench.run()) == BOTH

    assert "task a has landed a change to shapes.py::square" in model.results("coder:b")[0]
    assert "side**2\n" in bench.landed("shapes.py")


@pytest.mark.smoke
def test_in_a_deadlock_the_later_task_yields_and_its_work_is_carried_over(bench, model):
    into_square = edit("shapes.py", "def square(side)", "def square(side=1)")
    into_rectangle = edit("shapes.py", "(width, height)", "(width, height=1)")
    model.script = {
        "planner": [plan(SQUARE, RECTANGLE)],
        "coder:a": [POWER + into_rectangle.after(model.asked("coder:b")), into_rectangle],
        "coder:b": [LOUDER + into_square, into_square],
    }
    assert statuses(bench.run()) == BOTH

    assert [event["task"] for event in bench.events("intent.yielded")] == ["b"]
    assert all(text in bench.landed("shapes.py") for text in ("side=1", "height=1", "side**2"))
    assert '"!"' in bench.landed("words.py")
    bench.verify()


def test_a_changed_premise_is_shown_before_the_next_model_call(bench, model):
    look = call("read_file", path="words.py").after(bench.logged("task.landed", task="a"))
    model.script = {
        "planner": [plan(SQUARE, task("b", "words.py", reads=["shapes.py::square"]))],
        "coder:a": [POWER.after(model.asked("coder:b"))],
        "coder:b": [look, LOUDER],
    }
    assert statuses(bench.run()) == BOTH
    assert "side**2" not in model.saw("coder:b", 0)
    assert "+    return side**2" in model.saw("coder:b", 1)


def test_an_uncontested_undeclared_write_grows_the_intent(bench, model):
    model.script = {"planner": [plan(SQUARE)], "coder:a": [LOUDER]}
    bench.run()

    (amended,) = bench.events("intent.amended")
    assert amended["data"] == {
        "version": 2,
        "added": [{"resource": "words.py::shout", "mode": "shared"}],
    }


def test_deny_refuses_all_but_the_declared_and_the_contingent(bench, model):
    model.script = {
        "planner": [plan(SQUARE | {"may_write": ["words.py"]})],
        "coder:a": [POWER + FLIPPED + LOUDER + call("amend_intent", writes=["x.py"], reason="Why")],
    }
    bench.run("--undeclared", "deny")

    refused = ["Refused" in result for result in model.results("coder:a")]
    assert refused == [False, True, False, True]
    assert "width * height" in bench.landed("shapes.py")


@pytest.mark.parametrize("word", ["--yes", "--no"])
def test_ask_puts_an_undeclared_write_to_the_user(bench, model, word):
    model.script = {"planner": [plan(SQUARE)], "coder:a": [LOUDER]}
    assert "words.py::shout" in bench.run("--undeclared", "ask", status=3)["question"]

    bench.cli("answer", "last", word)
    bench.resume()
    assert ('"!"' in bench.landed("words.py")) == (word == "--yes")


@pytest.mark.smoke
def test_a_commands_whole_change_is_undone_if_any_part_is_refused(bench, model):
    command = "sed -i 's/side \\* side/side**2/' shapes.py; echo x > extra.txt"
    model.script = {"planner": [plan(SQUARE)], "coder:a": [run(command), run("git status -s")]}
    summary = bench.run("--undeclared", "deny")

    assert summary["head"] == summary["base"]
    assert "extra.txt" in model.results("coder:a")[0]
    assert "extra.txt" not in model.results("coder:a")[1]
    (refused,) = bench.events("write.refused")
    assert bench.git("show", refused["data"]["change"]["tree"] + ":extra.txt") == "x"


def test_protected_and_ignored_paths_are_never_granted_by_growth(bench, model):
    bench.commit({".workbench/config.toml": 'protected = ["words.py"]\n'})
    writes = [write(path, "x") for path in (".workbench/config.toml", ".git/config", "build/x")]
    model.script = {"planner": [plan(SQUARE)], "coder:a": [LOUDER, *writes]}
    summary = bench.run()

    assert summary["head"] == summary["base"]
    assert [event["data"]["ok"] for event in bench.events("tool.finished")][1:5] == [False] * 4


def test_a_typo_warns_and_does_not_widen_the_claim(bench, model):
    typo = edit("shapes.py", "side * side", "(side * side")
    model.script = {
        "planner": [plan(SQUARE)],
        "coder:a": [typo, edit("shapes.py", "(side * side", "(side * side)")],
    }
    assert statuses(bench.run("--undeclared", "deny")) == {"a": "landed"}
    assert "syntax error" in model.results("coder:a")[0]
    assert not bench.events("write.refused")


def test_a_named_lock_keeps_tasks_apart(bench, model):
    model.script = {"planner": [plan(task("a", "x", "lock:db"), task("b", "y", "lock:db"))]}
    bench.run()

    (admitted,) = bench.events("intent.admitted", task="b")
    assert admitted["seq"] > bench.events("task.landed", task="a")[0]["seq"]


def test_a_step_that_hangs_loses_its_lease_and_the_waiter_is_served(bench, model, monkeypatch):
    lease, hung = dispatch.lease, []

    def is_first_edit(effect):
        return effect.scope == TaskScope("a") and isinstance(effect, CallTool) and not hung

    async def hangs_at_first(context, effect):
        if is_first_edit(effect):
            hung.append(True)
            await asyncio.Future()
        return await call_tool(context, effect)

    def short_at_first(state, effect):
        return 0 if is_first_edit(effect) else lease(state, effect)

    monkeypatch.setitem(dispatch._HANDLERS, CallTool, hangs_at_first)
    monkeypatch.setattr("workbench.engine.loop.lease", short_at_first)
    model.script = {
        "planner": [plan(task("a", "shapes.py"), task("b", "shapes.py"))],
        "coder:a": [POWER],
        "coder:b": [FLIPPED],
    }
    assert statuses(bench.run()) == BOTH

    assert bench.events("intent.yielded")[0]["data"]["cause"] == "lease"
    assert [event["task"] for event in bench.events("task.landed")] == ["b", "a"]
    tokens = [event["data"]["token"] for event in bench.events("intent.admitted")]
    assert tokens == [1, 2, 3]
    assert bench.landed("shapes.py") == FILES["shapes.py"].replace(
        "side * side", "side**2"
    ).replace("width * height", "height * width")


def test_a_write_that_ends_after_its_grant_is_withdrawn_is_refused(bench, model, monkeypatch):
    async def dropped_meanwhile(context, effect):
        outcome = await call_tool(context, effect)
        if effect.call.name == "edit_file":
            bench.spawn("drop", "last", "a").wait()
        return outcome

    monkeypatch.setitem(dispatch._HANDLERS, CallTool, dropped_meanwhile)
    model.script = {"planner": [plan(SQUARE)], "coder:a": [POWER]}
    assert statuses(bench.run()) == {"a": "dropped"}

    (refused,) = bench.events("write.refused")
    assert "withdrawn" in refused["data"]["reason"]
    assert not bench.events("tool.finished", task="a")
