"""Tab never leaves a box that has text, so that what is typed next is not taken for shortcuts."""

import pytest

from tests.support.scripts import ONE_TASK


def home(screens):
    return screens.home()


def palette(screens):
    return screens.home().press("ctrl+p").sees("What would you like to do?")


def runbook_editor(screens):
    return screens.home().choose("runbook").sees("name: feature", "✓ valid")


def name_dialog(screens):
    return runbook_editor(screens).press("ctrl+n").sees("quick").enter().sees("enter accept")


def message(screens):
    return screens.session().press("i")


def plan_editor(screens):
    return screens.session().sees("Run this plan?").press("e").sees("Edit the plan")


def plan_feedback(screens):
    return screens.session().sees("Run this plan?").press("n").sees("enter accept")


@pytest.mark.thorough
@pytest.mark.parametrize(
    "open_box", [home, palette, runbook_editor, name_dialog, message, plan_editor, plan_feedback]
)
def test_tab_stays_in_a_box_that_has_text(bench, model, screens, open_box):
    model.script = ONE_TASK
    bench.cli("run", "Improve it", status=3)
    screen = open_box(screens).type("Fix @nothing")
    screen.until(lambda: "Fix @nothing" in getattr(screen.app.focused, "text", ""))
    box = screen.app.focused

    screen.press("tab", "tab").type("Also the rest").until(lambda: "Also the rest" in box.text)
    assert screen.app.focused is box


def test_tab_leaves_an_empty_box(bench, model, screens):
    model.script = ONE_TASK
    bench.cli("run", "Improve it", status=3)
    screen = message(screens)
    box = screen.app.screen.message_input
    screen.until(lambda: box.has_focus).press("tab").until(lambda: not box.has_focus)
    assert box.text == ""
