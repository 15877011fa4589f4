"""A plan is drawn, questioned and edited, and questions are answered with a key."""

import pytest

from tests.support.bench import TEST, statuses
from tests.support.model import call, finish, plan, task
from tests.support.screen import SMALL
from tests.support.scripts import LOUDER, POWER
from workbench.events.plans import Task
from workbench.ui.views.plan_graph import graph

pytestmark = pytest.mark.thorough

TASKS = [task("a", "shapes.py"), task("b", "words.py"), task("c", "new.txt", after=["b"])]


@pytest.fixture
def proposed(bench, model, screens):
    reply = finish("Because they share no file.")
    model.script = {"planner": [plan(*TASKS), reply], "coder:a": [POWER], "coder:b": [LOUDER]}
    bench.json("run", "Improve it", "--test", TEST, status=3)
    return screens.session(size=SMALL).sees("First, 2 at once", "after b")


def drawn(*tasks, jobs=4):
    planned = tuple(Task(id=id, title="", writes=[path], after=after) for id, path, after in tasks)
    return [
        f"{each.edges}{'*' if each.task else ''} {each.passing}".rstrip() + f" : {each.text}"
        for each in graph(planned, jobs)
    ]


@pytest.mark.smoke
def test_the_graph_joins_a_task_to_all_that_it_waits_for():
    tasks = ("a", "a", []), ("b", "b", []), ("c", "c", ["a", "b"]), ("d", "d", ["a", "c"])
    assert drawn(*tasks) == [
        " : First, 2 at once",
        "* : ",
        "│ * : ",
        "│ │ : Then",
        "├─* : after a, after b",
        "│ │ : Then",
        "╰─* : after a, after c",
    ]


def test_the_graph_shows_who_takes_turns_and_the_limit_on_jobs():
    lines = drawn(("a", "x.py", []), ("b", "x.py::f", []), ("c", "c", []), ("d", "d", []), jobs=2)
    assert lines[0] == " : First, 3, 2 at a time"
    assert lines[-1] == "* : takes turns with a on x.py::f"


def test_a_question_about_the_plan_is_answered_and_edits_outlast_it(bench, proposed):
    proposed.press("j", "u").sees("[ ] b", "[ ] c").enter("iWhy three?")
    proposed.sees("Because they share no file.", "Run this plan?", "[ ] b")
    proposed.press("escape", "y").sees("Finished")
    assert statuses(bench.json("show", "last")) == {"a": "landed"}


def test_ticking_a_task_ticks_what_it_needs_and_an_empty_plan_is_refused(bench, proposed):
    proposed.press("u", "j", "u", "y").sees("Every task is unticked")
    proposed.press("escape", "j", "j", "u").sees("[ ] a", "[x] b", "[x] c")
    assert not bench.events("question.answered")


def test_a_task_is_edited_without_yaml_and_escape_loses_nothing(bench, proposed):
    proposed.press("c").sees("Edit task a").type(" well").press("escape").sees("Do a well")
    proposed.press("c").sees("Edit task a").press(*["tab"] * 4).enter("nobody")
    proposed.sees("which is not a task").press("escape").sees("That edit is not valid")
    proposed.press("escape", "c").sees("nobody").press(*["tab"] * 4, *["backspace"] * 6).enter("b")
    proposed.sees("after b", without=["Edit task a"]).press("y").sees("Finished")

    first = bench.events("question.answered")[0]["data"]["plan"][0]
    assert (first["title"], first["after"]) == ("Do a well", ["b"])


def test_escape_keeps_what_was_typed_into_a_dialog(proposed):
    proposed.press("n").type("Too many").press("escape").sees(
        "Run this plan?", without=["Too many"]
    )
    proposed.press("n").sees("Too many")


def test_a_number_chooses_an_option_and_all_are_visible_in_a_small_terminal(bench, model, screens):
    options = [f"Way {letter}" for letter in "ABCDEFGH"]
    asks = call("ask_user", question="Think.\n" * 30 + "Which way?", options=options)
    model.script = {"planner": [asks, finish()]}
    bench.run(status=3)
    screen = screens.session(size=SMALL).sees("Which way?", *options)
    screen.sees("r reply", without=["y yes"]).press("y").sees("not a yes-or-no question")
    screen.press("escape").click("Claims").sees("8. Way H").press("3").sees("✓ done")
    assert "Way C" in model.results("planner")[0]
