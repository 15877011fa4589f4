"""What real MCP servers offer and answer, beyond what the SDK's own server would."""

import asyncio
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.outside import command
from workbench.agents.external import McpServer
from workbench.agents.mcp.toolset import McpToolset

OBJECT = {"type": "object"}


@pytest.fixture
def runner():
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture
def serve(runner):
    toolsets = []

    def start(*tools):
        listed = json.dumps([{"name": "echo", "inputSchema": OBJECT} | tool for tool in tools])
        launch = json.loads(command("odd_mcp_server.py", listed))
        toolsets.append(McpToolset({"odd": McpServer(command=launch)}))
        return toolsets[-1]

    yield start
    for toolset in toolsets:
        runner.run(toolset.close())


def texts(*parts):
    return {"content": [{"type": "text", "text": part} for part in parts]}


@pytest.mark.thorough
def test_a_result_that_breaks_its_schema_or_the_protocol_leaves_the_connection_open(runner, serve):
    toolset = serve({"outputSchema": OBJECT | {"required": ["sum"]}})
    first = runner.run(toolset.call("odd__echo", {"result": texts("Five.")}))
    connection = toolset._servers["odd"]._connection
    second = runner.run(toolset.call("odd__echo", {"result": {"content": 5}}))

    assert (first.ok, first.text) == (True, "Five.")
    assert not second.ok and "not valid" in second.text
    assert connection.is_open


@pytest.mark.parametrize(
    ("parts", "structured", "text"),
    [
        (["Found one."], {"id": "é"}, 'Found one.\n{"id": "é"}'),
        ([], {"id": 7}, '{"id": 7}'),
        (['{ "id": 7 }'], {"id": 7}, '{ "id": 7 }'),
        (["7"], {"result": "7"}, "7"),
        (["1", "2"], {"result": [1, 2]}, "1\n2"),
        ([], {"result": []}, '{"result": []}'),
    ],
)
def test_structured_content_is_given_unless_the_text_repeats_it(
    runner, serve, parts, structured, text
):
    result = texts(*parts) | {"structuredContent": structured}
    assert runner.run(serve({}).call("odd__echo", {"result": result})).text == text


def test_tools_whose_names_would_clash_are_all_there_whatever_their_order(runner, serve):
    own_names, seen = ["x" * 70 + "_get", "x" * 70 + "_put", "a.b", "a_b"], []
    for order in (own_names, own_names[::-1]):
        toolset = serve(*({"name": name} for name in order))
        names, _ = runner.run(toolset.select(["odd__*"]))
        assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in names)
        seen.append({runner.run(toolset.call(name, {})).text: name for name in names})
    assert seen[0] == seen[1] and list(seen[0]) == own_names
    assert seen[0]["a_b"] == "odd__a_b"


@pytest.mark.parametrize("combinator", ["oneOf", "anyOf", "allOf"])
def test_alternatives_at_the_top_of_a_schema_become_one_object(runner, serve, combinator):
    by_id = {"properties": {"id": {"type": "integer"}, "kind": {"const": "id"}}, "required": ["id"]}
    by_name = {"properties": {"name": {"type": "string"}, "kind": {"const": "name"}}}
    schema = OBJECT | {combinator: [by_id, {"$ref": "#/$defs/Name"}], "$defs": {"Name": by_name}}
    (tool,) = runner.run(serve({"inputSchema": schema}).definitions(["odd__echo"]))

    assert tool.parameters.keys() == {"type", "properties", "$defs"}
    assert tool.parameters["properties"] == {
        "id": {"type": "integer"},
        "name": {"type": "string"},
        "kind": {"anyOf": [{"const": "id"}, {"const": "name"}]},
    }
    assert combinator in tool.description


@pytest.fixture
def refusing():
    """An HTTP server that notes the target of each request, and answers with its `status`."""

    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            server.targets.add(self.path)
            self.send_error(server.status)

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        server.address, server.status, server.targets = (
            f"127.0.0.1:{server.server_port}",
            401,
            set(),
        )
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def problem_of(runner, url):
    _, (problem,) = runner.run(McpToolset({"odd": McpServer(url=url)}).select(["odd__*"]))
    return problem


@pytest.mark.parametrize(("status", "said"), [(401, "`headers`"), (405, "SSE"), (502, "HTTP 502")])
def test_a_server_that_refuses_the_connection_is_told_apart_by_its_status(
    runner, refusing, status, said
):
    refusing.status = status
    assert said in problem_of(runner, f"http://{refusing.address}/sse")


@pytest.mark.parametrize(
    ("scheme", "exempt", "is_proxied"),
    [("socks", "127.0.0.1", False), ("http", "127.0.0.0/8", False), ("http", "fd00::/8", True)],
)
def test_the_proxy_is_used_unless_the_server_is_exempt(
    runner, refusing, monkeypatch, scheme, exempt, is_proxied
):
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"{scheme}://{refusing.address}")
    monkeypatch.setenv("no_proxy", exempt)
    url = f"http://{refusing.address}/mcp"
    assert "HTTP 401" in problem_of(runner, url)
    assert refusing.targets == {url if is_proxied else "/mcp"}
