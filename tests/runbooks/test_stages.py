"""Each action, check and way through a runbook, for a goal and for a task."""

import pytest

from tests.support.bench import TEST, statuses
from tests.support.model import finish
from tests.support.runbooks import FLAGS, ONE_TASK, entered, failure, install, run_book

pytestmark = pytest.mark.thorough

levels = pytest.mark.parametrize("task", [None, "a"], ids=["goal", "task"])


def at_level(task, *stages):
    """A runbook with `stages` for the goal, or for its one task."""
    head = f"{ONE_TASK}task_stages:\n" if task else "stages:\n"
    return head + "".join(f"  {stage}\n" for stage in stages)


PASSING = [
    "tests",
    "{run: test -f words.py}",
    "{fails: test -f nothing}",
    "{exists: tests}",
    "{contains: {path: words.py, text: def shout}}",
    "{ask: Go on?}",
    "{review: It is tidy.}",
]
FAILING = [
    "{run: test -f nothing}",
    "{fails: test -f words.py}",
    "{fails: no-such-program}",
    "{fails: tests}",
    "{exists: nothing}",
    "{contains: {path: words.py, text: def whisper}}",
    "{contains: {path: nothing, text: def}}",
    "{review: It is tidy.}",
]


@levels
@pytest.mark.parametrize("key", ["requires", "checks"])
def test_checks_that_hold_let_the_stage_pass(bench, model, task, key):
    run_book(bench, at_level(task, f"one: {{{key}: [{', '.join(PASSING)}]}}"))

    checks = [event["data"] for event in bench.events("check.finished", task=task)]
    commands = [check["command"] for check in checks if check["purpose"] == "stage"]
    assert commands[-2:] == ["test -f words.py", "test -f nothing"]
    assert TEST in [event["data"]["command"] for event in bench.events("check.finished")]
    assert "Go on?" in [event["data"]["text"] for event in bench.events("question.asked")]
    assert "It is tidy." in model.saw("critic:a" if task else "critic")
    bench.verify()


@pytest.mark.smoke
@levels
def test_each_check_that_does_not_hold_leads_to_on_fail(bench, model, task):
    model.script = {name: [finish("It is not.", passed=False)] for name in ("critic", "critic:a")}
    stages = [
        f"s{n}: {{checks: [{check}], next: done, on_fail: s{n + 1}}}"
        for n, check in enumerate(FAILING)
    ]
    last = f"s{len(FAILING)}: {{run: echo the last; exit 7}}"
    run_book(bench, at_level(task, *stages, last), status=1)

    assert entered(bench, task) == [f"s{n}" for n in range(len(FAILING) + 1)]
    assert "the last" in failure(bench, task) and "status 7" in failure(bench, task)


@levels
def test_failing_tests_fail_the_stage(bench, task):
    stages = at_level(task, "one: {run: echo 'assert 0' > tests/test_new.py, checks: [tests]}")
    flags = () if task else ("--test", "exit 1")
    summary = run_book(bench, stages, flags=flags, status=1)

    assert "exited with status 1" in failure(bench, task)
    assert summary["head"] == summary["base"]


@levels
def test_requires_comes_before_the_action_and_checks_after_it(bench, task):
    stages = at_level(
        task,
        "one: {requires: [{exists: nothing}], run: echo one, on_fail: two}",
        "two: {run: echo two, checks: [{exists: nothing}], on_fail: done}",
    )
    run_book(bench, stages)
    assert [e["data"]["command"] for e in bench.events("command.finished")] == ["echo two"]


@levels
def test_next_skips_ahead_and_attempts_bound_a_loop(bench, task):
    stages = at_level(
        task,
        "one: {next: three}",
        "two: {}",
        "three: {run: false, on_fail: two, attempts: 2}",
    )
    run_book(bench, stages, status=1)

    assert entered(bench, task) == ["one", "three", "two", "three", "two"]
    assert failure(bench, task) == "Stage 'three' has used its 2 attempts."


