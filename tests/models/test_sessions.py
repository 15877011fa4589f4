"""What a session makes of a model that misbehaves, and of a provider in trouble."""

import pytest

from tests.support.bench import statuses
from tests.support.model import Turn, call, edit, finish, own_messages, plan, prose, task
from tests.support.providers.format import KEY
from tests.support.providers.server import CHAT, Break, Refuse
from workbench.agents.stuck import MAX_GARBLED_REPLIES, MAX_IDLE_REPLIES, MAX_REPEATS

pytestmark = pytest.mark.thorough

PLAN = [plan(task("a", "words.py"))]
EDIT = edit("words.py", "upper()", 'upper() + "!"')


def told(request, role):
    messages = own_messages(request.agent, request.body)
    return [message["content"] for message in messages if message["role"] == role]


@pytest.mark.smoke
def test_each_bad_call_gets_an_error_that_helps(served, providers):
    bad = {
        ("read_file", "{'path': 'words.py'}"): "not a JSON object",
        ("read_file", '["words.py"]'): "not a JSON object",
        ("read_file", '{"path": "a"}{"path": "b"}'): "not a JSON object",
        ("read_file", ""): "path: Field required",
        ("read_file", '{"path": 7}'): "path: Input should be a valid string",
        ("read_file", '{"path": "words.py", "start": NaN}'): "start: Input should be a finite",
        ("read_file", '{"file": "words.py"}'): "read_file takes path, start, end",
        ("functions.read file", "{}"): "Yours are: read_file",
        ("submit_plan", "{}"): "you cannot use submit_plan. You can use: read_file",
    }
    providers.script = {"planner": PLAN, "coder:a": [Turn(tuple(bad)), EDIT]}
    assert statuses(served.run()) == {"a": "landed"}
    results = told(providers.seen("coder:a")[1], "tool")
    for result, expected in zip(results, bad.values(), strict=True):
        assert expected in result


def test_empty_prose_and_cut_replies_each_get_a_nudge(served, providers):
    cut = Turn((("write_file", '{"path": "words.py", "content": "def'),), finish_reason="length")
    providers.script = {"planner": PLAN, "coder:a": [Turn(), prose("I would edit."), cut, EDIT]}
    assert statuses(served.run()) == {"a": "landed"}
    _, empty, talking, shortened = told(providers.seen("coder:a")[-1], "user")
    assert "call a tool" in empty and "call a tool" in talking
    assert "cut at the length limit" in shortened
    assert served.landed("words.py").endswith('text.upper() + "!"\n')


@pytest.mark.parametrize(
    ("turns", "cause"),
    [
        ([Turn()] * MAX_IDLE_REPLIES, "supports tool calls"),
        ([call("list_files")] * MAX_REPEATS, "the same call"),
        (
            [
                Turn((("search", '{"pattern": "' + "x" * size),), finish_reason="length")
                for size in range(MAX_GARBLED_REPLIES)
            ],
            "length limit",
        ),
    ],
    ids=["idle", "repeating", "cut"],
)
def test_an_agent_that_gets_nowhere_is_told_and_then_fails(served, providers, turns, cause):
    providers.script = {"planner": PLAN, "coder:a": [*turns, EDIT]}
    ended = served.cli("run", "Improve it", "--test", "true", "--yes", status=None)
    assert statuses(served.json("show", "last")) == {"a": "failed"}
    assert cause in ended.err
    requests = providers.seen("coder:a")
    assert len(requests) == len(turns)
    assert len(told(requests[-1], "user")) > 1


def test_a_fork_between_two_calls_of_one_reply_answers_both(served, providers):
    providers.script = {"planner": PLAN, "coder:a": [Turn(), call("list_files") + EDIT]}
    paused = served.run("--break", "tool=edit_file", status=3)
    served.json("fork", "last", "--at", paused["seq"])
    served.cli("say", "last", "Mind the tests.", "--agent", "coder:a")
    assert statuses(served.resume("--no-break")) == {"a": "landed"}
    roles = [message["role"] for message in providers.seen("coder:a")[-1].body["messages"]]
    assert roles[-4:] == ["assistant", "tool", "tool", "user"]


def test_calls_after_finish_are_answered_when_the_agent_comes_back(served, providers):
    providers.script = {
        "planner": PLAN,
        "coder:a": [EDIT + finish() + call("list_files")],
        "tester:a": [finish("Look again.", passed=False)],
    }
    assert statuses(served.run()) == {"a": "landed"}
    assert len(told(providers.seen("coder:a")[-1], "tool")) == 3


def test_passing_trouble_is_shown_and_half_a_reply_takes_no_effect(served, providers):
    providers.script = {"planner": PLAN, "coder:a": [EDIT]}
    providers.mishaps = [None, Refuse(429, "Slow down.", {"Retry-After": "0"}), Break("drops")]
    shown = served.cli("run", "Improve it", "--test", "true", "--yes").err
    assert shown.count(f"Trying {CHAT.model} again") == 2
    assert "Slow down." in shown
    assert served.landed("words.py").count('"!"') == 1
    assert len(served.events("model.replied", agent="coder:a")) == 2


@pytest.mark.parametrize(
    "mishaps",
    [
        [Refuse(401, f"The key {KEY} is not valid.")],
        [Refuse(404, "There is no such model.")],
        [Refuse(429, "You exceeded your current quota.")],
        [Refuse(503, "Overloaded.")] * 3,
    ],
    ids=["key", "model", "credit", "for too long"],
)
def test_lasting_trouble_pauses_with_its_cause_until_resumed(served, providers, mishaps):
    providers.script = {"planner": PLAN, "coder:a": [EDIT]}
    providers.mishaps = [None, *mishaps]
    paused = served.cli("run", "Improve it", "--test", "true", "--yes", "--json", status=3)
    assert paused.json["reason"] == "provider"
    assert mishaps[0].said.split(KEY)[-1] in paused.err
    assert KEY not in paused.err + served.cli("log", "last", "--json").out
    assert len(providers.seen("coder:a")) == len(mishaps)
    assert statuses(served.resume()) == {"a": "landed"}
