"""How quickly the terminal UI starts and answers, and what it costs to leave open. Linux only.

The real command runs on a pseudo-terminal of 160 by 48. A key's time runs from writing it there
until what it brings about has been read back. The log is made by the real engine, with a scripted
model, and that engine keeps streaming sixteen replies while the keys are timed. With `--beside`,
another checkout runs at the same time, and the two take turns, so that a change in the machine's
speed affects both.
"""

from __future__ import annotations

import argparse
import compileall
import fcntl
import json
import os
import pty
import random
import re
import select
import signal
import statistics
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

import workbench
from workbench.control.project import Project

AGENTS = 16
START_RATIO, KEY_MS, KEY_RATIO, MEGABYTES, IDLE_PERCENT = 1.5, 50, 0.8, 300, 2

_WORKBENCH = (sys.executable, "-m", "workbench")
_EMPTY_APP = """
from textual.app import App
from textual.containers import Vertical
from textual.widgets import Static, TextArea

class Empty(App):
    def compose(self):
        yield Static()
        yield Vertical(TextArea(placeholder="What should be done?"), Static(), Static())
        yield Static()

Empty().run()
"""
_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07]*\x07)")
_READS_PER_EDIT = 47
_STREAMED = "Still thinking about how this function should treat its arguments."
_KEYS_PER_TURN = 20
_PATIENCE = 600
_CHECKOUT = Path(workbench.__file__).parents[1]

Figure = tuple[str, float, float]
"""What was measured, the result, and its limit."""
Steps = Sequence[tuple[str, str]]
"""Keys, each with a pattern for the text that it makes appear."""


class Terminal:
    def __init__(self, process: subprocess.Popen[bytes], fd: int) -> None:
        self._process, self._fd = process, fd

    def press(self, key: str, shows: str) -> float:
        """The milliseconds until `shows` is drawn."""
        started, output = time.perf_counter(), b""
        os.write(self._fd, key.encode())
        while not re.search(shows.encode(), _ESCAPES.sub(b"", output)):
            if time.perf_counter() - started > 60 or not select.select([self._fd], [], [], 60)[0]:
                raise TimeoutError(f"{key!r} never showed {shows!r}")
            output += os.read(self._fd, 1 << 20)
        return (time.perf_counter() - started) * 1000

    def watch(self, seconds: float, *others: Terminal) -> None:
        """Wait, and meanwhile discard the output of this terminal and of `others`."""
        deadline, fds = time.monotonic() + seconds, {one._fd for one in (self, *others)}
        while (left := deadline - time.monotonic()) > 0:
            for fd in select.select(fds, [], [], left)[0]:
                os.read(fd, 1 << 20)

    def cpu_percent(self, seconds: float) -> float:
        def used() -> float:
            fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

        self.watch(3)
        before = used()
        self.watch(seconds)
        return 100 * (used() - before) / seconds

    @property
    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


