"""Bringing a session's work home."""

import shutil
import subprocess

import pytest

from tests.support.bench import FILES
from tests.support.model import plan, task, write
from tests.support.scripts import FLIPPED, LOUDER, ONE_TASK, TWO_TASKS

pytestmark = pytest.mark.thorough


@pytest.fixture
def landed(bench, model):
    model.script = TWO_TASKS
    return bench.run()


@pytest.mark.smoke
def test_it_fast_forwards_and_a_second_time_does_nothing(bench, landed):
    bench.cli("apply", "last")
    assert bench.git("rev-parse", "HEAD") == landed["head"]
    assert "nothing to apply" in bench.cli("apply", "last").out


def test_with_nothing_landed_yet_it_says_that_the_session_is_not_finished(bench, model):
    model.script = ONE_TASK
    bench.cli("run", "Go", status=3)
    assert "not finished" in bench.cli("apply", "last").err


def test_squash_makes_one_commit(bench, landed):
    bench.cli("apply", "last", "--squash")
    assert bench.git("log", "--format=%s").splitlines() == ["Improve it", "Start"]
    assert bench.git("diff", "HEAD", landed["head"]) == ""


def test_no_commit_only_stages(bench, landed):
    bench.cli("apply", "last", "--no-commit")
    assert bench.git("rev-parse", "HEAD") == landed["base"]
    assert bench.git("status", "--porcelain").splitlines() == ["M  shapes.py", "M  words.py"]


def test_it_warns_of_a_tree_that_nobody_tested(bench, landed):
    moved = bench.commit({"notes.txt": "Mine.\n"})
    assert "has not been tested" in bench.cli("apply", "last").err
    assert bench.git("log", "-1", "--format=%P").split() == [moved, landed["head"]]


def test_a_conflict_changes_nothing(bench, landed):
    moved = bench.commit({"shapes.py": FILES["shapes.py"].replace("side * side", "0")})
    assert "workbench sync" in bench.cli("apply", "last", status=1).err
    assert (bench.git("rev-parse", "HEAD"), bench.git("status", "--porcelain")) == (moved, "")


@pytest.mark.parametrize("path", ["words.py", "new.py", "build/kept"])
def test_uncommitted_work_is_never_overwritten(bench, model, path):
    turn = write(".gitignore", "") + LOUDER + write("new.py", "") + write("build/kept", "")
    model.script = {"planner": [plan(task("a", "./"))], "coder:a": [turn]}
    base = bench.run()["base"]
    bench.write({path: "# mine\n"})

    assert path in bench.cli("apply", "last", status=1).err
    assert (bench.root / path).read_text() == "# mine\n"
    assert bench.git("rev-parse", "HEAD") == base


@pytest.mark.parametrize("again", [[], ["--squash"]])
def test_after_a_squash_only_what_is_new_arrives(bench, model, again):
    plans = [plan(task("a", "shapes.py")), plan(task("b", "shapes.py"))]
    model.script = ONE_TASK | {"planner": plans, "coder:b": [FLIPPED]}
    bench.run()
    bench.cli("apply", "last", "--squash")
    head = bench.json("run", "More", "--in", "last", "--yes")["head"]
    bench.cli("apply", "last", *again)

    assert bench.git("rev-list", "--count", "HEAD") == "3"
    assert bench.git("diff", "HEAD", head) == ""


def test_it_takes_what_has_landed_so_far(bench, model, day):
    model.script = TWO_TASKS | {"coder:b": [day.held(LOUDER)]}
    day.begin(landed=1)
    assert "not finished" in bench.cli("apply", "last").err
    head = day.finish()["head"]
    bench.cli("apply", "last")
    assert bench.git("rev-parse", "HEAD") == head


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")
def test_where_the_user_signs_commits_what_it_adds_is_signed(bench, model, tmp_path):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    signing = {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": tmp_path / "key"}
    for name, value in signing.items():
        bench.git("config", name, value)
    model.script = TWO_TASKS
    summary = bench.run()
    bench.cli("apply", "last")

    added = bench.git("rev-list", f"{summary['base']}..HEAD").split()
    assert ["gpgsig" in bench.git("cat-file", "commit", name) for name in added] == [True, True]
    assert bench.git("diff", "HEAD", summary["head"]) == ""


@pytest.mark.parametrize("message", [["--no-edit"], ["-m", "My own words"]])
def test_a_revert_arrives_after_the_user_has_committed_what_was_staged(bench, landed, message):
    bench.cli("apply", "last", "--no-commit")
    bench.git("commit", "-q", *message)
    bench.cli("drop", "last", "a")
    bench.resume()
    bench.cli("apply", "last")

    assert bench.git("diff", "--name-only", landed["base"], "HEAD") == "words.py"
    assert bench.git("rev-list", "--count", "HEAD") == "3"
