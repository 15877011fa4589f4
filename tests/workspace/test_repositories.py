"""Repositories as people really have them."""

import hashlib
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.bench import FILES, PYTHON, TEST, Bench, needs_sandbox, statuses
from tests.support.model import call, edit, finish, plan, run, task, write
from tests.support.scripts import LOUDER, ONE_TASK, POWER, TWO_TASKS

pytestmark = pytest.mark.thorough

LANDED = {"a": "landed"}
both_ways = pytest.mark.parametrize(
    "sandbox", [pytest.param("require", marks=needs_sandbox), "off"]
)


def lands_and_applies(bench, model):
    model.script = ONE_TASK | {"coder:a": [POWER + run("git log --oneline && git status")]}
    assert statuses(bench.run()) == LANDED
    assert "status 0" in model.results("coder:a")[1]
    bench.verify()
    bench.cli("apply", "last")
    assert "side**2" in (bench.root / "shapes.py").read_text()


def cloned(bench, *flags):
    bench.commit({"docs/guide.md": "Words.\n"})
    bench.git("config", "uploadpack.allowFilter", "true")
    bench.git("clone", "-q", *flags, f"file://{bench.root}", "../clone")
    bench.root = bench.root.parent / "clone"


@both_ways
def test_tests_import_the_worktree_of_a_project_that_is_installed_editable(bench, model, sandbox):
    (bench.root / "src").mkdir()
    bench.git("mv", "shapes.py", "words.py", "src")
    bench.commit({".gitignore": ".venv/\n"})
    python = os.path.realpath(sys.executable)
    subprocess.run([python, "-m", "venv", "--without-pip", bench.root / ".venv"], check=True)
    (packages,) = bench.root.glob(".venv/lib/*/site-packages")
    (packages / "_shapes.pth").write_text(f"{bench.root}/src\n")
    wrong, mend = (
        edit("src/shapes.py", *pair) for pair in [("e * s", "e + s"), ("e + side", "e**2")]
    )
    model.script = {"planner": [plan(task("a", "src/"))], "coder:a": [wrong, finish(), mend]}
    summary = bench.run("--test", ".venv/bin/python check.py", "--sandbox", sandbox)

    assert "square is wrong" in model.saw("coder:a")
    assert bench.git("diff", "--name-only", "main", summary["head"]) == "src/shapes.py"
    assert ("editable install of src" in " ".join(summary["notices"])) == (sandbox == "off")


@both_ways
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_a_node_project_is_tested_with_the_checkouts_node_modules(tmp_path, model, sandbox):
    files = {
        "package.json": '{"scripts": {"test": "node test.js"}}',
        "area.js": 'const times = require("times");\nexports.square = (s) => times(s, s);\n',
        "test.js": 'require("assert").equal(require("./area").square(3), 9);\n',
        ".gitignore": "node_modules\n",
        "node_modules/times/index.js": "module.exports = (a, b) => a * b;\n",
    }
    bench = Bench(tmp_path / "node", model, files)
    turns = [edit("area.js", "s, s", "s, 2"), finish(), edit("area.js", "s, 2", "s, +s")]
    model.script = {"planner": [plan(task("a", "area.js"))], "coder:a": turns}
    summary = bench.json("run", "Go", "--yes", "--trust", "--sandbox", sandbox)

    assert summary["tasks"][0]["tested"] and "6 == 9" in model.saw("coder:a")
    assert bench.git("diff", "--name-only", "main", summary["head"]) == "area.js"


@pytest.fixture
def with_submodule(bench, model, tmp_path):
    library = Bench(tmp_path / "library", model, {"units.py": "METRE = 1\n"})
    bench.git(
        "-c", "protocol.file.allow=always", "submodule", "-q", "add", library.root, "vendor/u"
    )
    bench.commit({"tests/test_units.py": "from vendor.u.units import METRE\nassert METRE == 1\n"})


