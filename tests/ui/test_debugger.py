"""The Timeline view, with a real detached engine."""

import json

import pytest

from tests.support.bench import needs_sandbox
from tests.support.model import edit, plan, task
from tests.support.scripts import FLIPPED, ONE_TASK, POWER, TWO_TASKS
from workbench.errors import WorkbenchError
from workbench.events.messages import ToolCall
from workbench.ui.views.calls import as_json, editable


@pytest.mark.thorough
@needs_sandbox
def test_break_edit_step_skip_and_resume(bench, model, screens):
    model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": [POWER + FLIPPED]}
    screen = screens.home().enter("Mend it").sees("Run this plan?").press("5")
    screen.press("s").sees("The session is running. Pause it first.")
    screen.enter("bcolour=red").sees("✗", "Breakpoints").press("ctrl+u").enter("tool=edit_file")
    screen.sees("‖ tool=edit_file", without=["Breakpoints"]).press("y")
    screen.sees("Paused (breakpoint)", "Pending call  edit_file shapes.py", "+ side**2")

    screen.press("ctrl+e").sees("new: side**2").press("escape").sees(without=["new: "])
    screen.press("e").sees("writes to shapes.py", "In place of:").press("end").type(" + 0")
    screen.press("ctrl+s")
    screen.sees("+ side**2 + 0").press("s").sees("+ height * width", "‖ paused")
    screen.enter("ELeave that one.").sees("‖ paused", without=["Pending call", "Skip the call"])
    screen.press("p").sees("✓ done")
    landed = bench.landed("shapes.py")
    assert "side**2 + 0" in landed
    assert "width * height" in landed
    assert "Leave that one." in model.results("coder:a")[1]


@pytest.mark.thorough
def test_a_breakpoint_selects_the_task_that_stopped(bench, model, screens):
    model.script = TWO_TASKS
    bench.run("--break", "agent=coder:b,tool=edit_file", status=3)
    screens.session().press("5").sees("To coder:b", "Pending call  edit_file words.py")


@pytest.mark.thorough
def test_scrub_fork_compare_and_merge(bench, model, screens):
    model.script = ONE_TASK
    parent = bench.run()["session"]
    wrote = bench.json("why", "shapes.py:5", "--session", parent)["seq"]
    briefed = bench.events("agent.briefed", agent="coder:a")[0]["seq"]
    screen = screens.session(yes=True).press("5").sees("NOW").enter(":0").sees("no event '0'")
    screen.press("backspace").enter(str(wrote))
    screen.sees("THE PAST", f"PAST · {wrote}", "changed", "+     return side**2")
    screen.press("s").sees("An earlier event is selected.")
    screen.press("H").sees("Pending call", without=["return side**2"])
    screen.press("L").sees(f"event {wrote} of").press("h").sees(f"event {wrote - 1} of")
    screen.press("l", "l").sees(f"event {wrote + 1} of").press("G").sees("NOW")

    model.script = ONE_TASK | {"coder:a": [edit("words.py", "text.upper()", "str.upper(text)")]}
    screen.enter(f":{briefed}").sees("THE PAST").press("f").sees(f"a fork at event {briefed}")
    screen.press("p").sees("✓ done", f"fork at {briefed}")
    screen.press("=").sees("Compare with").press("enter")
    screen.sees(f"they share events 1 to {briefed}", "+ side**2", "+ str.upper(text)", "words.py")

    screen.press("escape").sees("6 Runbook").press("M").sees("merging with").press("enter")
    screen.until(lambda: len(bench.json("sessions")) == 3)
    screen.until(lambda: bench.json("show", "last")["status"] == "done")
    assert "side**2" in bench.landed("shapes.py")
    assert "str.upper(text)" in bench.landed("words.py")


@pytest.mark.parametrize(
    "value",
    ["a\n  b\n", "  a\nb", "a\r\nb\r\n", "a \n\n\n", "\ta\n", "no", "1.0", "", "\x1b[1m\n", "😀\n"],
)
def test_a_call_that_is_not_edited_stays_as_it_was(value):
    arguments = {"path": "a.py", "new": value, "timeout": 5}
    call = ToolCall(id="1", name="edit_file", arguments=json.dumps(arguments))
    assert json.loads(as_json(editable(call))) == arguments


def test_code_in_a_call_is_shown_line_by_line():
    call = ToolCall(id="1", name="write_file", arguments=json.dumps({"content": "a\nb\n"}))
    assert editable(call) == "content: |\n  a\n  b\n"


@pytest.mark.parametrize("text", ["a: [", "when: 2024-01-01"])
def test_an_edit_that_is_no_call_says_so(text):
    with pytest.raises(WorkbenchError, match="cannot be parsed"):
        as_json(text)
