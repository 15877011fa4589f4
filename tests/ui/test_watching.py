"""What the screen shows while agents work, and when they have finished."""

import pytest

from tests.support.model import call, finish, plan, run, task, write
from tests.support.screen import SMALL
from tests.support.scripts import MENDED, ONE_TASK, POWER, TWO_TASKS, WRONG

pytestmark = pytest.mark.thorough


def test_a_task_shows_its_title_its_step_and_its_attempt(model, screens):
    model.script = {
        "planner": [plan(task("a", "shapes.py", title="Square it"))],
        "coder:a": [WRONG + finish(), MENDED.after("seen")],
    }
    screen = screens.home().enter("Mend it").sees("Run this plan?").press("y")
    screen.sees("● a  Square it", "code: thinking", "attempt 2", "scripted │")
    model.release("seen")
    screen.sees("Finished", without=["attempt 2"])


def test_hidden_columns_are_counted_and_a_paused_task_is_not_running(model, screens):
    coders = {f"coder:{id}": [write(f"{id}.txt", id).after("never")] for id in "abc"}
    model.script = {"planner": [plan(*(task(id, f"{id}.txt") for id in "abc"))], **coders}
    screen = screens.home(size=SMALL).enter("Mend it").sees("Run this plan?").press("y")
    screen.sees("3 running", "+2 more").press("x").sees("3 paused", without=["running"])


def test_a_dropped_task_no_longer_waits(model, screens):
    tasks = plan(task("a", "shapes.py"), task("b", "shapes.py"))
    model.script = {"planner": [tasks], "coder:a": [POWER.after("never")]}
    screen = screens.home().enter("Mend it").sees("Run this plan?").press("y")
    screen.sees("waits for a").press("]", "d").sees("Cancel 'Do b'?").press("y")
    screen.sees("1 dropped", without=["waits for a"]).press("4").sees(
        "shapes.py", without=["waits"]
    )


def test_an_interrupted_command_has_not_failed(model, screens):
    model.script = ONE_TASK | {"coder:a": [run("echo begun; sleep 600"), POWER]}
    screen = screens.home().enter("Mend it").sees("Run this plan?").press("y")
    screen.sees("  begun").enter("zStop that").sees("sleep 600  interrupted", without=["failed"])


@pytest.mark.smoke
def test_the_closing_card_fits_a_small_terminal(bench, model, screens):
    noted = call("finish", summary="Done.", notes="I assumed metres.")
    model.script = TWO_TASKS | {"coder:a": [POWER, noted]}
    bench.run()
    screen = screens.session(size=SMALL).sees("Finished", "2 tasks +2 −2  Do a, Do b", "passed")
    screen.sees("I assumed metres.", "model calls", "2 review", "A apply", "P pull request")


def test_the_timeline_shows_the_whole_run_on_a_time_axis(bench, model, screens):
    model.script = ONE_TASK
    bench.run()
    screen = screens.session().press("5").sees("╷0 ", "█ model", "┃")
    lane = next(row for row in screen.text.split("\n") if "tester:a  " in row)
    assert "▒" in lane
    screen.click("▒").sees("THE PAST").press("o").sees("● reply", without=["╷0 "])


def test_an_error_stays_until_it_is_dismissed(bench, model, screens):
    model.script = ONE_TASK
    bench.run()
    screen = screens.session().press("=").sees("There is no other session", "esc closes")
    assert all(toast.time_left > 3600 for toast in screen.app._notifications)
    screen.press("escape").sees("Finished", without=["no other session"])


def test_text_is_selected_and_copied_with_the_mouse(bench, model, screens):
    model.script = {"planner": [finish("Squares are in shapes.py.")]}
    bench.run()
    screen = screens.session()
    screen.drag("are in shapes").sees("Copied: are in shapes")
    assert screen.app.clipboard == "are in shapes"
