"""What every command's output has in common."""

import os
import pty
import re
import subprocess
import sys
import termios
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress

import pytest
from rich.cells import cell_len

from tests.support.bench import TEST
from tests.support.model import finish, plan, task
from tests.support.scripts import ONE_TASK, POWER
from workbench.cli import main
from workbench.cli.output import errors, out, print_table

pytestmark = pytest.mark.thorough

PROGRAM = [sys.executable, "-m", "workbench"]
ESCAPE = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")
COLOUR = re.compile(r"\x1b\[(\d+;)*(3[0-8]|4[0-8]|9[0-7])[;m]")

LONG_ID = "a-task-whose-planner-could-not-think-of-a-shorter-name-for-it"
LONG_PATH = "deep/" * 20 + "file.py"
LONG_GOAL = f"{'很长的目标' * 12} and {'many words ' * 20}in {LONG_PATH}"


def widest(text):
    return max(ESCAPE.sub("", text).splitlines(), key=cell_len, default="")


def test_long_goals_paths_and_ids_fit_80_columns(bench, model, monkeypatch):
    tasks = task("a", "shapes.py", title=LONG_GOAL), task(LONG_ID, LONG_PATH, title=LONG_GOAL)
    model.script = {
        "planner": [plan(*tasks), finish(LONG_GOAL, passed=False)],
        "coder:a": [POWER],
        f"coder:{LONG_ID}": [finish(LONG_GOAL, passed=False)],
    }
    bench.git("branch", LONG_PATH)
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    for console in (out, errors):
        monkeypatch.setattr(console, "_width", 80)

    def fits(*words, status=0):
        result = bench.cli(*words, status=status)
        assert result.out or result.err
        assert cell_len(line := widest(f"{result.out}\n{result.err}")) <= 80, (words, line)
        return ESCAPE.sub("", result.out)

    assert LONG_ID in fits("run", LONG_GOAL, "--test", TEST, status=3)
    assert LONG_ID in fits("resume", "last", "--yes", status=1)
    for words in (
        "log last",
        "replay last",
        f"show last --agent coder:{LONG_ID}",
        "why shapes.py:5 --session last",
        f"say last More --agent coder:{LONG_ID}",
        f"drop last {LONG_ID}",
        f"overlap --base main main {LONG_PATH}",
        f"runbook new {LONG_ID}",
        "runbook list",
        "runbook graph refactor",
        "doctor --quick",
        "apply last",
        "gc",
    ):
        fits(*words.split())
    for words in (f"show {LONG_PATH}", f"run --jobs 1 a {LONG_PATH}", f"runbook check {LONG_PATH}"):
        fits(*words.split(), status=2)
    forks = [bench.json("fork", "last", "--at", 3)["session"] for _ in range(16)]
    listing = fits("sessions")
    assert all(fork in listing for fork in forks)
    fits("delete", "last")


