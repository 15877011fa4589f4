"""Scripts in which the planner's reply holds both the plan and the work."""

from dataclasses import replace

from tests.support.model import call, finish, plan, task
from tests.support.scripts import POWER

NOTE = "Floats were [b]not[/b] tried. <script>alert(1)</script> @everyone"


def with_plan(*turns, **fields):
    """One reply: a plan of the task `a`, and then the calls of `turns`."""
    reply = sum(turns, plan(task("a", "shapes.py", **fields)))
    return replace(reply, text="One edit will do.")


SMALL_JOB = {
    "planner": [
        call("read_file", path="shapes.py"),
        with_plan(POWER, finish("Squared.", notes=NOTE), skip=["test"]),
    ]
}
"""A whole run, in which the coder's model is never called. The coder inherits six messages."""


def replanned(bench):
    """Run `SMALL_JOB`, and then a question, so that the planner gets results for its calls."""
    bench.model.script = SMALL_JOB
    bench.run()
    bench.run("--in", "last", goal="What did you do?")