@levels
@pytest.mark.parametrize("question", ["ask: Go on?", "checks: [{ask: Go on?}]"])
def test_a_persons_no_goes_back_for_free_and_yes_goes_on(bench, task, question):
    stages = ["one: {attempts: 1}", f"two: {{{question}, on_fail: one, attempts: 1}}"]
    install(bench, at_level(task, *stages))
    assert bench.json("run", *FLAGS, "--test", "", status=3)["question"] == "Go on?"

    bench.cli("answer", "last", "--no", "Not yet.")
    assert bench.json("resume", "last", status=3)["question"] == "Go on?"
    bench.cli("answer", "last", "--yes")
    assert bench.json("resume", "last")["status"] == "done"
    assert entered(bench, task) == ["one", "two"] * 2


def test_a_goals_stage_cannot_change_files_and_sees_what_has_landed(bench):
    summary = run_book(
        bench,
        """
        stages:
          before: {run: echo x > stray.txt, checks: [{fails: test -f stray.txt}]}
          build: {tasks: [{id: a, writes: [out.txt]}], checks: [{exists: out.txt}]}
        task_stages:
          make: {run: echo x > out.txt}
        """,
    )
    assert bench.git("diff", "--name-only", summary["base"], summary["head"]) == "out.txt"


def test_what_a_check_writes_does_not_land(bench):
    stage = "one: {run: echo x > out.txt, checks: [{run: echo y | tee out.txt stray.txt}]}"
    run_book(bench, at_level("a", stage))
    assert (bench.landed("out.txt"), bench.landed("stray.txt")) == ("x\n", None)


def test_only_the_tests_check_runs_without_the_tasks_ignored_files(bench):
    stage = "one: {run: echo x | tee .env out.txt, checks: [{run: test -f .env}, tests]}"
    summary = run_book(bench, at_level("a", stage), flags=["--test", "test ! -f .env"])
    assert statuses(summary) == {"a": "landed"}


def test_commands_get_values_as_text_through_the_environment(bench):
    goal, note = "Mind $(touch a) and `touch b`", "'; touch c #"
    run_book(
        bench,
        """
        inputs: {año: 2025, note: null, size: small}
        stages:
          build:
            tasks: [{id: a, writes: [out.txt], test: test -s out.txt}]
        task_stages:
          show:
            run: env | grep ^WORKBENCH_ > out.txt
            checks: [{run: test -n "$WORKBENCH_JUNIT"}, tests]
        """,
        goal=goal,
        flags=["--set", f"note={note}", "--set", "size=big"],
    )
    lines = bench.landed("out.txt").splitlines()
    told = dict(line.removeprefix("WORKBENCH_").split("=", 1) for line in lines)
    assert (told["GOAL"], told["TASK"], told["ITEM"]) == (goal, "a", "")
    assert (told["INPUT_ANO"], told["INPUT_NOTE"], told["INPUT_SIZE"]) == ("2025", note, "big")
    assert told["TEST"] == "test -s out.txt" and told["PORT"].isdigit()
    assert told["TEST"] in [e["data"]["command"] for e in bench.events("check.finished", task="a")]


@pytest.mark.parametrize(
    ("policy", "flags", "status", "landed"),
    [
        ("grow", [], 0, "x\n"),
        ("deny", [], 1, None),
        ("ask", [], 3, None),
        ("deny", ["--undeclared", "grow"], 0, "x\n"),
    ],
)
def test_undeclared_rules_on_a_write_outside_the_intent(bench, policy, flags, status, landed):
    stages = at_level("a", "one: {run: echo x > other.txt}")
    run_book(bench, f"undeclared: {policy}", stages, flags=flags, status=status)
    assert bench.landed("other.txt") == landed


@pytest.mark.parametrize(("repair", "then"), [("", ["one", "two"]), ("repair: two", ["two"])])
def test_a_failed_landing_returns_to_the_first_stage_or_to_repair(bench, repair, then):
    bench.commit({".workbench/config.toml": "checks = 'test $(wc -l < out.txt) -eq 2'\n"})
    run_book(bench, at_level("a", "one: {}", "two: {run: echo x >> out.txt}"), repair)

    assert entered(bench, "a") == ["one", "two", *then]
    assert bench.landed("out.txt") == "x\nx\n"


def test_a_session_keeps_its_runbook_and_counts_attempts_afresh_for_each_goal(bench):
    run_book(bench, "stages: {one: {run: echo first, attempts: 1}}")
    install(bench, "stages: {one: {run: echo second}}")
    bench.json("run", "Again", "--in", "last", "--yes", "--trust")
    assert [e["data"]["command"] for e in bench.events("command.finished")] == ["echo first"] * 2
