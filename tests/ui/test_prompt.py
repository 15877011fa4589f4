"""Talking to agents: the prompt's history and lists, queued messages, and redirecting one agent."""

import pytest

from tests.support.model import finish
from tests.support.scripts import LOUDER, ONE_TASK, POWER, TWO_TASKS
from workbench.ui.completion import fuzzy

pytestmark = pytest.mark.thorough


@pytest.fixture
def finished(bench, model, screens):
    model.script = ONE_TASK
    bench.run(goal="Use a power")
    return screens.session().sees("Finished")


def box(screen):
    return screen.app.screen.message_input


@pytest.mark.smoke
@pytest.mark.parametrize(
    ("typed", "best"),
    [
        ("ses", "src/session.py"),
        ("SRCs", "src/session.py"),
        ("dtc", "docs/test[1]/c.md"),
        ("[1", "docs/test[1]/c.md"),
    ],
)
def test_the_best_fuzzy_match_comes_first(typed, best):
    assert fuzzy(typed, ["lib/unused/houses.py", "src/session.py", "docs/test[1]/c.md"])[0] == best


def test_a_mention_lists_files_and_symbols(finished):
    finished.type("gSee @wrds").sees("@words.py").press("tab").type(" and @rectan")
    finished.sees("@shapes.py::rectangle").press("enter").type(" or @words.py::")
    finished.sees("@words.py::shout").press("escape").sees("New goal", without=["::shout"])
    assert box(finished).text == "See @words.py and @shapes.py::rectangle or @words.py::"
    assert box(finished).has_focus


def test_a_command_runs_its_action_and_a_path_is_no_command(finished):
    finished.type("g/verif").sees("Replay the session").press("enter").sees("Verified")
    finished.press("escape").type("g/verify/x").sees("/verify/x", without=["Replay the session"])


def test_history_is_recalled_and_the_draft_is_kept(finished):
    finished.type("gHalf a thought").press("up")
    finished.until(lambda: box(finished).text == "Use a power").press("up", "down")
    finished.until(lambda: box(finished).text == "Half a thought")


def test_the_first_screen_recalls_the_goals_of_earlier_sessions(bench, model, screens):
    model.script = ONE_TASK
    bench.run(goal="Use a power")
    screen = screens.home().sees("Use a power").press("up")
    screen.until(lambda: screen.app.focused.text == "Use a power")


def test_a_message_is_marked_until_it_is_delivered_and_the_box_keeps_the_focus(model, screens):
    model.script = ONE_TASK | {"coder:a": [POWER.after("one"), finish().after("two")]}
    screen = screens.home().enter("Mend it").sees("Run this plan?").press("y")
    screen.sees("To coder:a", "thinking").enter("iBe brief").sees("queued for coder:a: Be brief")
    screen.type("and").until(lambda: box(screen).text == "and")

    model.release("one")

    screen.sees("You, to coder:a", "thinking", without=["queued"])
    model.release("two")


def test_one_agent_is_redirected_while_the_other_goes_on(bench, model, screens):
    model.script = TWO_TASKS | {"coder:b": [LOUDER.after("b")], "coder:a": [POWER.after("a")]}
    screen = screens.home().enter("Mend it").sees("Run this plan?").press("y")
    screen.until(lambda: model.requests["coder:a"] and model.requests["coder:b"])
    screen.sees("To coder:a").press("z").sees("Interrupt and redirect coder:a").enter("Not so")

    screen.until(lambda: len(model.requests["coder:a"]) == 2)

    assert "Not so" in model.saw("coder:a", 1)
    assert len(model.requests["coder:b"]) == 1
    model.release("a")
    model.release("b")
    screen.sees("2 landed")
