"""The comparison with one agent is fair, and its work lands. Its figures are not judged here."""

import json

import pytest

from benchmarks.model import Request, finish
from benchmarks.one_agent import (
    ONE_AGENT,
    ONE_FEATURE,
    SEPARATE_FEATURES,
    TEAM,
    TYPO,
    meter,
    run,
)
from benchmarks.one_agent.player import play
from benchmarks.one_agent.workload import CHANGES, FILES
from benchmarks.rig import Broken, Rig


def request(agent, *texts, tools=()):
    messages = [{"role": "user", "content": text} for text in texts]
    return Request(agent, [{"function": {"name": name}} for name in tools], messages)


def tools_called(reply):
    return [call.tool for call in reply.calls]


def without_waiting(respond):
    return meter.Meter(respond, sleep=lambda seconds: None)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("work", "runbook", "calls"),
    [
        (TYPO, TEAM, 2),
        (TYPO, ONE_AGENT, 2),
        (ONE_FEATURE, TEAM, 2 + 2),
        (SEPARATE_FEATURES, TEAM, 2 + 6 * (1 + 2)),
        (SEPARATE_FEATURES, ONE_AGENT, 2),
    ],
)
def test_the_work_lands_with_no_wasted_call(tmp_path, work, runbook, calls):
    figures = run(Rig.with_project(tmp_path, FILES), work, runbook, without_waiting(play))

    assert figures.calls == calls


@pytest.mark.thorough
def test_a_run_that_leaves_out_a_change_gives_no_figure(tmp_path):
    def forgetful(asked):
        return play(request(asked.agent, asked.text.replace(CHANGES["pace"].request, "")))

    with pytest.raises(Broken, match="'pace' did not land"):
        run(
            Rig.with_project(tmp_path, FILES),
            SEPARATE_FEATURES,
            ONE_AGENT,
            without_waiting(forgetful),
        )


def test_the_model_reads_only_what_it_has_not_been_shown():
    change = CHANGES["splits"]
    shown, *unseen = change.reads

    reply = play(request("coder:splits", change.request, FILES[shown]))

    assert reply.calls == [("read_file", {"path": path}) for path in unseen]


def test_the_planner_takes_only_the_shortcuts_that_it_is_offered():
    known = CHANGES["typo"].request, FILES["trail/report.py"]

    plain = play(request("planner", *known))
    fast = play(request("planner", *known, "A task can `skip`: review.", tools=["edit_file"]))

    assert tools_called(plain) == ["submit_plan"]
    assert "skip" not in plain.calls[0].arguments["tasks"][0]
    assert tools_called(fast) == ["submit_plan", "edit_file", "finish"]
    assert fast.calls[0].arguments["tasks"][0]["skip"] == ["review"]


def test_a_prefix_is_cheap_only_once_a_request_with_it_has_been_answered():
    metered, long = without_waiting(lambda _: finish()), "word " * 8000
    tokens = len(long) / meter.CHARACTERS_PER_TOKEN

    def price(*texts, tools=()):
        before = metered.bill
        metered(request("coder:a", *texts, tools=tools))
        return pytest.approx((metered.bill - before) / tokens, abs=0.02)

    unanswered = metered(request("planner", long))
    assert price(long, "Next.") == meter.UNCACHED_PRICE
    unanswered.wait()
    assert price(long, "Next.") == meter.CACHED_PRICE
    assert price("First.", long) == meter.UNCACHED_PRICE
    assert price(long, tools=["run"]) == meter.UNCACHED_PRICE


def test_output_costs_both_time_and_money():
    waits, reply = [], finish()
    metered = meter.Meter(lambda _: reply, sleep=waits.append)
    tokens = len(json.dumps(reply.calls)) / meter.CHARACTERS_PER_TOKEN

    metered(request("planner")).wait()

    assert waits == [meter.FIRST_TOKEN_SECONDS + tokens / meter.TOKENS_PER_SECOND]
    assert metered.bill == pytest.approx(meter.OUTPUT_PRICE * tokens, abs=1)
