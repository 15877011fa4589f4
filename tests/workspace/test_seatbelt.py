"""What the macOS sandbox asks of `sandbox-exec`. Nothing here shows that macOS obeys it."""

import os
import tempfile
from pathlib import Path

import pytest

from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import Command, seatbelt
from workbench.workspace.worktree import Worktree


@pytest.fixture
def worktree(bench, tmp_path, visible_home, monkeypatch):
    for found in seatbelt._caches():
        monkeypatch.delenv(found.variable or "", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(visible_home))
    worktree = Worktree(Repository.around(bench.root), tmp_path / "worktree")
    worktree.restore(bench.git("rev-parse", "HEAD^{tree}"))
    return worktree


def launch(worktree, **more):
    return seatbelt.Seatbelt().launch(worktree, Command("true", 60, **more))


def allowed(argv, rule):
    """Return the paths in the rules that start with `rule`."""
    paths = dict(word.split("=", 1) for word in argv[2 : argv.index("-p") : 2])
    lines = [line for line in argv[argv.index("-p") + 1].splitlines() if line.startswith(rule)]
    return {Path(path) for name, path in paths.items() if any(f'"{name}"' in x for x in lines)}


def test_the_profile_takes_paths_as_parameters(tmp_path):
    odd = tmp_path / 'a") (allow default'
    *words, profile = seatbelt.arguments([tmp_path], odd, [odd / "files"], network=False)

    assert str(tmp_path) not in profile and f"P3={odd}/files" in words
    assert all(line.count("(") == line.count(")") for line in profile.splitlines())
    assert profile.index("(deny file-write*)") < profile.index("(allow file-write*")
    assert profile.index("(deny network*)") < profile.index("(allow network")
    assert "network" not in seatbelt.arguments([], odd, [], network=True)[-1]


def test_caches_and_sockets_are_in_the_worktrees_own_folders(worktree):
    started = launch(worktree)
    writable = allowed(started.argv, "(allow file-write*")

    assert all(worktree.folder in path.parents for path in writable)
    for name in ("GOCACHE", "GOPATH", "CARGO_HOME", "npm_config_cache", "XDG_CACHE_HOME"):
        assert (path := Path(started.environment[name])) in writable
        assert path.is_dir() and worktree.home in path.parents
    for rule in ("(allow network-bind", "(allow network-outbound"):
        assert allowed(started.argv, rule) == writable
    temp = Path(started.environment["TMPDIR"])
    assert temp.resolve() == worktree.temp and len(str(temp)) < 50


def test_the_users_downloads_are_linked_until_a_command_can_download(worktree, visible_home):
    for name in ("registry", "bin"):
        (visible_home / ".cargo" / name).mkdir(parents=True)
    own = Path(launch(worktree).environment["CARGO_HOME"])
    assert (own / "registry").readlink() == visible_home / ".cargo/registry"

    launch(worktree, network=True)
    (own / "registry/fetched").mkdir(parents=True)
    launch(worktree)
    assert (own / "registry/fetched").is_dir() and (own / "bin").is_symlink()
    assert not any((visible_home / ".cargo/registry").iterdir())


def test_a_folder_that_was_replaced_by_a_link_opens_nothing_else(worktree, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    for folder in (worktree.temp, Path(launch(worktree).environment["GOCACHE"])):
        folder.rmdir()
        folder.symlink_to(elsewhere)
    started = launch(worktree)
    assert elsewhere not in allowed(started.argv, "(allow file-write*")
    assert not Path(started.environment["GOCACHE"]).is_symlink()


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("echo 'unbound variable' >&2; exit 65", "unbound variable"),
        (
            'while [ "$1" != -p ]; do shift; done; shift 2; exec "$@"',
            "it let a command write outside",
        ),
    ],
)
def test_a_profile_that_is_refused_or_confines_nothing_is_not_used(
    tmp_path, monkeypatch, script, problem
):
    (program := tmp_path / "sandbox-exec").write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert seatbelt.try_seatbelt() == problem
