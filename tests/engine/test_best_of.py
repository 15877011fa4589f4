"""Several candidates attempt a task at once, and the tests choose among them."""

import os
import sys
from itertools import takewhile

import pytest

from tests.support.bench import Bench, statuses
from tests.support.candidates import LONG, NEGATIVE, PLAN, SAFE, run, winner
from tests.support.crashing import killed_after
from tests.support.forging import Forgery
from tests.support.model import call, edit, finish, plan, task, write
from tests.support.scripts import LOUDER, POWER, WRONG
from tests.support.sweeps import sweeping
from workbench import Failed, Project, WorkbenchError
from workbench.sessions.scheduler import candidates

pytestmark = pytest.mark.thorough


@pytest.mark.smoke
def test_candidates_work_at_once_and_each_others_tests_decide(bench, model):
    together = [model.asked(f"coder:a#{number}") for number in (1, 2, 3)]
    noted = POWER + finish(notes="A loser's note.")
    summary = run(bench, model, noted.after(*together), SAFE + NEGATIVE, WRONG)

    results = [each["result"] for each in summary["tasks"][0]["candidates"]]
    assert results == ["fails the tests of #2, 2 lines", "passes, 3 lines", "fails the suite"]
    assert "max(side, 0)" in bench.landed("shapes.py") and summary["notes"] == []
    assert summary["tasks"][0]["usage"]["calls"] == summary["usage"]["calls"] - 1
    assert bench.json("why", "shapes.py:5", "--session", "last")["agent"] == "coder:a#2"
    assert "max(side, 0)" in model.saw("tester:a") and "side + side" not in model.saw("tester:a")
    bench.cli("replay", "last", "--html", bench.root.parent / "page.html")
    for form in ("atif", "otlp", "pr"):
        bench.cli("export", "last", "--format", form, "-o", bench.root.parent / form)


def test_a_flag_outranks_size_and_a_change_outranks_none(bench, model):
    weakened = WRONG + edit("tests/test_basics.py", "square(3) == 9", "square(3) == 6")
    summary = run(bench, model, finish(), weakened, SAFE, LONG + LOUDER)
    assert winner(summary) == 3
    assert summary["tasks"][0]["candidates"][1]["score"]["is_flagged"]
    assert [e["data"]["removed"] for e in bench.events("intent.narrowed")] == [
        [{"resource": "words.py::shout", "mode": "shared"}]
    ]


def test_the_winner_goes_on_with_its_conversation_when_it_is_sent_back(bench, model):
    def repair(request):
        is_first = "Use pow." in str(request["messages"][-1])
        return edit("shapes.py", "side**2", "pow(side, 2)") if is_first else finish()

    more = {"tester:a": [finish("Use pow.", passed=False)], "coder:a": repair}
    run(bench, model, LONG, POWER, **more)
    earlier, later = (model.requests[name][-1]["messages"] for name in ("coder:a#2", "coder:a"))
    assert later[: len(earlier)] == earlier and "pow(side, 2)" in bench.landed("shapes.py")
    assert len(bench.events("candidates.started")) == 1


def test_when_every_candidate_gives_up_the_task_fails(bench, model):
    model.script = PLAN | {f"coder:a#{n}": [finish("No way.", passed=False)] for n in (1, 2)}
    summary = bench.run("--best-of", 2, status=1)
    assert summary["tasks"][0]["failure"] == "No way."
    bench.verify()


def test_a_stalled_candidate_is_stopped_once_another_has_passed(bench, model, monkeypatch):
    monkeypatch.setattr(candidates, "MIN_STEP_SECONDS", 0)
    summary = run(bench, model, POWER.after("never"), LONG)
    assert winner(summary) == 2
    assert "another candidate had passed" in summary["tasks"][0]["candidates"][0]["result"]


def test_a_candidate_has_its_own_model_and_an_outage_ends_only_it(bench, model, home):
    (home / "none.yaml").write_text("{}")
    (home / "config.toml").write_text(
        f'[models]\n"coder#1" = "script:{home}/none.yaml"\n"coder#2" = "openai/other"\n'
    )
    summary = run(bench, model, POWER, LONG)
    assert winner(summary) == 2 and model.requests["coder:a#2"][0]["model"] == "other"


def test_candidates_share_the_jobs_and_the_budget(bench, model):
    model.cost = 1
    summary = run(bench, model, POWER, LONG, SAFE, flags=("--jobs", 1, "--budget", 3.5), status=3)
    assert summary["reason"] == "budget" and summary["usage"]["cost_usd"] == 3
    assert not model.requests["coder:a#3"]
    assert statuses(bench.resume("--budget", 20)) == {"a": "landed"}


def test_one_candidate_waits_for_a_claim_while_the_others_go_on(bench, model):
    more = {
        "planner": [plan(task("a", "shapes.py"), task("b", "words.py"))],
        "coder:a#2": [POWER.after(bench.logged("intent.queued", task="a"))],
        "coder:b#1": [LOUDER.after(bench.logged("candidate.measured", task="a"))],
    }
    contested = edit("words.py", "def shout(text)", "def shout(text='')")
    summary = run(bench, model, contested, POWER, **more)
    assert statuses(summary) == {"a": "landed", "b": "landed"} and winner(summary) == 2


