"""Each view as text. After a change that is meant: `pytest tests/ui --snapshot-update`."""

import re

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tests.support.model import call, finish, own_messages, plan, task
from tests.support.model import prose as says
from tests.support.screen import LARGE, SMALL
from tests.support.scripts import FLIPPED, LOUDER, POWER
from workbench.control.store import ProjectStore
from workbench.workspace.repository import Repository

_RACE_ENDS = 80
_TIMERS = ("sessions.narration", "sessions.summary", "ui.transcript")
_VIEWS = {
    "chat": ("1", "side**2"),
    "diff": ("2", "return side**2"),
    "plan": ("3", "Do tidy"),
    "claims": ("4", "holds it"),
    "timeline": ("5", "Pending call"),
    "runbook": ("6", "For each goal"),
}


class AsText(SingleFileSnapshotExtension):
    _write_mode = WriteMode.TEXT
    _file_extension = file_extension = "txt"


def timeless(text):
    text = re.sub(r"context \d%", "context 1%", text)  # which goes by the length of the prompts
    return re.sub(r"\d\d:\d\d:\d\d", "12:00:00", re.sub(r"\b[0-9a-f]{8}\b", "0a1b2c3d", text))


@pytest.fixture
def stopped(bench, model, monkeypatch):
    """One task has landed, one stands at a breakpoint, and one waits for its claim."""
    for module in _TIMERS:
        monkeypatch.setattr(f"workbench.{module}.duration", lambda _: "1.0s")

    def loud(request):
        """The base's tests race with its start. It waits for them, and reads up to a set event.

        So the race is out of the timeline's sight, and what is in sight has the same numbers.
        """
        own = own_messages("coder:loud", request)
        if not (replies := sum(message["role"] == "assistant" for message in own)):
            bench.wait_for("check.finished")
            ends = range(
                1, _RACE_ENDS - ProjectStore(Repository.around(bench.root)).state("last").seq
            )
            return sum((call("read_file", path="shapes.py", end=end) for end in ends), says(""))
        return LOUDER if replies == 1 else finish()

    model.cost = 0.02
    model.script = {
        "planner": [
            plan(
                task("loud", "words.py::shout"),
                task("power", "shapes.py::square", "shapes.py::rectangle", after=["loud"]),
                task("tidy", "shapes.py::square", after=["loud"]),
            )
        ],
        "coder:loud": loud,
        "coder:power": [
            says("A **power** says it better than `side * side`.") + POWER,
            call("search", pattern="width") + FLIPPED + finish(),
        ],
    }
    flags = ("--test", "true", "--sandbox", "off", "--budget", "5", "--break", "tool=search")
    bench.run(*flags, "--context-window", "100000", goal="Tidy the areas up", status=3)


@pytest.mark.usefixtures("stopped")
def test_views(screens, snapshot):
    screen = screens.session().sees("+1 −1 │", "Tidy the areas up")
    screen.press("5").press("o").sees("● reply")  # the time axis differs from run to run
    for size in (LARGE, SMALL):
        screen.resize(*size)
        for name, (key, sign) in _VIEWS.items():
            shown = timeless(screen.press(key).sees(sign).settled_text)
            assert shown == snapshot(name=f"{name}-{size[0]}x{size[1]}", extension_class=AsText)


def test_home(screens, snapshot):
    screen = screens.home(test="pytest -q", sandbox="off")
    for size in (LARGE, SMALL):
        shown = screen.resize(*size).settled_text
        assert shown == snapshot(name=f"{size[0]}x{size[1]}", extension_class=AsText)
