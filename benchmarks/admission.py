"""How long one admission takes, recording included, with few and with many live intents.

    python -m benchmarks.admission

The published `claim-plane` is installed into a temporary environment, and timed on the same
intents in the same run. Both write to a SQLite file in the same temporary folder.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
import venv
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from workbench import events
from workbench.events.plans import Task
from workbench.events.resources import Resource
from workbench.events.settings import Settings
from workbench.sessions.log.journal import Journal
from workbench.sessions.log.store import Store
from workbench.sessions.scheduler.decide import decide

FEW, MANY = 10, 1000
MAX_GROWTH = 2
MIN_SPEEDUP = 100
RIVAL = "claim-plane==0.37.31"

_SAMPLES, _RIVAL_SAMPLES = 300, 15
_COMMIT = "1" * 40
_RUNBOOK = {"name": "benchmark", "stages": {"idle": {"run": "true"}}}

_RIVAL_PROGRAM = """
import json, sys, time
from claim_plane import ChangeIntent, IntentOperation, Plane, ResourceRef

database, commit, live, paths = json.load(sys.stdin)
plane, seconds = Plane.open(database), []
for number, files in enumerate(paths):
    name = f"task-{number}"
    writes = tuple(IntentOperation("write", ResourceRef("file", file)) for file in files)
    intent = ChangeIntent(name, name, name, commit, writes, lease_seconds=86400)
    start = time.perf_counter()
    if not plane.admit(intent).allowed:
        sys.exit(f"{name} was not admitted")
    if number >= live:
        seconds.append(time.perf_counter() - start)
        plane.release_intent(name)
print(json.dumps(seconds))
"""


def paths_of(number: int) -> list[str]:
    """What one task writes. No two tasks overlap, so every admission is a grant."""
    return [f"src/package_{number % 20}/module_{number}.py", f"tests/test_module_{number}.py"]


class Session:
    """A real log with a given number of live intents."""

    def __init__(self, store: Store, live: int) -> None:
        started = events.SessionStarted(
            session="benchmark",
            base=_COMMIT,
            head=_COMMIT,
            head_tree=_COMMIT,
            settings=Settings(jobs=live + 1),
            runbook=events.RunbookCopy.model_validate({"text": "", "content": _RUNBOOK}),
        )
        resumed = events.SessionResumed(options=events.RunOptions())
        self._journal = Journal.begin(store, started.session, started, resumed)
        for _ in range(live):
            self._admit(self._add_task())

    def sample(self) -> float:
        """The seconds that it takes to admit one more task, which is then dropped again."""
        task = self._add_task()
        start = time.perf_counter()
        self._admit(task)
        seconds = time.perf_counter() - start
        self._journal.append(events.TaskDropped(task=task))
        return seconds

    def _add_task(self) -> str:
        number = len(self._journal.state.tasks)
        writes = tuple(map(Resource.parse, paths_of(number)))
        task = Task(id=f"task-{number}", title="Write two files", writes=writes)
        self._journal.append(events.TasksAdded(tasks=(task,)))
        return task.id

    def _admit(self, task: str) -> None:
        """As the engine does it: decide, then append, fold and sync the decision."""
        decision = decide(self._journal.state, {})
        if not isinstance(decision, events.IntentAdmitted):
            raise click.ClickException(f"{task} was not admitted: {decision!r}")
        self._journal.append(decision)


@click.command(help=__doc__)
def main() -> None:
    with TemporaryDirectory() as scratch:
        python = _install_rival(Path(scratch, "venv"))
        theirs = {live: _time_rival(python, Path(scratch), live) for live in (FEW, MANY)}
        # Last, so that the two figures that are compared are seconds apart, not minutes.
        ours, sync = _time_ours(Path(scratch)), _time_sync(Path(scratch))
    print(f"{'live intents':>12}  {'workbench':>12}  {RIVAL:>22}")
    for live in ours:
        print(f"{live:12,}  {ours[live] * 1000:9.2f} ms  {theirs[live] * 1000:19.2f} ms")
    growth, speedup = ours[MANY] / ours[FEW], theirs[MANY] / ours[MANY]
    print(
        f"\nWith {MANY:,} live intents, admission takes {growth:.2f} times as long as with {FEW},"
    )
    print(f"and is {speedup:.0f} times as fast as {RIVAL}.")
    print(f"A bare synced write to this disk takes {sync * 1000:.2f} ms.")
    if growth > MAX_GROWTH or speedup < MIN_SPEEDUP:
        raise click.ClickException(f"The targets are at most {MAX_GROWTH}, at least {MIN_SPEEDUP}.")


def _time_ours(folder: Path) -> dict[int, float]:
    """The two sizes take turns, so that a busy moment on the machine slows both."""
    with ExitStack() as stack:
        sessions = {
            live: Session(stack.enter_context(closing(Store(folder / f"ours-{live}"))), live)
            for live in (FEW, MANY)
        }
        rounds = [{live: s.sample() for live, s in sessions.items()} for _ in range(_SAMPLES)]
    return {live: median(seconds[live] for seconds in rounds) for live in sessions}


def _time_sync(folder: Path) -> float:
    seconds = []
    with (folder / "bare").open("wb", buffering=0) as file:
        for _ in range(_SAMPLES):
            start = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            seconds.append(time.perf_counter() - start)
    return median(seconds)


def _install_rival(folder: Path) -> Path:
    venv.create(folder, with_pip=True, symlinks=True)
    python = folder / "bin" / "python"
    _run(f"install {RIVAL}", python, "-m", "pip", "install", "--only-binary", ":all:", RIVAL)
    return python


def _time_rival(python: Path, folder: Path, live: int) -> float:
    print(f"Filling {RIVAL} with {live:,} intents.", file=sys.stderr)
    paths = [paths_of(number) for number in range(live + _RIVAL_SAMPLES)]
    job = json.dumps([str(folder / f"rival-{live}.db"), _COMMIT, live, paths])
    seconds: list[float] = json.loads(_run(f"time {RIVAL}", python, "-c", _RIVAL_PROGRAM, feed=job))
    return median(seconds)


def _run(purpose: str, *command: str | Path, feed: str = "") -> str:
    done = subprocess.run(command, input=feed, capture_output=True, text=True)
    if done.returncode:
        raise click.ClickException(f"Could not {purpose}:\n{done.stderr.strip()}")
    return done.stdout


if __name__ == "__main__":
    main()
