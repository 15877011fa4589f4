"""A worktree holds the tree that it is told to, however it gets there."""

import random
import shutil

import pytest

from tests.support.model import call, plan, task
from tests.support.waiting import files_named
from workbench.workspace.objects import FILE, Entry
from workbench.workspace.repository import Repository
from workbench.workspace.worktree import Worktree


@pytest.fixture
def worktree(bench, tmp_path):
    return Worktree(Repository.around(bench.root), tmp_path / "worktree")


def changed(worktree, tree, path, content, mode=FILE):
    objects = worktree.repository.objects
    return objects.with_entries(tree, {path: content and Entry(mode, objects.write(content))})


def test_any_run_of_edits_and_commands_leaves_the_files_of_the_tree(bench, worktree):
    chance, objects = random.Random(0), worktree.repository.objects
    trees = [bench.git("rev-parse", "HEAD^{tree}")]
    for _ in range(80):
        path = chance.choice(["words.py", "tests/test_basics.py", "new/file"])
        content = chance.choice([b"one", b"two", b"six", None])
        mode = chance.choice([FILE, FILE, FILE, "100755"])
        trees.append(changed(worktree, chance.choice(trees[-3:]), path, content, mode))
        worktree.restore(trees[-1])
        on_disk = {
            str(file.relative_to(worktree.files)): (file.read_bytes(), file.stat().st_mode & 0o100)
            for file in worktree.files.rglob("*")
            if file.is_file() and file.name != ".git"
        }
        assert on_disk == {
            name: (objects.read(entry.id), int(entry.mode, 8) & 0o100)
            for name, entry in objects.walk(trees[-1])
        }
        if chance.random() < 0.3:
            worktree.prepare_for_command(bench.git("rev-parse", "HEAD"), keep_changes=False)
            assert worktree.snapshot().tree == trees[-1]


def test_an_edit_never_follows_a_folder_that_a_command_made_a_link(bench, worktree):
    head = bench.git("rev-parse", "HEAD")
    worktree.restore(head)
    worktree.prepare_for_command(head, keep_changes=True)
    shutil.rmtree(worktree.files / "tests")
    (worktree.files / "tests").symlink_to(bench.root / "tests")
    (worktree.files / ".gitignore").write_text("/tests\n")
    worktree.restore(changed(worktree, worktree.snapshot().tree, "tests/test_basics.py", b"new"))
    assert bench.git("status", "--porcelain") == ""
    assert (worktree.files / "tests/test_basics.py").read_text() == "new"


def test_worktrees_are_checked_out_while_the_planner_thinks_and_then_used(bench, model, home):
    def spares():
        return [file for file in files_named("shapes.py", home) if "spare" in file.parts]

    model.script = {
        "planner": [plan(task("a", "shapes.py")).after(lambda: len(spares()) == 3)],
        "coder:a": [call("read_file", path="shapes.py")],
    }
    bench.run("--jobs", 2)
    assert "def square" in model.results("coder:a")[0]
    assert len(spares()) <= 4


@pytest.mark.parametrize("is_relative", [False, True])
def test_an_ignore_file_set_in_the_repositorys_own_config_applies(bench, worktree, is_relative):
    (rules := bench.root / ".git/my-ignore").write_text("*.out\n!kept.out")
    bench.git("config", "core.excludesFile", ".git/my-ignore" if is_relative else str(rules))
    head = bench.git("rev-parse", "HEAD")
    worktree.restore(head)
    worktree.prepare_for_command(head, keep_changes=True)
    for name in ("build.out", "kept.out"):
        (worktree.files / name).write_text(name)
    changes = worktree.repository.objects.differences(head, worktree.snapshot().tree)
    assert [change.path for change in changes] == ["kept.out"]
