"""Silence from a hosted agent is never approval."""

import pytest

from tests.support import sharing
from tests.support.bench import statuses
from tests.support.guest import APPROVE, LANDED, POWERED
from tests.support.model import plan, task
from tests.support.scripts import POWER

pytestmark = pytest.mark.thorough

OBJECT = [["report", "cat shapes.py"], ["say", "This must not land."]]


@pytest.mark.parametrize(
    ("role", "stage"),
    [
        ("tester", "{agent: tester}"),
        ("tester", "{agent: tester, writes: anything}"),
        ("critic", "{agent: critic}"),
        ("critic", "{checks: [{review: It is tidy.}]}"),
        ("auditor", "{agent: auditor}"),
    ],
)
def test_a_judge_that_never_calls_finish_is_reminded_and_then_fails_the_stage(
    bench, model, guest, tmp_path, role, stage
):
    (book := tmp_path / "judged.yaml").write_text(
        "name: judged\nroles: {auditor: {prompt: Audit it., writes: [audit.md]}}\n"
        "stages: {build: {tasks: [{id: a, writes: [shapes.py]}]}}\n"
        f"task_stages: {{code: {{agent: coder}}, judge: {stage}}}\n"
    )
    model.script = {"coder:a": [POWER]}
    guest.play({f"{role}:a": [OBJECT] * 3}, roles=[role])
    (failed,) = bench.run("--runbook", book, status=1)["tasks"]

    assert "gave no verdict" in failed["failure"] and "must not land" in failed["failure"]
    _, reminder = guest.noted("prompt", f"{role}:a")
    assert "`finish`" in reminder and not bench.events("task.landed")
    bench.verify()


@pytest.mark.smoke
def test_a_tester_can_approve_after_the_reminder(bench, model, guest):
    model.script |= {"coder:a": [POWER]}
    guest.play({"tester:a": [[["say", "It looks right."]], [APPROVE]]}, roles=["tester"])

    assert statuses(bench.run()) == LANDED and len(guest.noted("prompt", "tester:a")) == 2
    bench.verify()


def test_a_coder_that_is_silent_in_a_merge_review_has_not_passed_it(bench, model, guest):
    bench.commit(sharing.FILES)
    model.script = {"planner": [plan(*(task(name, shares=[sharing.INIT]) for name in "ab"))]}
    changes = {"a": "s/http:/https:/", "b": "s/is_open = False/is_open = None/"}
    both = f"until [ $(ls {guest.folder}/*.jsonl | wc -l) = 2 ]; do sleep 0.1; done"
    first = {name: [["shell", f"{both}; sed -i '{changes[name]}' client.py"]] for name in "ab"}
    guest.play({f"coder:{name}": [first[name], OBJECT, OBJECT] for name in "ab"})
    bench.run("--break", "event=landing.refused", status=3)

    assert bench.events("review.started") and not bench.events("review.passed")
    assert "gave no verdict" in bench.events("landing.refused")[0]["data"]["reason"]


def test_a_planner_answers_a_question_by_ending_its_turn(bench, guest):
    guest.play({"planner": [[["say", "It computes areas."]]]}, roles=["planner"])

    assert "It computes areas." in str(bench.run(goal="What does it do?"))
    assert len(guest.noted("prompt", "planner")) == 1


def test_a_stage_fails_if_its_agent_never_listed_our_tools(bench, guest):
    guest.play({"ignores_mcp": True, "coder:a": [[POWERED]]})

    assert "never listed the tools" in bench.run(status=1)["tasks"][0]["failure"]
    assert not bench.events("task.landed")
    bench.verify()
