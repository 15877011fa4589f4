"""A first result with no file edited: the model picker and the settings form."""

import tomllib

import pytest

from tests.support.local_server import listing, serving
from tests.support.model import prose
from tests.support.screen import SMALL, Screen
from tests.support.scripts import ONE_TASK
from workbench.config.options import OPTIONS
from workbench.ui.setting_fields import groups, label_of


@pytest.fixture
def server(bench, model, monkeypatch):
    """A user with no model set, and one local server."""
    monkeypatch.delenv("WORKBENCH_MODEL")
    monkeypatch.delenv("WORKBENCH_API_BASE")
    with serving(model, listing("tiny", "huge")) as address:
        monkeypatch.setenv("WORKBENCH_LOCAL_SERVERS", f"LM Studio={address}")
        yield address


@pytest.fixture
def picker(bench, screens, server):
    return lambda: screens.keep(Screen.at_home(bench.root, SMALL)).sees("LM Studio, at")


def saved(home):
    path = home / "config.toml"
    return tomllib.loads(path.read_text()) if path.exists() else {}


def row(screen, label):
    return next(line for line in screen.text.split("\n") if label in line)


@pytest.mark.thorough
def test_a_new_user_picks_a_model_and_gets_a_plan(bench, model, home, picker, server):
    model.script = ONE_TASK
    screen = picker().press("down", "enter").sees("model    local-huge")
    profile = {"model": "openai/huge", "api_base": f"{server}/v1"}
    assert saved(home) == {"model": "local-huge", "profiles": {"local-huge": profile}}
    screen.enter("Square by a power").sees("Run this plan?")
    assert [model.requests[agent][0]["model"] for agent in ("doctor", "planner")] == ["huge"] * 2
    assert bench.git("status", "--short") == ""
    assert "your config" in row(screen.press(",").sees("Save to"), "▌  Model")


def test_a_choice_beats_the_variable_until_the_app_closes(home, screens, server, monkeypatch):
    monkeypatch.setenv("WORKBENCH_MODEL", "openai/other")
    screen = screens.home().press("escape", "m").sees("LM Studio, at").press("enter")
    screen.sees("model    local-tiny", "WORKBENCH_MODEL", "(esc closes)")
    assert saved(home)["model"] == "local-tiny"


def test_profiles_providers_and_agents_are_listed(bench, home, screens, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-key")
    own = "[profiles.work]\nmodel = 'openai/big'\n[agents.mine]\ncommand = ['true']\n"
    (home / "config.toml").write_text(own)
    screen = screens.keep(Screen.at_home(bench.root))
    screen.sees("Your profiles", "with ANTHROPIC_API_KEY", "openai/tiny", "acp:mine", "more…")
    screen.type("mine").sees("acp:mine", without=["anthropic/", "openai/tiny"]).press("enter")
    assert screen.sees("model    acp:mine") and saved(home)["model"] == "acp:mine"


def test_a_model_that_fails_its_test_is_not_saved(model, home, picker):
    model.failures, model.script = [(401, {})], {"doctor": [prose("Hello.")]}
    screen = picker().press("enter").sees("✗ openai/tiny did not answer", "Scripted trouble")
    screen.press("enter").sees("Use it anyway?").press("space", "n").sees("called no tool")
    assert saved(home) == {}
    screen.sees(without=["anyway"]).press("enter").sees("anyway").press("y").sees("model    local")


@pytest.mark.thorough
def test_a_goal_with_no_model_asks_for_one_which_can_be_typed(model, picker):
    model.script = ONE_TASK
    screen = picker().press("escape").sees("No model is set").enter("Square by a power")
    screen.sees("LM Studio").enter(f"org/other {model.url}").sees("Run this plan?")
    assert model.requests["planner"][0]["model"] == "org/other"


def test_every_option_that_a_file_can_set_is_in_the_form(screens):
    names = [name for group in groups().values() for name in group]
    assert {name for name, option in OPTIONS.items() if option.file} <= set(names)
    screen = screens.home(size=SMALL).press("escape", ",").sees("Save to")
    for name in names:
        screen.sees(f"▌  {label_of(name)}").press("down")


def test_a_change_is_saved_where_the_form_says(bench, home, screens):
    screen = screens.home().press("escape", ",").sees("until you quit")
    assert "environment" in row(screen, "openai/scripted")
    screen.enter("untested").sees("[✓] on", "is saved in this window")
    assert (saved(home), screen.app.backend.flags["require_tests"]) == ({}, True)

    screen.press("ctrl+u", "ctrl+t").enter("sandbox").sees("require").press("down", "enter")
    assert "your config" in row(screen.sees("is saved in your config"), "require ▾")
    assert (saved(home), bench.git("status", "--short")) == ({"sandbox": "require"}, "")

    screen.click("the repository").sees("The repository cannot set it")
    screen.press("ctrl+r").sees("auto ▾")
    screen.press("ctrl+u").type("other checks").sees("in your checkout").press("enter").sees(
        "accept"
    )
    screen.type("lint a,b").press("ctrl+j").enter("true").sees("is saved in the repository")
    assert (saved(home), saved(bench.root / ".workbench")) == ({}, {"checks": ["lint a,b", "true"]})


def test_space_changes_nothing_and_a_hidden_value_is_pointed_out(bench, home, screens):
    bench.write({".workbench/config.toml": "jobs = 6\n"})
    screen = screens.home().press("escape", ",").sees("Save to").press("ctrl+t")
    screen.type("untested ").sees("[ ] off").press("ctrl+u").enter("parallel tasks").sees("accept")
    screen.enter("0").sees("✗").press("ctrl+u").enter("2").sees("comes from: the repository")
    assert saved(home) == {"jobs": 2}


def test_a_session_takes_a_change_that_is_saved_for_later_ones_too(bench, model, home, screens):
    model.script = ONE_TASK
    bench.run("--max-calls", "50")
    screen = screens.session().press(",").sees("Save to", without=["Other checks"])
    assert "this session" in row(screen, "Model calls")
    screen.press("ctrl+t").enter("budget").sees("accept").enter("7").sees("of $7", "is saved in")
    assert saved(home) == {"budget": 7} and "your config" in row(screen, "▌  Budget")
