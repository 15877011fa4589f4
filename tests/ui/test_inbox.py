"""Coming back: the inbox, the sessions that need the user, and the way back from the demo."""

import json
import os
import re
import sys
from datetime import UTC, datetime, timedelta

import pytest
from textual import events

from tests.support.bench import TEST
from tests.support.model import call, plan, task
from tests.support.screen import SMALL, Screen
from tests.support.scripts import LOUDER, ONE_TASK
from workbench import Project
from workbench.ui import launch
from workbench.ui.app import Workbench

pytestmark = pytest.mark.thorough

_ASKS = {"planner": [call("ask_user", question="Metric <b>or</b> \x1b[31mimperial?")]}


@pytest.fixture
def project(bench):
    return Project.open(bench.root)


@pytest.fixture
def finished(bench, model, project):
    """A session that has landed a change to shapes.py."""
    model.script, model.cost = ONE_TASK, 0.25
    bench.run(goal="Square by a power")
    return project.session("last")


@pytest.fixture
def asks(bench, model, project):
    def run(goal="Convert the units"):
        model.script = _ASKS
        bench.run(goal=goal, status=3)
        return project.session("last")

    return run


@pytest.fixture
def announcements(monkeypatch):
    """The bells and the escape sequences other than titles that the app sends to its terminal."""
    sent = []
    monkeypatch.setenv("WORKBENCH_NOTIFICATIONS", "terminal")
    monkeypatch.setenv("TERM", "xterm")
    for name in ("TMUX", "KITTY_WINDOW_ID", "SSH_CONNECTION"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(Workbench, "bell", lambda _: sent.append("bell"))
    monkeypatch.setattr(
        Workbench, "write_to_terminal", lambda _, text: "]2;" in text or sent.append(text)
    )
    return sent


def inbox(screens, **options):
    return screens.home(**options).press("escape", "S").sees("Inbox", "Today")


def row(screen, text):
    return next(line for line in screen.text.split("\n") if text in line and "$" in line)


def cost(session):
    return f"${session.summary().own_usage.cost_usd:.2f}"


@pytest.mark.smoke
def test_it_shows_who_needs_me_what_is_unapplied_and_what_it_cost(bench, screens, finished, asks):
    asking = asks()
    screen = inbox(screens, size=SMALL).sees("2 sessions · 1 waiting for you · 1 not applied")
    order = ["Needs you (1)", "? Convert the units", "Not applied (1)", "✓ Square by a power"]
    assert re.search(".*".join(map(re.escape, order)), screen.text, re.DOTALL)
    total = sum(one.summary().own_usage.cost_usd for one in (finished, asking))
    screen.sees(asking.id, "Metric <b>or</b> imperial?", f"Today ${total:.2f}")
    began = datetime.fromisoformat(finished.summary().created_at).astimezone()
    assert re.search(f"{began:%H:%M} +{re.escape(cost(finished))}", row(screen, "Square by"))

    finished.apply()
    screen.press("escape").sees(without=["Today"]).press("S")
    assert "applied" in row(screen.sees("Ended (1)", without=["ot applied"]), "Square by")


def test_typing_searches_and_enter_opens_the_match(bench, model, screens, finished):
    model.script = {"planner": [plan(task("b", "words.py"))], "coder:b": [LOUDER]}
    bench.run(goal="Shout louder")
    screen = inbox(screens, size=SMALL).sees("Shout louder", "Square by")
    screen.type("zebra").sees("No session matches those words").press("enter", "ctrl+r", "ctrl+u")
    screen.type("WORDS.py").sees("Shout louder", without=["Square by"])
    screen.press("ctrl+u").type("power ").sees("Inbox", "Square by", without=["Shout louder"])
    screen.press("ctrl+u").enter("square power").sees("Finished", without=["Inbox"])
    assert screen.app.screen.session_id == finished.id


def test_a_name_is_stored_and_can_be_searched(screens, finished):
    screen = screens.session(size=SMALL).press("S").sees("Today").press("ctrl+r")
    screen.sees("A name for session").enter("[b]Geometry").sees("✓ [b]Geometry")
    assert finished.summary().name == "[b]Geometry"
    screen.type("geom").sees("Not applied (1)").press("ctrl+r").sees("A name for session")
    screen.press("backspace", "enter").sees("No session matches those words")
    assert finished.summary().name is None


def test_a_fork_has_its_own_time_and_cost_and_today_counts_only_today(
    bench, model, screens, project, monkeypatch
):
    class Earlier(datetime):
        @classmethod
        def now(cls, zone=None):
            return datetime.now(UTC) - timedelta(days=3)

    model.script, model.cost = ONE_TASK, 0.25
    with monkeypatch.context() as patch:
        patch.setattr("workbench.sessions.log.journal.datetime", Earlier)
        parent = project.start("Square by a power", test=TEST, budget=9)
        parent.run(yes=True)
    began = datetime.fromisoformat(parent.summary().created_at).astimezone()
    parent.fork()
    screen = screens.session().sees(f"$0 ({cost(parent)} of $9)").press("S").sees("Today $0.00")
    assert re.search(r"today \d\d:\d\d +\$0.00", row(screen, "‖ fork at"))
    old = row(screen, "✓ Square by")
    assert cost(parent) in old and f"{began:%d}" in old and "today" not in old


def test_one_click_opens_a_session_from_each_list(screens, project):
    first, second = (project.start(goal, test=TEST) for goal in ("Alpha goal", "Beta goal"))

    def shows(session):
        screen.until(lambda: screen.app.screen.session_id == session.id).sees("Sessions")

    screen = screens.home().click("Alpha goal")
    shows(first)
    screen.click("Beta goal")
    shows(second)
    screen.press("S").sees("Today").click("Alpha goal ")
    shows(first)


def test_a_background_question_is_shown_rung_and_notified(screens, finished, asks, announcements):
    screen = screens.session(size=SMALL).sees("Finished")
    screen.until(lambda: screen.app.sessions.has_listed)
    asking = asks()
    screen.sees("Convert the units needs you: Metric <b>or</b> imperial?", "S inbox")
    assert "needs you" in screen.text.split("\n")[1]
    notification = "\x1b]9;workbench: Convert the units: Metric <b>or</b> imperial?\x07"
    screen.until(lambda: announcements == ["bell", notification])

    asking.rename("Units")
    screen.sees("Units needs you")
    assert len(announcements) == 2
    screen.click("Units needs you").sees("Needs you (1)").press("enter")
    screen.sees("Metric", without=["Inbox", "Units needs you"])
    assert screen.app.screen.session_id == asking.id


@pytest.mark.parametrize("is_away", [False, True])
def test_the_open_session_notifies_only_a_user_who_is_away(
    model, screens, project, announcements, is_away
):
    model.script, session = _ASKS, project.start("Convert the units", test=TEST)
    screen = screens.session()
    screen.until(lambda: screen.app.sessions.has_listed and not screen.app.sessions.needs)
    screen.app.post_message(events.AppBlur() if is_away else events.AppFocus())
    session.run(yes=True)
    screen.sees("Metric").until(lambda: screen.app.sessions.needs)
    screen.sees(without=["S inbox"]).until(lambda: len(announcements) == 1 + is_away)
    assert announcements.count("bell") == 1


def test_an_old_question_is_shown_in_silence_until_it_is_gone(screens, asks, announcements):
    first, second = asks("First"), asks("Second")
    screen = screens.home(size=SMALL).sees("needs you", "+1 more", "esc S inbox")
    first.delete()
    screen.sees("Second needs you", without=["+1 more"])
    second.delete()
    screen.sees(without=["needs you"])
    assert announcements == []


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has osascript instead")
@pytest.mark.parametrize("status", [0, 1])
def test_the_terminal_notifies_only_if_the_system_cannot(
    screens, asks, announcements, monkeypatch, tmp_path, status
):
    (tool := tmp_path / "bin" / "notify-send").parent.mkdir()
    record = tmp_path / "arguments.json"
    tool.write_text(
        f"#!{sys.executable}\nimport json, sys\n"
        f"open({str(record)!r}, 'w').write(json.dumps(sys.argv[1:]))\nsys.exit({status})\n"
    )
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tool.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("WORKBENCH_NOTIFICATIONS")
    screen = screens.home()
    screen.until(lambda: screen.app.sessions.has_listed)
    asks("$(Units)")
    screen.until(lambda: record.exists() and len(screen.app.workers) == 1)  # only the watcher
    body = "Metric &lt;b&gt;or&lt;/b&gt; imperial?"
    assert json.loads(record.read_text())[1:] == ["--", "workbench: $(Units)", body]
    assert len(announcements) == 1 + status


def test_an_error_stays_and_the_inbox_can_be_given_another_key(home, screens, project):
    (home / "keys.toml").write_text('sessions = "b"\nrename = "f2"\n')
    gone = project.start("Soon gone", test=TEST)
    screen = screens.home().press("escape").sees("b inbox").press("b").sees("f2 rename", gone.id)
    screen.press("f2").sees("A name for session")
    gone.delete()
    screen.enter("Too late").sees("✗ There is no session", "Too late")


@pytest.mark.parametrize("from_session", [False, True])
def test_leaving_the_demo_returns_to_the_goal_box(
    bench, screens, project, monkeypatch, tmp_path, from_session
):
    """The pilot stands in for the terminal, once for each time that the app is started."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    session = project.start("Earlier work", test=TEST)

    def leave_for_the_demo(screen):
        if from_session:
            screen.sees("Runbook").press("N")
        screen.sees("Recent sessions").type("Half a thought").choose("demo")

    steps = [
        leave_for_the_demo,
        lambda screen: screen.sees("Press y to approve the plan").press("q"),
        lambda screen: screen.sees("Half a thought", "Earlier work").press("ctrl+q"),
    ]

    def run(app):
        screen = screens.keep(Screen(app, SMALL))
        steps.pop(0)(screen)
        screen.until(lambda: app.return_value).close()
        return app.return_value

    monkeypatch.setattr(Workbench, "run", run)
    monkeypatch.setattr(sys, "setswitchinterval", lambda _: None)
    start, target = (
        (launch.open_session, session) if from_session else (launch.open_repository, bench.root)
    )
    printed = start(target, {}, yes=False, trust=False)
    assert not steps and "The sample repository is" in printed
