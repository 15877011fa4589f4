"""Auditing, exporting and forgetting a session, and browsing a bundle."""

import pytest

from tests.support.model import call
from tests.support.screen import LARGE, SHORTCUTS, SMALL, Screen
from tests.support.scripts import ONE_TASK
from workbench.control.recording import Bundle
from workbench.ui.keys import Need
from workbench.ui.launch import in_recording

pytestmark = pytest.mark.thorough

_FORMS = [
    ("A web page", ".html", "<html"),
    ("A pull request", ".md", "Do a"),
    ("An ATIF", ".atif.json", '"schema_version"'),
    ("An OpenTelemetry", ".otlp.json", '"resourceSpans"'),
]


@pytest.fixture
def session(bench, model):
    model.script = ONE_TASK
    return bench.run()["session"]


def test_verify_export_settings_and_delete(bench, screens, session, visible_home):
    screen = screens.session().press("V").sees("✓ Verified", "1 of 1 landing tested")
    screen.press("escape").sees(without=["Verified"]).click("^p palette").sees("Actions")
    screen.type("export").click("Write a bundle").sees("A web page")
    screen.press("enter").sees("Export to").enter("shapes.py").sees("exists already")
    screen.press("ctrl+u").enter("audit.zip").sees("Wrote audit.zip")
    assert bench.json("replay", "audit.zip")["ok"]
    for form, ending, sign in _FORMS:
        screen.press("X").click(form).sees("Export to").press("enter")
        screen.sees("Wrote", without=["Export to"]).press("escape").sees(without=["Wrote"])
        assert sign in (visible_home / f"{session}{ending}").read_text("utf-8")

    screen.press(",").click("Budget").sees("accept").enter("lots").sees("✗")
    screen.press("ctrl+u").enter("7").sees("of $7", without=["accept"]).press("escape")
    screen.choose("gc").sees("Removed")
    screen.choose("delete").sees(f"Delete session {session}?").press("y")
    screen.sees("What should be done?", f"Deleted {session}.")
    assert bench.json("sessions") == []


def test_work_is_staged_and_then_reverted(bench, screens, session):
    screen = screens.session(size=SMALL).press("A").click("Only stage").sees("Staged 1 file.")
    assert bench.git("status", "--short") == "M  shapes.py"
    assert bench.git("rev-list", "--count", "HEAD") == "1"
    screen.press("d").sees("No task is selected.")
    screen.press("]", "d").sees("Land a tested revert of 'Do a'?").press("y")
    screen.sees("✓ revert-a", "✓ done")
    assert "side * side" in bench.landed("shapes.py")


@pytest.mark.smoke
def test_a_proposal_is_shown_whole_and_written_only_after_a_yes(bench, model, screens):
    lesson = {"stage": "test", "check": f"true {'padding ' * 70}&& the-very-end"}
    proposal = call("propose_lessons", lessons=[lesson]).after("typed")
    model.script = ONE_TASK | {"learner": [proposal]}
    bench.run("--break", "tool=edit_file", status=3)
    bench.cli("say", "last", "Mind the style.", "--agent", "coder:a")
    screen, path = screens.session(), bench.root / ".workbench/runbooks/feature.yaml"
    screen.press("I").sees("Asking the model").type("iy")
    model.release("typed")
    screen.sees("Write this to .workbench/runbooks/feature.yaml?", "the-very-end")
    assert not path.exists()
    screen.press("y").sees("Saved feature.yaml")
    assert lesson["check"] in path.read_text()


def test_a_draft_waits_while_another_screen_is_up(screens, session):
    screen = screens.session().type("ghalf a thought").press("escape").sees("q detach")
    screen.press("N").sees("Recent sessions", without=["half a thought"])
    screen.click(session).sees("half a thought", "New goal")


def test_a_bundle_can_be_browsed_and_not_changed(bench, screens, session, tmp_path):
    bench.cli("export", session, "-o", bundle := tmp_path / "audit.zip")
    with Bundle.open(bundle) as opened:
        screen = (
            screens.keep(Screen(in_recording(opened, {}), LARGE))
            .sees("read-only", "+1 −1")
            .resize(*SMALL)
        )
        screen.press("2", "]").sees("as it landed", "side**2").enter("/side**2").sees(
            without=["Search"]
        )
        screen.press("w").sees("THE PAST").press("6").sees("The session's copy", "on_fail")
        screen.press("V").sees("✓ Verified").press("escape").sees(without=["Verified"])
        for action in SHORTCUTS.values():
            if Need.REPOSITORY in action.needs and action.default_keys:
                screen.press(SHORTCUTS[action.view or "chat"].default_keys[0], "escape")
                screen.sees(without=["bundle is read-only"]).press(action.default_keys[0]).sees(
                    "bundle is read-only"
                )
        assert screen.engines == []
        screen.close()
