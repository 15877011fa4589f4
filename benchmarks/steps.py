"""What one step adds to the model's time, beside a step of mini-swe-agent.

A step's overhead runs from the server sending one reply to its having read the next request. Each
figure is the median step of three conversations of 200 steps, in a repository of 200 files. The
programs take turns, so that a busy spell of the machine falls on both. Ours is sandboxed and
recorded, over the direct transport. The command is an `echo`, for both. The peer has no tool but
its shell, so it reads the same files with `cat -n`, and edits them with `sed`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from benchmarks.model import UNNAMED, Reply, call, finish, task
from benchmarks.peers import run_mini
from benchmarks.rig import DIRECT, FILES, Rig, function, module_path
from benchmarks.table import Row

STEPS, ROUNDS = 200, 3


def measure(folder: Path) -> Iterator[Row]:
    rig = Rig.with_files(folder)
    paths = [module_path(number % FILES) for number in range(STEPS)]
    edit = {"old": function(3), "new": function(3, 1)}
    echoes = [f"echo step {number}" for number in range(STEPS)]
    changes = [f"sed -i '/step_3(/,+2s/value + 0/value + 1/' {path}" for path in paths]
    for kind, replies, commands, target in (
        ("runs a command", [call("run", command=echo) for echo in echoes], echoes, 1.0),
        ("reads", [call("read_file", path=p) for p in paths], [f"cat -n {p}" for p in paths], 0.4),
        ("edits", [call("edit_file", path=path, **edit) for path in paths], changes, 1.0),
        ("edits by a command", [call("run", command=sed) for sed in changes], changes, 1.0),
    ):
        ours: list[float] = []
        theirs: list[float] = []
        for _ in range(ROUNDS):
            theirs += run_mini(rig, commands, DIRECT)[1].gaps(UNNAMED)
            rig.execute("git", "restore", ".")
            ours += overheads(rig, replies)
        yield Row(f"A step that {kind}", median(ours), "mini-swe-agent", median(theirs), target)


def overheads(rig: Rig, replies: Sequence[Reply]) -> list[float]:
    script = {
        "planner": [call("submit_plan", tasks=[task("steps", "src/")])],
        "coder:steps": [*replies, finish()],
    }
    session = rig.run(script, rig.coders_only(), "--test=true", f"--max-calls={len(replies) + 1}")
    return session.model.gaps("coder:steps")
