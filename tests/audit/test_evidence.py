"""A log that leaves out or misreads the evidence for a landing does not verify."""

from tests.support.forging import Forgery
from tests.support.model import edit
from tests.support.scripts import WRONG
from tests.support.suites import SUITE, UNITTEST, one_task
from workbench.workspace.repository import Repository


def test_each_forgery_of_the_evidence_is_caught(bench, model):
    bench.commit({"test_shapes.py": SUITE})
    model.script = one_task(WRONG + edit("test_shapes.py", "(3), 9", "(3), 6"))
    bench.run("--test", UNITTEST)
    objects = Repository.around(bench.root).objects
    lines = bench.cli("log", "last", "--json").out.splitlines()

    def problems(type, change, *, at=None, which=0):
        forgery = Forgery(objects, lines)
        event = [event for event in forgery.events if event["type"] == type][which]
        change(event["data"])
        return " ".join(forgery.problems(forgery.find(at) if at else event))

    assert problems("task.landed", lambda data: None) == ""
    assert "without a flag" in problems("task.landed", lambda data: data.pop("flags"))
    assert "which of the head's tests" in problems("landing.prepared", lambda d: d.pop("old_tests"))

    def refusing(data):
        data["settings"]["changed_tests"] = "refuse"

    assert "did not allow" in problems("session.started", refusing, at="task.landed")

    def elsewhere(data):
        data["command"] = "true"

    assert "was not run" in problems("check.finished", elsewhere, at="task.landed", which=-1)
    for change, reason in [
        (lambda data: data["report"].update(passed=[]), "It reported no tests"),
        (lambda data: data["report"].update(failed=["x"]), "has failing tests"),
        (lambda data: data.update(rewrote=["shapes.py"]), "It changed shapes.py"),
    ]:
        assert reason in problems("check.finished", change, which=1)
