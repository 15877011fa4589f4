"""What a hosted agent is started with, and what is recorded of its reports."""

import pytest

from tests.support.bench import needs_sandbox, statuses
from tests.support.guest import LANDED, POWERED
from workbench.agents.external import ExternalPrograms, HostedAgent

pytestmark = pytest.mark.thorough

OPTIONS = {"mode": ["auto", "default"], "model": ["small", "big"], "thought_level": ["low", "high"]}


@pytest.mark.smoke
def test_its_model_mode_and_effort_are_set(bench, guest):
    settings = 'model = "big"\n[profiles.deep]\nmodel = "acp:claude"\neffort = "high"'
    settings += '\n[models]\ncoder = "deep"'
    guest.play({"options": OPTIONS}, name="claude", roles=(), settings=settings)
    bench.run()
    assert guest.noted("chosen") == ["big", "default", "high"]


def test_a_mode_is_set_the_older_way_and_a_missing_effort_is_only_noted(bench, guest):
    guest.play({"modes": ["yolo", "careful"]}, settings='mode = "careful"')
    assert statuses(bench.run("--effort", "high")) == LANDED

    assert guest.noted("chosen") == ["careful"]
    assert "effort of acp:guest cannot be set to 'high'" in str(bench.events("session.noted"))


def test_a_model_that_it_does_not_offer_fails_the_task(bench, guest):
    guest.play({"options": OPTIONS}, settings='model = "huge"')
    failure = bench.run(status=1)["tasks"][0]["failure"]
    assert all(word in failure for word in ("'huge'", "small", "big")) and not guest.noted("prompt")


@pytest.mark.parametrize(
    ("sandbox", "mode"),
    [pytest.param("require", "agent-full-access", marks=needs_sandbox), ("off", "")],
)
def test_codex_loses_its_own_sandbox_only_inside_ours(bench, guest, sandbox, mode):
    guest.play({"coder:a": [[["shell", "printf %s $INITIAL_AGENT_MODE"]]]}, name="codex")
    bench.run("--sandbox", sandbox)
    assert guest.noted("output") == [mode]


def test_gemini_is_offered_no_reads_and_keeps_its_variables_beside_the_users(bench, guest):
    probe = ["shell", "echo $GEMINI_CLI_TRUST_WORKSPACE $MINE"]
    guest.play({"coder:a": [[probe]]}, name="gemini", settings='env = {MINE = "mine"}')
    bench.run()
    assert guest.noted("may_read") == [False] and guest.noted("output") == ["true mine\n"]


@pytest.mark.parametrize("is_logged_in", [False, True])
def test_a_key_is_used_only_if_there_is_no_login(bench, guest, monkeypatch, is_logged_in):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    guest.play({"coder:a": [[POWERED]]}, name="codex")
    if not is_logged_in:
        (guest.folder / "logged-out").touch()

    assert statuses(bench.run()) == LANDED
    assert guest.noted("login") == ([] if is_logged_in else ["api-key"])


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode"])
def test_a_login_hint_names_the_program_that_is_installed(name):
    preset = ExternalPrograms().configured(name)
    assert preset.login.split()[0] == preset.command[0]


def test_its_folder_follows_the_variable_that_moves_it(visible_home, monkeypatch):
    def folders(**env):
        programs = ExternalPrograms({"codex": HostedAgent(env=env)})
        return programs.configured("acp:codex").folder_paths()

    monkeypatch.delenv("CODEX_HOME", raising=False)
    assert folders() == [visible_home / ".codex"]
    monkeypatch.setenv("CODEX_HOME", str(visible_home / "moved"))
    assert folders() == [visible_home / "moved"]
    assert folders(CODEX_HOME="$HOME/own") == [visible_home / "own"]


def test_a_commands_output_is_logged_from_its_pieces(bench, guest):
    guest.play({"coder:a": [[["report", "make", "Building.\n", "Built.\n"]]]})
    bench.run()
    result = bench.events("tool.finished", agent="coder:a")[0]["data"]["result"]
    assert result == "Building.\nBuilt.\n"


@pytest.mark.parametrize(
    "reported",
    [
        {"input_tokens": 1000, "output_tokens": 50, "thought_tokens": 20},
        {
            "input_tokens": 300,
            "cached_write_tokens": 100,
            "output_tokens": 50,
            "thought_tokens": 20,
        },
        {"input_tokens": 400, "output_tokens": 30, "thought_tokens": 20},
    ],
    ids=["all included", "cache apart", "cache and thoughts apart"],
)
def test_tokens_are_counted_once_however_they_are_reported(bench, guest, reported):
    guest.play({"usage": reported | {"total_tokens": 1050, "cached_read_tokens": 600}})
    bench.run()
    usage = bench.events("turn.ended")[0]["data"]["usage"]
    assert [usage[f"{kind}_tokens"] for kind in ("input", "cached", "output")] == [1000, 600, 50]


def test_a_count_of_tokens_that_makes_no_sense_does_not_fail_the_turn(bench, guest):
    guest.play({"usage": {"total_tokens": "many", "input_tokens": -1, "output_tokens": 5}})
    bench.run()
    ended = bench.events("turn.ended")[0]["data"]
    assert (ended["reason"], ended["usage"]["output_tokens"]) == ("end_turn", 0)