@pytest.mark.smoke
def test_one_wide_row_leaves_the_others_in_their_columns(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setattr(out, "_width", 80)
    print_table(out, [("a", "One"), (LONG_ID, "Two"), ("abc", "Three")])

    assert capsys.readouterr().out.splitlines() == ["a    One", LONG_ID, "    Two", "abc  Three"]


def test_a_folder_that_is_gone_is_named_as_the_cause(tmp_path, capsys):
    (tmp_path / "gone").mkdir()
    with chdir(tmp_path / "gone"), pytest.raises(SystemExit) as ended:
        (tmp_path / "gone").rmdir()
        main(["sessions"])

    assert ended.value.code == 2
    assert capsys.readouterr().err == "This folder no longer exists.\nChange to another folder.\n"


def test_a_pipe_gets_each_line_whole(bench, model):
    model.script = {"planner": [finish("It adds.")]}
    bench.run(goal=f"Explain {LONG_PATH}")

    assert f"Explain {LONG_PATH}" in bench.cli("log", "last").out
    assert LONG_PATH in bench.cli("show", LONG_PATH, status=2).err


def test_an_empty_diff_says_so_beside_the_patch(bench, model):
    bench.run()
    shown = bench.cli("diff", "last")
    assert (shown.out, shown.err) == ("", "No change has landed.\n")


def test_outside_text_is_shown_as_typed_and_steers_no_terminal(bench, model):
    title = "Fix [/tmp/x] list[int] [bold]"
    model.script = {
        "planner": [plan(task("a", "x", title=f"{title}\x1b]0;title\x07\x1b[2J"))],
        "coder:a": [finish("No \x1b[31mway\x08.", passed=False)],
    }
    bench.run(goal=title, status=1)

    for command in (["show"], ["log"], ["replay"], ["show", "--agent", "coder:a"]):
        shown = bench.cli(*command, "last").out
        assert title in shown
        assert not {"\x1b", "\x07", "\x08"} & set(shown)


def status_unheard(bench, words):
    """Run a command whose stdout and stderr are pipes that nobody reads."""
    pipes = [os.pipe() for _ in "12"]
    for reader, _ in pipes:
        os.close(reader)
    with (
        os.fdopen(pipes[0][1], "w") as stdout,
        os.fdopen(pipes[1][1], "w") as stderr,
        chdir(bench.root),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
        pytest.raises(SystemExit) as ended,
    ):
        main(words.split())
    out.quiet = errors.quiet = False
    return ended.value.code or 0


def test_a_closed_pipe_changes_no_exit_status(bench, model):
    model.script = ONE_TASK
    bench.cli("run", "Go", "--test", TEST, status=3)
    expected = {
        "answer last --print-plan": 0,
        "answer last --yes": 0,
        "resume last --yes": 0,
        "sessions": 0,
        "show last": 0,
        "show last --json": 0,
        "log last": 0,
        "log last --json": 0,
        "diff last": 0,
        "export last -o -": 0,
        "export last --format pr -o -": 0,
        "replay last": 0,
        "why shapes.py:5 --session last": 0,
        "why shapes.py:1": 1,
        "runbook graph feature": 0,
        "runbook graph feature --format mermaid": 0,
        "runbook schema": 0,
        "apply last": 0,
        "gc": 0,
        "delete last": 0,
        "run --help": 0,
        "--version": 0,
        "show nothing": 2,
        "show --no-such-flag": 2,
    }
    assert {words: status_unheard(bench, words) for words in expected} == expected
    assert "side**2" in (bench.root / "shapes.py").read_text()


def test_a_run_outlives_its_reader_and_ends_with_no_noise(bench, model):
    model.script = ONE_TASK
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [*PROGRAM, "run", "Go", "--test", TEST, "--yes"]
    with subprocess.Popen(command, cwd=bench.root, stdin=subprocess.DEVNULL, **pipes) as process:
        process.stdout.close()
        progress = process.stderr.read().decode()

    assert process.returncode == 0
    assert "landed" in progress.splitlines()[-1]


def test_closed_standard_streams_do_no_harm(bench, monkeypatch):
    for name in ("stdin", "stdout"):
        monkeypatch.setattr(sys, name, None)
    with chdir(bench.root), pytest.raises(SystemExit) as ended:
        main(["run", "Go", "--json"])
    for stream in (sys.stdin, sys.stdout):
        stream.close()
    assert ended.value.code == 0


def in_a_terminal(bench, *words, **variables):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    inherited = {name: text for name, text in os.environ.items() if name != "COLUMNS"}
    streams, shown = dict.fromkeys(("stdin", "stdout", "stderr"), theirs), b""
    environment = inherited | {"TERM": "xterm"} | variables
    with subprocess.Popen([*PROGRAM, *words], cwd=bench.root, env=environment, **streams):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end has closed
            while data := os.read(ours, 65536):
                shown += data
    os.close(ours)
    return shown.decode()


def test_no_color_leaves_the_words_and_takes_the_colour(bench, model):
    model.script = ONE_TASK
    ran = in_a_terminal(bench, "run", LONG_GOAL, "--test", TEST, "--yes", NO_COLOR="1")

    assert "Ctrl-C pauses" in ran
    assert "✓ a  landed" in ESCAPE.sub("", ran)
    assert not COLOUR.search(ran)
    assert cell_len(widest(ran)) <= 80
    assert COLOUR.search(in_a_terminal(bench, "show", "last"))


def test_a_bundle_is_not_poured_into_a_terminal(bench):
    assert "-o audit.zip" in in_a_terminal(bench, "export", "last", "-o", "-")


@pytest.mark.parametrize(
    ("words", "unused"),
    [
        ("log last", {"httpx", "rich.live", "workbench.cli.report", "workbench.engine"}),
        ("show last --json", {"httpx", "workbench.cli.report", "workbench.engine"}),
    ],
)
def test_reading_loads_nothing_that_only_running_needs(bench, words, unused):
    bench.run()
    errors = bench.spawn(*words.split(), program=("-X", "importtime", "-m", "workbench")).wait().err
    loaded = {line.rpartition("|")[2].strip() for line in errors.splitlines()}

    assert "workbench.sessions.log.store" in loaded
    assert not loaded & unused


def test_the_first_request_does_not_wait_for_what_only_later_steps_need(bench):
    code = "import sys, workbench.cli.foreground, workbench.control.run; print(*sys.modules)"
    loaded = set(bench.spawn(program=("-c", code)).wait().out.split())
    later = ("changes.merging", "regions.data", "cluster.client", "agents.tools.edit_checks")

    assert "workbench.engine.handlers.model" in loaded
    assert not loaded & {"psutil", *(f"workbench.{name}" for name in later)}
