"""Scripts for a task with several candidates."""

from tests.support.model import edit, plan, task, write

PLAN = {"planner": [plan(task("a", "shapes.py", "tests/"))]}
LONG = edit("shapes.py", "    return side * side", "    area = side * side\n    return area")
SAFE = edit("shapes.py", "    return side * side", "    side = max(side, 0)\n    return side**2")
NEGATIVE = write("tests/test_sign.py", "from shapes import square\nassert square(-2) == 0\n")


def run(bench, model, *turns, flags=(), status=0, **more):
    own = {f"coder:a#{number}": [turn] for number, turn in enumerate(turns, 1)}
    model.script = PLAN | own | more
    summary = bench.run("--best-of", len(turns), *flags, status=status)
    bench.verify()
    return summary


def winner(summary):
    return next(c["number"] for c in summary["tasks"][0]["candidates"] if c["is_winner"])
