"""The user's `git gc --prune=now` takes nothing that a session needs, whenever it runs."""

import shutil
import subprocess
import threading
from contextlib import contextmanager

import pytest

from tests.support.model import plan, run, task, write
from workbench.errors import Moved
from workbench.workspace.objects import FILE, Entry
from workbench.workspace.refs import PINS, Pin
from workbench.workspace.repository import Repository
from workbench.workspace.staging import MAX_PACKS


@pytest.fixture
def staged(bench):
    with Repository.around(bench.root).staged() as repository:
        yield repository


def with_file(repository, path, text):
    entry = Entry(FILE, repository.objects.write(text.encode()))
    return repository.objects.with_entries(repository.head(), {path: entry})


def packs(bench, ending="pack"):
    return list(bench.root.glob(f".git/objects/pack/workbench-*.{ending}"))


def assert_sound(bench):
    assert bench.git("fsck", "--no-dangling") == ""


@contextmanager
def collecting(bench):
    stop = threading.Event()

    def collect():
        while not stop.is_set():
            subprocess.run(["git", "gc", "-q", "--prune=now"], cwd=bench.root, capture_output=True)

    (thread := threading.Thread(target=collect)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_an_object_outlasts_a_gc_before_it_is_pinned(bench, staged):
    tree = with_file(staged, "deep/new.txt", "new")
    bench.git("gc", "-q", "--prune=now")
    Pin(staged, "s").keep_tree(tree)
    assert bench.git("show", f"{tree}:deep/new.txt") == "new"
    assert_sound(bench)


def test_a_pin_keeps_every_tree_while_refs_are_packed_many_times_a_second(bench, staged):
    pin, trees = Pin(staged, "s"), [with_file(staged, "new.txt", str(n)) for n in range(10)]
    for tree in trees:
        pin.keep_tree(tree)
        # After two rewrites, the file can have its earlier size, time and inode.
        bench.git("pack-refs", "--all")
        bench.git("pack-refs", "--all")
    assert bench.git("log", "--reverse", "--format=%T", f"{PINS}/s").split() == trees


def test_a_pack_outlasts_a_gc_before_its_ref_is_written(bench, staged):
    blob = staged.objects.write(b"new")
    with staged.staging.publishing([blob]):
        bench.git("gc", "-q", "--prune=now")
        assert bench.git("show", blob) == "new"
    assert packs(bench, "keep") == []


def test_a_pin_does_not_rely_on_a_loose_object_that_gc_may_be_about_to_prune(bench, staged):
    bench.write({"stray.txt": "stray"})
    blob = bench.git("hash-object", "-w", "stray.txt")
    Pin(staged, "s").keep_tree(with_file(staged, "stray.txt", "stray"))
    (bench.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert_sound(bench)


def test_a_pin_copies_only_what_is_new(bench, staged):
    pin = Pin(staged, "s")
    pin.keep_commit(staged.head())
    for name in ("one", "two", "one"):
        pin.keep_tree(with_file(staged, name, name))
    assert "in-pack: 8\n" in bench.git("count-objects", "-v")  # 4 commits, 2 trees and 2 blobs


@pytest.mark.thorough
@pytest.mark.parametrize("has_index", [False, True])
def test_packs_are_combined_without_loss(bench, staged, has_index):
    pin, trees = Pin(staged, "s"), []
    for number in range(2 * MAX_PACKS):
        pin.keep_tree(tree := with_file(staged, "count.txt", str(number)))
        trees.append(tree)
        if has_index and number == 1:
            bench.git("multi-pack-index", "write")
    assert len(packs(bench)) < MAX_PACKS + 3
    assert bench.git("log", "--reverse", "--format=%T", f"{PINS}/s").split() == trees
    assert_sound(bench)


def test_gc_removes_what_a_killed_process_left_but_nothing_in_use(bench):
    bench.run()
    left = bench.root / ".git/objects/workbench/killed"
    with Repository.around(bench.root).staged() as repository:
        blob = repository.objects.write(b"in use")
        shutil.copytree(repository.objects_folder, left)
        packs(bench)[0].with_suffix(".keep").touch()
        bench.cli("gc")
        assert repository.git.run("show", blob).text == "in use"
    bench.cli("gc")
    assert list(left.parent.glob("*/")) == packs(bench, "keep") == []


def test_a_pin_does_not_make_a_moved_repository_again(bench, staged):
    tree = with_file(staged, "new.txt", "new")
    bench.root.rename(bench.root.with_name("moved"))
    with pytest.raises(Moved):
        Pin(staged, "s").keep_tree(tree)
    assert not bench.root.exists()


@pytest.mark.thorough
def test_a_session_runs_to_its_end_beside_a_loop_of_gc(bench, model):
    model.script = {"planner": [plan(task("a", "a/"), task("b", "b/"))]}
    for name in "ab":
        edits = [write(f"{name}/{number}.txt", f"{name}{number}") for number in range(8)]
        model.script[f"coder:{name}"] = [*edits, run(f"echo made > {name}/made.txt")]
    with collecting(bench):
        assert bench.run()["status"] == "done"
        bench.cli("drop", "last", "b")
        bench.resume()
    assert bench.landed("a/made.txt") == "made\n"
    assert_sound(bench)
    bench.verify()
