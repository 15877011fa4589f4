"""Outside text stays text, and no size of terminal, paste or log is too much."""

import random

import pytest

from tests.support.model import call, finish, plan, prose, run, task, write
from tests.support.screen import LARGE, SHORTCUTS
from tests.support.scripts import EVENTFUL
from workbench.control.store import ProjectStore
from workbench.events import AgentTold
from workbench.workspace.repository import Repository

pytestmark = pytest.mark.thorough

NASTY = "[/ [/tmp/x] list[int] [b]b[/b] :smile:"
ESCAPES = "\x1b[31m\x1b]0;title\x07\x9b\x00"


def is_clean(text):
    return all(character.isprintable() for character in text.replace("\n", ""))


@pytest.mark.smoke
def test_markup_is_shown_as_typed_and_escapes_never_reach_the_terminal(bench, model, screens):
    path = "[b]list[int].txt"
    model.script = {
        "planner": [plan(task("a", "words.py", title=f"title {NASTY}{ESCAPES}"))],
        "coder:a": [
            prose(f"reply {NASTY}{ESCAPES}") + write(path, f"line {NASTY}\x1b[31m\x07\n"),
            run(f"printf '%s\\033[2J\\007' 'output {NASTY}' | tr o O"),
            call("ask_user", question=f"question {NASTY}{ESCAPES}", options=[f"option {NASTY}"]),
        ],
    }
    bench.run(goal=f"goal {NASTY}\x1b[31m", status=3)
    screen = screens.session()

    def shows(*texts):
        assert is_clean(screen.sees(*texts).text)

    shows(f"reply {NASTY}", f"question {NASTY}", f"option {NASTY}", path)
    screen.click("run   printf")
    shows(f"Output {NASTY}")
    for keys, text in {"2": f"line {NASTY}", "3": f"title {NASTY}", "4": path}.items():
        screen.press(*keys)
        shows(text)
    screen.press("d")
    shows(f"Cancel 'title {NASTY}")
    screen.press("escape").sees(without=["Cancel"]).click("Chat").press("[")
    shows(f"goal {NASTY}")
    screen.enter("/[/nowhere]")
    shows("'[/nowhere]' was not found.")
    screen.press("g").paste(f"pasted {NASTY}{ESCAPES}")
    shows(f"pasted {NASTY}")


def test_a_paste_of_ten_thousand_lines_submits_nothing(bench, model, screens):
    text = "\r".join(f"line {number}" for number in range(10_000))
    screen = screens.home().paste(text).sees("line 9999")
    assert bench.json("sessions") == []
    screen.enter().sees("✓ done")
    assert bench.json("show", "last")["goals"] == [text.replace("\r", "\n")]


def test_of_a_huge_conversation_only_what_is_in_sight_is_laid_out(bench, model, screens):
    huge = "".join(f"Paragraph {number} of a **long** reply.\n\n" for number in range(15_000))
    model.script = {"planner": [prose(huge) + finish("The end.")]}
    bench.run()
    told = (AgentTold(agent="planner", text=f"Message {n}.", by="user") for n in range(2000))
    ProjectStore(Repository.around(bench.root)).open("last").append(*told)
    screen = screens.session().sees("Message 1999.").press("home").sees("Your goal")
    screen.enter("/The end.").sees("Paragraph 14999 ", without=["Your goal"])
    assert len(huge) > 500_000
    assert len(screen.app.focused._drawn) < 4 * LARGE[1]


@pytest.mark.parametrize(
    "sizes",
    [[(12, 6)], pytest.param([(1, 1), (40, 12), (250, 28)], marks=pytest.mark.thorough)],
    ids=["tiny", "others"],
)
def test_no_key_or_size_crashes_it(bench, model, screens, sizes):
    model.script = EVENTFUL
    bench.run("--break", "agent=coder:c,tool=run", status=3)
    leaves = {"detach", "shell", "new_session", "pause", "step", "run_runbook", "copy", "theme"}
    keys = [
        key
        for name, action in SHORTCUTS.items()
        if name not in leaves
        for key in action.default_keys
    ]
    screen, dice = screens.session(), random.Random(0)
    for width, height in sizes:
        screen.resize(width, height)
        for view in "123456":
            screen.press("escape", "escape", view, *dice.choices(keys, k=3))
            screen.until(lambda lines=height: screen.text.count("\n") == lines)
    assert screen.app.is_running
