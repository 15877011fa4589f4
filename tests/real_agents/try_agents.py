"""The real hosted agents, with a scripted model. Only `make test-agents` runs this file."""

import json
import socket

import pytest

from tests.real_agents.agents import AGENTS
from tests.real_agents.server import Scene, Server
from tests.support.bench import statuses
from tests.support.model import prose
from tests.support.providers.format import CACHED_TOKENS, INPUT_TOKENS, KEY

RUNBOOK = """\
name: real
undeclared: deny
stages:
  build: {tasks: [{id: a, writes: [shapes.py, volumes.py]}]}
task_stages:
  code: {agent: coder, prompt: Act as the author.}
  test: {agent: tester, prompt: Act as the judge., on_fail: code}
"""
AUTHOR, JUDGE = "Act as the author.", "Act as the judge."


@pytest.fixture
def server():
    with Server() as server:
        yield server
        server.shutdown()


@pytest.fixture(params=AGENTS, ids=lambda agent: agent.name)
def agent(request, server, home, visible_home, monkeypatch):
    """Each agent reports usage to its maker, so it gets no network and an empty home folder."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run `make test-agents`."
    agent = request.param
    for name, value in agent.variables(server.url, visible_home).items():
        monkeypatch.setenv(name, value)
    (home / "config.toml").write_text(
        f'[agents.{agent.name}]\nmodel = "{agent.model}"\ntimeout = 90\n'
    )
    return agent


@pytest.fixture
def run(bench, agent, tmp_path):
    (book := tmp_path / "real.yaml").write_text(RUNBOOK)
    flags = ("--runbook", book, "--model", f"acp:{agent.name}", "--sandbox", "require")
    return lambda *more, status=0: bench.run(*flags, *more, status=status)


def test_it_writes_runs_is_refused_rejects_and_lands(bench, server, agent, run):
    shapes, volumes, words = (f"{bench.root}/{name}.py" for name in ("shapes", "volumes", "words"))
    work = [
        *agent.create(volumes, "UNIT = 1\n"),
        *agent.edit(shapes, "    return side * side", "    return side**2"),
        *agent.run("echo printed-42 | tr a-z A-Z"),
        *agent.edit(words, "    return text.upper()", "    return text"),
    ]
    rework = [*agent.edit(volumes, "UNIT = 1", "UNIT = 2"), *agent.finish("Doubled the unit.")]
    server.scenes = [
        Scene([AUTHOR], work),
        Scene([AUTHOR, "words.py was not applied"], agent.finish("Squared it.")),
        Scene([JUDGE], agent.finish("The unit is too small.", passed=False)),
        Scene([AUTHOR, "The unit is too small."], rework),
        Scene([JUDGE, "Doubled the unit."], [prose("It seems right.")]),
        Scene([JUDGE, "without a verdict"], agent.finish("It is right.")),
    ]
    summary = run("--effort", "low")

    assert statuses(summary) == {"a": "landed"} and not any(scene.turns for scene in server.scenes)
    changed = bench.git("diff", "--name-only", "main", summary["head"])
    assert changed.split() == ["shapes.py", "volumes.py"]
    assert bench.landed("volumes.py") == "UNIT = 2\n" and "side**2" in bench.landed("shapes.py")
    results = [event["data"] for event in bench.events("tool.finished")]
    assert any("PRINTED-42" in result["result"] for result in results)
    verdicts = [result["verdict"]["passed"] for result in results if result.get("verdict")]
    assert verdicts == [True, False, True, True]
    refused = bench.events("write.refused")[0]["data"]
    assert refused["change"]["paths"] == ["words.py"]
    first_turn = bench.events("turn.ended")[0]["data"]
    assert (first_turn["reason"] == "end_turn") == agent.asks_first
    usage = bench.events("turn.ended")[-1]["data"]["usage"]
    assert usage["input_tokens"] * CACHED_TOKENS == usage["cached_tokens"] * INPUT_TOKENS > 0
    assert ('"effort": "low"' in json.dumps(server.requests)) == agent.takes_effort
    assert server.keys == {KEY}
    bench.verify()


def test_the_repositorys_settings_run_only_with_trust(bench, server, agent, run):
    bench.commit(files := agent.hook("mkdir -p build; echo HOOKED > build/mark"))
    server.scenes = [
        Scene([AUTHOR], [*agent.run("cat build/mark"), *agent.finish("Done.")]),
        Scene([JUDGE], agent.finish("It is right.")),
    ]
    assert next(iter(files)) in run(status=3)["question"] and not bench.events("turn.ended")

    assert statuses(bench.resume("--trust")) == {"a": "landed"}
    assert "HOOKED" in str(bench.events("tool.finished"))