def test_a_stage_asks_for_candidates_and_first_calls_are_not_run(bench, model):
    runbook = """
name: two
stages: {plan: {agent: planner}, build: {tasks: planned}}
task_stages: {code: {agent: coder, context: planner, best_of: 2}}
"""
    bench.commit({"two.yaml": runbook})
    model.script = {"planner": [PLAN["planner"][0] + WRONG], "coder:a#2": [POWER]}
    assert winner(bench.run("--runbook", "two.yaml")) == 2
    planned = model.requests["planner"][-1]["messages"]
    assert model.requests["coder:a#1"][0]["messages"][: len(planned)] == planned


def test_the_user_chooses_before_the_ranking_or_after_the_landing(bench, model):
    asking = call("ask_user", question="Which?")
    model.script = PLAN | {"coder:a#1": [POWER], "coder:a#2": [LONG], "coder:a#3": [asking]}
    bench.run("--best-of", 3, status=3)
    assert "has not finished" in bench.cli("choose", "last", "a", 3, status=2).err
    bench.cli("choose", "last", "a", 2)
    assert winner(bench.resume()) == 2 and "area" in bench.landed("shapes.py")

    bench.cli("choose", "last", "a", 1)
    assert winner(bench.resume()) == 1
    assert "side**2" in bench.landed("shapes.py") and "area" not in bench.landed("shapes.py")
    assert "#1 (chosen)" in bench.cli("choose", "last", "a").out
    bench.verify()


def test_a_choice_that_no_longer_merges_changes_nothing(bench, model):
    run(bench, model, POWER, LONG)
    session = Project.open(bench.root).session("last")
    model.script = {
        "planner": [*PLAN["planner"], plan(task("b", "shapes.py"))],
        "coder:b": [edit("shapes.py", "side**2", "pow(side, 2)")],
    }
    bench.run("--in", "last", "--best-of", 1)
    before = session.summary().seq
    with pytest.raises(Failed, match="has changed since"):
        session.choose("a", 2)
    with pytest.raises(WorkbenchError, match="no candidate 9"):
        session.choose("a", 9)
    assert session.summary().seq == before


def test_a_dropped_task_ends_its_candidates(bench, model):
    model.script = PLAN | {f"coder:a#{n}": [POWER.after("never")] for n in (1, 2)}
    running = bench.start("--best-of", 2)
    bench.wait_for("agent.briefed", agent="coder:a#2")
    bench.cli("drop", "last", "a")
    assert statuses(running.wait().json) == {"a": "dropped"}


@pytest.mark.parametrize(
    ("type", "having", "forged", "problem"),
    [
        ("candidate.chosen", None, {"winner": 1}, "does not rank first"),
        ("candidate.chosen", None, {"scores": []}, "do not follow from their checks"),
        ("candidate.measured", None, {"lines": 0}, "misstates"),
        ("check.finished", "tests_of", {"tests_of": 1}, "did not run the recorded tests"),
    ],
)
def test_replay_finds_a_forged_reason_for_the_winner(bench, model, type, having, forged, problem):
    run(bench, model, POWER, SAFE + NEGATIVE)
    lines = bench.cli("log", "last", "--json").out.splitlines()
    forgery = Forgery(Project.open(bench.root).repository.objects, lines)
    event = forgery.find(type, having)
    event["data"] |= forged
    assert problem in "".join(forgery.problems(event))


@pytest.fixture
def eventful(model, home, bench):
    """A goal with instructions, candidates, a traced failure and a climb. Returns its flags."""
    (home / "config.toml").write_text('[models]\ncoder = ["openai/cheap", "openai/strong"]\n')
    (home / "AGENTS.md").write_text("Be brief.")
    strict = write("tests/test_more.py", "from shapes import square\nassert square(0.5) == 0\n")
    fix = edit("shapes.py", "max(side, 0)", "int(max(side, 0))")
    model.script = PLAN | {
        "coder:a#1": [POWER + finish()],
        "coder:a#2": [SAFE + NEGATIVE + finish()],
        "tester:a": [strict + finish()],
        "coder:a": [finish(), fix + finish()],  # the first reply was the winner's
    }
    return "--best-of", "2", "--test", f"{os.path.realpath(sys.executable)} -B check.py", "--yes"


def head_tree(bench, summary):
    return bench.git("rev-parse", summary["head"] + "^{tree}")


@sweeping(1, sampled_until=45, samples=2)
def test_a_kill_at_any_event_resumes_to_the_same_files(bench, model, eventful, tmp_path, instants):
    expected = head_tree(bench, bench.json("run", "Go", *eventful))
    assert bench.events("model.climbed") and "values in the changed" in model.saw("coder:a")
    for number in instants:
        victim = Bench(tmp_path / f"victim-{number}", model)
        if not killed_after("event", number, victim.root, "run", "Go", *eventful):
            assert number > 30
            break
        if victim.json("sessions"):
            victim.git("prune", "--expire=now")
            assert head_tree(victim, victim.resume()) == expected, number
            victim.verify()


@sweeping(2, sampled_until=45, samples=2)
def test_a_fork_at_any_event_runs_to_the_same_files(bench, eventful, instants):
    parent = bench.json("run", "Go", *eventful)
    for number in takewhile(lambda number: number < parent["seq"], instants):
        bench.cli("fork", parent["session"], "--at", number)
        assert head_tree(bench, bench.resume()) == head_tree(bench, parent), number
        bench.verify()
