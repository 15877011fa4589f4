"""What stays in sight, and the three ways to each action."""

import re

import pytest

from tests.support.model import call, plan, task
from tests.support.screen import SHORTCUTS, SMALL
from workbench.control.store import ProjectStore
from workbench.workspace.repository import Repository

pytestmark = pytest.mark.thorough


@pytest.fixture
def asking(bench, model):
    question = call("ask_user", question=f"{'Which way? ' * 12}Say so.")
    model.script = {"planner": [plan(task("a", "shapes.py"))], "coder:a": [question]}
    bench.run("--context-window", "20000", status=3)


@pytest.mark.usefixtures("asking")
def test_the_context_the_tasks_and_the_question_stay_in_sight(bench, screens):
    tokens = ProjectStore(Repository.around(bench.root)).state("last").agents["coder:a"].tokens
    screen = screens.session().sees(f"coder context {round(tokens / 200)}%", "─ Tasks")
    screen.press("+").sees("session  ? a", without=["─ Tasks"]).click("+ unzoom").sees("─ Tasks")

    screen.resize(*SMALL).sees("session  ? a").press("+").sees("already has the full width")
    lines = screen.settled_text.split("\n")
    remark, question = (
        next(y for y, line in enumerate(lines) if text in line) for text in ("small", "Needs you")
    )
    assert remark < question


@pytest.mark.smoke
@pytest.mark.usefixtures("asking")
def test_every_action_on_a_session_has_a_key_and_is_in_the_palette(screens):
    assert {name for name, action in SHORTCUTS.items() if not action.default_keys} == {"gc", "demo"}
    screen = screens.session().click("^p palette").sees("Actions")
    pages = [screen.settled_text for _ in range(5) if screen.press("pagedown")]
    pages.append(screen.press(*["pageup"] * 5).settled_text)
    listed = set(re.findall(r"│[▌ ]  (\w+(?: \w+)?)  ", "".join(pages)))
    own = [a for a in SHORTCUTS.values() if a.section not in ("Lists", "Inbox", "Settings")]
    assert {a.id for a in own if a.title not in listed} == {"palette", "demo", "model"}
