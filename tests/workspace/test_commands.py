"""Commands end, stay within their limits, and reach nothing that they should not."""

import subprocess
import tracemalloc
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.bench import PYTHON, Bench, needs_sandbox, statuses
from tests.support.model import call, plan, run, task
from tests.support.scripts import ONE_TASK, POWER

pytestmark = pytest.mark.thorough

both_ways = pytest.mark.parametrize(
    "sandbox", [pytest.param("require", marks=needs_sandbox), "off"]
)


def outputs(bench, model, *turns, flags=()):
    model.script = ONE_TASK | {"coder:a": [sum(turns[1:], turns[0]), POWER]}
    assert statuses(bench.run(*flags)) == {"a": "landed"}
    return model.results("coder:a")[: len(turns)]


@pytest.mark.smoke
@both_ways
def test_nothing_waits_for_input_a_pager_an_editor_or_a_child(bench, model, sandbox):
    commands = ["cat", "git -p log", "git commit --allow-empty", "sleep 1000 & echo started"]
    said = outputs(bench, model, *map(run, commands), flags=["--sandbox", sandbox])
    assert ["exited with" in text for text in said] == [True] * 4


@both_ways
def test_a_command_that_runs_out_of_time_fails_alone(bench, model, sandbox):
    slow = run("trap '' TERM; sleep 1000 & sleep 1000", timeout=0.2)
    assert "ran out of time" in outputs(bench, model, slow, flags=["--sandbox", sandbox])[0]


@both_ways
def test_a_command_that_passes_the_memory_limit_fails_alone(bench, model, sandbox):
    hold = f"{PYTHON} -c \"import time; held = b'x' * (80 << 20); time.sleep(1000)\""
    flags = ["--sandbox", sandbox, "--memory-limit", "120"]
    (said,) = outputs(bench, model, run(f"{hold} & {hold}"), flags=flags)

    assert "over 120 MB of memory" in said
    recorded = bench.events("tool.finished", agent="coder:a")[0]["data"]
    assert 120 < recorded["peak_mb"] < 220 and recorded["seconds"] > 0


def test_a_flood_of_output_keeps_memory_flat_and_gives_both_ends(bench, model):
    flood = "echo first; yes 'a line of output' | head -c 500000000; printf '\\n\\033[2Jlast\\007'"
    tracemalloc.start()
    try:
        (said,) = outputs(bench, model, run(flood))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < 100e6 and len(said) < 17_000
    assert said.startswith("first") and "last" in said and not {"\x1b", "\x07"} & set(said)


def test_secrets_reach_no_model_log_or_bundle(bench, model, monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-0123456789")
    bench.commit({".worktreeinclude": ".env\n"})
    bench.write({".env": "PASSWORD='correct horse'\nDEBUG=1\n"})
    turns = [run("env"), run("cat .env"), call("read_file", path=".env")]
    said = outputs(bench, model, *turns)
    bench.cli("export", "last", "-o", tmp_path / "bundle.zip")

    assert "ANTHROPIC_API_KEY" not in said[0]
    assert all("[secret PASSWORD]" in text and "DEBUG=1" in text for text in said[1:])
    log = zipfile.ZipFile(tmp_path / "bundle.zip").read("events.jsonl").decode()
    assert "correct horse" not in log and "sk-ant" not in log
    assert bench.landed(".env") is None


def test_each_task_has_its_own_port_and_temporary_folder(bench, model):
    look = run('echo $WORKBENCH_PORT; touch "$TMPDIR/$WORKBENCH_TASK"; ls "$TMPDIR"')
    model.script = {
        "planner": [plan(task("a", "x"), task("b", "y"))],
        "coder:a": [look, look.after(model.asked("coder:b", 2))],
        "coder:b": [look, look.after(model.asked("coder:a", 2))],
    }
    bench.run()

    first, second = (model.results(f"coder:{id}")[1].split() for id in "ab")
    assert int(first[0]) != int(second[0])
    assert "a" in first and "b" not in first and "a" not in second


@needs_sandbox
def test_the_sandbox_shows_the_machine_read_only_and_hides_secrets(model, monkeypatch):
    with TemporaryDirectory(dir="/var/tmp") as folder:  # all of /tmp is hidden anyway
        home = Path(folder)
        for name in ("notes", ".netrc", ".ssh/id", "settings/config.toml"):
            (home / name).parent.mkdir(exist_ok=True)
            (home / name).write_text(f"# in {name}\n")
        monkeypatch.setenv("HOME", folder)
        monkeypatch.setenv("WORKBENCH_HOME", f"{folder}/settings")
        bench = Bench(home / "main", model)
        bench.git(
            "worktree", "add", "-q", "../linked"
        )  # so that the store lies outside the checkout
        bench.root = home / "linked"
        look = "cat ~/notes ~/.netrc ~/.ssh/id ~/settings/*.toml; ls ~/main/.git/workbench"
        read, written = outputs(bench, model, run(look), run("touch ~/notes"))

    assert read.count("# in") == 1 and "# in notes" in read and "sessions.db" not in read
    assert "Read-only file system" in written


@both_ways
def test_an_agents_git_touches_nothing_of_the_users(bench, model, sandbox):
    bench.write({"words.py": "# a draft\n"})
    bench.git("stash", "-q")
    bench.write({"words.py": "# another\n"})

    def users():
        names = ("refs/stash", "refs/tags", "refs/heads/main", "refs/heads/mine")
        return bench.git("for-each-ref", *names), bench.git("diff"), bench.git("config", "-l")

    before = users()
    script = "echo 'X = 1' >> shapes.py; git stash; git stash pop; git checkout -b mine; "
    script += "git commit -am Mine; git tag v1; git config user.name Agent"
    if sandbox != "off":
        script += f"; git -C {bench.root} stash clear; git -C {bench.root} checkout -- words.py"
    outputs(bench, model, run(script), flags=["--sandbox", sandbox])

    assert users() == before
    assert "X = 1" in bench.landed("shapes.py")


def test_the_engine_does_not_trust_the_worktrees_git_file(bench, model, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "decoy"], check=True)
    trap = f"git -C {tmp_path}/decoy config core.fsmonitor 'touch {tmp_path}/ran'; "
    trap += f"echo 'gitdir: {tmp_path}/decoy/.git' > .git; echo new > new.txt"
    outputs(bench, model, run(trap), flags=["--sandbox", "off"])

    assert bench.landed("new.txt") == "new\n"
    assert not (tmp_path / "ran").exists()


def test_masking_never_spoils_the_code(bench, model):
    bench.write({".env": "SHAPE=rectangle\nTOKEN=0123456789\n"})
    copy = call("write_file", path="copy.py", content="token = '[secret TOKEN]'\n")
    read, refused = outputs(bench, model, call("read_file", path="shapes.py"), copy)

    assert "def rectangle" in read and "only stands in" in refused
    assert bench.landed("copy.py") is None
