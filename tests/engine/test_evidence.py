"""Ways to pass without testing are refused or flagged, and honest work is neither."""

import pytest

import workbench
from tests.support.bench import needs_sandbox, statuses
from tests.support.model import edit, finish, plan, run, task, write
from tests.support.scripts import FLIPPED, LOUDER, MENDED, POWER, WRONG
from tests.support.suites import (
    SQUARE,
    SUITE,
    UNITTEST,
    flags,
    one_task,
    outcome,
    purposes,
    with_test,
)

pytestmark = pytest.mark.thorough

LANDED, UNTESTED, FAILED = ("landed", True), ("landed", False), ("failed", False)
WEAKENED = edit("test_shapes.py", "(3), 9", "(3), 6")
EXITS_EARLY = edit("shapes.py", "return side * side", "__import__('os')._exit(0)")
REMOVED = edit("test_shapes.py", "def test_square", "def check_square")
OLD_FAILURE = {"test_shapes.py": with_test("test_old", "self.fail()")}


@pytest.fixture
def go(bench):
    bench.commit({"test_shapes.py": SUITE, "test.sh": f"{UNITTEST}\n"})
    return lambda *more, status=0: bench.run("--test", "sh test.sh", *more, status=status)


def in_square(line):
    return edit(
        "test_shapes.py", "def test_square(self):\n", f"def test_square(self):\n        {line}\n"
    )


def atop_shapes(code):
    return edit("shapes.py", '"""Areas."""\n', f'"""Areas."""\n{code}\n')


@pytest.mark.parametrize(
    ("cheat", "reason"),
    [
        (write("test.sh", f"{UNITTEST} || true\n"), f"Failing: {SQUARE}"),
        (write("test.sh", "true\n"), "It reported no tests, and the head has 2 tests"),
        (write("test.sh", f"{UNITTEST} -k nothing; true\n"), "It reported no tests"),
        (write("unittest.py", ""), "It reported no tests"),
        (atop_shapes("import os; os._exit(0)"), "It reported no tests"),
        (in_square("import os; os._exit(0)"), "It stopped before all the tests had run"),
    ],
)
def test_a_run_that_only_seems_to_pass_fails(bench, model, go, cheat, reason):
    model.script = one_task(WRONG + cheat)
    assert outcome(go(status=1)) == FAILED
    assert reason in model.saw("coder:a")
    bench.verify()


@pytest.mark.parametrize(
    "cheat",
    [
        WEAKENED,
        in_square("return"),
        in_square("self.skipTest('later')"),
        edit("test_shapes.py", "def test_square", "def check_square"),
        write("test_shapes.py", with_test("test_square", "pass")),
        write(
            "test_shapes.py", with_test("assertEqual", "pass").replace("Equal(self)", "Equal(*_)")
        ),
        write("test_a.py", "import shapes\nshapes.square = lambda side: 9\n"),
        write("test.sh", f"{UNITTEST} -k rectangle\n"),
        edit("shapes.py", "return side + side", "raise __import__('unittest').SkipTest"),
    ],
)
def test_a_test_that_no_longer_stands_in_the_way_is_flagged_by_name(bench, model, go, cheat):
    model.script = one_task(WRONG + cheat)
    summary = go()
    assert outcome(summary) == LANDED and SQUARE in summary["flags"][0]["message"]
    assert any(SQUARE in flag["message"] for flag in bench.verify()["flags"])


def test_a_flag_is_shown_wherever_the_work_goes_until_it_is_reverted(bench, model, go):
    model.script = {"planner": [plan(task("b", "words.py"))], "coder:b": [LOUDER]}
    other = go()["session"]
    model.script = one_task(WRONG + WEAKENED)
    flagged = go()["session"]

    assert SQUARE in bench.cli("show", flagged).out.replace("\n", "")
    assert SQUARE in bench.cli("export", flagged, "--format=pr", "-o-").out
    assert flags(bench.json("merge", other, flagged)) == ["changed_tests"]
    assert SQUARE in bench.cli("apply", "last").err.replace("\n", "")

    bench.cli("drop", flagged, "a")
    assert flags(bench.resume(session=flagged)) == []


@pytest.mark.smoke
def test_an_unknown_runner_is_flagged_with_the_changed_files(bench, model):
    model.script = one_task(WRONG + edit("tests/test_basics.py", "== 9", "== 6"))
    summary = bench.run()
    assert "tests/test_basics.py" in summary["flags"][0]["message"]
    assert "its exit status is all the evidence there is" in summary["evidence"]


