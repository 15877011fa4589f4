"""The editor pane, in which unsaved text is never lost."""

import pytest

from tests.support.bench import needs_sandbox
from tests.support.scripts import ONE_TASK

pytestmark = pytest.mark.thorough

PATH = ".workbench/runbooks/mine.yaml"
RUNBOOK = "name: mine\nstages:\n  greet:\n    run: echo hello\n"


@pytest.fixture
def editor(bench, screens):
    bench.commit({PATH: RUNBOOK})

    def open_it():
        return screens.home(runbook="mine").choose("runbook").sees("mine.yaml", "● greet")

    return open_it


@needs_sandbox
def test_problems_completion_the_graph_saving_and_running(bench, editor):
    screen = editor().press(*["down"] * 3, "end", "enter").type("on_f").sees("on_fail:")
    screen.press("tab").type("nowhere").sees("✗ 1 problem", "✗ 5:14", "● not saved")
    screen.press("ctrl+r").sees("Fix that first.")
    screen.press(*["backspace"] * 7).type("gr").press("tab").sees("✓ valid", "on failure: greet")
    assert (bench.root / PATH).read_text() == RUNBOOK

    screen.press("ctrl+r").sees("Enter starts a session with mine.yaml")
    assert (bench.root / PATH).read_text() == f"{RUNBOOK}    on_fail: greet\n"
    screen.enter().sees("✓ done")
    assert bench.events("command.finished")[0]["data"]["command"] == "echo hello"


@pytest.mark.smoke
def test_unsaved_text_outlives_the_app_and_a_change_on_disk(bench, editor):
    first = editor()
    bench.write({PATH: RUNBOOK.replace("hello", "there")})
    first.sees("echo there").press("ctrl+home", "up", "home").enter("# my note").sees("● not saved")
    assert "mine.yaml are not saved" in first.press("ctrl+q").close()

    screen = editor().sees("# my note", "● not saved")
    bench.write({PATH: (theirs := RUNBOOK.replace("hello", "theirs"))})
    screen.sees("! changed on disk too", "# my note")
    screen.press("ctrl+s").sees("Changed on disk").press("n").sees(without=["Changed on"])
    assert (bench.root / PATH).read_text() == theirs
    screen.press("ctrl+l").sees("Discard the unsaved").press("y").sees(
        "echo theirs", without=["my note"]
    )
    screen.press("ctrl+z").sees("# my note").press("ctrl+s").sees("Saved mine.yaml")
    assert "# my note" in (bench.root / PATH).read_text()


def test_a_session_s_editor_makes_and_opens_runbooks(bench, model, screens, monkeypatch):
    model.script = ONE_TASK
    bench.run("--break", "tool=edit_file", status=3)
    screen = screens.session().press("6").sees("built in", "◀ a")
    screen.press("ctrl+n").click("bugfix").sees("Name of").enter("../out").sees("✗")
    screen.press("ctrl+u").enter("hunt").sees("hunt.yaml", "name: hunt")
    monkeypatch.setenv("VISUAL", "sed -i.old 1s/^/#edited-outside\\\\n/")
    screen.press("enter", "ctrl+g").sees("#edited-outside", "● not saved")
    screen.press("ctrl+o").click("quick ").sees("quick.yaml")
    screen.press("ctrl+o").click("hunt ").sees("#edited-outside")
