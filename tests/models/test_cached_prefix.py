"""On the wire, a coder's first request begins with the planner's last one."""

import json

import pytest

from tests.support.bench import statuses
from tests.support.model import call, plan, task
from tests.support.providers.server import ANTHROPIC, CHAT, GEMINI, RESPONSES
from tests.support.scripts import TWO_TASKS

pytestmark = pytest.mark.thorough

READ = call("read_file", path="shapes.py")
SCRIPT = TWO_TASKS | {"planner": [READ, plan(task("a", "shapes.py"), task("b", "words.py"))]}


def unmarked(value):
    """`value` without its cache markers, which are not part of what a provider caches."""
    if isinstance(value, dict):
        return {key: unmarked(inner) for key, inner in value.items() if key != "cache_control"}
    return [*map(unmarked, value)] if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("format", "history"),
    [(CHAT, "messages"), (ANTHROPIC, "messages"), (RESPONSES, "input"), (GEMINI, "contents")],
    ids=["chat", "anthropic", "responses", "gemini"],
)
def test_every_coder_repeats_the_planners_request(served, providers, format, history):
    providers.script = SCRIPT
    assert set(statuses(served.run("--model", format.model)).values()) == {"landed"}

    last = unmarked(providers.seen("planner")[-1].body)
    for name in ("coder:a", "coder:b"):
        first = unmarked(providers.seen(name)[0].body)
        assert len(first[history]) > len(last[history])
        first[history] = first[history][: len(last[history])]
        assert json.dumps(first) == json.dumps(last)


@pytest.mark.smoke
def test_anthropic_gets_a_marker_where_the_planners_request_ended(served, providers):
    providers.script = SCRIPT
    served.run("--model", ANTHROPIC.model)

    sent = providers.seen("planner")[-1].body["messages"]
    assert "cache_control" in sent[-1]["content"][-1]
    for request in providers.seen("coder:a"):
        messages = request.body["messages"]
        assert messages[len(sent) - 1] == sent[-1]
        assert "cache_control" in messages[-1]["content"][-1]
        assert request.text.count("cache_control") == 3
