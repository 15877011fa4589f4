"""The default runbook beside one agent (`--runbook quick`), on the same work.

The model of `player.py` plays both sides, on the project of `workload.py`, and `meter.py` models
the time and the bill of its calls. The engine, the sandbox, the tests and the merges are real. Time
runs from starting the process to its exit. The sides take turns, each run in a new repository with
an empty cache, and each figure is a median. A run counts only if all of its work has landed tested.

To add a kind of work, describe its changes in `changes.yaml` and list them in `WORKS`.
"""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.one_agent.meter import Meter
from benchmarks.one_agent.player import play
from benchmarks.one_agent.workload import CHANGES, FILES, TEST, Change
from benchmarks.rig import WORKBENCH, Broken, Rig, Session
from benchmarks.table import Row

RUNS = 3
TEAM, ONE_AGENT = "feature", "quick"


@dataclass(frozen=True)
class Work:
    """A goal, and the most that the team may take and cost for it, as multiples of one agent."""

    name: str
    ids: Sequence[str]
    """Its changes, from `changes.yaml`."""
    time_target: float
    bill_target: float

    @property
    def changes(self) -> list[Change]:
        return [CHANGES[id] for id in self.ids]


TYPO = Work("A typo", ["typo"], time_target=1.25, bill_target=1.5)
ONE_FEATURE = Work("One feature", ["splits"], time_target=1.5, bill_target=1.6)
SEPARATE_FEATURES = Work(
    "Six separate features",
    ["splits", "climbs", "simplify", "export", "pace", "stops"],
    time_target=0.5,
    bill_target=2.3,
)
WORKS = (TYPO, ONE_FEATURE, SEPARATE_FEATURES)


class Figures(NamedTuple):
    seconds: float
    bill: float
    calls: float


def measure(folder: Path) -> Iterator[Row]:
    for work in WORKS:
        runs: dict[str, list[Figures]] = {TEAM: [], ONE_AGENT: []}
        for number, runbook in enumerate([TEAM, ONE_AGENT] * RUNS):
            rig = Rig.with_project(folder / f"{work.name} {number}".replace(" ", "-"), FILES)
            runs[runbook].append(run(rig, work, runbook, Meter(play)))
        team, alone = (Figures(*map(median, zip(*side, strict=True))) for side in runs.values())
        name, beside = work.name, "one agent"
        yield Row(f"{name}, time", team.seconds, beside, alone.seconds, work.time_target)
        yield Row(f"{name}, bill", team.bill, beside, alone.bill, work.bill_target, unit="")
        yield Row(f"{name}, calls", team.calls, beside, alone.calls, unit="")


def run(rig: Rig, work: Work, runbook: str, meter: Meter) -> Figures:
    goal = "\n\n".join(change.request for change in work.changes)
    flags = f"--runbook={runbook}", f"--test={TEST}", f"--jobs={len(work.ids)}"
    session = rig.run(meter, *flags, goal=goal)
    verify(rig, session, work.changes)
    return Figures(session.process.seconds, meter.bill, meter.calls)


def verify(rig: Rig, session: Session, changes: Sequence[Change]) -> None:
    """Raise `Broken` unless the changes landed tested, and pass their tests in the checkout."""
    if not all(landed.data["tested"] for landed in session.events("task.landed")):
        raise Broken("A task landed without being tested.")
    rig.execute(WORKBENCH, "replay", "last")
    rig.execute(WORKBENCH, "apply", "last")
    for change in changes:
        for path, text in [
            *((edit.path, edit.new) for edit in change.edits),
            *change.tests.items(),
        ]:
            file = rig.repository / path
            if not (file.exists() and text in file.read_text()):
                raise Broken(f"The change '{change.id}' did not land in {path}.")
    rig.execute(*shlex.split(TEST))
