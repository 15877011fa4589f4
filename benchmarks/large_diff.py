"""Moving through a diff of 200 files and 20,000 changed lines, beside changing the view.

A real session lands the change, and the real command shows it on a pseudo-terminal of 160 by 48,
side by side. A key's time runs from writing it until the cursor's new row has been read back. The
kinds of key take turns, 50 to 150 ms apart, and the cursor only goes forward. The changes of view
are among Chat, Plan, Claims and Timeline, so that a slow diff cannot add to their time.
"""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

from benchmarks.model import call, finish, task
from benchmarks.rig import FILES, WORKBENCH, Broken, Rig, module_path
from benchmarks.screen import terminal
from benchmarks.table import Row

FUNCTIONS, LINES, ROUNDS = 100, 20_000, 25

# Five functions of every ten change, which makes ten hunks in each file.
_CHANGE = r"sed -i '/step_[0-9]*[0-4](/,+2s/value + 0/value + 1/' src/*/*.py"
_VIEWS = (("3", "✓ change +change +landed"), ("4", "No task holds"), ("5", "NOW"), ("1", "runbook"))
_VIEW = "Changing the view"
_CURSOR = "▌ +(?:[0-9]|⋯)"
_MOVES_OF_A_KIND = 4


def measure(folder: Path) -> Iterator[Row]:
    rig = Rig.with_files(folder, functions=FUNCTIONS)
    script = {
        "planner": [call("submit_plan", tasks=[task("change", "src/")])],
        "coder:change": [call("run", command=_CHANGE), finish()],
    }
    rig.run(script, rig.coders_only(), "--test=true")
    try:
        times = _time_keys(rig)
    except TimeoutError as error:
        raise Broken(str(error)) from error
    views = times.pop(_VIEW)
    size = f"a diff of {LINES:,} lines"
    for unit, moves in times.items():
        yield Row(f"The next {unit} of {size}", median(moves), _VIEW, median(views), 1)
    every = [seconds for moves in times.values() for seconds in moves]
    ours, theirs = (quantiles(seconds, n=20)[-1] for seconds in (every, views))
    yield Row("Any of those, at the 95th percentile", ours, _VIEW, theirs, 1)


def _time_keys(rig: Rig) -> dict[str, list[float]]:
    """Return the seconds that each press took, by its kind."""
    values = rig.environment | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
    command = ["env", "-i", *map("=".join, values.items()), str(WORKBENCH), "open", "last"]
    files = iter(sorted(map(module_path, range(FILES)))[1:])
    times, pauses = defaultdict[str, list[float]](list), random.Random(0)
    with terminal(rig.repository, *command) as screen:

        def timed(kind: str, key: str, shows: str) -> None:
            screen.watch(pauses.uniform(0.05, 0.15))
            times[kind].append(screen.press(key, shows) / 1000)

        screen.press("", "Timeline")
        screen.press("2", rf"\+{LINES // 2} −{LINES // 2} +0 of {FILES} files")
        for _ in range(ROUNDS):
            for _ in range(_MOVES_OF_A_KIND):
                timed("file", "J", f"▌▾ {next(files)}")
                timed("page", "\x04", _CURSOR)
                timed("hunk", "l", "▌ +⋯")
                timed("line", "j", _CURSOR)
            screen.press("1", "runbook")
            for key, shows in _VIEWS:
                timed(_VIEW, key, shows)
            screen.press("2", "files seen")
    return times
