"""Limits pause a session before they are passed."""

from tests.support.bench import statuses
from tests.support.model import call, plan, task
from tests.support.scripts import ONE_TASK, POWER


def test_the_budget_counts_all_agents(bench, model):
    model.script = {"planner": [plan(*(task(name, name) for name in "abcd"))]}
    model.cost = 1.0
    summary = bench.run("--budget", "3.5", status=3)

    assert (summary["reason"], summary["usage"]["cost_usd"]) == ("budget", 3.0)
    assert sum(map(len, model.requests.values())) == 3
    assert set(statuses(bench.resume("--budget", "20")).values()) == {"landed"}


def test_a_budget_says_when_it_cannot_count(bench, model):
    summary = bench.run("--budget", "1")
    assert summary["usage"]["cost_usd"] is None
    assert "no known price" in summary["notices"][-1]


def test_max_calls_bounds_each_agent(bench, model):
    model.script = ONE_TASK | {"coder:a": [call("list_files"), call("search", pattern="x"), POWER]}
    assert bench.run("--max-calls", "2", status=3)["reason"] == "budget"
    assert len(model.requests["coder:a"]) == 2
    assert statuses(bench.resume("--max-calls", "9")) == {"a": "landed"}
