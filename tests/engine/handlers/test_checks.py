"""Tests that fail at the base, flake or cannot start; lint; and setup."""

import sys

import pytest

from tests.support.bench import PYTHON, TEST, statuses
from tests.support.model import edit, finish, plan, run, task, write
from tests.support.scripts import LOUDER, ONE_TASK, POWER, WRONG

pytestmark = pytest.mark.thorough

BROKEN = {"tests/test_broken.py": "assert False\n"}


def test_with_a_report_a_task_lands_unless_it_breaks_a_test_that_passed(bench, model):
    suite = (
        "import shapes\ndef test_old(): assert False\ndef test_it(): assert shapes.square(3) == 9"
    )
    bench.commit({"suite.py": suite})
    model.script = {
        "planner": [plan(task("a", "shapes.py"), task("b", "words.py"))],
        "coder:a": [WRONG],
        "coder:b": [LOUDER],
    }
    command = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q suite.py"
    summary = bench.run("--test", command, "--sandbox", "off", status=1)

    assert statuses(summary) == {"a": "failed", "b": "landed"}
    assert summary["tasks"][1]["tested"]
    assert "already fails at the base (1 test)" in " ".join(summary["notices"])
    bench.verify()


@pytest.mark.smoke
def test_with_no_report_only_a_tasks_own_test_gates(bench, model):
    bench.commit(BROKEN)
    own = f"{PYTHON} -c 'import shapes; assert shapes.square(3) == 9'"
    model.script = {
        "planner": [plan(task("a", "shapes.py", test=own), task("b", "words.py"))],
        "coder:a": [POWER],
        "coder:b": [LOUDER],
    }
    summary = bench.run()

    assert [(t["status"], t["tested"]) for t in summary["tasks"]] == [
        ("landed", True),
        ("landed", False),
    ]
    assert "no report" in " ".join(summary["notices"])
    bench.verify()


def test_require_tests_refuses_a_landing_that_nothing_vouches_for(bench, model):
    bench.commit(BROKEN)
    model.script = ONE_TASK
    summary = bench.run("--require-tests", status=1)
    assert "--require-tests" in summary["tasks"][0]["failure"]
    assert summary["head"] == summary["base"]


def test_a_test_command_that_cannot_start_pauses_with_the_cause(bench, model):
    model.script = ONE_TASK
    summary = bench.run("--test", ".venv/bin/pytest", status=3)

    assert summary["reason"] == "blocked" and "could not start" in summary["detail"]
    assert bench.resume("--test", TEST)["tasks"][0]["tested"]


def test_a_flaky_run_is_repeated_once_and_stays_visible(bench, model, tmp_path):
    model.script = ONE_TASK
    once = f"grep -q 'side\\*\\*2' shapes.py && mkdir {tmp_path}/flaked && exit 1; {TEST}"
    assert statuses(bench.run("--test", once, "--sandbox", "off")) == {"a": "landed"}
    assert "passed on retry" in bench.cli("log", "last").out


def test_a_test_run_has_a_time_limit(bench, model):
    bench.commit({".workbench/config.toml": "test_timeout = 0.2\n"})
    model.script = {"planner": [plan(task("a", "x", test="sleep 1000"))]}
    bench.run("--test", "", status=1)
    assert "ran out of time" in model.saw("coder:a")


def test_checks_run_at_landing_and_send_the_task_back(bench, model):
    lint = "! grep -n TAB shapes.py"
    bench.commit({".workbench/config.toml": f'checks = ["{lint}"]\n'})
    untidy = edit("shapes.py", "side * side", "side**2  # TAB")
    model.script = ONE_TASK | {"coder:a": [untidy, finish(), edit("shapes.py", "  # TAB", "")]}
    assert statuses(bench.run("--trust")) == {"a": "landed"}

    assert "5:    return side**2  # TAB" in model.saw("coder:a")
    assert "TAB" not in bench.landed("shapes.py")


@pytest.fixture
def with_setup(bench):
    setup = 'setup = "mkdir -p build && cp deps.lock build/installed"\n'
    bench.commit({".workbench/config.toml": setup, "deps.lock": "one\n"})


def test_setup_runs_again_when_a_lockfile_changes(bench, model, with_setup):
    show = run("cat build/installed")
    model.script = ONE_TASK | {"coder:a": [show + show + write("deps.lock", "two\n") + show]}
    summary = bench.run("--trust", "--test", "cmp deps.lock build/installed")

    outputs = [result.split()[0] for result in model.results("coder:a")]
    assert outputs == ["one", "one", "Changed", "two"]
    assert bench.git("diff", "--name-only", "main", summary["head"]) == "deps.lock"
    assert summary["tasks"][0]["tested"]


def test_a_repositorys_setup_needs_trust_which_yes_does_not_give(bench, model, with_setup):
    model.script = ONE_TASK
    assert "Trust this repository" in bench.run(status=3)["question"]
    assert not bench.events("setup.finished")
    assert statuses(bench.resume("--trust")) == {"a": "landed"}


def test_a_setup_that_fails_at_the_head_pauses_with_its_output(bench, model):
    bench.commit({".workbench/config.toml": 'setup = "echo no mirror; exit 1"\n'})
    model.script = ONE_TASK
    summary = bench.run("--trust", status=3)
    assert summary["reason"] == "blocked" and "no mirror" in summary["detail"]


def test_the_test_command_can_be_taken_away_on_resume(bench, model):
    model.script = ONE_TASK
    bench.run("--break", "agent=tester", status=3)
    (landed,) = bench.resume("--no-break", "--test", "")["tasks"]
    assert (landed["status"], landed["tested"]) == ("landed", False)


def test_a_run_that_stops_at_its_first_failure_vouches_for_nothing(bench, model):
    tests = ["ok(): pass", "old(): assert False", "it(): assert shapes.square(3) == 9"]
    bench.commit({"suite.py": "import shapes\n" + "".join(f"def test_{t}\n" for t in tests)})
    model.script = ONE_TASK | {"coder:a": [WRONG]}
    command = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -qx suite.py"
    summary = bench.run("--test", command, "--sandbox", "off", "--require-tests", status=1)
    assert summary["head"] == summary["base"]


def test_a_lone_task_is_tested_while_the_suite_still_runs_on_the_head(bench, model, home, tmp_path):
    """The run on the head cannot end until the task's run has begun."""
    signal = tmp_path / "begun"
    waits = f"until [ -e {signal} ]; do sleep 0.02; done"
    test = f"if grep -q 'side\\*\\*2' shapes.py; then touch {signal}; else {waits}; fi"
    model.script = {"planner": [plan(task("a", "shapes.py", skip=["test"])) + POWER + finish()]}
    (home / "config.toml").write_text("command_jobs = 2\n")
    summary = bench.run("--test", test, "--sandbox", "off")

    assert summary["tasks"][0]["tested"]
    purposes = [check["data"]["purpose"] for check in bench.events("check.finished")]
    assert purposes == ["baseline", "landing"]
    bench.verify()
