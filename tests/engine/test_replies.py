"""A reply that holds both the work and `finish`, and commands whose changes need not count."""

import pytest

from tests.support.bench import statuses
from tests.support.model import edit, finish, plan, run, task, write
from tests.support.scripts import MENDED, ONE_TASK, POWER, WRONG

pytestmark = pytest.mark.thorough


@pytest.mark.smoke
@pytest.mark.parametrize(
    "slip",
    [edit("words.py", "missing", ""), run("false"), write("data.json", "{,}")],
    ids=["failed call", "failed command", "warning"],
)
def test_finish_waits_until_the_model_has_seen_what_went_wrong(bench, model, slip):
    model.script = ONE_TASK | {"coder:a": [slip + POWER + finish("Too soon."), finish("Now.")]}
    summary = bench.run()

    assert model.results("coder:a")[-1].startswith("Not finished")
    assert bench.git("log", "-1", "--format=%b", summary["head"]).startswith("Now.")


def test_giving_up_is_carried_out_after_a_failure(bench, model):
    model.script = ONE_TASK | {"coder:a": [run("false") + finish("It cannot be.", passed=False)]}
    assert statuses(bench.run(status=1)) == {"a": "failed"}
    assert len(model.requests["coder:a"]) == 1


def test_a_command_may_fail_in_a_stage_that_expects_it(bench, model):
    test = write("tests/test_bug.py", "from words import shout\nassert shout('a') == 'A!'\n")
    model.script = {
        "planner": [plan(task("a", "words.py"))],
        "tester:a": [test + run("false") + finish()],
        "coder:a": [edit("words.py", "upper()", 'upper() + "!"') + finish()],
    }
    assert statuses(bench.run("--runbook", "bugfix")) == {"a": "landed"}
    assert len(model.requests["tester:a"]) == 1


def test_a_script_file_counts_its_own_replies_and_always_finishes(bench, tmp_path):
    script = tmp_path / "replies.yaml"
    script.write_text("""
planner:
  - calls: [read_file: {path: words.py}]
  - calls: [submit_plan: {tasks: [{id: a, title: Add, instructions: "", writes: [a.txt]}]}]
coder:a:
  - calls: [write_file: {path: a.txt, content: a}, run: {command: "false"}, finish: {summary: A.}]
tester:a:
  - calls: [finish: {summary: Fine.}]
""")
    assert statuses(bench.run("--model", f"script:{script}")) == {"a": "landed"}
    assert bench.landed("a.txt") == "a"


def test_what_the_planners_commands_change_is_thrown_away(bench, model):
    probe = run("echo '# probe' >> words.py; touch new.txt; echo ran-$((6*7))")
    look = run("cat words.py; ls")
    model.script = ONE_TASK | {"planner": [probe, look, *ONE_TASK["planner"]]}
    bench.run()

    ran, looked = model.results("planner")
    assert "ran-42" in ran and "probe" not in looked and "new.txt" not in looked
    assert "probe" not in bench.landed("words.py")


def test_the_debugger_can_change_files_to_try_something(bench, model):
    test = write("tests/test_bug.py", "assert 'side**2' in open('shapes.py').read()\n")
    model.script = {
        "planner": [plan(task("a", "shapes.py"))],
        "tester:a": [test + finish()],
        "coder:a": [WRONG + finish(), MENDED + finish()],
        "debugger:a": [run("echo 'print(1)' >> shapes.py") + finish("It adds.")],
    }
    assert statuses(bench.run("--runbook", "bugfix")) == {"a": "landed"}
    assert len(model.requests["debugger:a"]) == 1 and "print" not in bench.landed("shapes.py")


def test_notes_are_kept_apart_from_the_commit_message(bench, model):
    model.script = ONE_TASK | {"coder:a": [POWER + finish("A power.", notes=" Floats differ. ")]}
    summary = bench.run()

    assert summary["notes"] == [{"task": "a", "agent": "coder:a", "text": "Floats differ."}]
    assert "Floats" not in bench.git("log", "-1", summary["head"])
