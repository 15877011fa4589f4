"""`sessions` and the inbox with 500 sessions, beside themselves with 20.

One session has landed four tasks, in about 500 events. The others are forks with all of its events,
and the user's branch has moved on. The two repositories take turns, and each figure is a median.

The app runs on a pseudo-terminal of 160 by 48, which needs Linux. The inbox is timed until it shows
the count of all sessions: once from starting the command, and once from its key in an idle app.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.long_logs import Log
from benchmarks.rig import DIRECT, WORKBENCH, Rig
from benchmarks.screen import terminal
from benchmarks.table import Row

FEW, MANY, RUNS = 20, 500, 5
_ESCAPE, _SETTLING_SECONDS = "\x1b", 2

_FORK = """
import sys, workbench
session = workbench.Project.open(".").session("last")
for _ in range(int(sys.argv[1])):
    session.fork()
"""


def measure(folder: Path) -> Iterator[Row]:
    rigs = [_with_sessions(folder / str(count), count) for count in (FEW, MANY)]
    for command in ("sessions", "sessions --json", "sessions --search task"):
        words = command.split()
        rounds = [[rig.execute(WORKBENCH, *words).seconds for rig in rigs] for _ in range(RUNS)]
        few, many = map(median, zip(*rounds, strict=True))
        yield Row(f"`{command}` with {MANY} sessions", many, f"itself with {FEW}", few, 2)
    times = [
        [_open_inbox(*pair) for pair in zip(rigs, (FEW, MANY), strict=True)] for _ in range(RUNS)
    ]
    for index, start in enumerate(("the command", "its key")):
        few, many = (median(run[index] for run in runs) for runs in zip(*times, strict=True))
        yield Row(
            f"The inbox with {MANY} sessions, from {start}", many, f"itself with {FEW}", few, 2
        )


def _open_inbox(rig: Rig, count: int) -> tuple[float, float]:
    """Return the seconds until the inbox is whole, from starting the command and from its key."""
    environment = rig.environment | {"TERM": "xterm-256color", "WORKBENCH_NOTIFICATIONS": "off"}
    whole, started = f"{count} sessions", time.perf_counter()
    with terminal(rig.repository, str(WORKBENCH), "--model", DIRECT, env=environment) as screen:
        screen.press("", "What should be done")
        screen.press(_ESCAPE, "inbox")
        screen.press("S", whole)
        first = time.perf_counter() - started
        screen.watch(_SETTLING_SECONDS)
        screen.press(_ESCAPE, "Recent sessions")
        screen.watch(_SETTLING_SECONDS)
        return first, screen.press("S", whole) / 1000


def _with_sessions(folder: Path, count: int) -> Rig:
    rig = Log(folder, goals=1).copy()
    rig.execute(sys.executable, "-c", _FORK, str(count - 1))
    rig.execute("git", "commit", "-q", "--allow-empty", "-m", "Move on")
    return rig
