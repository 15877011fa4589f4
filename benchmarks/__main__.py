"""Measure speed and scale. It exits with 1 if a target is missed or a benchmark cannot run."""

from __future__ import annotations

import argparse
import compileall
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import workbench
from benchmarks import (
    batch,
    environments,
    hard_tasks,
    large_diff,
    long_logs,
    many_sessions,
    one_agent,
    side_by_side,
    start_up,
    steps,
    worktrees,
)
from benchmarks.rig import Broken
from benchmarks.table import Row, machine, table

BENCHMARKS = {
    "one_agent": one_agent.measure,
    "side_by_side": side_by_side.measure,
    "start_up": start_up.measure,
    "steps": steps.measure,
    "worktrees": worktrees.measure,
    "long_logs": long_logs.measure,
    "many_sessions": many_sessions.measure,
    "large_diff": large_diff.measure,
    "hard_tasks": hard_tasks.measure,
    "batch": batch.measure,
    "environments": environments.measure,
}


def main() -> int:
    known = ", ".join(BENCHMARKS)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{known}; by default, all")
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark '{unknown[0]}'. Choose from {known}.")
    compileall.compile_dir(Path(workbench.__file__).parent, quiet=1)  # as installing it would
    rows: list[Row] = []
    load, broken = os.getloadavg()[0], []
    for name in names:
        print(f"Measuring {name}", file=sys.stderr)
        started = time.monotonic()
        with TemporaryDirectory(prefix="workbench-benchmark-") as folder:
            try:
                for row in BENCHMARKS[name](Path(folder).resolve()):
                    rows.append(row)
                    print(f"  {', '.join(filter(None, row.cells()))}", file=sys.stderr)
            except (Broken, subprocess.TimeoutExpired) as error:
                print(error, file=sys.stderr)
                broken.append(name)
        print(f"  took {time.monotonic() - started:.0f} s", file=sys.stderr)
    print(f"\n{table(rows)}\n\n{machine()}. The load at the start was {load:.1f}.")
    if broken:
        print(f"Not measured in full: {', '.join(broken)}. The cause is given above.")
    return 1 if broken or any(row.is_missed for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
