"""MCP tools for our own agents."""

import asyncio
import json
import socket
import subprocess
import zipfile

import pytest

from tests.support.bench import TEST, statuses
from tests.support.model import call
from tests.support.outside import command, processes_naming
from tests.support.pictures import picture
from tests.support.scripts import ONE_TASK
from tests.support.waiting import PATIENCE, until
from workbench.agents.external import McpServer, RepositoryServer
from workbench.agents.mcp.toolset import McpToolset
from workbench.agents.tools.registry import TOOLS
from workbench.config.files import external_programs

pytestmark = pytest.mark.thorough

ADD = call("notes__add", a=2, b=3)


@pytest.fixture
def calls(tmp_path):
    """The file in which the server notes each sum."""
    yield tmp_path / "calls"
    until(lambda: not processes_naming(tmp_path / "calls"))


@pytest.fixture
def serve(home, calls):
    def configure(extra=0, more=""):
        launch = command("mcp_server.py", calls, extra)
        (home / "config.toml").write_text(f"[mcp.notes]\ncommand = {launch}\n{more}")

    return configure


def offered(model, agent):
    return [tool["function"]["name"] for tool in model.requests[agent][0]["tools"]]


def test_a_first_use_asks_and_no_call_is_ever_repeated(bench, model, serve, calls, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-servers")
    monkeypatch.setenv("MY_UNIT", "apples")
    serve(more='env = {UNIT = "$MY_UNIT"}\n')
    model.script = {
        "planner": [ADD, *ONE_TASK["planner"]],
        "coder:a": [ADD, call("notes__add", a=1, b=1)],
    }
    bench.json("run", "Go", "--test", TEST, status=3)
    bench.cli("answer", "last", "--yes")
    while "notes__add" not in (summary := bench.json("resume", "last", status=3))["question"]:
        bench.cli("answer", "last", "--yes")  # with no sandbox, the test command is asked about too
    assert not calls.exists()
    bench.cli("answer", "last", "--yes")
    summary = bench.resume()

    assert model.results("coder:a") == ["5 apples", "2 apples"]
    assert sum(e["data"]["topic"] == "tool" for e in bench.events("question.asked")) == 1
    assert "notes__add" in offered(model, "coder:a")
    assert "notes__add" not in offered(model, "tester:a")
    assert "Only a task can use notes__add" in model.results("planner")[0]
    bench.verify()
    bench.cli("fork", "last", "--at", summary["seq"] - 1)
    bench.resume()
    assert calls.read_text() == "2+3\n1+1\n"
    assert "MY_UNIT" not in json.dumps(bench.events())


@pytest.mark.smoke
def test_a_runbook_chooses_among_them(bench, model, serve, tmp_path):
    serve()
    (runbook := tmp_path / "ask.yaml").write_text(
        "name: ask\nstages:\n  plan: {agent: planner, tools: [read_file, notes__a*]}\n"
    )
    model.script = {"planner": [ADD + call("notes__crash")]}
    bench.run("--runbook", runbook)

    assert offered(model, "planner") == ["read_file", "finish", "notes__add"]
    assert model.results("planner")[0] == "5" and "no tool" in model.results("planner")[1]


def test_many_tools_are_searched_and_not_listed(bench, model, serve):
    serve(extra=200)
    use = call("use_tool", name="notes__add", arguments='{"a": 2, "b": 3}')
    bad = call("use_tool", name="run", arguments='{"command": "ls"}')
    model.script = ONE_TASK | {"coder:a": [call("find_tools", query="add numbers") + use + bad]}
    bench.run()

    assert set(offered(model, "coder:a")) - set(TOOLS) == {"find_tools", "use_tool"}
    assert "filler" not in json.dumps(model.requests["coder:a"][0])
    found, result, refused = model.results("coder:a")
    assert json.loads(found.splitlines()[0])["name"] == "notes__add"
    assert result == "5" and "Give a name from find_tools" in refused


def test_a_server_that_dies_in_a_call_fails_that_call_and_is_started_again(bench, model, serve):
    serve()
    model.script = ONE_TASK | {"coder:a": [call("notes__crash") + call("notes__add", a="x") + ADD]}
    assert statuses(bench.run()) == {"a": "landed"}

    died, refused, result = model.results("coder:a")
    assert "'notes' failed during the call" in died and "valid" in refused and result == "5"


def test_a_call_that_was_interrupted_is_not_made_again(bench, model, serve, calls):
    serve()
    model.script = ONE_TASK | {"coder:a": [call("notes__wait")]}
    engine = bench.start()
    until(calls.exists)
    engine.popen.kill()
    until(lambda: not processes_naming(calls))
    calls.unlink()

    assert statuses(bench.resume()) == {"a": "landed"}
    assert "may or may not have acted" in model.results("coder:a")[0] and not calls.exists()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ('command = ["absent"]', "no program 'absent'"),
        ('command = ["sh", "-c", "echo Bad token >&2"]', "Bad token"),
        ('command = ["sh", "-c", "echo Welcome; sleep 1000"]\ntimeout = 0.5', "in time"),
    ],
)
def test_a_server_that_does_not_start_is_named_and_left_out(bench, model, home, settings, said):
    (home / "config.toml").write_text(f"[mcp.notes]\n{settings}\n")
    model.script = ONE_TASK
    summary = bench.run()
    assert statuses(summary) == {"a": "landed"} and said in summary["notices"][-1]


