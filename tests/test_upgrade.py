"""What users wrote for release 0.1 keeps working. `test_formats.py` opens what they stored."""

import json
import shutil
from pathlib import Path

import click
import pytest

from tests.support.bench import statuses
from tests.support.model import finish, plan, task, write
from tests.support.screen import SHORTCUTS
from workbench.cli import workbench
from workbench.ui.keys import Keymap

RELEASE = Path(__file__).parent / "fixtures/release-0.1"
COMMANDS, SCRIPT = (
    json.loads((RELEASE / f"{name}.json").read_text()) for name in ("commands", "script")
)


def fields(value, path=""):
    """The JSON type at each path in `value`."""
    match value:
        case dict():
            inner = (fields(item, f"{path}.{name}") for name, item in value.items())
            return {key: kind for found in inner for key, kind in found.items()}
        case list():
            inner = (fields(item, f"{path}[]") for item in value)
            return {path: "list"} | {key: kind for found in inner for key, kind in found.items()}
        case None:
            return {path: None}
    return {path: "number" if type(value) in (int, float) else type(value).__name__}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_still_has_its_options(name):
    command = workbench
    for word in name.split():
        command = command.get_command(click.Context(command), word)
    options = {flag: one for one in command.params for flag in (*one.opts, *one.secondary_opts)}

    for flag, takes in COMMANDS[name].items():
        assert options[flag].is_flag == (takes == "flag"), flag
        if isinstance(takes, list):
            assert set(takes) <= set(options[flag].type.choices), flag


def test_a_script_gets_the_same_statuses_and_fields_under_its_settings(bench, home):
    shutil.copy(RELEASE / "config.toml", home)
    bench.commit({"replies.yaml": (RELEASE / "replies.yaml").read_bytes()})

    for step in SCRIPT:
        result = bench.cli(*step["command"].split(), status=step["status"])
        now = fields(result.json) if step["fields"] else {}
        for path, kind in step["fields"].items():
            assert path in now, step["command"]
            assert None in (kind, now[path]) or kind == now[path], (step["command"], path)
    assert (bench.root / "hello.txt").read_text() == "Hello.\n"


@pytest.mark.parametrize("runbook", sorted(RELEASE.glob("runbooks/*")), ids=lambda path: path.stem)
def test_a_runbook_is_still_valid(bench, runbook):
    assert "is valid" in bench.cli("runbook", "check", runbook).out


def test_the_default_runbook_of_that_release_still_lands_work(bench, model):
    model.script = {
        "planner": [plan(task("a", "new.py"))],
        "coder:a": [write("new.py", "NEW = 1\n"), finish()],
    }
    assert statuses(bench.run("--runbook", RELEASE / "runbooks/feature.yaml")) == {"a": "landed"}
    assert not any(event["data"].get("parent") for event in bench.events("agent.briefed"))


def test_a_keys_file_that_names_every_action_still_loads(home):
    shutil.copy(RELEASE / "keys.toml", home)
    assert Keymap.load(SHORTCUTS).keys(SHORTCUTS["drop"]) == ("d",)
