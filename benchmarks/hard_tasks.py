"""What best of 3 and a traced rerun cost in time.

For best of 3, each coder makes ten replies of 2 s, and writes a test of its own, so that every pair
is compared. The figure runs from the start of the command to its exit, beside one candidate.

For the traced rerun, a task breaks one of 1,500 pytest tests. The figure runs from the coder's
`finish` to the failed check's event, less the time of the check's own runs. It stands beside the
target: twice the time of that one test in the checkout, and a second.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from benchmarks.model import Reply, call, finish, task
from benchmarks.rig import Broken, Rig, function, module_path
from benchmarks.table import Row

REPLIES, REPLY_SECONDS, CANDIDATES = 10, 2, 3
_RUNBOOK = """\
name: checked
stages: {plan: {agent: planner}, build: {tasks: planned}}
task_stages: {code: {agent: coder, checks: [tests], on_fail: code}}
"""


def measure(folder: Path) -> Iterator[Row]:
    one, best = (_candidates(folder / f"best-of-{count}", count) for count in (1, CANDIDATES))
    yield Row(f"Best of {CANDIDATES}", best, "one candidate", one, 1.3)
    yield _traced_rerun(folder / "traced")


def _runbook(rig: Rig) -> str:
    (path := rig.folder / "checked.yaml").write_text(_RUNBOOK)
    return f"--runbook={path}"


def _candidates(folder: Path, count: int) -> float:
    rig, path = Rig.with_files(folder), module_path(0)

    def replies(number: int) -> list[Reply]:
        reads = [call("read_file", path=module_path(n)) for n in range(REPLIES - 3)]
        edit = call("edit_file", path=path, old=function(3), new=function(3, number))
        test = call("write_file", path=f"tests/test_{number}.py", content="assert True\n")
        return [reply.taking(REPLY_SECONDS) for reply in (*reads, edit, test, finish())]

    script = {"planner": [call("submit_plan", tasks=[task("a", path, "tests/")])]}
    for number in range(1, count + 1):
        script[f"coder:a#{number}" if count > 1 else "coder:a"] = replies(number)
    session = rig.run(script, _runbook(rig), f"--best-of={count}", "--test=sleep 0.5")
    compared = [c for c in session.events("check.finished") if c.data["purpose"] == "comparison"]
    if len(compared) != count * (count - 1) or not session.events("task.landed"):
        raise Broken("Not every pair of candidates was compared, or nothing landed.")
    return session.process.seconds


def _traced_rerun(folder: Path) -> Row:
    files = {".gitignore": "__pycache__/\n", "conftest.py": ""}
    for n in range(60):
        steps = (f"def step_{i}(value):\n    return value * {i} + {n}\n\n\n" for i in range(25))
        tests = (f"\n\ndef test_{i}():\n    assert step_{i}(1) == {i + n}\n" for i in range(25))
        files[f"part_{n}.py"] = "".join(steps)
        files[f"tests/test_{n}.py"] = f"from part_{n} import *\n" + "".join(tests)
    rig = Rig.with_project(folder, files)
    command = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q -p no:cacheprovider"
    one_test = f"{command} tests/test_30.py::test_7"
    alone = min(rig.execute("bash", "-c", one_test).seconds for _ in range(3))
    right, wrong = "value * 7 + 30", "value * 7 - 30"
    # The first reply is slow, so that the suite has run on the head before the task's check.
    planted = call("edit_file", path="part_30.py", old=right, new=wrong).taking(20)
    fixed = call("edit_file", path="part_30.py", old=wrong, new="30 + value * 7")
    script = {
        "planner": [call("submit_plan", tasks=[task("a", "part_30.py")])],
        "coder:a": [planted, finish(), fixed, finish()],
    }
    session = rig.run(script, _runbook(rig), f"--test={command}")
    failed = next(check for check in session.events("check.finished") if not check.data["passed"])
    if "returns -23" not in str(failed.data.get("values")):
        raise Broken("The failed check has no values.")
    since_finish = failed.at.timestamp() - session.times("tool.finished", "a")[1]
    added = since_finish - cast("float", failed.data["seconds"])
    return Row("A traced rerun", added, "twice the one test, and 1 s", 2 * alone + 1, 1.0)
