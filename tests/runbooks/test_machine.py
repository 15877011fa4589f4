"""Every valid runbook ends, whatever its actions and checks come to."""

import json
from collections import Counter

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from workbench.events import StageEntered, Verdict
from workbench.runbooks.machine import Position, go_to, route
from workbench.runbooks.model import Confirm, Stage
from workbench.runbooks.validate import check

CHECKS = st.lists(
    st.sampled_from(["tests", {"fails": "x"}, {"exists": "x"}, {"ask": "x"}, {"review": "x"}]),
    max_size=2,
)
ACTIONS = st.sampled_from([{}, {"run": "x"}, {"ask": "x"}, {"agent": "debugger"}])
OUTCOMES = st.lists(st.booleans(), min_size=1, max_size=20)


@st.composite
def levels(draw):
    names = list("abcde"[: draw(st.integers(1, 5))])
    target = st.sampled_from([None, *names, "done"])
    rest = st.fixed_dictionaries(
        {"requires": CHECKS, "checks": CHECKS, "on_fail": target, "attempts": st.integers(1, 4)}
    )
    stages = {name: draw(ACTIONS) | draw(rest) for name in names}
    # With many jumps, few runbooks would be valid.
    for name in draw(st.lists(st.sampled_from(names), max_size=1)):
        stages[name]["next"] = draw(target)
    return stages


@st.composite
def runbooks(draw):
    stages, task_stages = draw(levels()), draw(levels())
    fan_out = stages[draw(st.sampled_from(list(stages)))]
    fan_out |= {"tasks": {"for_each": "*"}}
    for action in ("run", "ask", "agent"):
        fan_out.pop(action, None)
    repair = draw(st.none() | st.sampled_from(list(task_stages)))
    book = {"name": "book", "stages": stages, "task_stages": task_stages, "repair": repair}
    runbook = check(json.dumps(book)).runbook
    assume(runbook)
    return runbook


def walk(stages, outcomes, *, refusals=0, repair=None):
    """Go through `stages`, with `outcomes` repeated for ever. Returns the entries and the verdict.

    A person says no `refusals` times at most. With `repair`, every landing fails.
    """
    position, entries, turn = Position(), [], 0
    most = (refusals + 1) * sum(stage.attempts for stage in stages.values())
    while True:
        step = route(stages, position)
        if repair and step == Verdict(passed=True):
            step = go_to(stages, position, repair)
        if isinstance(step, Verdict):
            return entries, step
        if isinstance(step, StageEntered):
            position.enter(step)
            entries.append(step.stage)
            assert len(entries) <= most
            continue
        passed, turn = outcomes[turn % len(outcomes)], turn + 1
        if isinstance(step, Confirm) and not passed:
            passed, refusals = not refusals, max(refusals - 1, 0)
        position.conclude(Verdict(passed=passed), by_person=isinstance(step, Confirm))


@pytest.mark.thorough
@settings(max_examples=100)
@given(runbooks(), OUTCOMES, st.integers(1, 3))
def test_every_valid_runbook_ends_under_any_outcomes(runbook, outcomes, refusals):
    ways = [(runbook.stages, None), (runbook.task_stages, None)]
    for stages, repair in (*ways, (runbook.task_stages, runbook.repair_stage)):
        entries, verdict = walk(stages, outcomes, repair=repair)
        assert all(count <= stages[name].attempts for name, count in Counter(entries).items())
        assert not (repair and verdict.passed)
        walk(stages, outcomes, refusals=refusals, repair=repair)


PLANNING = {
    "plan": Stage(run="x", attempts=1),
    "cost": Stage(attempts=1),
    "approve": Stage(ask="x", on_fail="plan", attempts=1),
}


def test_going_back_at_a_persons_word_costs_no_attempt_in_any_stage_on_the_way():
    entries, verdict = walk(PLANNING, [True, False], refusals=4)
    assert entries == ["plan", "cost", "approve"] * 5
    assert verdict.passed


def test_going_back_after_a_failed_check_does_cost_one():
    stages = PLANNING | {"approve": Stage(run="x", on_fail="plan")}
    entries, verdict = walk(stages, [True, False])
    assert entries == ["plan", "cost", "approve"]
    assert verdict == Verdict(passed=False, note="Stage 'plan' has used its 1 attempt.")
