"""Reviewing a session's work in the Diff view."""

import re

import pytest

from tests.support.model import edit, finish, plan, run, task, write
from tests.support.screen import LARGE, SMALL
from tests.support.scripts import LOUDER, ONE_TASK, POWER, TWO_TASKS
from tests.support.serving import APP, serve_setting, served, use_editor
from workbench import Project

pytestmark = pytest.mark.thorough


def function(name):
    steps = "".join(f'    {name}_{number} = "step {number}"\n' for number in range(30))
    return f"def {name}():\n{steps}"


LONG = "\n\n".join(map(function, ("first", "second", "third")))


@pytest.fixture
def landed(bench, model):
    """Task a has changed three functions of one file and one of another, and task b a third."""
    bench.commit({"long.py": LONG})
    edits = [
        edit("long.py", f'{name}_{number} = "step', f'{name}_{number} = "stride')
        for name, number in (("first", 15), ("second", 0), ("third", 15))
    ]
    model.script = {
        "planner": [plan(task("a", "long.py", "shapes.py"), task("b", "words.py"))],
        "coder:a": [*edits, POWER],
        "coder:b": [LOUDER],
    }
    bench.run()


@pytest.fixture
def diff(screens):
    def opened(size=LARGE):
        screen = screens.session(size=size, yes=True).press("2")
        return screen.sees("All that has landed", "file 1/")

    return opened


def row_with(screen, *texts):
    rows = screen.sees(*texts).text.split("\n")
    return next((row for row in rows if all(text in row for text in texts)), None)


def style_of(screen, text):
    """The style of the first character of `text`."""
    return screen.app.screen.get_style_at(*screen._place_of(text))


@pytest.mark.usefixtures("landed")
def test_files_are_listed_with_sizes_and_a_mark_lasts_until_the_file_changes(bench, model, diff):
    screen = diff().sees("+5 −5", "0 of 3 files seen")
    assert row_with(screen, "○ long.py", "+3 −3")
    screen.press("m").sees("✓ long.py", "1 of 3 files seen", "file 2/3", without=["stride"])
    screen.press("m").sees("✓ shapes.py", "file 3/3").close()

    model.script["coder:a"] += [finish(), edit("shapes.py", "side**2", "pow(side, 2)")]
    bench.cli("say", "last", "Use pow.", "--agent", "coder:a")
    bench.resume()
    diff().sees("✓ long.py", "○ shapes.py", "1 of 3 files seen").click("○ words.py").sees("3/3")


@pytest.mark.smoke
@pytest.mark.usefixtures("landed")
def test_keys_move_by_hunk_and_file_under_a_fixed_header_that_names_the_function(diff):
    screen = diff(SMALL)
    for number, name in enumerate(("first", "second", "third"), 1):
        screen.press("l").sees(f"long.py  {name}", f"hunk {number}/3")
    screen.sees("third_15", without=["▾ long.py"])
    # This hunk starts above `def second`, so git itself would name `first`.
    screen.press("h").sees("long.py  second", "⋯ second", without=["first"])
    screen.press("J").sees("file 2/3").press("l").sees("shapes.py  square")
    screen.press("K").sees("file 1/3").press("K").sees("This is the first file.")
    screen.press("f").sees("─ Files", "○ words.py").press("j", "j", "enter").sees("file 3/3")


@pytest.mark.usefixtures("landed")
def test_old_and_new_are_side_by_side_where_there_is_room(diff):
    screen = diff().press("l", "l").sees("hunk 2/3")
    both = ('second_0 = "step 0"', 'second_0 = "stride 0"')
    assert row_with(screen, *both)
    screen.resize(*SMALL).until(lambda: not row_with(screen, *both)).sees("hunk 2/3")
    screen.press("|").until(lambda: row_with(screen, *both)).sees("hunk 2/3")


