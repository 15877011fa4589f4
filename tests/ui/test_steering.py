"""A session is started, answered and corrected from the screen, with a real detached engine."""

import pytest

from tests.support.bench import needs_sandbox, statuses
from tests.support.model import call, edit, finish, plan, run, task
from tests.support.screen import SMALL
from tests.support.scripts import LOUDER, ONE_TASK, POWER, TWO_TASKS, WRONG

pytestmark = pytest.mark.thorough


@needs_sandbox
def test_a_goal_is_planned_again_edited_steered_and_applied(bench, model, screens):
    model.script = {
        "planner": [plan(task("b", "words.py")), plan(task("a", "shapes.py"))],
        "coder:a": [POWER.after("told")],
    }
    screen = screens.home(size=SMALL).type("Mend @sh").sees("@shapes.py").press("tab").enter()
    screen.type("dq").sees("Run this plan?", "Do b")  # typed while it starts, which does nothing
    assert bench.json("show", "last")["goals"] == ["Mend @shapes.py"]

    screen.enter("nquite the wrong file").sees("Do a", "Run this plan?")
    assert "quite the wrong file" in model.saw("planner")
    screen.press("e").sees("Edit the plan").press("down", "down", "down", "end").type("!")
    screen.press("ctrl+s").sees("The id 'a!'").press("backspace", "down", "end").type(
        " well"
    ).press("ctrl+s")
    screen.sees("To coder:a", "thinking").enter("iUse a power")
    screen.until(bench.logged("agent.told", agent="coder:a"))
    model.release("told")
    screen.sees("1 landed", "✓ done")
    assert "Use a power" in model.saw("coder:a")
    assert bench.json("show", "last")["tasks"][0]["title"] == "Do a well"

    screen.press("escape", "A").sees("Squash", "1 commit, 1 file +1 −1").press("j", "enter").sees(
        "Changed 1 file."
    )
    assert "side**2" in bench.git("show", "main:shapes.py")


@needs_sandbox
def test_a_question_never_takes_what_is_being_typed(bench, model, screens):
    asks = call("ask_user", question="Which way?", options=["A power", "A loop"])
    model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": [asks.after("go"), POWER]}
    screen = screens.home().enter("Mend it").sees("Run this plan?").click("y yes")
    screen.sees("To coder:a").type("ido not sa")
    model.release("go")
    screen.sees("coder:a asks: Which way?").type("y").sees("do not say")
    assert len(bench.events("question.answered")) == 1

    screen.press("escape").click("2. A loop").sees("✓ done")
    assert "A loop" in model.results("coder:a")[0]
    assert screen.press("q").close().endswith("This was not sent:\ndo not say")


@pytest.mark.thorough
def test_commands_are_allowed_once_or_for_the_session(bench, model, screens):
    commands = [run(f"echo {word}") for word in ("one", "two", "three", "four")]
    commands[0] = commands[0].after(bench.logged("question.asked", 2))  # the base's tests ask first
    model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": commands}
    screen = screens.home(sandbox="off").enter("Echo").sees("Run this plan?")
    screen.press("Y").sees("not about an agent's command").press("y")
    screen.sees("Needs you (2)").press("!").sees("echo one").press("!").sees("check.py").press("y")
    screen.sees(without=["Needs you (2)"]).sees("echo one", "y once").press("y")
    screen.sees("echo two", "y once").enter("nNot that one")
    screen.sees("echo three", "y once").press("Y").sees("✓ done")
    first, second, _, fourth = model.results("coder:a")
    assert ("one" in first, "Not that one" in second, "four" in fourth) == (True, True, True)


@pytest.mark.thorough
def test_two_terminals_see_one_run_and_resume_it_after_its_engine_is_killed(bench, model, screens):
    model.script = TWO_TASKS | {"coder:b": [LOUDER.after("killed")]}
    first = screens.home().enter("Mend both").sees("Run this plan?")
    second = screens.session().sees("Run this plan?").press("y").sees("1 landed")
    first.sees("1 landed", "● live", without=["Run this plan?"])

    for engine in first.engines:
        engine.kill()
    for screen in (first, second):
        screen.sees("The engine has stopped", "p resume")
    model.release("killed")
    second.press("p").sees("2 landed", "✓ done")
    first.sees("2 landed", "✓ done", without=["engine"])
    bench.verify()


@needs_sandbox
def test_interrupt_shell_and_drop(bench, model, screens, tmp_path, monkeypatch):
    (shell := tmp_path / "shell").write_text("#!/bin/sh\necho '# by hand' >> shapes.py\n")
    shell.chmod(0o755)
    monkeypatch.setenv("SHELL", str(shell))
    model.script = TWO_TASKS | {"coder:a": [POWER.after("go")], "coder:b": [LOUDER.after("never")]}
    screen = screens.home().enter("Mend both").sees("Run this plan?").press("y")
    screen.until(model.asked("coder:a")).until(model.asked("coder:b"))
    bench.write({"words.py": "# mine\n"})
    screen.press("4").sees("words.py  ✎ you are editing this")

    screen.press("x").sees("‖ paused").press("x").sees("The session is not running.")
    screen.click("● a").press("t").sees("Your change to shapes.py")
    screen.press("]", "d").sees("Cancel 'Do b'?").press("y").sees("1 dropped")
    model.release("go")
    screen.press("p").sees("1 landed")
    assert statuses(bench.json("show", "last")) == {"a": "landed", "b": "dropped"}
    assert "# by hand" in bench.landed("shapes.py")


def test_the_diff_explains_a_line_and_sends_a_comment_to_its_coder(bench, model, screens):
    model.script = ONE_TASK
    bench.run()
    screen = screens.session(yes=True).press("2").sees("All that has landed", "side**2")
    screen.press("w").sees("The cursor is not on a line of the diff.")
    screen.enter("/side**2").sees(without=["Search"]).press("w").sees("THE PAST", "changed shapes")
    wrote = bench.json("why", "shapes.py:5", "--session", "last")["seq"]
    screen.sees(f"event {wrote} of").press("2", "c").sees("Comment on shapes.py:5")
    screen.enter("why not pow?").sees("1 comment, not sent").press("ctrl+s").sees("To coder:a")
    screen.press("y").until(lambda: "why not pow?" in model.saw("coder:a"))

    screen.sees("✓ done")
    bench.commit({"notes.txt": "new\n"})
    screen.sees("main +1").press("escape", "U").sees("A merge of 1 commit is queued.")
    screen.until(lambda: bench.landed("notes.txt") == "new\n")


def test_a_new_goal_starts_a_finished_session_again(bench, model, screens):
    model.script = {"planner": [finish("It has two files."), finish("Four functions.")]}
    bench.run(goal="How many files?")
    screen = screens.session().sees("It has two files.", "New goal")
    screen.enter("gAnd functions?").sees("Four functions.", "✓ done")
    assert bench.json("show", "last")["goals"] == ["How many files?", "And functions?"]


@pytest.mark.smoke
@needs_sandbox
def test_changed_tests_are_asked_about_and_their_flag_stays_in_sight(bench, model, screens):
    bench.commit({".workbench/config.toml": 'changed_tests = "ask"\n'})
    model.script = ONE_TASK | {"coder:a": [WRONG + edit("tests/test_basics.py", "== 9", "== 6")]}
    bench.run(status=3)
    screen = screens.session().sees("Task a changed the tests", "Land the task anyway?").press("y")
    screen.sees("✓ done", "! a", "Flag    Task a changed the tests")