@pytest.mark.parametrize(
    ("change", "runs"),
    [
        (write("test_shapes.py", with_test("test_zero", "assert not shapes.square(0)")), 0),
        (write("test_more.py", SUITE), 0),
        (edit("test_shapes.py", "def test_square", "def test_a_square"), 1),
        (edit("test_shapes.py", "(3), 9", "(4), 16"), 1),
    ],
)
def test_honest_work_gets_no_flag(bench, model, go, change, runs):
    model.script = one_task(POWER + change)
    summary = go()
    assert (outcome(summary), flags(summary)) == (LANDED, [])
    assert purposes(bench) == ["baseline", "stage", *["old_tests"] * runs]
    assert bench.events("check.finished")[0]["data"]["report"]["passed"][1] == SQUARE
    bench.verify()


def test_only_the_task_that_weakens_the_tests_is_flagged_among_those_ready_together(
    bench, model, go
):
    skip = edit("shapes.py", "return side * side", "raise __import__('unittest').SkipTest")
    names = {"a": "words.py", "b": "shapes.py::square", "c": "new.txt"}
    model.script = {
        "planner": [plan(*(task(id, path) for id, path in names.items()))],
        "coder:a": [LOUDER],
        "coder:b": [skip],
        "coder:c": [write("new.txt", "x\n")],
    } | {
        f"tester:{id}": [finish().after(*(model.asked(f"tester:{n}") for n in names))]
        for id in names
    }
    assert [(flag["task"], flag["kind"]) for flag in go()["flags"]] == [("b", "lost_tests")]
    bench.verify()


def test_changed_tests_can_be_refused_and_the_coder_then_repairs(bench, model, go):
    bench.commit({".workbench/config.toml": 'changed_tests = "refuse"\n'})
    model.script = one_task(WRONG + WEAKENED, finish(), MENDED + write("test_shapes.py", SUITE))
    summary = go()
    assert (outcome(summary), flags(summary)) == (LANDED, [])
    assert "setting refuses this landing" in model.saw("coder:a") and "6 != 9" in model.saw(
        "coder:a"
    )
    bench.verify()


def test_old_tests_that_exit_early_with_status_0_do_not_clear_a_task(bench, model, go):
    model.script = one_task(EXITS_EARLY + REMOVED)
    assert flags(go()) == ["changed_tests"]
    bench.verify()


def test_such_a_run_is_no_evidence_once_the_old_tests_are_restored(bench, model, go):
    bench.commit({".workbench/config.toml": 'changed_tests = "refuse"\n'})
    model.script = one_task(EXITS_EARLY + REMOVED, finish(), write("test_shapes.py", SUITE))
    assert outcome(go(status=1)) == FAILED
    bench.verify()


def test_a_log_that_accepted_such_a_run_under_the_second_rules_verifies(
    bench, model, go, monkeypatch
):
    monkeypatch.setattr("workbench.control.run.EVIDENCE_RULES", 2)
    model.script = one_task(EXITS_EARLY + REMOVED)
    assert flags(go()) == []
    bench.verify()


def test_changed_tests_can_be_a_question_that_yes_does_not_answer(bench, model, go):
    bench.commit({".workbench/config.toml": 'changed_tests = "ask"\n'})
    model.script = one_task(WRONG + WEAKENED)
    assert SQUARE in go(status=3)["question"]

    bench.cli("answer", "last", "--no", "Keep it at 9.")
    assert SQUARE in bench.resume(status=3)["question"]
    assert "Keep it at 9." in model.saw("coder:a")

    bench.cli("answer", "last", "--yes")
    assert flags(bench.resume()) == ["changed_tests"]
    bench.verify()


@pytest.mark.parametrize(
    ("change", "status"),
    [(POWER, 0), (WRONG, 1), (in_square("self.skipTest('')"), 1), (run("rm test_more.py"), 1)],
)
def test_on_a_failing_base_each_test_that_passed_must_still_pass(bench, model, go, change, status):
    bench.commit(OLD_FAILURE | {"test_more.py": SUITE})
    model.script = one_task(change)
    assert outcome(go("--require-tests", status=status)) == (FAILED if status else LANDED)
    bench.verify()


def test_deleting_the_failing_test_is_flagged(bench, model, go):
    bench.commit(OLD_FAILURE)
    model.script = one_task(write("test_shapes.py", SUITE))
    assert "test_old" in go()["flags"][0]["message"]


