"""One run of one test runner, and how the runs of a command add up to a report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from workbench.events.reports import Report

Outcome = Literal["passed", "failed", "skipped"]


@dataclass
class Run:
    runner: str
    tests: list[tuple[str, Outcome]] = field(default_factory=list)
    """Ids with their outcomes. Tests that share an id are in a stable order."""
    is_complete: bool = True
    is_retry: bool = False
    """Whether its outcomes replace those of an earlier run, as with `pytest --last-failed`."""


def combine(runs: Sequence[Run], *, is_truncated: bool) -> Report | None:
    """Return one report for `runs`. The second test with the id `x` becomes `x #2`, and so on."""
    if not runs:
        return None
    outcomes: dict[str, Outcome] = {}
    counts: Counter[str] = Counter()
    for run in runs:
        for name, outcome in run.tests:
            if not (run.is_retry and counts[name]):
                counts[name] += 1
                while _numbered(name, counts[name]) in outcomes:
                    counts[name] += 1
            outcomes[_numbered(name, counts[name])] = outcome
    lists = {
        kind: tuple(sorted(name for name, outcome in outcomes.items() if outcome == kind))
        for kind in get_args(Outcome)
    }
    return Report(
        runners=tuple(sorted({run.runner for run in runs})),
        passed=lists["passed"],
        failed=lists["failed"],
        skipped=lists["skipped"],
        is_complete=not is_truncated and all(run.is_complete for run in runs),
    )


def _numbered(name: str, number: int) -> str:
    return name if number == 1 else f"{name} #{number}"
