"""After a kill at any instant, the session resumes."""

import signal
import sqlite3
from pathlib import Path

import pytest

from tests.support.bench import TEST, Bench, statuses
from tests.support.crashing import killed_after
from tests.support.model import plan, run, task
from tests.support.scripts import EVENTFUL, ONE_TASK, POWER
from tests.support.sweeps import sweeping
from tests.support.waiting import files_named, until
from workbench.sessions.log.store import Store

pytestmark = pytest.mark.thorough


@sweeping(1, sampled_until=45, samples=3)
@pytest.mark.parametrize("moment", ["event", "git write"])
def test_a_kill_at_any_moment_resumes_to_the_same_files(bench, model, tmp_path, moment, instants):
    model.script = EVENTFUL
    expected = bench.git("rev-parse", bench.run()["head"] + "^{tree}")

    for number in instants:
        victim = Bench(tmp_path / f"victim-{number}", model)
        if not killed_after(moment, number, victim.root, "run", "Go", "--test", TEST, "--yes"):
            assert number > 30
            break
        if not victim.json("sessions"):  # it died before it began
            continue
        victim.git("prune", "--expire=now")
        summary = victim.resume()
        assert victim.git("rev-parse", summary["head"] + "^{tree}") == expected, number
        assert victim.git("rev-list", "--count", f"main..{summary['branch']}") == "3", number
        victim.verify()


@pytest.mark.smoke
def test_an_interrupted_command_is_undone_kept_and_reported(bench, model, home):
    model.script = {
        "planner": [plan(task("a", "shapes.py"))],
        "coder:a": [run("echo half > half.txt; sleep 1000"), POWER],
    }
    engine = bench.start()
    until(lambda: files_named("half.txt", home))
    engine.popen.kill()
    engine.wait(-signal.SIGKILL)

    assert bench.json("show", "last")["reason"] == "interrupted"
    assert statuses(bench.resume()) == {"a": "landed"}
    assert "interrupted" in model.results("coder:a")[0]
    assert bench.landed("half.txt") is None
    (kept,) = bench.events("write.refused")
    assert bench.git("show", kept["data"]["change"]["tree"] + ":half.txt") == "half"


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="it needs /proc")
@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_commands_children_end_with_a_killed_engine(bench, model, tmp_path, sandbox):
    seconds = f"1000.{tmp_path.stat().st_ino}"

    def sleepers():
        found = []
        for file in Path("/proc").glob("*/cmdline"):
            try:
                found += [file] if file.read_bytes() == f"sleep\0{seconds}\0".encode() else []
            except OSError:
                continue
        return found

    model.script = ONE_TASK | {"coder:a": [run(f"sleep {seconds} & sleep {seconds}")]}
    engine = bench.start("--sandbox", sandbox)
    until(lambda: len(sleepers()) == 2)
    engine.popen.kill()
    assert until(lambda: not sleepers())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_cleanly_and_can_be_resumed(bench, model, number):
    model.script = ONE_TASK | {"coder:a": [POWER.after("resumed")]}
    engine = bench.start()
    until(model.asked("coder:a"))
    engine.popen.send_signal(number)
    stopped = engine.wait(130)

    assert stopped.json["reason"] == "interrupted"
    assert "Traceback" not in stopped.err
    model.release("resumed")
    assert statuses(bench.resume()) == {"a": "landed"}
    assert len(model.requests["planner"]) == 1


def test_a_second_engine_is_refused(bench, model):
    model.script = ONE_TASK | {"coder:a": [POWER.after("refused")]}
    engine = bench.start()
    until(model.asked("coder:a"))

    for command in ("resume", "step", "delete"):
        assert "busy" in bench.cli(command, "last", status=2).err
    model.release("refused")
    assert statuses(engine.wait().json) == {"a": "landed"}


def test_a_failed_append_stops_everything_and_can_be_resumed(bench, model, monkeypatch):
    add_line = Store.add_line

    def on_a_full_disk(store, session, seq, line):
        if '"task.landed"' in line:
            raise sqlite3.OperationalError("database or disk is full")
        add_line(store, session, seq, line)

    model.script = ONE_TASK
    with monkeypatch.context() as patch:
        patch.setattr(Store, "add_line", on_a_full_disk)
        assert "disk is full" in bench.cli("run", "Go", "--test", TEST, "--yes", status=3).err

    stopped = bench.json("show", "last")
    assert bench.git("rev-parse", stopped["branch"]) == stopped["base"]
    assert statuses(bench.resume()) == {"a": "landed"}
    bench.verify()
