"""`sessions` with 500 sessions, beside itself with 20.

One session has landed four tasks, in about 500 events. The others are forks with all of its events,
and the user's branch has moved on. The two repositories take turns, and each figure is a median.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.long_logs import Log
from benchmarks.rig import WORKBENCH, Rig
from benchmarks.table import Row

FEW, MANY, RUNS = 20, 500, 5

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


def _with_sessions(folder: Path, count: int) -> Rig:
    rig = Log(folder, goals=1).copy()
    rig.execute(sys.executable, "-c", _FORK, str(count - 1))
    rig.execute("git", "commit", "-q", "--allow-empty", "-m", "Move on")
    return rig
