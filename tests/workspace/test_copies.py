"""A private copy becomes equal to its original again, whatever was done to either."""

import os
import random
import shutil

import pytest

from tests.support.waiting import until
from workbench.workspace.copies import synchronise
from workbench.workspace.files import is_larger


def contents(folder):
    return {
        str(path.relative_to(folder)): path.readlink()
        if path.is_symlink()
        else path.is_dir() or path.read_text()
        for path in folder.rglob("*")
    }


@pytest.fixture
def pair(tmp_path):
    original, own, stamp = (tmp_path / name for name in ("original", "own", "stamp"))
    for package in "abc":
        (original / package / "lib").mkdir(parents=True)
        (original / package / "lib/index.js").write_text(package * (ord(package) - 96))
    synchronise(original, own, stamp)
    wait_past(stamp)
    return original, own, stamp


def wait_past(stamp):
    """Wait for the file system's clock, which moves in steps, to pass the stamp."""
    probe = stamp.with_name("probe")
    until(lambda: probe.touch() or probe.stat().st_ctime_ns > stamp.stat().st_mtime_ns)


def test_a_change_that_keeps_a_files_size_and_time_is_undone(pair):
    original, own, stamp = pair
    file, untouched = own / "a/lib/index.js", (own / "b/lib/index.js").stat().st_ino
    before = file.stat()
    file.write_text("x")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    synchronise(original, own, stamp)

    assert contents(own) == contents(original)
    assert (own / "b/lib/index.js").stat().st_ino == untouched


def test_a_link_that_replaces_a_folder_is_not_followed(pair, tmp_path):
    original, own, stamp = pair
    (outside := tmp_path / "outside").mkdir()
    (outside / "precious").write_text("kept")
    shutil.rmtree(own / "a/lib")
    (own / "a/lib").symlink_to(outside)
    synchronise(original, own, stamp)

    assert contents(own) == contents(original)
    assert contents(outside) == {"precious": "kept"}


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("back", [False, True])
def test_any_changes_to_both_are_reconciled(pair, seed, back):
    original, own, stamp = pair
    chance = random.Random(seed)
    for step in range(8):
        root = chance.choice([original, own])
        path = chance.choice([root / "new", *sorted(root.rglob("*"))])
        match chance.choice(["write", "remove", "rename"]):
            case "write":
                (path / f"file{step}" if path.is_dir() else path).write_text("x" * (step + 5))
            case "remove":
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            case _ if path.exists():
                path.rename(root / f"moved{step}")
    expected = contents(own if back else original)
    synchronise(original, own, stamp, back=back)
    assert contents(own) == contents(original) == expected


def test_the_size_of_a_folder_counts_every_level_and_follows_no_link(tmp_path):
    content = random.Random(1).randbytes(100_000)
    for name in ("folder/a", "folder/b/c/d", "outside/e"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (tmp_path / "folder/link").symlink_to(tmp_path / "outside")

    assert is_larger(tmp_path / "folder", 150_000)
    assert not is_larger(tmp_path / "folder", 290_000)
    assert not is_larger(tmp_path / "missing", 0)