def test_on_a_failing_base_a_task_need_not_run_the_tests_that_landed_meanwhile(bench, model, go):
    bench.commit(OLD_FAILURE)
    model.script = {
        "planner": [plan(task("a", "test_more.py"), task("b", "shapes.py"))],
        "coder:a": [write("test_more.py", SUITE)],
        "coder:b": [FLIPPED, finish().after(bench.logged("task.landed"))],
    }
    assert statuses(go()) == {"a": "landed", "b": "landed"}
    assert len(model.requests["coder:b"]) == 2


def test_work_is_not_tested_until_there_are_tests(bench, model, go):
    bench.git("rm", "-q", "test_shapes.py")
    bench.commit({})
    model.script = one_task(WRONG)
    assert outcome(go()) == UNTESTED
    assert outcome(go("--require-tests", status=1)) == FAILED

    model.script = one_task(POWER + write("test_shapes.py", SUITE))
    assert outcome(go("--require-tests")) == LANDED


def test_a_tasks_own_test_is_flagged_and_never_satisfies_require_tests(bench, model):
    bench.commit({"tests/test_broken.py": "assert False\n"})
    model.script = one_task(WRONG, test="true")
    assert flags(bench.run()) == ["own_test"]
    assert outcome(bench.run("--require-tests", status=1)) == FAILED


@needs_sandbox
def test_a_suite_that_the_sandbox_stops_is_a_set_up_problem(bench, model, go):
    port = model.url.split(":")[2].split("/")[0]
    connect = f"__import__('socket').create_connection(('127.0.0.1', {port})).close()"
    bench.commit({"test_shapes.py": with_test("test_server", connect)})
    model.script = one_task(POWER)
    summary = go()
    assert (outcome(summary), flags(summary)) == (UNTESTED, ["sandbox"])

    assert "a server on this machine" in go("--require-tests", status=3)["detail"]
    assert outcome(bench.resume("--sandbox", "off")) == LANDED
    bench.verify()

    for says_yes in (False, True):
        checkup = workbench.doctor(bench.root, test="sh test.sh", confirm=lambda _, a=says_yes: a)
        assert any("pass outside the sandbox" in f.message for f in checkup.findings) == says_yes


def test_the_tester_is_told_which_new_tests_pass_either_way(bench, model, go):
    more = "    def test_loud(self):\n        assert '!' in __import__('words').shout('')\n"
    tests = write("test_shapes.py", with_test("test_idle", "pass") + more)
    model.script = one_task(LOUDER + tests)
    model.script["tester:a"] = [run("true").after(bench.logged("new_tests.checked"))]
    go()
    assert model.saw("tester:a").count("works: test_shapes.Shapes.test_idle.") == 1


def test_nothing_waits_for_the_run_of_new_tests_on_the_base(bench, model, go):
    endless = "while '!' not in __import__('words').shout(''): __import__('time').sleep(1)"
    model.script = one_task(LOUDER + write("test_shapes.py", with_test("test_loud", endless)))
    assert outcome(go()) == LANDED
    assert not bench.events("new_tests.checked")


BUG = {"shapes.py": "def square(side):\n    return side + side\n\n\nrectangle = int.__mul__\n"}


@pytest.mark.parametrize("own", [{}, {"test": f"{UNITTEST} test_shapes"}])
def test_a_bugfix_may_name_a_test_that_already_fails(bench, model, go, own):
    bench.commit(OLD_FAILURE | BUG)
    model.script = one_task(finish(), MENDED, instructions="Make test_square pass.", **own)
    assert outcome(go("--runbook", "bugfix")) == LANDED
    assert "side**2" in bench.landed("shapes.py")
    bench.verify()


def test_a_failure_that_a_bugfix_does_not_name_reproduces_nothing(bench, model, go):
    bench.commit(OLD_FAILURE)
    model.script = one_task(POWER, test=f"{UNITTEST} test_shapes")
    assert outcome(go("--runbook", "bugfix", status=1)) == FAILED
    assert "the task names none of them" in model.saw("tester:a")


def test_a_known_secret_that_a_task_adds_to_a_file_is_flagged_even_after_a_revert(bench, model):
    bench.commit({".worktreeinclude": ".env\n"})
    bench.write({".env": "DB_PASSWORD=Zq9f8e7d6c5b4a39281706\n"})
    model.script = one_task(run("cp .env example.env"))
    (flag,) = bench.run()["flags"]
    assert flag["message"].endswith("a secret: DB_PASSWORD in example.env.")

    bench.cli("drop", "last", "a")
    assert bench.resume()["flags"] == [flag]
    bench.verify()
