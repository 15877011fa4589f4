"""A worktree's snapshot is the tree that `git add --all` would make of its files."""

import os
import random
import subprocess

import pytest

from workbench.workspace.files import remove
from workbench.workspace.repository import Repository
from workbench.workspace.worktree import Worktree

NAMES = [f"src/file-{number}.txt" for number in range(20)]


def change(dice, files):
    file = files / dice.choice(NAMES)
    match dice.choice(["edit", "edit", "undo", "edit all", "mode", "delete", "link", "folder"]):
        case "edit" if file.is_file() and not file.is_symlink():
            file.write_text(f"{dice.randrange(1000, 9999)}\n")  # the size stays the same
        case "undo":
            remove(file)
            file.write_text("text\n")
        case "edit all":
            for each in (files / name for name in NAMES):
                remove(each)
                each.write_text(f"{dice.random()}\n")
        case "mode" if file.is_file() and not file.is_symlink():
            file.chmod(file.stat().st_mode ^ 0o100)
        case "delete":
            remove(file)
        case "link":
            remove(file)
            file.symlink_to("elsewhere")
        case "folder":
            remove(file)
            file.mkdir()
            (file / "inner.txt").write_text("inner\n")


def tree_by_git(bench, files, index):
    index.unlink(missing_ok=True)
    places = {"GIT_DIR": bench.root / ".git", "GIT_WORK_TREE": files, "GIT_INDEX_FILE": index}
    options = {"cwd": files, "env": os.environ | places, "text": True}
    subprocess.check_call(["git", "add", "--all"], **options)
    return subprocess.check_output(["git", "write-tree"], **options).strip()


@pytest.mark.parametrize("seed", range(3))
def test_snapshots_and_restores_agree_with_git(bench, tmp_path, seed):
    dice, head = random.Random(seed), bench.commit(dict.fromkeys(NAMES, "text\n"))
    repository = Repository.around(bench.root)
    worktree, trees = (
        Worktree(repository, tmp_path / "worktree"),
        [repository.objects.commit(head).tree],
    )
    worktree.restore(trees[0])
    for _ in range(25):
        if dice.random() < 0.25:
            worktree.restore(tree := dice.choice(trees))
        else:
            worktree.prepare_for_command(head, keep_changes=False)
            for _ in range(dice.randint(0, 2)):
                change(dice, worktree.files)
            trees.append(tree := worktree.snapshot().tree)
        assert tree == tree_by_git(bench, worktree.files, tmp_path / "index")
