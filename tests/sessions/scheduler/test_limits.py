"""Limits pause a session before they are passed."""

import pytest

from tests.support.bench import statuses
from tests.support.model import call, plan, task
from tests.support.scripts import ONE_TASK, POWER
from tests.support.simulation import TEST, Simulation
from workbench.events import SESSION_SCOPE
from workbench.sessions.scheduler.effects import CheckNewTests
from workbench.sessions.scheduler.limits import apply_limits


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


@pytest.mark.parametrize(
    ("ports", "command_jobs", "runs"), [((), 1, True), ((5432,), 1, False), ((5432,), 2, True)]
)
def test_new_tests_are_not_run_on_their_base_where_commands_take_turns_at_a_server(
    ports, command_jobs, runs
):
    simulation = Simulation(ports=ports, command_jobs=command_jobs)
    simulation.resume(sandboxed=True)
    state = simulation.state
    effect = CheckNewTests(SESSION_SCOPE, "a", TEST, state.head, state.head_tree)
    assert (apply_limits(state, effect, {}) is effect) == runs
