"""What a check sees, and what it may not change."""

import json

import pytest

from tests.support.bench import TEST, statuses
from tests.support.model import edit, finish, plan, task, write
from tests.support.scripts import ONE_TASK, POWER
from tests.support.suites import one_task, outcome, purposes

pytestmark = pytest.mark.thorough


def configure(bench, **settings):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    bench.commit({".workbench/config.toml": "".join(lines)})


@pytest.mark.smoke
def test_a_check_sees_a_clean_commit_with_the_repositorys_refs(bench, model):
    script = (
        "git diff-index --quiet HEAD && git status --porcelain && git describe --dirty"
        " && git diff --name-only main && git rev-list --count main..HEAD"
    )
    configure(bench, checks=[script])
    bench.git("tag", "-a", "v1", "-m", "One")
    refs = bench.git("for-each-ref", "refs/tags", "refs/heads/main")
    model.script = one_task(POWER + write("new.txt", "x\n"))
    bench.run("--trust")

    described, *rest = bench.events("check.finished")[-1]["data"]["output"].split()
    assert described.startswith("v1-1-g") and "dirty" not in described
    assert rest == ["new.txt", "shapes.py", "1"]
    assert bench.git("for-each-ref", "refs/tags", "refs/heads/main") == refs


def test_a_runbooks_own_check_sees_the_change_uncommitted(bench, model):
    book = "stages: {all: {tasks: [{id: a, title: A, writes: [shapes.py]}]}}\n"
    book += "task_stages: {code: {agent: coder, checks: [{fails: git diff --quiet}]}}\n"
    bench.commit({"ours.yaml": f"name: ours\n{book}"})
    model.script = ONE_TASK
    assert outcome(bench.run("--runbook", "ours.yaml", "--trust")) == ("landed", True)


def test_a_check_that_rewrites_a_file_gives_the_coder_its_diff(bench, model):
    bench.commit({"stamp.txt": "never\n"})
    configure(bench, checks=["sed -i 's/ *$//' *.py && echo $RANDOM > stamp.txt"])
    untidy, tidy = edit("shapes.py", "side * side", "side**2  "), edit("shapes.py", "2  ", "2")
    model.script = one_task(untidy, finish(), tidy)

    assert outcome(bench.run("--trust")) == ("landed", True)
    told = model.saw("coder:a").partition("It changed shapes.py, so")[2]
    assert "-    return side**2  \n+    return side**2" in told and "never" not in told
    assert "side**2\n" in bench.landed("shapes.py") and bench.landed("stamp.txt") == "never\n"
    assert purposes(bench).count("reference") == 1
    bench.verify()


def test_a_suite_that_always_rewrites_a_file_costs_no_further_run(bench, model):
    bench.commit({"stamp.txt": "never\n"})
    model.script = ONE_TASK
    assert outcome(bench.run("--test", f"rm stamp.txt; {TEST}")) == ("landed", True)
    assert purposes(bench) == ["baseline", "stage"]


def test_what_setup_made_from_another_tree_is_gone(bench, model):
    configure(bench, setup="mkdir -p build && cp *.py build/")
    model.script = one_task(edit("words.py", "upper", "title"))
    test = "grep -q upper build/words.py"
    assert outcome(bench.run("--trust", "--test", test, status=1)) == ("failed", False)


def test_a_lint_that_cannot_start_is_the_tasks_fault_only_if_it_starts_on_the_head(bench, model):
    bench.commit({"lint.sh": "true\n"})
    configure(bench, checks=["sh lint.sh"])
    model.script = one_task(write("lint.sh", "no-linter\n"), finish(), write("lint.sh", ":\n"))
    assert outcome(bench.run("--trust")) == ("landed", True)
    assert "no-linter" in model.saw("coder:a").rpartition("Merged onto the head")[2]

    configure(bench, checks=["no-linter"])
    assert "could not start" in bench.run("--trust", status=3)["detail"]


def test_a_pass_for_one_item_does_not_stand_for_another(bench):
    book = 'name: each\nstages: {all: {tasks: {for_each: "*.txt"}}}\n'
    book += "task_stages: {check: {checks: [tests]}}\n"
    script = '[ -z "$WORKBENCH_ITEM" ] || grep -q good "$WORKBENCH_ITEM"\n'
    bench.commit({"x.txt": "good\n", "y.txt": "bad\n", "each.yaml": book, "item.sh": script})
    summary = bench.run("--runbook", "each.yaml", "--test", "sh item.sh", "--jobs", 1, status=1)
    assert list(statuses(summary).values()) == ["landed", "failed"]
    bench.verify()


def test_a_pass_for_one_task_does_not_stand_for_another(bench, model):
    model.script = {"planner": [plan(task("a", "x"), task("b", "y"))]}
    summary = bench.run("--test", '[ "$WORKBENCH_TASK" != b ]', "--jobs", 1, status=1)
    assert statuses(summary) == {"a": "landed", "b": "failed"}
