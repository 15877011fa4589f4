import shutil

import pytest

from tests.support.forging import Forgery
from tests.support.model import call, edit, finish, plan, run, task, write
from workbench.control.store import ProjectStore
from workbench.workspace.repository import Repository


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    return tmp_path_factory.mktemp("recording") / "git"


@pytest.fixture
def recorded(bench, model, recording):
    """A bench with a finished session, which is run once and then copied.

    Task a edits `square`, and its tester adds a file. Task b runs a command, and moves to the head
    when a has landed, so its own work lands on top.
    """
    if recording.exists():
        shutil.rmtree(bench.root / ".git")
        shutil.copytree(recording, bench.root / ".git")
        return bench
    model.cost = 0.25
    model.script = {
        "planner": [
            plan(task("a", "shapes.py::square"), task("b", "words.py", reads=["shapes.py"]))
        ],
        "coder:a": [edit("shapes.py", "side * side", "side**2").after(model.asked("coder:b", 2))],
        "tester:a": [write("tests/test_more.py", "assert 1 < 2\n") + finish()],
        "coder:b": [
            run("echo 'VOLUME = 11' >> words.py"),
            call("list_files").after(bench.logged("task.landed")),
        ],
    }
    bench.run()
    shutil.copytree(bench.root / ".git", recording)
    return bench


@pytest.fixture
def forgery(recorded):
    project = ProjectStore(Repository.around(recorded.root))
    yield Forgery(project.repository.objects, project.store.lines(project.find("last")))
    project.repository.objects.close()
    project.store.close()
