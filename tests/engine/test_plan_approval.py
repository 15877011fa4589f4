"""Talking to the planner while its plan awaits approval, and plans that need no approval."""

import pytest

from tests.support.bench import TEST, statuses
from tests.support.model import call, finish, plan, task
from tests.support.scripts import ONE_TASK, POWER, TWO_TASKS

FIRST_CALLS = plan(task("a", "shapes.py::square", skip=["test"])) + POWER + finish("Use a power.")


def ask(bench, text):
    bench.cli("say", "last", text, "--agent", "planner")
    return bench.json("resume", "last", status=3)


@pytest.mark.thorough
@pytest.mark.parametrize("passed", [True, False])
def test_a_reply_leaves_the_plan_open_however_often_the_user_asks(bench, model, passed):
    reply = call("finish", summary="They share no code.", passed=passed)
    model.script = TWO_TASKS | {"planner": [*TWO_TASKS["planner"], reply, reply, reply]}
    proposed = bench.json("run", "Improve it", "--test", TEST, status=3)["tasks"]

    for number in (1, 2, 3):
        summary = ask(bench, f"Why two tasks? ({number})")
        assert (summary["question"], summary["tasks"]) == ("Run this plan?", proposed)
        assert summary["answer"] == "They share no code."
        assert f"Why two tasks? ({number})" in model.saw("planner", number)

    assert set(statuses(bench.json("resume", "last", "--yes")).values()) == {"landed"}
    assert "They share no code." in model.saw("coder:a", 0)
    assert bench.json("replay", "last")["ok"]


def test_a_new_plan_replaces_the_open_one_and_its_first_calls(bench, model):
    model.script = {"planner": [FIRST_CALLS, plan(task("b", "shapes.py"))], "coder:b": [finish()]}
    bench.json("run", "Improve it", "--test", TEST, status=3)

    summary = ask(bench, "Call it b.")

    assert [each["id"] for each in summary["tasks"]] == ["b"]
    assert summary["preview"] is None
    assert "never if you replace it" in model.saw("planner", 1)
    done = bench.json("resume", "last", "--yes")
    assert done["head"] == done["base"]


def test_first_calls_outlast_the_discussion_and_the_coder_hears_it(bench, model):
    model.script = {"planner": [FIRST_CALLS, finish("Noted.")], "coder:a": [finish()]}
    bench.json("run", "Improve it", "--test", TEST, status=3)
    bench.cli("say", "last", "Keep the name.", "--agent", "planner")

    bench.json("resume", "last", "--yes")

    assert "Keep the name." in model.saw("planner", 1)
    assert "Keep the name." in model.saw("coder:a", 0)
    assert "side * side" not in bench.landed("shapes.py")


@pytest.mark.parametrize(("script", "status"), [(ONE_TASK, 0), (TWO_TASKS, 3)])
def test_the_setting_approves_only_a_plan_of_one_task(bench, model, home, script, status):
    model.script = script
    (home / "config.toml").write_text("approve_small_plans = true")

    bench.json("run", "Improve it", "--test", TEST, status=status)

    answers = [event["data"]["by"] for event in bench.events("question.answered")]
    assert answers == (["setting"] if status == 0 else [])
