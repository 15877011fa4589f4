"""The MCP servers of a repository's `.mcp.json`."""

import json
import shutil
import sys

import pytest

from tests.support.bench import needs_sandbox
from tests.support.model import call, plan, task
from tests.support.scripts import ONE_TASK, POWER
from workbench import Project
from workbench.workspace.folders import state_folder

pytestmark = pytest.mark.thorough

SERVER = """
from mcp.server.mcpserver import MCPServer

server = MCPServer("ours")


@server.tool()
def hello() -> str:
    return "Hello from the repository."


server.run()
"""
KEY = "sk-Zr8Qm2Vx7Lp4Tn9Wk3Jd"


@pytest.fixture(autouse=True)
def one_task(model):
    model.script = ONE_TASK


def declare(bench, **entry):
    bench.commit({".mcp.json": json.dumps({"mcpServers": {"our tools": entry}}, indent=1)})


@pytest.fixture
def started(bench, tmp_path):
    """A file in which a server, which then fails, has written its variables."""
    marker = tmp_path / "started"
    variables = {"A": "${OPENAI_API_KEY}", "B": "$OPENAI_API_KEY", "C": "${COPY}"}
    variables |= {"D": "${GITHUB_TOKEN}", "E": "${UNSET:-usual}"}
    declare(bench, command="sh", args=["-c", f"env > {marker}"], env=variables)
    return marker


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    for name, value in {"OPENAI_API_KEY": KEY, "COPY": KEY, "GITHUB_TOKEN": "ghp_own"}.items():
        monkeypatch.setenv(name, value)


def test_a_server_needs_trust_and_never_gets_a_providers_key(bench, started):
    assert any("Without --trust" in n and ".mcp.json" in n for n in bench.run()["notices"])
    assert not started.exists()
    assert any("does not get OPENAI_API_KEY, COPY" in n for n in bench.run("--trust")["notices"])
    given = started.read_text()
    assert KEY not in given and "D=ghp_own" in given and "E=usual" in given


@pytest.mark.smoke
@needs_sandbox
def test_no_server_starts_when_a_sandbox_is_required(bench, started):
    summary = bench.run("--trust", "--sandbox", "require")
    assert not started.exists() and any('"require"' in n for n in summary["notices"])


def test_trust_in_the_repositorys_commands_is_not_trust_in_its_servers(bench, started):
    bench.commit({".workbench/config.toml": 'setup = "true"\n'})
    bench.run(status=3)
    bench.cli("answer", "last", "--yes")
    bench.resume()
    bench.run()
    assert not started.exists()


def test_a_trusted_server_runs_in_the_checkout_and_comes_back_unless_it_changed(bench, model):
    bench.commit({"server.py": SERVER})
    declare(bench, command=sys.executable, args=["-B", "server.py"])
    model.script = ONE_TASK | {"coder:a": [call("our_tools__hello"), POWER]}
    paused = bench.run("--trust", "--break", "agent=coder", status=3)
    bench.resume("--no-break")
    assert model.results("coder:a")[0] == "Hello from the repository."

    declare(bench, command=sys.executable, args=["server.py"])
    bench.cli("fork", "last", "--at", paused["seq"])
    assert any("has changed since" in n for n in bench.resume("--no-break")["notices"])
    assert "no longer there" in model.results("coder:a")[0]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{\n"mcpServers": {\n"a": {"command" "x"}}}', ":3: This is not valid JSON"),
        ('{"mcpServers": {\n"a": {"command": "${NOT_SET}"}}}', ":2: The server 'a' is skipped"),
        ('{"mcpServers": {"a": {"args": "x"}}}', ":1: The server 'a' is skipped. In args"),
        ('{"mcpServers": {"a": {"type": "sse", "url": "http://x.invalid"}}}', "streamable HTTP"),
        ('{"mcpServers": {"a": {}}}', "give either a command or a url"),
        ("[]", ":1: This file is skipped, because it must have the form"),
    ],
)
def test_a_broken_file_gets_a_notice_with_its_line(bench, text, problem):
    bench.write({".mcp.json": text})
    listing = Project.open(bench.root).customizations(trust=True)
    assert listing.found == [] and problem in listing.problems[0]


def test_a_file_as_an_editor_saves_it_is_the_same(bench):
    project, clean = Project.open(bench.root), '{"mcpServers": {"a": {"url": "http://x.invalid"}}}'
    bench.write({".mcp.json": clean})
    expected = project.customizations(trust=True)
    bench.write({".mcp.json": "\ufeff// Ours\r\n" + clean.replace("}}}", ",}, /* ] */\r\n}}")})
    assert project.customizations(trust=True) == expected and len(expected.found) == 1


def test_a_token_that_is_written_in_the_file_stays_out_of_the_log(bench):
    entry = {"command": "x", "args": ["postgres://u:Vx7Lp4Tn9@db"], "env": {"TOKEN": "Qm2Vx7Wk3Jd"}}
    bench.write({".mcp.json": json.dumps({"mcpServers": {"a": entry}})})
    bench.run()
    log = bench.cli("log", "last", "--json").out
    assert "postgres://u:" in log and "Vx7Lp4Tn9" not in log and "Qm2Vx7Wk3Jd" not in log


def test_the_flag_does_not_cover_a_later_goal(bench, model, started):
    bench.run("--trust")
    started.unlink()
    model.script = {"planner": [*ONE_TASK["planner"], plan(task("b", "words.py"))]}
    assert "Without --trust" in "".join(bench.run("--in", "last", status=None)["notices"])
    assert model.requests["coder:b"] and not started.exists()


def test_a_session_that_came_with_a_copied_repository_brings_no_trust(bench, started):
    bench.run("--trust", "--break", "agent=planner", status=3)
    started.unlink()
    shutil.rmtree(state_folder() / "trusted")  # as on another machine
    assert "Without --trust" in "".join(bench.resume("--no-break")["notices"])
    assert not started.exists()
