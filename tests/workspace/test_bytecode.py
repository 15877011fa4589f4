"""Checks reuse the bytecode of earlier checks, and never run any that is stale or an agent's."""

import asyncio
import os
import re
import shlex
import sys

import pytest

from tests.support.bench import needs_sandbox, statuses
from tests.support.model import edit, plan, run, task
from workbench.workspace.jobs import Job, JobRunner
from workbench.workspace.layers import store_folder
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import Command, choose_sandbox
from workbench.workspace.worktree import Worktree

pytestmark = needs_sandbox
PYTHON = f"{shlex.quote(os.path.realpath(sys.executable))} -S"
SHOW = f"{PYTHON} -v -c 'from app import a, b; print(\"values\", a.VALUE, b.VALUE)'"
FILTER = "grep -a -e ^values -e 'code object from.*/app/' -e Error"
FILES = {"app/a.py": "VALUE = 1\n", "app/b.py": "VALUE = 1\n"}
FORGE = """\
import marshal, py_compile
with open(py_compile.compile("app/a.py"), "r+b") as file:
    file.seek(16)
    file.write(marshal.dumps(compile("VALUE = 7", "app/a.py", "exec")))
"""
"""A program that writes bytecode which Python takes for that of `app/a.py`, with another value."""


@pytest.fixture(autouse=True)
def project(bench, monkeypatch):
    for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"):
        monkeypatch.delenv(name, raising=False)
    bench.commit(FILES | {"forge.py": FORGE})


def check(bench, command=SHOW, *, is_head=True, worktree="one", sandbox="require", caches=()):
    """Return the output of a check of the last commit."""
    repository = Repository.around(bench.root)
    head = repository.head()
    tree = repository.objects.commit(head).tree
    kinds = {"is_check": True, "clean": True, "head_tree": tree if is_head else None}
    job = Job(head, tree, Command(f"({command}) 2>&1 | {FILTER}", 60), caches=caches, **kinds)
    place = Worktree(repository, bench.root.with_name(worktree))
    done = asyncio.run(JobRunner(place, choose_sandbox(sandbox), lambda event: None).do(job))
    return done.exit.output


def values(output):
    return re.findall(r"^values (.*)", output, re.MULTILINE)


def reused(output):
    return re.findall(r"code object from .*/__pycache__/(\w+)\.", output)


@pytest.mark.parametrize("worktree", ["one", "another"])
def test_only_a_changed_file_is_compiled_again(bench, worktree):
    assert reused(check(bench)) == []
    bench.commit({"app/a.py": "VALUE = 2\n"})
    output = check(bench, worktree=worktree)
    assert (values(output), reused(output)) == (["2 1"], ["b"])


def test_a_check_of_a_tree_that_is_not_the_head_leaves_no_bytecode(bench):
    assert values(check(bench, f"{PYTHON} forge.py; {SHOW}", is_head=False)) == ["7 1"]
    assert values(check(bench, is_head=False)) == ["1 1"]
    bench.commit({"app/b.py": "VALUE = 2\n"})
    assert values(check(bench)) == ["1 2"]


@pytest.mark.thorough
def test_bytecode_that_an_agent_writes_reaches_no_check(bench, model):
    show = f"{PYTHON} -c 'from app import a, b; print(a.VALUE, b.VALUE)'"
    model.script = {
        "planner": [plan(task("a", "app/b.py"), task("b", "app/b.py", after=["a"]))],
        "coder:a": [run(f"{PYTHON} forge.py; {show}") + edit("app/b.py", "1", "2")],
        "coder:b": [run(show) + edit("app/b.py", "2", "3")],
    }
    assert set(statuses(bench.run("--test", show)).values()) == {"landed"}

    assert model.results("coder:a")[0].startswith("7 1")
    assert model.results("coder:b")[0].startswith("1 2")
    outputs = {event["data"]["output"] for event in bench.events("check.finished")}
    assert outputs == {"1 1", "1 2", "1 3"}


def test_an_agents_commands_write_no_bytecode(bench, model):
    listing = run(f"{PYTHON} -c 'import app.a'; ls app") + edit("app/b.py", "1", "2")
    model.script = {"planner": [plan(task("a", "app/b.py"))], "coder:a": [listing]}
    bench.run()
    assert model.results("coder:a")[0].startswith("a.py\nb.py\n[")


@pytest.mark.thorough
@pytest.mark.parametrize("caches", [(), ("build",)])
def test_a_source_is_older_than_any_edit_that_a_check_can_make(bench, caches):
    is_older = "test $(stat -c %Y app/a.py) -lt $(touch new; stat -c %Y new)"
    for value in "234":
        bench.commit({"app/a.py": f"VALUE = {value}\n"})
        command = f"{is_older} && {SHOW} && echo 'VALUE = 9' > app/a.py && {SHOW}"
        assert values(check(bench, command, caches=caches)) == [f"{value} 1", "9 1"]


@pytest.mark.parametrize(
    "change",
    [
        "echo 'VALUE = 9' > app/a.py",
        "cp -p app/a.py old; echo 'VALUE = 9' > app/a.py; touch -r old app/a.py",
        "mv app old; mv other app",
    ],
    ids=["an edit", "an edit that keeps the time", "a folder that is swapped"],
)
def test_the_bytecode_of_a_file_that_the_check_changed_is_not_kept(bench, change):
    bench.commit({"other/a.py": "VALUE = 9\n", "other/b.py": "VALUE = 1\n"})
    assert values(check(bench, f"{change}; {SHOW}")) == ["9 1"]
    assert values(check(bench, worktree="another")) == ["1 1"]


def test_bytecode_is_not_taken_for_that_of_a_file_with_a_shorter_name(bench):
    load = (
        "from importlib.machinery import SourceFileLoader\n"
        "exec(SourceFileLoader('m', 'app/a.b.py').get_code('m'))\nprint('values', VALUE)"
    )
    command = f'touch -r app/a.py app/a.b.py; {PYTHON} -c "{load}"'
    for value in "23":
        bench.commit({"app/a.b.py": f"VALUE = {value}\n"})
        assert values(check(bench, command)) == [value]


def test_bytecode_is_neither_read_nor_written_through_a_link(bench, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    check(bench)
    (bench.root / "app/__pycache__").symlink_to(outside)
    bench.commit({})
    assert values(check(bench)) == ["1 1"]
    assert not list(outside.iterdir())


def test_a_folder_whose_name_is_not_text_does_no_harm(bench):
    bench.commit({os.fsdecode(b"caf\xe9/c.py"): ""})
    check(bench, f"(cd caf*; {PYTHON} -c 'import c'); {SHOW}")
    assert reused(check(bench, worktree="another")) == ["a", "b"]


def test_a_damaged_archive_is_ignored(bench):
    check(bench)
    (archive,) = store_folder(Repository.around(bench.root).state_folder).glob("bytecode.*")
    archive.write_bytes(archive.read_bytes()[:100])
    output = check(bench, worktree="another")
    assert (values(output), reused(output)) == (["1 1"], [])


@pytest.mark.parametrize("reason", ["no sandbox", "not ignored", "a prefix"])
def test_no_bytecode_is_written_where_it_could_not_be_kept(bench, monkeypatch, reason):
    if reason == "not ignored":
        bench.commit({".gitignore": "!__pycache__/\n"})
    elif reason == "a prefix":
        monkeypatch.setenv("PYTHONPYCACHEPREFIX", "/tmp/bytecode")
    output = check(bench, f"{SHOW}; {SHOW}", sandbox="off" if reason == "no sandbox" else "require")
    assert (values(output), reused(output)) == (["1 1", "1 1"], [])
