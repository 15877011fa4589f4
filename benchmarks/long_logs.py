"""Commands on a log of 100,000 events, beside themselves on a short one.

`history.py` writes sessions of 1,000, 10,000 and 100,000 events, and a little more: none ends on a
round number, where a checkpoint might. `show --at` and `fork` take the event 94% of the way along.
Each command gets a new copy of the log that nothing has folded. Its first run there is the cold
one, and the figure is the median of the next five. `replay` runs once, and must verify the log.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.history import SESSION, write_history
from benchmarks.rig import WORKBENCH, Rig
from benchmarks.table import Row
from workbench.sessions.log.store import Store
from workbench.workspace.repository import Repository

GOALS, RUNS, LATE = (2, 20, 200), 5, 0.94


class Log:
    def __init__(self, folder: Path, goals: int) -> None:
        self._folder = folder
        self._original = Rig.with_files(folder / "original").repository
        self._lines = write_history(self._original, goals)
        self.events = len(self._lines)

    def copy(self) -> Rig:
        """It takes the place of the copy before it."""
        folder = self._folder / "copy"
        if folder.exists():
            shutil.rmtree(folder)
        rig = Rig(folder)
        shutil.copytree(self._original, rig.repository, copy_function=_copy, dirs_exist_ok=True)
        store = Store(Repository.around(rig.repository).store_folder)
        with store.writing():
            store.add_session(SESSION)
            for seq, line in enumerate(self._lines, 1):
                store.add_line(SESSION, seq, line)
        store.close()
        return rig


def measure(folder: Path) -> Iterator[Row]:
    short, middle, long = (Log(folder / str(goals), goals) for goals in GOALS)
    for name in ("show", "show --at", "fork --at"):
        (cold_short, warm_short), (cold, warm) = _cold_and_warm(name, short, long)
        what, beside = f"`{name}` at {long.events:,} events", f"itself at {short.events:,}"
        yield Row(what, warm, beside, warm_short, 2)
        yield Row(f"{what}, cold", cold, beside, cold_short)
    few, many = (log.copy().execute(WORKBENCH, "replay", SESSION).seconds for log in (middle, long))
    yield Row(f"`replay` at {long.events:,} events", many, f"itself at {middle.events:,}", few, 11)


def _cold_and_warm(name: str, *logs: Log) -> list[tuple[float, float]]:
    """The logs take turns, so that a busy spell of the machine falls on all of them."""
    command, *flags = name.split()
    rigs = {log: log.copy() for log in logs}
    times: dict[Log, list[float]] = {log: [] for log in logs}
    for log in logs * (1 + RUNS):
        given = [f"{flag}={round(log.events * LATE)}" for flag in flags]
        times[log].append(rigs[log].execute(WORKBENCH, command, SESSION, *given).seconds)
    return [(cold, median(warm)) for cold, *warm in times.values()]


def _copy(source: str, target: str) -> None:
    """git never changes an object's file, so a link will do."""
    (os.link if "/.git/objects/" in source else shutil.copy2)(source, target)