def test_over_streamable_http(bench, model, home, calls):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    (home / "config.toml").write_text(f'[mcp.notes]\nurl = "http://127.0.0.1:{port}/mcp"\n')
    model.script = ONE_TASK | {"coder:a": [ADD]}
    with subprocess.Popen(json.loads(command("mcp_server.py", calls, 0, port))) as server:
        try:
            until(is_listening)
            bench.run()
        finally:
            server.kill()
    assert model.results("coder:a") == ["5"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("[mcp.notes]\n", "either a command or a url"),
        ('[mcp.a__b]\ncommand = ["x"]\n', "single '_'"),
        ('[mcp.notes]\ncomand = ["x"]\n', "Did you mean 'command'?"),
        ('[agents.mine]\ncommand = "my agent"\n', "must be a list"),
    ],
)
def test_a_bad_setting_is_named(bench, home, settings, said):
    (home / "config.toml").write_text(settings)
    assert said in bench.cli("run", "Go", status=2).err


def test_a_repository_cannot_add_a_server(bench):
    bench.commit({".workbench/config.toml": '[mcp.notes]\ncommand = ["true"]\n'})
    assert "Only you can set 'mcp'" in bench.cli("run", "Go", status=2).err


def test_a_server_whose_start_was_interrupted_still_serves(serve):
    serve()

    async def choose_twice():
        toolset = McpToolset(external_programs().servers)
        first = asyncio.create_task(toolset.select(["*__add"]))
        while not toolset._servers["notes"]._connection:
            await asyncio.sleep(0)
        first.cancel()
        try:
            return await toolset.select(["*__add"])
        finally:
            await toolset.close()

    assert asyncio.run(choose_twice()) == (["notes__add"], [])


def test_a_server_that_failed_to_start_is_tried_again(calls, tmp_path, monkeypatch):
    monkeypatch.setattr("workbench.agents.mcp.toolset.RETRY_WAIT_SECONDS", PATIENCE)
    ready, launch = tmp_path / "ready", json.loads(command("mcp_server.py", calls, 0))
    server = McpServer(command=("sh", "-c", f'test -e {ready} && exec "$@"', "-", *launch))

    async def select_twice():
        toolset = McpToolset({"notes": server})
        first = await toolset.select(["*__add"])
        ready.touch()
        second = await toolset.select(["*__add"])
        await toolset.close()
        return first, second

    (names, problems), second = asyncio.run(select_twice())
    assert names == [] and "did not start" in problems[0]
    assert second == (["notes__add"], [])


def test_a_server_that_is_slow_to_start_holds_up_no_other(calls):
    servers = {
        "slow": McpServer(command=("sleep", "600")),
        "notes": McpServer(command=json.loads(command("mcp_server.py", calls, 0))),
    }

    async def use_the_quick_one():
        toolset = McpToolset(servers)
        stalled = asyncio.create_task(toolset.select(["slow__*"]))
        await asyncio.sleep(0)
        result = await toolset.call("notes__add", {"a": 1, "b": 2})
        is_still_stalled = stalled.cancel()
        await toolset.close()
        return result.text, is_still_stalled

    assert asyncio.run(use_the_quick_one()) == ("3", True)


def test_an_image_reaches_the_model_is_kept_as_a_blob_and_travels_in_a_bundle(
    bench, model, serve, tmp_path
):
    serve(more=f'env = {{PICTURE = "{picture().hex()}"}}\n')
    model.script = ONE_TASK | {"coder:a": [call("notes__picture")]}
    bench.run()
    bench.git("gc", "-q", "--prune=now")
    bench.cli("export", "last", "-o", bundle := tmp_path / "audit.zip")

    (attachment,) = bench.events("tool.finished", agent="coder:a")[0]["data"]["images"]
    assert model.images("coder:a") == [picture()]
    with zipfile.ZipFile(bundle) as archive:
        assert archive.read(f"objects/blob/{attachment['blob']}") == picture()
    bench.verify(bundle)


def test_a_repositorys_server_that_is_no_longer_in_force_is_dropped(calls, tmp_path):
    async def servers_left():
        launch = json.loads(command("mcp_server.py", calls, 0))
        toolset = McpToolset({"own": McpServer(command=launch)})
        for name in ("kept", "dropped"):
            await toolset.add(name, RepositoryServer(command=launch, folder=tmp_path))
        await toolset.keep_only(["kept"])
        tools, _ = await toolset.matching(["*__add"])
        await toolset.close()
        return [tool.name for tool in tools]

    assert asyncio.run(servers_left()) == ["own__add", "kept__add"]
