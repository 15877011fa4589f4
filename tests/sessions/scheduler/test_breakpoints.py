"""Breakpoints, steps, and any moment shown as it was."""

import pytest

from tests.support.bench import statuses
from tests.support.model import call, plan, task
from tests.support.scripts import EVENTFUL, LOUDER, ONE_TASK, POWER, TWO_TASKS
from tests.support.waiting import until

pytestmark = pytest.mark.thorough


def coder(bench, *flags):
    return bench.json("show", "last", "--agent", "coder:a", *flags)


@pytest.mark.parametrize(
    ("spec", "reached", "not_reached"),
    [
        ("agent=coder:a", "agent.briefed", "model.replied"),
        ("agent=coder,tool=edit_file", "model.replied", "tool.finished"),
        ("path=*.py", "model.replied", "tool.finished"),
        ("stage=test", "tool.finished", "check.finished"),
        ("event=intent.admitted", "intent.admitted", "model.replied"),
        ("cost = 1.5", "model.replied", "tool.finished"),
    ],
)
def test_a_breakpoint_stops_just_there(bench, model, spec, reached, not_reached):
    model.script, model.cost = ONE_TASK, 1.0
    assert bench.run("--break", spec, status=3)["reason"] == "breakpoint"

    seen = {event["type"] for event in bench.events(task="a")}
    assert reached in seen and not_reached not in seen
    assert statuses(bench.resume("--no-break")) == {"a": "landed"}


@pytest.mark.smoke
def test_resume_goes_on_to_the_next_hit(bench, model):
    model.script = ONE_TASK | {"coder:a": [POWER, LOUDER]}
    bench.run("--break", "tool=edit_file", status=3)
    assert coder(bench)["pending"]["arguments"]["path"] == "shapes.py"
    bench.resume(status=3)
    assert coder(bench)["pending"]["arguments"]["path"] == "words.py"
    assert bench.resume()["status"] == "done"


@pytest.mark.parametrize(
    ("spec", "hint"),
    [("tol=run", "tool"), ("tool=edit", "edit_file"), ("stage=cod", "code"), ("cost=x", "2.50")],
)
def test_a_breakpoint_that_could_never_be_hit_is_refused(bench, spec, hint):
    assert hint in bench.cli("run", "Go", "--break", spec, status=2).err


def test_a_step_is_one_call_of_one_agent(bench, model):
    model.script = TWO_TASKS
    start = bench.run("--break", "agent=coder", status=3)["seq"]
    for _ in range(2):
        assert bench.json("step", "last", "--agent", "coder:b", status=3)["reason"] == "requested"

    steps = [(e["type"], e["agent"]) for e in bench.events()[start:] if e["agent"]]
    steps = [step for step in steps if step[0] != "agent.briefed"]
    assert steps == [("model.replied", "coder:b"), ("tool.finished", "coder:b")]


def test_steps_alone_finish_a_session(bench, model):
    model.script = ONE_TASK
    summary = bench.run("--break", "agent=planner", status=3)
    for _ in range(20):
        if summary["status"] == "paused":
            summary = bench.json("step", "last", "--yes", status=None)
    assert (summary["status"], statuses(summary)) == ("done", {"a": "landed"})


def test_the_pending_call_can_be_changed(bench, model):
    model.script = ONE_TASK
    bench.run("--break", "tool=edit_file", status=3)
    for bad in ("[1]", '{"colour": "red"}'):
        bench.cli("step", "last", "--args", bad, status=2)
    bench.cli("step", "last", "--args", '{"new": "pow(side, 2)"}', status=3)
    bench.resume()

    assert "pow(side, 2)" in bench.landed("shapes.py")
    assert len(bench.events("call.edited")) == 1
    assert "The user changed your edit_file call" in model.saw("coder:a")
    bench.verify()


def test_the_pending_call_can_be_skipped_with_a_result(bench, model):
    model.script = ONE_TASK
    bench.run("--break", "tool=edit_file", status=3)
    bench.cli("step", "last", "--skip", "Leave that file.", status=3)
    summary = bench.resume()

    assert model.results("coder:a") == ["Leave that file."]
    assert summary["head"] == summary["base"]
    bench.verify()


def test_show_at_gives_exactly_what_the_model_saw(bench, model):
    model.script = EVENTFUL
    bench.run()

    replies = bench.events("model.replied", agent="coder:a")
    for reply, request in zip(replies, model.requests["coder:a"], strict=True):
        assert coder(bench, "--at", reply["data"]["seen"])["messages"] == request["messages"]


def test_show_at_gives_the_files_of_that_moment(bench, model):
    model.script = ONE_TASK
    bench.run()
    edited = bench.events("tool.finished", agent="coder:a")[0]["seq"]

    before, after = (coder(bench, "--at", seq) for seq in (edited - 1, edited))
    assert before["pending"]["tool"] == "edit_file" and after["pending"] is None
    assert "+    return side**2" in bench.git("diff", before["tree"], after["tree"])


def test_pause_lets_the_current_step_finish(bench, model):
    model.script = {
        "planner": [plan(task("a", "shapes.py"))],
        "coder:a": [call("list_files").after(bench.logged("pause.requested")), POWER],
    }
    engine = bench.start()
    until(model.asked("coder:a"))
    bench.cli("pause", "last")

    assert engine.wait(3).json["reason"] == "requested"
    assert coder(bench)["pending"]["tool"] == "list_files"
    assert statuses(bench.resume()) == {"a": "landed"}