@pytest.mark.usefixtures("landed")
def test_only_changed_words_are_marked_and_unchanged_strings_are_not_green(diff):
    screen = diff(SMALL).press("l").sees("stride 15")
    word, rest = style_of(screen, "stride 15"), style_of(screen, '"stride 15')
    unchanged, sign = style_of(screen, "step 14"), style_of(screen, "+     first_15")
    assert len({style.bgcolor for style in (word, rest, unchanged)}) == 3
    assert (word.bold, rest.bold) == (True, None)  # which shows without colour too
    assert unchanged.color != sign.color


@pytest.mark.usefixtures("landed")
def test_a_hunk_is_rejected_only_after_a_yes(bench, diff):
    screen = diff(SMALL).press("-").sees("This file has several hunks.").press("escape")
    screen.press("l", "l", "-").sees("Reject this hunk of long.py?", "stride 0")
    screen.press("space", "enter").sees("Reject this hunk").press("n").sees(without=["Reject th"])
    assert bench.json("show", "last")["chores"] == []

    screen.press("-").sees("Reject this hunk").press("y").sees("+4 −4", "✓ done")
    assert re.findall(r'(\w+) = "stride', bench.landed("long.py")) == ["first_15", "third_15"]
    assert [chore["tested"] for chore in bench.json("show", "last")["chores"]] == [True]


def test_a_revert_that_fails_the_tests_says_why(bench, model, diff):
    test = 'from words import shout\n\nassert shout("a") == "A!"\n'
    model.script = {
        "planner": [plan(task("a", "words.py", "tests/"))],
        "coder:a": [LOUDER, write("tests/test_loud.py", test)],
    }
    bench.run()
    screen = diff().press("J", "-").sees("Reject this hunk of words.py?").press("y")
    screen.sees("The change to words.py stays.", "(esc closes)")
    assert '"!"' in bench.landed("words.py")
    screen.press("escape", "1").sees("The revert did not land.")


def test_a_hunk_of_one_task_is_rejected_after_another_has_moved_it(bench, model, diff):
    bench.commit({"long.py": LONG})
    model.script = {
        "planner": [plan(task("a", "long.py"), task("b", "long.py", after=["a"]))],
        "coder:a": [edit("long.py", 'third_15 = "step', 'third_15 = "stride')],
        "coder:b": [edit("long.py", "def first", f"{function('zeroth')}\n\ndef first")],
    }
    bench.run()
    screen = diff().press("]").sees("a, as it landed", "stride").press("l", "-")
    screen.sees("Reject this hunk").press("y").until(
        lambda: "stride" not in bench.landed("long.py")
    )
    assert "def zeroth" in bench.landed("long.py")


def test_unusual_files_are_shown_and_a_binary_one_is_rejected(bench, model, diff):
    bench.commit({"docs/end.txt": "last\n", "docs/gone.txt": "bye\n"})
    command = (
        r"cd docs; printf '\0\1' > a.bin; printf last > end.txt; rm gone.txt; "
        r"printf '\033[2J[bold]x\n' > 'naïve [b].txt'"
    )
    model.script = {"planner": [plan(task("a", "docs/"))], "coder:a": [run(command)]}
    bench.run()
    screen = diff().sees("docs/naïve [b].txt", "[bold]x", "last [no newline]", without=["\x1b"])
    assert row_with(screen, "docs/gone.txt", "deleted −1")
    screen.press("-").sees("Reject the whole change to docs/a.bin?", "The file is deleted")
    screen.press("y").sees("0 of 3 files seen")
    assert bench.landed("docs/a.bin") is None


