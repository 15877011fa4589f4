"""Runbooks with no agent: tasks from a list or a glob, with claims, tests and landing."""

import pytest

from tests.support.bench import statuses
from tests.support.runbooks import BOOK, FLAGS, entered, failure, install, run_book

pytestmark = pytest.mark.thorough

STAMP = 'task_stages:\n  stamp: {run: \'echo "# stamped" >> "$WORKBENCH_ITEM"\'}'


@pytest.fixture(autouse=True)
def no_model(bench, monkeypatch):
    monkeypatch.delenv("WORKBENCH_MODEL")
    monkeypatch.delenv("WORKBENCH_API_BASE")


def for_each(glob):
    return f"stages:\n  build: {{tasks: {{for_each: '{glob}'}}}}"


def changed(bench, summary):
    names = bench.git("diff", "--name-only", "-z", summary["base"], summary["head"])
    return set(filter(None, names.split("\0")))


@pytest.mark.smoke
def test_each_file_gets_a_task_that_lands_tested(bench):
    names = ["docs/a b.txt", "docs/a-b.txt", "docs/$(touch x)*.txt", "docs/deep/größe.txt"]
    bench.commit(dict.fromkeys([*names, "docs/other.md"], "one\n"))
    install(bench, for_each("docs/**/*.txt"), STAMP)
    bench.write({"docs/untracked.txt": "one\n"})
    summary = bench.run(*FLAGS)

    assert [(task["status"], task["tested"]) for task in summary["tasks"]] == [("landed", True)] * 4
    assert changed(bench, summary) == set(names)
    assert {bench.landed(name) for name in names} == {"one\n# stamped\n"}
    bench.verify()


@pytest.mark.parametrize("folder", ["tests", "tests/"])
def test_a_folder_stands_for_its_files(bench, folder):
    assert changed(bench, run_book(bench, for_each(folder), STAMP)) == {"tests/test_basics.py"}


def test_braces_list_alternatives_and_name_only_their_own_protected_paths(bench):
    config = {".workbench/config.toml": "protected = ['vendor/', '/b.txt']\n"}
    bench.commit(config | dict.fromkeys(["a.txt", "b.txt", "vendor/c.txt", "other/d.txt"], ""))
    summary = run_book(bench, for_each("{vendor/,}*.txt"), STAMP)
    assert changed(bench, summary) == {"a.txt", "vendor/c.txt"}


def test_a_glob_that_matches_nothing_says_so(bench):
    summary = run_book(bench, for_each("*.rs"), STAMP)
    assert summary["tasks"] == []
    assert "No committed file matches *.rs" in summary["notices"][-1]


@pytest.mark.parametrize(
    ("glob", "stamped", "left_out"),
    [("**/*.yaml", "a.yaml", f"{BOOK}, vendor/b.yaml"), ("vendor/*.yaml", "vendor/b.yaml", None)],
)
def test_protected_files_get_a_task_only_from_a_glob_that_names_them(
    bench, glob, stamped, left_out
):
    config = {".workbench/config.toml": "protected = ['vendor/']\n"}
    bench.commit(config | dict.fromkeys(["a.yaml", "vendor/b.yaml"], ""))
    summary = run_book(bench, for_each(glob), STAMP)

    assert changed(bench, summary) == {stamped}
    notices = [notice for notice in summary["notices"] if "Protected" in notice]
    assert notices == ([f"Protected files get no task: {left_out}."] if left_out else [])


def test_a_file_that_fails_the_tests_fails_alone_and_only_it_is_tried_again(bench):
    summary = run_book(
        bench,
        """
        stages:
          build: {tasks: {for_each: "*s.py"}, on_fail: build, attempts: 2}
        task_stages:
          change:
            run: sed -i.env 's/side \\* side/side + side/; s/text/words/' $WORKBENCH_ITEM; rm *.env
            checks: [tests]
        """,
        status=1,
    )
    assert statuses(summary) == {"words.py": "landed", "shapes.py": "failed"}
    batches = [[t["id"] for t in event["data"]["tasks"]] for event in bench.events("tasks.added")]
    assert batches == [["shapes.py", "words.py"], ["shapes.py"]]
    assert "square is wrong" in failure(bench)


def test_listed_tasks_follow_their_dependencies_and_carry_their_keys(bench):
    summary = run_book(
        bench,
        """
        undeclared: deny
        stages:
          build:
            tasks:
              - {id: b, writes: [], may_write: [out.txt], reads: [words.py], after: [a]}
              - {id: a, title: Start the list, writes: [out.txt, "lock:list"]}
        task_stages:
          add: {run: echo $WORKBENCH_TASK >> out.txt}
        """,
    )
    assert bench.landed("out.txt") == "a\nb\n"
    assert bench.git("log", "-2", "--format=%s", summary["head"]) == "b\nStart the list"
    (admitted,) = bench.events("intent.admitted", task="b")
    assert admitted["data"]["intent"]["reads"] == ["words.py"]


def test_a_later_goal_gets_new_ids_and_repeats_only_what_failed_in_it(bench):
    run_book(
        bench,
        """
        stages:
          build:
            tasks: [{id: a, writes: [out.txt]}, {id: b, writes: [out.txt], after: [a]}]
            on_fail: build
        task_stages:
          add: {run: test $WORKBENCH_TASK != b-2 && echo $WORKBENCH_TASK >> out.txt}
        """,
    )
    summary = bench.json("run", "Again", "--in", "last", "--yes", "--trust", status=1)

    assert statuses(summary) == {"a": "landed", "b": "landed", "a-2": "landed", "b-2": "failed"}
    assert bench.landed("out.txt") == "a\nb\na-2\n"
    (retried,) = bench.events("tasks.added")[-1]["data"]["tasks"]
    assert retried["after"] == ["a-2"]


def test_a_command_that_meets_a_held_claim_waits_and_runs_again_on_the_new_head(bench):
    # The holder stays at its question for as long as the test likes.
    install(
        bench,
        """
        stages:
          build:
            tasks: [{id: holder, writes: [out.txt]}, {id: late, writes: []}]
        task_stages:
          add: {run: echo $WORKBENCH_TASK >> out.txt, attempts: 1}
          hold: {ask: Go on?}
        """,
    )
    summary = bench.json("run", *FLAGS, "--test", "", status=3)
    assert statuses(summary) == {"holder": "running", "late": "waiting"}
    (queued,) = bench.events("intent.queued", task="late")
    assert queued["data"]["blockers"][0]["holder"] == "holder"

    assert statuses(bench.resume("--trust")) == {"holder": "landed", "late": "landed"}
    assert bench.landed("out.txt") == "holder\nlate\n"
    assert len(bench.events("command.started", task="late")) == 2
    assert entered(bench, "late") == ["add", "hold"]
    bench.verify()
