"""What only a process of its own can show."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress

import pytest

from tests.support.bench import TEST
from tests.support.scripts import ONE_TASK, POWER
from tests.support.waiting import until

_FIRST_SCREEN = """
import sys
from workbench.cli import main, options
from workbench.ui.app import Workbench

def report(app):
    loaded = {name.partition(".")[0] for name, module in sys.modules.items() if module}
    app.exit()
    print(*loaded, type(app.screen).__name__, file=sys.__stdout__)

options.has_terminal = lambda: True
Workbench.on_ready, run = report, Workbench.run
Workbench.run = lambda app: run(app, headless=True)
main([])
"""


def test_the_first_screen_loads_nothing_heavy(bench):
    loaded = set(bench.spawn(program=("-c", _FIRST_SCREEN)).wait().out.split())
    assert {"textual", "HomeScreen"} <= loaded
    assert not loaded & {"litellm", "pydantic", "httpx", "sqlite_utils", "watchdog"}


class Tmux:
    def __init__(self, socket, folder):
        self._socket, self._folder, self._engines = socket, folder, []

    def __call__(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self._socket, *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def open(self, *arguments):
        command = shlex.join([sys.executable, "-m", "workbench", *arguments])
        self("new-session", "-d", "-x80", "-y24", "-c", self._folder, f"exec {command}")

    def sees(self, text):
        until(lambda: text in self("capture-pane", "-p"))

    def click(self, text):
        self.sees(text)
        lines = self("capture-pane", "-p").split("\n")
        y, x = next((y, line.index(text) + 1) for y, line in enumerate(lines, 1) if text in line)
        self("send-keys", "-l", f"\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m")

    def engines(self):
        apps = self("list-panes", "-F", "#{pane_pid}").split()
        command = ["ps", "-Aww", "-o", "ppid=,pid=,args="]
        found = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
        rows = (line.split() for line in found.splitlines() if "control.worker.main" in line)
        return [int(row[1]) for row in rows if row[0] in apps]

    def hang_up(self):
        self._engines += self.engines()
        self("kill-server")

    def close(self):
        self.hang_up()
        for engine in self._engines:
            with suppress(ProcessLookupError):
                os.kill(engine, signal.SIGKILL)


@pytest.fixture
def tmux(bench):
    if not (shutil.which("tmux") and shutil.which("ps")):
        pytest.skip("tmux or ps is not installed")
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        tmux = Tmux(f"{folder}/socket", bench.root)
        yield tmux
        tmux.close()


@pytest.mark.thorough
def test_a_run_outlives_its_terminal(bench, model, tmux):
    model.script = ONE_TASK | {"coder:a": [POWER.after("closed")]}
    tmux.open("--test", TEST)
    tmux.sees("Goal")
    early = until(tmux.engines)
    tmux("send-keys", "Mend it", "Enter")
    tmux.sees("Run this plan?")
    assert tmux.engines() == early
    until(lambda: "needs you" in tmux("display", "-p", "#{pane_title}"))
    tmux("send-keys", "y")
    until(model.asked("coder:a"))
    tmux.hang_up()
    model.release("closed")
    bench.wait_for("session.ended")
    assert "side**2" in bench.landed("shapes.py")
    tmux.open("open", "last")
    tmux.sees("1 landed")


@pytest.mark.thorough
def test_with_no_model_the_first_screen_leads_to_the_demo(tmux, monkeypatch, tmp_path):
    monkeypatch.delenv("WORKBENCH_MODEL")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    tmux.open()
    tmux.sees("Without a model")  # the picker, which covers the first screen's own link
    tmux.click("Watch the demo")
    tmux.sees("Press y to approve the plan")


@pytest.mark.thorough
def test_the_demo_offers_a_small_goal_when_its_first_is_done(tmux, tmp_path):
    tmux.open("demo", "--dir", str(tmp_path / "demo"))
    tmux.sees("Press y to approve the plan")
    tmux("send-keys", "y")
    tmux.sees("press g and then Enter")
    tmux("send-keys", "g", "Enter")
    tmux.sees("comes with its edit")
    tmux("send-keys", "y")
    tmux.sees("5 landed")
