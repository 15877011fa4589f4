"""What the views show of a plan's first calls, an inherited conversation and notes."""

import pytest

from tests.support.bench import TEST
from tests.support.first_calls import SMALL_JOB, replanned, with_plan
from tests.support.model import run, write
from tests.support.screen import SMALL
from tests.support.scripts import POWER

pytestmark = pytest.mark.thorough


def ask(bench, *calls, **fields):
    bench.model.script = {"planner": [with_plan(*calls, **fields)]}
    bench.cli("run", "Improve it", "--test", TEST, status=3)


@pytest.mark.smoke
def test_a_long_preview_can_be_read_to_its_end_on_a_small_screen(bench, screens):
    lines = "".join(f"VALUE_{n} = {n}\n" for n in range(200)) + f"LAST = '{'x' * 600}' + END\n"
    ask(bench, POWER, write("values.py", lines), run("echo [b]hello[/b]"), skip=["test"])
    screen = screens.session(size=SMALL)
    screen.sees("skips     test", "$ echo [b]hello[/b]", "shapes.py  +1 −1")
    screen.sees("The first calls run once you approve: 2 changed files, 1 command.")
    screen.press("end").sees("+ END", "Run this plan?")

    screen.press("5").sees("3 calls to run once the plan is approved", without=["Pending call"])
    screen.press("E").sees("No agent has a pending call.", without=["Skip the call"])


def test_a_preview_that_is_cut_says_so(bench, screens):
    ask(bench, write("big.txt", "A line of text.\n" * 6000))
    screens.session().sees("more than is shown here").enter("/left out").sees("characters left out")


def test_the_chat_and_the_timeline_mark_the_inherited_messages(bench, model, screens):
    model.script = SMALL_JOB
    bench.run("--break", "tool=finish", status=3)
    screen = screens.session().sees("inherits 6 messages from planner", "side**2")
    screen.press("5").sees("Pending call  finish", "6 messages inherited from planner")
    screen.sees(without=["One edit will do."])
    screen.click("6 messages inherited").sees("One edit will do.")
    screen.press("[").sees("2 calls passed on to task a", without=["Pending call"])


def test_calls_that_were_passed_on_do_not_look_failed(bench, screens):
    replanned(bench)
    screen = screens.session().sees("with 2 calls for its task", "✓ finished", without=["failed"])
    lanes = screen.press("5", "o").sees("! problem").settled_text.partition("● reply")[0]
    assert "planner" in lanes and "!" not in lanes


def test_a_note_is_shown_at_the_end_in_the_plan_and_on_leaving(bench, model, screens):
    model.script, note = SMALL_JOB, "Note from coder:a: Floats were [b]not[/b] tried."
    bench.run()
    screen = screens.session().sees(note.removeprefix("Note from ")).press("3")
    screen.until(lambda: screen.text.count(note) == 2)
    screen.press("A").sees("Apply to main").press("enter").sees("Changed 1 file.")
    screen.until(lambda: screen.text.count("Note from") >= 3).press("escape")
    assert note in screen.sees(without=["Changed 1 file."]).press("q").close()
