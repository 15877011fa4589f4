"""A long task in a small window."""

import itertools

import pytest

from tests.support.bench import statuses
from tests.support.model import call, finish, plan, run, task, tokens_in
from tests.support.scripts import ONE_TASK, POWER

pytestmark = pytest.mark.thorough

NOTES = "So far I have only read big.txt."


def is_for_a_summary(request):
    return len(request["tools"]) == 1


def reader(steps, first=()):
    """A coder that takes its `first` turns, reads on for `steps` more, and then does its task."""

    def read(step):
        turn = call("read_file", path="big.txt", start=step + 1, end=step + 40)
        return type(turn)(turn.calls, text=f"Step {step}: " + "I will read on. " * 10)

    turns = itertools.chain(first, map(read, range(steps)), [POWER], itertools.repeat(finish()))
    return lambda request: finish(NOTES) if is_for_a_summary(request) else next(turns)


@pytest.fixture
def bench(bench):
    bench.commit({"big.txt": "".join(f"Line {n} of a file that is long.\n" for n in range(3000))})
    return bench


def test_a_task_of_500_steps_finishes_in_a_window_of_32000_tokens(bench, model):
    model.window = 32_000
    model.script = {
        "planner": [plan(task("a", "shapes.py", instructions="Use a power."))],
        "coder:a": reader(500, first=[run("echo 'The gizmo is broken'; false")]),
    }
    bench.run("--break", "agent=coder", "--max-calls", "600", status=3)
    bench.cli("say", "last", "Keep the name.", "--agent", "coder:a")
    summary = bench.resume("--no-break", "--context-window", "32000")

    assert statuses(summary) == {"a": "landed"}
    assert max(map(tokens_in, model.requests["coder:a"])) <= 32_000
    reliefs = [e["type"] for e in bench.events() if e["type"].startswith("context.")]
    assert reliefs[0] == "context.pruned" and 0 < reliefs.count("context.summarised") < 20
    kept = ("Use a power.", "You hold: shapes.py", "Keep the name.", "The gizmo is broken", NOTES)
    assert [text for text in kept if text not in model.saw("coder:a")] == []
    assert "Step 0:" not in model.saw("coder:a")
    assert summary["usage"]["calls"] == sum(map(len, model.requests.values()))
    bench.verify()


@pytest.mark.parametrize(
    "said", ["maximum context length is {window} tokens", "prompt is too long"]
)
def test_an_unknown_window_is_learned_from_the_providers_refusal(bench, model, said):
    model.window, model.too_long = 9000, said
    model.script = ONE_TASK | {"coder:a": reader(50)}
    assert statuses(bench.run()) == {"a": "landed"}

    (learned,) = bench.events("context.sized")
    assert learned["data"]["tokens"] <= 9000


@pytest.mark.smoke
def test_results_that_are_larger_than_the_window_are_cut_and_not_lost(bench, model):
    model.window = 9000
    whole = call("read_file", path="big.txt")
    model.script = ONE_TASK | {"coder:a": [whole + whole + whole, POWER]}
    assert statuses(bench.run("--context-window", "9000")) == {"a": "landed"}

    assert all("Line 0 " in text and "left out" in text for text in model.results("coder:a")[:3])


def test_the_debugger_shows_what_was_forgotten(bench, model):
    model.window = 9000
    model.script = ONE_TASK | {"coder:a": reader(20)}
    bench.run("--context-window", "9000")
    seq = bench.events("context.pruned")[0]["seq"]

    before, after = (
        bench.cli("show", "last", "--agent", "coder:a", "--at", at).out for at in (seq - 1, seq)
    )
    assert "Line 0 " in before and "Line 0 " not in after and "dropped to make room" in after
    last = bench.events("model.replied", agent="coder:a")[-1]["data"]["seen"]
    shown = bench.json("show", "last", "--agent", "coder:a", "--at", last)
    assert shown["messages"] == model.requests["coder:a"][-1]["messages"]


def test_a_window_too_small_for_anything_pauses_with_the_cause(bench, model):
    model.window, model.script = 200, {"planner": lambda _: plan(task("a", "x"))}
    summary = bench.run(status=3)

    assert summary["reason"] == "provider" and "larger context window" in summary["detail"]
    assert len(model.requests["planner"]) <= 5
    model.window = None
    assert statuses(bench.resume("--model", "openai/larger")) == {"a": "landed"}


def test_a_new_setting_replaces_a_window_that_was_learned(bench, model):
    model.window, model.script = 200, {"planner": lambda _: plan(task("a", "x"))}
    paused = bench.run(status=3)
    model.window = None
    bench.resume("--context-window", "100000")
    assert bench.events("context.summarised")[-1]["seq"] < paused["seq"]


def test_repeating_a_call_whose_result_was_dropped_is_not_a_loop(bench, model):
    again = call("read_file", path="big.txt", end=150)
    others = (call("read_file", path="big.txt", start=n, end=n + 150) for n in range(2, 100))
    turns = [turn for _ in range(9) for turn in (again, *itertools.islice(others, 6))]
    model.window, model.script = 12_000, ONE_TASK | {"coder:a": reader(0, first=turns)}

    assert statuses(bench.run("--context-window", "12000")) == {"a": "landed"}
    assert not bench.events("agent.told")
    assert not bench.verify()["flags"]