@pytest.mark.usefixtures("landed")
def test_several_comments_reach_each_coder_as_one_message(bench, model, diff):
    screen = diff(SMALL).press("l", "c").sees("Comment on long.py:17").enter("Why stride?")
    screen.sees("✎ Why stride?").press("J", "c").sees("Comment on shapes.py:5").type("Use pow")
    screen.press("escape").sees("2 comments, not sent").press("J", "c").sees("on words.py:2")
    screen.enter("Too loud.").sees("3 comments, not sent").press("q")
    assert "3 comments, not yet sent" in screen.close()
    assert bench.events("agent.told", agent="coder:a") == []

    model.script["coder:b"] += [finish(), finish().after("never")]
    screen = diff(SMALL).press("ctrl+s").sees("To coder:a", "To coder:b", "Too loud.")
    screen.press("j", "space").sees("Comment on shapes.py:5").enter(", please.")
    screen.sees("Send this review?", "Use pow, please.").press("y").sees(without=["not sent"])
    screen.until(lambda: "Too loud." in model.saw("coder:b"))
    screen.sees("● b", "All that has landed")  # the view does not follow the reopened tasks
    (told,) = (event["data"]["text"] for event in bench.events("agent.told", agent="coder:a"))
    assert 'On long.py:17 (`first_15 = "stride 15"`): Why stride?' in told
    assert "On shapes.py:5 (`return side**2`): Use pow, please." in told
    assert "Too loud." not in told


def test_an_emptied_comment_is_deleted_and_a_deleted_session_keeps_none(bench, model, diff):
    model.script = TWO_TASKS
    bench.run()
    screen = diff().press("c").sees("Comment on").enter("x").sees("1 comment, not sent")
    screen.press("c").sees("Comment on").press("backspace", "enter").sees(without=["not sent"])
    screen.press("ctrl+s").sees("There are no comments to send.").close()

    session = Project.open(bench.root).session("last")
    assert session.review_file.exists()
    session.delete()
    assert not session.review_file.exists()


@pytest.mark.usefixtures("landed")
def test_a_line_opens_in_the_editor_and_the_edit_lands(bench, diff, monkeypatch, tmp_path):
    monkeypatch.setenv("VISUAL", "no-such-editor")
    screen = diff().press("J", "J").sees("file 3/3", without=["side**2"])
    screen.press("o").sees("There is no editor", "(esc closes)").press("escape")
    arguments = use_editor(monkeypatch, tmp_path, 'echo "# Checked." >> "$path"')
    screen.press("o").sees("# Checked.", "✓ done")
    assert arguments() == ["+2", "./words.py"]
    assert bench.landed("words.py").endswith("# Checked.\n")


def test_a_preview_needs_trust_follows_the_head_and_ends_with_the_app(bench, model, diff):
    bench.commit({"app.py": APP})
    model.script = ONE_TASK
    bench.run()
    screen = diff(SMALL).press("s").sees("No command is set", "(esc closes)").press("escape")
    bench.write({".workbench/config.toml": serve_setting()})
    screen.press("s").sees("Trust this repository", "app.py").press("space", "n")
    screen.sees(without=["Trust"]).press("L").sees("No preview is running.")

    screen.press("s").sees("Trust this repository").press("y").sees("● http://localhost:")
    port = int(re.search(r"localhost:(\d+)", screen.text)[1])
    assert "side**2" in served(port)
    screen.press("L").sees("Serving the files", "GET /shapes.py").press("escape")
    screen.sees("s stop").press("-").sees("Reject this hunk").press("y")
    screen.until(lambda: "side * side" in served(port))
    screen.press("s").sees(without=["s stop"]).until(lambda: not served(port))

    screen.sees("✓ done").press("s").sees("● http://localhost:")  # the trust is remembered
    port = int(re.search(r"localhost:(\d+)", screen.text)[1])
    screen.press("1").sees(without=["s stop"])
    assert served(port)
    screen.press("q").close()
    assert not served(port)


@pytest.mark.usefixtures("landed")
def test_the_users_own_keys_win_and_are_shown(home, diff):
    (home / "keys.toml").write_text('comment = "m"\nnext_hunk = "n"\n')
    screen = diff().sees("h n hunk", "m comment").press("n").sees("hunk 1/3")
    screen.press("m").sees("Comment on long.py:17", "0 of 3 files seen")
