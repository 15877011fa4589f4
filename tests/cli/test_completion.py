"""What the Tab key offers."""

import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress

import pytest

from tests.support.bench import Bench
from tests.support.model import plan, task
from tests.support.waiting import until


@pytest.fixture
def tab(bench, monkeypatch):
    """What fish is offered at the end of a line: each word, with its description."""

    def offered(line):
        with monkeypatch.context() as patch:
            patch.setenv("_WORKBENCH_COMPLETE", "fish_complete")
            patch.setenv("COMP_WORDS", f"workbench {line}")
            patch.setenv("COMP_CWORD", line.rpartition(" ")[2])
            result = bench.cli()
        assert result.err == ""
        rows = [row.removeprefix("plain,").partition("\t") for row in result.out.splitlines()]
        return {word: about for word, _, about in rows if word}

    return offered


@pytest.fixture
def session(bench, model):
    model.script = {"planner": [plan(task("parse", "a.py"), task("print", "b.py"))]}
    return bench.run("--break", "agent=tester", goal="Read,\nthen \x1b[2Jwrite", status=3)


def everything_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_commands_flags_and_branches(bench, tab):
    bench.git("branch", "fix")

    assert list(tab("s")) == ["say", "sessions", "shell", "show", "stats", "step", "sync"]
    assert list(tab("runbook l")) == ["learn", "list"]
    assert list(tab("run --sandbox r")) == ["require"]
    assert list(tab("overlap --base main f")) == ["fix"]


def test_sessions_come_with_their_goals_and_forks_with_what_they_inherit(bench, tab, session):
    first = session["session"]
    early = bench.json("fork", first, "--at", 3)["session"]
    gone = bench.json("fork", first, "--at", 3)["session"]
    late = bench.json("fork", first, "--at", session["seq"])["session"]
    bench.cli("delete", gone)

    assert list(tab("show ").items()) == [
        (name, "Read then write") for name in ("last", late, early, first)
    ]
    for line in ("diff last ", "merge last ", "run Go --in ", "why a:1 --session ", "replay "):
        assert list(tab(line + first[:7])) == [first]
    assert list(tab("replay audit.z")) == ["file,audit.z"]

    assert tab("drop last ") == {"parse": "Do parse", "print": "Do print"}
    assert list(tab(f"shell {first[:7]} pa")) == ["parse"]
    assert tab(f"drop {early} ") == tab("drop nothing ") == {}
    assert {"planner", "coder:parse"} <= set(tab("say last Hello --agent "))
    assert list(tab(f"step {first} --agent coder:pa")) == ["coder:parse"]
    assert tab(f"show {early} --agent ") == {}


def test_runbooks_from_every_place_but_none_that_a_shell_would_run(bench, home, tab):
    bench.write({".workbench/runbooks/ours.yaml": "", ".workbench/runbooks/o$(id).yaml": ""})
    (home / "runbooks").mkdir()
    (home / "runbooks" / "own.yml").touch()

    assert tab("run Go --runbook o") == {"ours": "repository", "own": "user"}
    assert tab("runbook graph b") == {"bugfix": "built in"}
    assert list(tab("runbook check ./")) == ["file,./"]


@pytest.mark.parametrize("trouble", ["no store", "damaged store", "no repository", "no git"])
def test_trouble_offers_nothing_says_nothing_and_makes_nothing(
    bench, tab, tmp_path, monkeypatch, trouble
):
    if trouble == "damaged store":
        bench.write({".git/workbench/sessions.db": "Not a database. " * 100})
    elif trouble == "no repository":
        shutil.rmtree(bench.root / ".git")
    elif trouble == "no git":
        monkeypatch.setenv("PATH", "")
    before = everything_in(tmp_path), set(tmp_path.rglob("*"))

    assert tab("show ") == tab("drop last ") == tab("show last --agent ") == {}
    assert "feature" in tab("runbook check ")
    assert (everything_in(tmp_path), set(tmp_path.rglob("*"))) == before


def test_a_store_at_rest_is_left_as_it_is_and_nothing_heavy_is_loaded(bench, tmp_path, session):
    copy = Bench(tmp_path / "copy", None)
    (copy.root / ".git/workbench").mkdir()
    for name in ("sessions.db", "sessions.db-wal"):
        with suppress(FileNotFoundError):
            shutil.copy(bench.root / ".git/workbench" / name, copy.root / ".git/workbench")
    with closing(sqlite3.connect(copy.root / ".git/workbench/sessions.db")) as db:
        db.execute("pragma wal_checkpoint")
    before = everything_in(copy.root)

    asked = {
        "_WORKBENCH_COMPLETE": "zsh_complete",
        "COMP_WORDS": "workbench show",
        "COMP_CWORD": "2",
    }
    command = [sys.executable, "-X", "importtime", "-m", "workbench"]
    done = subprocess.run(
        command, cwd=copy.root, env=os.environ | asked, capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert f"{session['session']}\nRead then write\n" in done.stdout
    assert everything_in(copy.root) == before
    assert "sqlite3" in loaded
    assert not loaded & {"git", "pydantic", "rich", "sqlite_utils"}


SHELLS = {
    "bash": ("bash --norc", 'eval "$(_WORKBENCH_COMPLETE=bash_source workbench)"'),
    "zsh": (
        "zsh -f",
        'autoload compinit; compinit -uD; eval "$(_WORKBENCH_COMPLETE=zsh_source workbench)"',
    ),
    "fish": ("fish --no-config", "_WORKBENCH_COMPLETE=fish_source workbench | source"),
}


@pytest.mark.thorough
@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_in_a_real_shell(request, bench, home, shell):
    for program in ("tmux", shell):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    if (
        shell == "bash"
        and subprocess.run(["bash", "-c", "(( BASH_VERSINFO < 5 ))"]).returncode == 0
    ):
        pytest.skip("bash is too old")
    id = request.getfixturevalue("session")["session"]
    (home / "workbench").write_text(f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -m workbench\n")
    (home / "workbench").chmod(0o755)
    start, line = SHELLS[shell]
    start = f"env {shlex.join([f'HOME={home}', f'PATH={home}:' + os.environ['PATH']])} {start}"

    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short

        def tmux(*words):
            command = ["tmux", "-f", "/dev/null", "-S", f"{folder}/socket", *words]
            return subprocess.run(command, capture_output=True, text=True).stdout

        def completes(typed, whole):
            tmux("send-keys", "C-u", f"workbench {typed}", "Tab")
            until(lambda: f"workbench {whole}" in tmux("capture-pane", "-p"))

        tmux("new-session", "-d", "-x200", "-c", bench.root, start)
        try:
            tmux("send-keys", f"{line}; printf 'is %s\\n' ready", "Enter")
            until(lambda: "is ready" in tmux("capture-pane", "-p"))
            completes("resu", "resume")
            completes(f"show {id[:3]}", f"show {id}")
            completes("show last --agent coder:pa", "show last --agent coder:parse")
            completes("run --break tool=run --in l", "run --break tool=run --in last")
        finally:
            tmux("kill-server")
