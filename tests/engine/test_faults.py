"""A fault in one step, or a change of settings, does not take the session down."""

import pytest

from tests.support.bench import TEST, needs_sandbox, statuses
from tests.support.model import Model, call, plan, run, task
from tests.support.runbooks import OWN_CONTEXT, run_book
from tests.support.scripts import ONE_TASK, POWER
from tests.support.waiting import until
from workbench import Project, events
from workbench.agents.tools.list_files import ListFiles
from workbench.engine import dispatch, loop
from workbench.sessions.scheduler import effects

pytestmark = pytest.mark.thorough


def failing(*_):
    raise ZeroDivisionError("a bug")


@pytest.mark.smoke
def test_a_bug_in_a_tool_is_a_failed_call(bench, model, monkeypatch):
    monkeypatch.setattr(ListFiles, "read", failing)
    model.script = ONE_TASK | {"coder:a": [call("list_files"), POWER]}

    assert statuses(bench.run()) == {"a": "landed"}
    assert "ZeroDivisionError: a bug (at test_faults.py:" in model.results("coder:a")[0]
    bench.verify()


@pytest.mark.parametrize(
    "tool_call",
    [
        call("search", pattern="\ud83d"),
        call("find_symbol", name="\ud83d"),
        call("read_file", path="\ud83d"),
        call("write_file", path="shapes.py", content="\ud83d"),
        run("echo \ud83d"),
    ],
    ids=lambda turn: turn.calls[0][0],
)
def test_an_argument_that_cannot_be_encoded_fails_only_that_call(bench, model, tool_call):
    model.script = ONE_TASK | {"coder:a": [tool_call, POWER]}

    assert statuses(bench.run()) == {"a": "landed"}
    result = bench.events("tool.finished", agent="coder:a")[0]["data"]
    assert not result["ok"] and "Unexpected" not in result["result"]


async def misplaced(context, effect):
    return [events.StageEntered(stage="no such stage")]


@pytest.mark.parametrize(
    ("effect", "handler", "cause"),
    [
        (effects.StartAgent, failing, "ZeroDivisionError: a bug"),
        (effects.RunCheck, failing, "ZeroDivisionError: a bug"),
        (effects.Land, failing, "ZeroDivisionError: a bug"),
        (effects.PrepareLanding, misplaced, "LookupError: no such stage"),
    ],
)
def test_a_bug_in_a_handler_pauses_with_its_cause(
    bench, model, monkeypatch, effect, handler, cause
):
    model.script = ONE_TASK
    with monkeypatch.context() as patch:
        patch.setitem(dispatch._HANDLERS, effect, handler)
        for summary in (bench.run(status=3), bench.resume(status=3)):
            assert summary["reason"] == "blocked" and cause in summary["detail"]

    assert statuses(bench.resume()) == {"a": "landed"}
    bench.verify()


def test_a_bug_in_the_scheduler_pauses_with_its_cause(bench, monkeypatch):
    monkeypatch.setattr(loop, "decide", failing)
    assert "ZeroDivisionError: a bug" in bench.run(status=3)["detail"]


def test_a_plan_cannot_depend_on_one_that_is_not_approved(bench, model):
    model.script = {"planner": [plan(task("a")), plan(task("b", after=["a"])), plan(task("b"))]}
    bench.cli("run", "First", "--test", TEST, status=3)
    bench.cli("run", "Second", "--in", "last", status=3)

    assert "comes after 'a', whose plan is not approved" in model.results("planner")[1]
    assert statuses(bench.resume()) == {"a": "landed", "b": "landed"}


def test_a_running_engine_follows_a_change_of_endpoint(bench, model):
    model.script = ONE_TASK | {"coder:a": [POWER.after("moved")]}
    engine, other = bench.start(), Model()
    until(model.asked("coder:a"))
    Project.open(bench.root).session("last").configure(model="openai/other", api_base=other.url)
    model.release("moved")
    engine.wait()
    other.close()

    assert [request["model"] for request in other.requests["coder:a"]] == ["other"]
    assert not model.requests["tester:a"]


@needs_sandbox
@pytest.mark.parametrize(("first", "second"), [("off", "require"), ("require", "off")])
def test_a_running_engine_follows_a_change_of_sandbox(bench, model, first, second):
    probe = run("test -e /run/workbench && echo confined || echo free")
    model.script = ONE_TASK | {"coder:a": [probe, probe.after("changed"), POWER]}
    engine = bench.start("--sandbox", first)
    until(model.asked("coder:a", 2))
    Project.open(bench.root).session("last").configure(sandbox=second)
    model.release("changed")
    engine.wait()

    confined = [setting == "require" for setting in (first, second)]
    assert [text.startswith("confined") for text in model.results("coder:a")[:2]] == confined
    assert [e["data"]["drive"]["sandboxed"] for e in bench.events("session.resumed")] == confined
    bench.verify()


def test_a_running_engine_follows_a_change_of_executor(bench, model, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "ray://refused")
    model.script = ONE_TASK | {"coder:a": [run("true").after("changed")]}
    engine = bench.start()
    until(model.asked("coder:a"))
    Project.open(bench.root).session("last").configure(executor="ray")
    model.release("changed")

    summary = engine.wait(3).json  # Ray is either not installed or not at that address
    assert summary["reason"] == "blocked" and "ray" in summary["detail"].lower()


def test_an_agent_is_told_of_the_tasks_that_hold_claims_or_share_its_files(bench, model):
    tasks = [task(f"t{n}", f"{n}.txt") for n in range(63)] + [task("late", "0.txt")]
    model.script = {"planner": [plan(*tasks)]}
    run_book(bench, OWN_CONTEXT, flags=["--jobs", "3", "--break", "agent=coder:t0"], status=3)

    briefing = bench.events("agent.briefed", agent="coder:t0")[0]["data"]["text"]
    for row in (
        "t1 (running): Do t1; holds 1.txt",
        "t2 (running)",
        "late (waiting)",
        "and 33 more",
    ):
        assert f"- {row}" in briefing
