"""Sessions whose commands and checks run on a cluster."""

import json
import shutil
from importlib.util import find_spec

import pytest

from tests.support.bench import TEST, needs_sandbox, statuses
from tests.support.cluster import HOST, ON_LOOPBACK, Cluster, free_port
from tests.support.model import plan, run, task
from tests.support.scripts import LOUDER, ONE_TASK, POWER
from tests.support.waiting import until

pytestmark = [
    pytest.mark.thorough,
    pytest.mark.skipif(not find_spec("ray"), reason="the `ray` extra is not installed"),
    needs_sandbox,
]

RAY = ("--executor", "ray")
STUCK_THERE = 'if [ "$NODE" = doomed ]; then sleep 1000; fi'


@pytest.fixture
def cluster(monkeypatch):
    cluster = Cluster()
    for name, value in (ON_LOOPBACK | {"RAY_ADDRESS": cluster.address}).items():
        monkeypatch.setenv(name, value)
    yield cluster
    cluster.close()


def test_two_nodes_do_the_work_and_what_comes_back_passes_the_gate(
    bench, model, cluster, monkeypatch
):
    nodes = [cluster.add("one"), cluster.add("two")]
    monkeypatch.setenv("OPENAI_API_KEY", "sk-stays-at-home")
    setup = "mkdir -p build && echo made >> build/setup"
    bench.commit({".workbench/config.toml": f'setup = "{setup}"'})

    def is_sleeping():
        return any(node.runs("sleep", "1001") for node in nodes)

    # A job waits for the node that it has used, so b takes one for good before a uses any.
    edits = run("sed -i 's/side \\* side/side**2/' shapes.py; echo kept > build/mine")
    model.script = {
        "planner": [plan(task("a", "shapes.py"), task("b", "words.py"))],
        "coder:a": [
            edits.after(is_sleeping),
            run('cat build/setup build/mine; git log --format=%s; echo "key=$OPENAI_API_KEY."'),
            run("echo more > outside.txt"),
            run("touch /etc/escaped"),
        ],
        "coder:b": [LOUDER, run("sleep 1001", timeout=600).after(bench.logged("check.finished"))],
    }
    engine = bench.start(*RAY, "--trust", "--undeclared=deny", f"--test=echo on $NODE; {TEST}")
    bench.wait_for("task.landed", task="a")  # on the other node, since each has one CPU
    bench.cli("drop", "last", "b")
    assert statuses(engine.wait().json) == {"a": "landed", "b": "dropped"}
    until(lambda: not is_sleeping())

    _, shown, refused, confined = model.results("coder:a")
    assert shown.startswith("made\nkept\nChange by hand\nStart\nkey=.")
    assert "outside the intent" in refused and "Read-only" in confined
    assert "side**2" in bench.landed("shapes.py") and bench.landed("outside.txt") is None
    places = {check["data"]["output"] for check in bench.events("check.finished")}
    assert places and places <= {"on one", "on two"}
    assert all(list(node.folder.glob("state/mirrors/*/slot-*")) for node in nodes)
    bench.verify()


def test_a_check_runs_again_elsewhere_when_its_node_dies(bench, model, cluster):
    doomed = cluster.add("doomed")
    model.script = ONE_TASK
    engine = bench.start(*RAY, f"--test={STUCK_THERE}; echo on $NODE; {TEST}")
    until(lambda: doomed.runs("sleep", "1000"))
    cluster.add("sound")
    doomed.kill()
    assert statuses(engine.wait().json) == {"a": "landed"}
    assert {check["data"]["output"] for check in bench.events("check.finished")} == {"on sound"}
    assert any("lost a command" in noted["data"]["text"] for noted in bench.events("session.noted"))
    bench.verify()


def test_an_agent_is_told_that_its_command_was_interrupted_when_its_node_dies(
    bench, model, cluster
):
    doomed = cluster.add("doomed")
    model.script = ONE_TASK | {"coder:a": [run(f"echo x >> shapes.py; {STUCK_THERE}"), POWER]}
    engine = bench.start(*RAY)
    until(lambda: doomed.runs("sleep", "1000"))
    cluster.add("sound")
    doomed.kill()
    assert statuses(engine.wait().json) == {"a": "landed"}
    assert "interrupted" in model.results("coder:a")[0]
    assert len(bench.events("command.started")) == 1
    assert not bench.landed("shapes.py").endswith("x\n")


def test_a_cluster_that_cannot_do_the_work_pauses_the_session_with_the_cause(
    bench, model, cluster, monkeypatch
):
    model.script = ONE_TASK
    summary = bench.run(*RAY, status=3)
    assert summary["reason"] == "blocked" and "has 1 CPU" in summary["detail"]

    for address, cause in (
        (f"{HOST}:{free_port()}", "cannot be reached"),
        ("ray://127.0.0.1:1", "must run on a node"),
    ):
        monkeypatch.setenv("RAY_ADDRESS", address)
        summary = bench.resume(status=3)
        assert summary["reason"] == "blocked" and cause in summary["detail"]
        assert address in summary["detail"]
    assert bench.resume("--executor", "local")["status"] == "done"


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_a_node_installs_dependencies_under_trust_and_keeps_them_with_its_caches(
    bench, model, cluster
):
    cluster.add("one")
    manifest = {"name": "app", "dependencies": {"dep": "file:vendor/dep"}}
    bench.commit(
        {
            "package.json": json.dumps(manifest),
            ".npmrc": "offline=true\nupdate-notifier=false\n",
            "vendor/dep/package.json": '{"name": "dep", "version": "1.0.0"}',
            ".workbench/config.toml": 'caches = ["build"]\n',
        }
    )
    suite = (
        "ls node_modules/dep/ build; mkdir -p build; grep -qF side**2 shapes.py && touch build/a"
    )
    flags = (*RAY, f"--test={suite}; test -e node_modules/dep/package.json")
    other_task = {"planner": [plan(task("b", "words.py"))], "coder:b": [LOUDER]}
    model.script = other_task
    notices = bench.run(*flags)["notices"]
    assert any("npm install" in text and "--trust" in text for text in notices)
    assert not bench.events("setup.finished")

    model.script = ONE_TASK | {"coder:a": [POWER.after(bench.logged("setup.finished"))]}
    assert statuses(bench.run(*flags, "--trust", "--require-tests")) == {"a": "landed"}
    assert [event["data"]["status"] for event in bench.events("setup.finished")] == [0]
    bench.cli("apply", "last")

    model.script = other_task
    assert statuses(bench.run(*flags, "--trust", "--require-tests")) == {"b": "landed"}
    assert not bench.events("setup.finished")
    assert "build:\na\n" in bench.events("check.finished")[0]["data"]["output"]
