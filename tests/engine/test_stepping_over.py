"""Stepping over to an agent's next model call, and out to the end of its stage."""

import pytest

from tests.support.model import call, finish
from tests.support.scripts import LOUDER, POWER, TWO_TASKS
from workbench import Project, WorkbenchError

READ = call("read_file", path="shapes.py")


@pytest.fixture
def stopped(bench, model):
    model.script = TWO_TASKS | {"coder:a": [READ + READ, POWER, finish()], "coder:b": [LOUDER]}
    bench.run("--break", "agent=coder", status=3)
    return Project.open(bench.root).session("last")


def steps(session, agent):
    kinds = {"model.replied": "model", "tool.finished": "tool"}
    return [kinds[e.type] for e in session.events() if e.agent == agent and e.type in kinds]


def test_over_runs_one_reply_and_its_calls(bench, stopped):
    bench.cli("step", "last", "--over", status=3)
    assert steps(stopped, "coder:a") == ["model", "tool", "tool"]
    stopped.step("coder:a")
    stopped.step("coder:a", over=True)
    assert steps(stopped, "coder:a")[3:] == ["model", "tool"]
    assert steps(stopped, "coder:b") == []


def test_out_stops_before_the_next_stage_and_no_other_agent_moves(bench, stopped):
    summary = stopped.step("coder:b", out=True)
    assert [task.activity for task in summary.tasks] == ["code", "test"]
    assert steps(stopped, "coder:b") == ["model", "tool"] * 2
    assert steps(stopped, "coder:a") == [] and not bench.events("check.finished", task="b")
    with pytest.raises(WorkbenchError, match="--over and --out cannot be used together"):
        stopped.step(over=True, out=True)
