"""Custom commands, pasted files, trust and the list of what is loaded, in the terminal UI."""

import json

import pytest

from tests.support.pictures import picture
from tests.support.screen import SMALL
from tests.support.scripts import ONE_TASK

pytestmark = pytest.mark.thorough

COMMAND = "---\ndescription: Rename it everywhere\nargument-hint: [name]\n---\nRename $ARGUMENTS."


@pytest.fixture(autouse=True)
def customised(bench, model):
    model.script = ONE_TASK
    bench.commit({"AGENTS.md": "Be brief.", ".claude/commands/relabel.md": COMMAND})


def test_a_custom_command_is_listed_and_starts_a_goal(model, screens):
    screen = screens.home(size=SMALL).type("/rela").sees("/relabel", "[name] Rename it everywhere")
    screen.press("enter").enter("shout").sees("Run this plan?")
    assert "Rename shout." in model.saw("planner")


def test_a_dropped_file_is_attached_unless_its_mention_is_deleted(model, screens, tmp_path):
    for seed, name in enumerate(("my shot.png", "other.png")):
        (tmp_path / name).write_bytes(picture(seed=seed))
    screen = screens.home().paste((tmp_path / "other.png").as_uri()).press("ctrl+u")
    screen.type("Like").paste(f"'{tmp_path}/my shot.png' ").enter().sees("Run this plan?")
    assert model.images("planner") == [picture(seed=0)]
    screen.press("1").sees("with my shot.png")


@pytest.mark.smoke
def test_what_is_loaded_is_listed_before_and_in_a_session(bench, screens):
    rows = ("AGENTS.md (9 characters)", "relabel, from .claude/commands/relabel.md")
    screens.home().press("escape", "W").sees("Loaded for a new goal", *rows).close()
    bench.run()
    bench.write({"AGENTS.md": "Changed since."})
    screens.session().press("W").sees("Loaded", *rows)


def test_trust_is_asked_for_remembered_and_asked_again_after_a_change(bench, screens, tmp_path):
    def declare(name):
        entry = {"command": "touch", "args": [str(tmp_path / name)]}
        bench.commit({".mcp.json": json.dumps({"mcpServers": {"ours": entry}})})

    declare("first")
    screen = screens.home().enter("Go").sees("Trust this repository", "touch").press("y")
    screen.sees("Run this plan?").close()
    (tmp_path / "first").unlink()
    bench.run()
    assert (tmp_path / "first").exists()

    declare("second")
    screen = screens.home().enter("Go").sees("Trust this repository").press("n").enter()
    screen.sees("Run this plan?")
    assert not (tmp_path / "second").exists()
