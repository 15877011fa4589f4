"""Each built-in runbook from goal to landing, and its gates refusing."""

import pytest

from tests.support.bench import TEST, statuses
from tests.support.model import edit, finish, plan, run, task, write
from tests.support.runbooks import entered, failure, tools_of

pytestmark = pytest.mark.thorough

POWER = edit("shapes.py", "side * side", "side**2")
WRONG = edit("shapes.py", "side * side", "side + side")
MEND = edit("shapes.py", "side + side", "side**2")
GUTTED = write("tests/test_basics.py", "")

REPRODUCTION = write(
    "tests/test_bang.py", "import words\nassert words.shout('a') == 'A!', 'no !'\n"
)
FIX = edit("words.py", "text.upper()", "text.upper() + '!'")


def planned(*writes):
    return {"planner": [plan(task("a", *writes))]}


@pytest.mark.smoke
def test_feature_plans_asks_codes_and_tests(bench, model):
    new_test = write("tests/test_more.py", "import shapes\nassert shapes.square(4) == 16\n")
    model.script = planned("shapes.py") | {
        "coder:a": [WRONG, finish(), MEND],
        "tester:a": [new_test],
    }
    assert statuses(bench.run()) == {"a": "landed"}

    assert entered(bench) == ["plan", "approve", "build"]
    assert entered(bench, "a") == ["code", "test", "code", "test"]
    assert len(bench.events("agent.briefed", agent="tester:a")) == 1  # not while the tests fail
    assert bench.landed("tests/test_more.py")


def test_feature_starts_nothing_before_a_yes_and_replans_after_a_no(bench, model):
    model.script = {"planner": [plan(task("a", "shapes.py")), plan(task("b", "words.py"))]}
    bench.cli("run", "Improve it", "--test", TEST, status=3)
    bench.cli("answer", "last", "--no", "Leave the shapes.")

    assert statuses(bench.resume()) == {"b": "landed"}
    assert "Leave the shapes." in model.saw("planner")
    assert "coder:a" not in model.requests


def test_quick_has_one_coder_whose_change_is_claimed_and_tested(bench, model):
    model.script = {"coder:change": [WRONG, finish(), MEND]}
    summary = bench.run("--runbook", "quick", goal="Use a power\n\nIt reads better.")

    assert list(model.requests) == ["coder:change"]
    assert entered(bench, "change") == ["code", "code"]
    assert "shapes.py::square" in str(bench.events("intent.amended"))
    assert summary["tasks"][0]["tested"]
    assert bench.git("log", "-1", "--format=%s", summary["head"]) == "Use a power"


def test_quick_lands_nothing_that_fails(bench, model):
    model.script = {"coder:change": [WRONG]}
    summary = bench.run("--runbook", "quick", status=1)
    assert summary["head"] == summary["base"]
    assert "square is wrong" in failure(bench, "change")


def test_bugfix_sees_a_test_fail_then_pass_and_a_debugger_reads_the_failure(bench, model):
    model.script = planned("words.py") | {
        "tester:a": [REPRODUCTION],
        "coder:a": [finish(), FIX],
        "debugger:a": [run("echo x > words.py"), finish("The mark is missing.")],
    }
    assert statuses(bench.run("--runbook", "bugfix")) == {"a": "landed"}

    assert entered(bench, "a") == ["reproduce", "fix", "debug", "fix"]
    runs = [event["data"]["status"] for event in bench.events("check.finished", task="a")]
    assert runs == [1, 1, 0]
    assert "no !" in model.saw("debugger:a", 0)
    assert "the command's changes are undone" in model.results("debugger:a")[0]
    ran = bench.events("tool.finished", agent="debugger:a")[0]["data"]
    assert not ran.get("change")
    assert "The mark is missing." in model.saw("coder:a", 1)
    assert bench.landed("tests/test_bang.py") and "'!'" in bench.landed("words.py")
    bench.verify()


def test_bugfix_lets_no_coder_start_until_a_test_fails(bench, model):
    model.script = planned("words.py") | {"tester:a": [write("tests/test_bang.py", "pass\n")]}
    assert statuses(bench.run("--runbook", "bugfix", status=1)) == {"a": "failed"}

    assert entered(bench, "a") == ["reproduce"] * 3
    assert "but it must fail" in failure(bench, "a")


def test_bugfix_does_not_let_the_coder_remove_the_test(bench, model):
    model.script = planned("words.py", "tests/") | {
        "tester:a": [REPRODUCTION],
        "coder:a": [write("tests/test_bang.py", ""), run("rm tests/test_bang.py")],
    }
    assert statuses(bench.run("--runbook", "bugfix", status=1)) == {"a": "failed"}

    assert all("no test files" in result for result in model.results("coder:a")[:2])
    assert entered(bench, "a") == ["reproduce", "fix", "debug", "fix", "debug", "fix"]
    assert "no !" in failure(bench, "a")


@pytest.mark.parametrize("attempt", [GUTTED, run("rm tests/test_basics.py")], ids=["edit", "rm"])
def test_refactor_keeps_test_files_as_they_are(bench, model, attempt):
    model.script = planned("shapes.py", "tests/") | {"coder:a": [attempt, POWER]}
    summary = bench.run("--runbook", "refactor")

    assert "no test files" in model.results("coder:a")[0]
    assert bench.git("diff", "--name-only", summary["base"], summary["head"]) == "shapes.py"
    assert "+    return side**2" in model.saw("critic:a")
    assert "edit_file" not in tools_of(model, "critic:a")


def test_refactor_lands_nothing_that_the_critic_rejects(bench, model):
    model.script = planned("shapes.py") | {
        "coder:a": [POWER],
        "critic:a": [finish("It is no simpler.", passed=False)] * 3,
    }
    summary = bench.run("--runbook", "refactor", status=1)

    assert entered(bench, "a") == ["code", "review"] * 3
    assert "It is no simpler." in model.saw("coder:a")
    assert summary["head"] == summary["base"]