@contextmanager
def terminal(
    folder: Path, *command: str, env: Mapping[str, str] | None = None
) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 48, 160, 0, 0))
    process = subprocess.Popen(
        command, cwd=folder, env=env, stdin=theirs, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    try:
        yield Terminal(process, ours)
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def make_repository(folder: Path, events: int) -> list[str]:
    """Returns the flags of a run in which each agent reads and edits, and then streams."""
    ids = [f"task-{number:02}" for number in range(AGENTS)]
    source = "".join(f"def step_{n}(value):\n    return value + {n}\n\n\n" for n in range(100))
    for name in ("library", *ids):
        (folder / f"{name}.py").write_text(source)
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
    for command in (("init", "-q"), ("add", "-A"), (*identity, "commit", "-qm", "Start")):
        subprocess.run(["git", *command], cwd=folder, check=True)

    def read(start: int) -> dict[str, object]:
        return {"read_file": {"path": "library.py", "start": start, "end": start + 30}}

    def edit(id: str, n: int) -> dict[str, object]:
        change = {"path": f"{id}.py", "old": f"step_{n}(", "new": f"stride_{n}("}
        return {"text": f"Now I will rename `step_{n}`.", "calls": [{"edit_file": change}]}

    reading = {"text": "I will read on.", "calls": [read(n + 1) for n in range(_READS_PER_EDIT)]}
    streaming = [
        {"text": " ".join([_STREAMED] * 12), "seconds": 4 + n % 3, "calls": [read(n + 1)]}
        for n in range(120)
    ]
    rounds = range(-(-events // (AGENTS * (_READS_PER_EDIT + 3))))
    tasks = [{"id": id, "title": id, "instructions": id, "writes": [f"{id}.py"]} for id in ids]
    script: dict[str, object] = {"planner": [{"calls": [{"submit_plan": {"tasks": tasks}}]}]}
    for index, id in enumerate(ids):
        work = [turn for n in rounds for turn in (reading, edit(id, n))]
        script[f"coder:{id}"] = [*work, *streaming[index % 3 :]]
    YAML().dump(script, folder / ".git/script.yaml")
    return ["--model", f"script:{folder}/.git/script.yaml", "--test", "true", f"--jobs={AGENTS}"]


def first_screen(folder: Path, flags: Sequence[str], runs: int) -> Iterator[Figure]:
    commands = {"ours": (*_WORKBENCH, *flags), "empty": (sys.executable, "-c", _EMPTY_APP)}
    times: dict[str, list[float]] = {name: [] for name in commands}
    for name in [*commands] * runs:
        with terminal(folder, *commands[name]) as screen:
            times[name].append(screen.press("", "hat should be done"))
    ours, empty = map(statistics.median, times.values())
    yield f"first screen, {ours:.0f} ms over the empty app's {empty:.0f}", ours / empty, START_RATIO


def idle(folder: Path, flags: Sequence[str], seconds: float) -> Iterator[Figure]:
    with terminal(folder, *_WORKBENCH, *flags) as screen:
        screen.press("", "sandbox")
        yield "idle at the goal box, % of a core", screen.cpu_percent(seconds), IDLE_PERCENT
        screen.press("Rename the steps\r", r"Run this plan\?")
        yield "idle at a question, % of a core", screen.cpu_percent(seconds), IDLE_PERCENT
    project = Project.open(folder)
    _wait(lambda: not project.session("last").is_running)


@contextmanager
def streaming(folder: Path, checkout: Path, events: int) -> Iterator[Terminal]:
    """Yield the UI of `checkout`, showing a session of that many events whose agents stream."""
    (project := folder / "project").mkdir(parents=True)
    command = [*_WORKBENCH, "run", "Rename the steps", "--yes", *make_repository(project, events)]
    env = os.environ | {"PYTHONPATH": str(checkout), "WORKBENCH_HOME": str(folder)}
    quiet = subprocess.DEVNULL

    def has_events() -> bool:
        show = [*_WORKBENCH, "show", "last", "--json"]
        shown = subprocess.run(show, cwd=project, env=env, capture_output=True)
        return not shown.returncode and json.loads(shown.stdout)["seq"] > events

    compileall.compile_dir(checkout / "workbench", quiet=1)  # as installing it would
    with subprocess.Popen(
        command, cwd=project, env=env, stdin=quiet, stdout=quiet, stderr=quiet
    ) as run:
        try:
            _wait(lambda: run.poll() is not None or has_events())
            with terminal(project, *_WORKBENCH, "open", "last", env=env) as screen:
                opened = screen.press("", f"{AGENTS} running")
                print(
                    f"{checkout.name}: a log of {events:,} events opens in {opened / 1000:.1f} s."
                )
                screen.press("", "Still thinking")
                yield screen
                if run.poll() is not None:
                    raise RuntimeError("The agents stopped streaming before the last key.")
        finally:
            run.send_signal(signal.SIGINT)


def under_load(folder: Path, events: int, presses: int, beside: Path | None) -> Iterator[Figure]:
    with ExitStack() as stack:
        # Ours opens last, so that it has no more time than the other to prepare for the keys.
        others = (
            [stack.enter_context(streaming(folder / "theirs", beside, events))] if beside else []
        )
        ours = stack.enter_context(streaming(folder / "ours", _CHECKOUT, events))
        for what, first, steps in _keys(events, presses):
            times, *theirs = _timed([ours, *others], first, steps)
            yield f"{what}, p95 ms (median {statistics.median(times):.0f})", _p95(times), KEY_MS
            for other in theirs:
                there = f"{_p95(other):.1f} ms (median {statistics.median(other):.0f})"
                yield f"{what}, over {there} there", _p95(times) / _p95(other), KEY_RATIO
        yield "peak memory, MB", ours.peak_megabytes, MEGABYTES


def _keys(events: int, presses: int) -> Iterator[tuple[str, Steps, Steps]]:
    """Yield each kind of key, with the steps that lead to it and the steps to time."""
    there_and_back = [
        *(("]", n) for n in range(1, AGENTS)),
        *(("[", n) for n in range(AGENTS)[-2::-1]),
    ]
    tasks = [(key, f"▌ +● task-{n:02}") for key, n in there_and_back]
    yield "another task", [], tasks * (presses // len(tasks) + 1)
    views = [("3", "writes "), ("4", "holds it"), ("5", "NOW"), ("1", "holds task-")]
    yield "another view", [], views * (presses // len(views))
    palette = [("\x10", "like to do"), ("e", "Export"), ("x", "Next task"), ("\x11", "holds task-")]
    yield "the palette", [], palette * (presses // len(palette))
    letters = [(chr(0x100 + n), chr(0x100 + n)) for n in range(presses)]
    yield "a letter", [("i", "other keys|keep the draft")], letters
    to_the_past = [("\x1b", "detach"), ("5", "NOW"), (":", "Go to event")]
    to_the_past.append((f"{events}\r", f"event {events:,} of"))
    steps = [("h", f"event {events - n:,} of") for n in range(1, presses + 1)]
    yield "a step in the timeline", to_the_past, steps


def _timed(screens: Sequence[Terminal], first: Steps, steps: Steps) -> list[list[float]]:
    """Return each screen's milliseconds for `steps`. They take turns, a few keys at a time."""
    pauses, times = random.Random(0), [list[float]() for _ in screens]
    for screen, (key, shows) in product(screens, first):
        screen.press(key, shows)
    for start in range(0, len(steps), _KEYS_PER_TURN):
        turn = [
            (step, pauses.uniform(0.05, 0.15)) for step in steps[start : start + _KEYS_PER_TURN]
        ]
        for screen, own in zip(screens, times, strict=True):
            for (key, shows), pause in turn:
                screen.watch(pause, *screens)
                own.append(screen.press(key, shows))
    return times


def _p95(times: Sequence[float]) -> float:
    return statistics.quantiles(times, n=20)[-1]


def _wait(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("The engine did not get there.")
        time.sleep(0.5)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=20_000)
    parser.add_argument("--presses", type=int, default=100, help="of each kind of key")
    parser.add_argument("--starts", type=int, default=9)
    parser.add_argument("--idle-seconds", type=float, default=15)
    parser.add_argument("--beside", type=Path, help="a checkout of an earlier release to compare")
    options, figures = parser.parse_args(), list[Figure]()
    compileall.compile_dir(Path(workbench.__file__).parent, quiet=1)  # as installing it would
    with TemporaryDirectory() as temporary:
        os.environ.update(WORKBENCH_HOME=temporary, TERM="xterm-256color", COLORTERM="truecolor")
        (folder := Path(temporary, "project")).mkdir()
        flags = make_repository(folder, options.events)
        beside = options.beside and options.beside.resolve()
        for part in (
            first_screen(folder, flags, options.starts),
            idle(folder, flags, options.idle_seconds),
            under_load(Path(temporary), options.events, options.presses, beside),
        ):
            for what, result, limit in part:
                figures.append((what, result, limit))
                verdict = "within" if result <= limit else "OVER"
                load = f"load {os.getloadavg()[0]:.1f}"
                print(f"{what:<72}{result:>7.2f}  {verdict} {limit:<4g} {load}", flush=True)
    return 0 if all(result <= limit for _, result, limit in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
