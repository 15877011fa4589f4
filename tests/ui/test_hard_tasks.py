"""Candidates, runtime values, and stepping over and out, in the terminal UI."""

import os
import sys

import pytest

from tests.support.model import edit, finish
from tests.support.screen import SMALL
from tests.support.scripts import MENDED, ONE_TASK, POWER, WRONG

pytestmark = pytest.mark.thorough


def test_candidates_are_compared_and_another_is_chosen(bench, model, screens):
    longer = edit("shapes.py", "    return side * side", "    area = side * side\n    return area")
    model.script = ONE_TASK | {"coder:a#1": [POWER], "coder:a#2": [longer], "coder:a#3": [WRONG]}
    bench.run("--best-of", 3)
    screen = screens.session(size=SMALL, yes=True).press("]").sees("B candidates").press("B")
    screen.sees("#1 chosen  passes, 2 lines", "#3  fails the suite", "2 model calls")
    screen.click("#2").sees("Continue with #2?", "area = side * side").press("y")
    screen.until(bench.logged("task.landed", 2))
    assert "area" in bench.landed("shapes.py")


@pytest.mark.smoke
def test_values_are_shown_beside_the_source(bench, model, screens):
    model.script = ONE_TASK | {"coder:a": [WRONG + finish(), MENDED + finish()]}
    bench.run("--test", f"{os.path.realpath(sys.executable)} -B check.py")
    screen = screens.session().press("]").click("The values in the changed code")
    screen.sees("shapes.py::square: side = 3", "return side + side  returns 6")


def test_step_over_and_out(bench, model, screens):
    model.script = ONE_TASK
    bench.run("--break", "agent=coder", status=3)
    screen = screens.session().press("5", ">").until(bench.logged("session.paused", 2))
    assert len(bench.events("tool.finished", agent="coder:a")) == 1
    screen.until(lambda: not screen.app.screen.view_state.feed.is_running)
    screen.press("<").until(bench.logged("session.paused", 3))
    assert bench.json("show", "last")["tasks"][0]["activity"] == "test"