@pytest.mark.smoke
def test_a_submodule_is_there_at_the_commit_that_the_tree_names(bench, model, with_submodule):
    bench.write({"vendor/u/units.py": "METRE = 'the user is trying something'\n"})
    meddling = run("echo 'METRE = 2' > vendor/u/units.py") + write("vendor/u/new.py", "")
    model.script = ONE_TASK | {
        "coder:a": [meddling + call("read_file", path="vendor/u/units.py"), POWER]
    }
    summary = bench.run()

    assert summary["tasks"][0]["tested"] and not any("fails" in n for n in summary["notices"])
    undone, refused, read = model.results("coder:a")[:3]
    assert "submodule vendor/u are undone" in undone and "is a submodule" in refused
    assert read == "1\tMETRE = 1"
    assert bench.git("diff", "--name-only", "main", summary["head"]) == "shapes.py"
    bench.cli("apply", "last")
    assert "trying something" in (bench.root / "vendor/u/units.py").read_text()


def test_a_submodule_that_is_not_fetched_is_named(bench, model, with_submodule):
    cloned(bench)
    assert "git submodule update --init" in bench.run()["notices"][0]


@needs_sandbox
def test_commands_see_lfs_content_and_agents_cannot_overwrite_its_pointer(bench, model):
    content = "the real picture\n"
    oid = hashlib.sha256(content.encode()).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 17\n"
    bench.write({f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}": content})
    bench.commit({".gitattributes": "*.png filter=lfs -text\n", "logo.png": pointer})
    model.script = ONE_TASK | {"coder:a": [run("cat logo.png") + write("logo.png", "x") + POWER]}
    bench.run("--test", f"grep real logo.png && {TEST}")

    shown, refused, _ = model.results("coder:a")
    assert content in shown and "protected" in refused
    assert bench.landed("logo.png") == pointer


@pytest.mark.parametrize("flags", ["--depth=1", "--sparse", "--filter=blob:none"])
def test_a_shallow_sparse_or_partial_clone(bench, model, flags):
    cloned(bench, flags)
    lands_and_applies(bench, model)
    assert bench.git("show", "HEAD:docs/guide.md") == "Words."


def test_a_clone_that_lacks_files_of_its_head_is_refused_with_the_cause(bench):
    cloned(bench, "--sparse", "--filter=blob:none")
    assert "partial clone" in bench.cli("run", "Go", status=2).err


def test_a_linked_worktree(bench, model):
    bench.git("worktree", "add", "-q", "../linked")
    bench.root = bench.root.parent / "linked"
    lands_and_applies(bench, model)


def test_a_detached_head(bench, model):
    bench.git("checkout", "-q", "--detach")
    lands_and_applies(bench, model)


def test_sha256_object_names(tmp_path, model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DEFAULT_HASH", "sha256")
        bench = Bench(tmp_path / "modern", model)
    lands_and_applies(bench, model)
    bench.cli("export", "last", "-o", "../bundle.zip")
    assert bench.json("replay", "../bundle.zip")["ok"]


def test_a_branch_named_workbench_stays(bench, model):
    bench.git("branch", "workbench")
    base = bench.git("rev-parse", "HEAD")
    lands_and_applies(bench, model)
    assert (bench.git("rev-parse", "workbench"), bench.json("show", "last")["branch"]) == (
        base,
        None,
    )


def test_the_sessions_branch_is_left_alone_while_the_user_has_it_checked_out(bench, model):
    model.script = ONE_TASK
    paused = bench.run("--break", "agent=coder", status=3)
    bench.git("checkout", "-q", paused["branch"])
    summary = bench.resume("--no-break")

    assert (bench.git("rev-parse", "HEAD"), bench.git("status", "-s")) == (paused["base"], "")
    assert statuses(summary) == LANDED and "checked out" in summary["notices"][-1]


def test_no_hook_filter_or_signing_runs_and_no_name_is_needed(bench, model, home, tmp_path):
    bench.commit({".gitattributes": "*.txt filter=loud\n* text=auto\n", "crlf.bat": "a\r\n"})
    tell = f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n"
    hooks = (
        "pre-commit",
        "post-checkout",
        "post-merge",
        "reference-transaction",
        "post-index-change",
    )
    bench.write({f".git/hooks/{name}": tell for name in hooks})
    for hook in (bench.root / ".git/hooks").iterdir():
        hook.chmod(0o755)
    program = bench.root / ".git/hooks/pre-commit"
    settings = {"commit.gpgsign": "true", "gpg.program": program, "core.autocrlf": "true"}
    for name, value in (settings | {"filter.loud.smudge": program}).items():
        bench.git("config", name, value)
    (home / "gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    model.script = ONE_TASK | {"coder:a": [POWER + run("echo made > new.md")]}
    summary = bench.run()

    assert not (tmp_path / "ran").exists()
    assert bench.git("diff", "--name-only", "main", summary["head"]).split() == [
        "new.md",
        "shapes.py",
    ]
    assert bench.landed("shapes.py") == FILES["shapes.py"].replace("side * side", "side**2")


def test_git_init_in_a_subfolder_gives_plain_files(bench, model):
    model.script = ONE_TASK | {"coder:a": [run("git init -q sub && echo x > sub/file")]}
    bench.run()
    assert bench.landed("sub/file") == "x\n"
    assert "its .git is removed" in model.results("coder:a")[0]


def test_ten_worktrees_at_once_and_stale_locks(bench, model, home):
    ids = [f"t{n}" for n in range(10)]
    everyone = [model.asked(f"coder:{id}") for id in ids]
    model.script = {"planner": [plan(*(task(id, f"{id}.txt") for id in ids))]} | {
        f"coder:{id}": [run(f"echo {id} > {id}.txt").after(*everyone), call("list_files")]
        for id in ids
    }
    paused = bench.run("--jobs", "10", "--test", "", "--break", "tool=list_files", status=3)
    for folder in home.glob("state/**/admin"):
        (folder / "index.lock").touch()
    bench.write({f".git/refs/workbench/kept/{paused['session']}.lock": ""})
    bench.resume("--no-break")

    assert [bench.landed(f"{id}.txt") for id in ids] == [f"{id}\n" for id in ids]


def test_ignored_files_do_not_follow_a_fork_and_the_agent_is_told(bench, model):
    model.script = ONE_TASK | {"coder:a": [run("mkdir build; touch build/x"), run("ls build")]}
    bench.run()
    assert model.results("coder:a")[1].startswith("x\n")
    bench.cli("fork", "last", "--at", bench.events("tool.finished", agent="coder:a")[0]["seq"])
    bench.resume()

    assert "No such file" in model.results("coder:a")[1]
    assert "ignored files from earlier commands are gone" in model.results("coder:a")[1]


def test_uncommitted_changes_can_be_included(bench, model):
    bench.write({"words.py": FILES["words.py"] + "\n\nVOLUME = 11\n", "new.py": "pass\n"})
    status = bench.git("status", "-s")
    model.script = TWO_TASKS | {"coder:b": [LOUDER + run(f"{PYTHON} new.py")]}
    summary = bench.run("--include-uncommitted")

    assert bench.git("status", "-s") == status and "status 0" in model.results("coder:b")[1]
    assert "VOLUME" in bench.landed("words.py") and "+VOLUME" not in bench.cli("diff", "last").out
    assert "git stash -u" in bench.cli("apply", "last", status=1).err
    bench.git("stash", "-u", "-q")
    bench.cli("apply", "last")
    assert bench.git("rev-parse", "HEAD") == summary["head"]


def test_nothing_stays_in_a_submodule_that_is_not_fetched(bench, model, with_submodule):
    cloned(bench)
    model.script = ONE_TASK | {"coder:a": [run("touch vendor/u/stray") + run("ls vendor/u/*")]}
    bench.run("--test", "")
    assert "No such file" in model.results("coder:a")[1]
