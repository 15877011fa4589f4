"""From starting a process to its first model request, and to the end of `--help`.

The request is timed by the server, in a repository of 200 files, with the default runbook and the
sandbox. mini-swe-agent always goes through litellm, and is given the same provider as we are there.
The programs take turns. Each figure is a median, after one run that warms the disk's cache.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from benchmarks.model import UNNAMED, finish
from benchmarks.peers import claim_plane, run_mini
from benchmarks.rig import DIRECT, THROUGH_LITELLM, WORKBENCH, Rig
from benchmarks.table import Row

STARTS, HELPS = 15, 9


def measure(folder: Path) -> Iterator[Row]:
    rig, peer = Rig.with_files(folder), claim_plane()
    direct, through_litellm, mini = _medians(
        STARTS, lambda: _ours(rig, DIRECT), lambda: _ours(rig, THROUGH_LITELLM), lambda: _mini(rig)
    )
    yield Row("Start to first request, direct", direct, "mini-swe-agent", mini, 0.2)
    yield Row("Start to first request, by litellm", through_litellm, "mini-swe-agent", mini, 1.0)
    ours, theirs = _medians(
        HELPS,
        lambda: rig.execute(WORKBENCH, "--help").seconds,
        lambda: rig.execute(peer, "--help").seconds,
    )
    yield Row("`workbench --help`", ours, "claim-plane --help", theirs, 0.3)


def _medians(runs: int, *timers: Callable[[], float]) -> list[float]:
    rounds = [[timer() for timer in timers] for _ in range(1 + runs)]
    return [median(times) for times in zip(*rounds[1:], strict=True)]


def _ours(rig: Rig, model: str) -> float:
    session = rig.run({"planner": [finish()]}, "--test=true", model=model)
    return session.model.exchanges["planner"][0].asked - session.process.started


def _mini(rig: Rig) -> float:
    process, model = run_mini(rig, [], THROUGH_LITELLM)
    return model.exchanges[UNNAMED][0].asked - process.started
