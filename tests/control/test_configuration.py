"""Finding models, and reading and saving settings."""

import tomllib
from datetime import date

import pytest

from tests.support.local_server import listing, serving
from tests.support.model import prose
from workbench import Configuration, ModelChoice, Project, WorkbenchError
from workbench.config.discovery import local_servers
from workbench.models.catalog import listed_models

_WRITTEN = """\
# My settings
budget = 5.00  # for a day

# For the big jobs
[profiles.big]
model = 'openai/big'
"""


@pytest.fixture
def configuration(bench):
    return Configuration(Project.open(bench.root))


def test_each_setting_names_its_source(bench, home, configuration):
    (home / "config.toml").write_text('jobs = 2\nbudget = 3\nmodel = "a/b"\nmax_calls = 9\n')
    bench.commit({".workbench/config.toml": "jobs = 6\n", "Makefile": "test:\n\ttrue\n"})
    settings = configuration.settings(max_calls=7)
    expected = {
        "jobs": (6, "repository"),
        "budget": (3, "user"),
        "model": ("openai/scripted", "environment"),
        "max_calls": (7, "session"),
        "sandbox": ("auto", "default"),
    }
    assert {name: (settings[name].value, settings[name].source) for name in expected} == expected
    started = Project.open(bench.root).start("Go", max_calls=7).state().settings
    assert all(getattr(started, name) == settings[name].value for name in [*expected, "test"])
    assert settings["test"].source == "detected"


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_saving_keeps_the_rest_of_the_file(home, configuration, ending, encoding):
    (path := home / "config.toml").write_bytes(_WRITTEN.replace("\n", ending).encode(encoding))
    configuration.save("budget", 7.5)
    configuration.save("checks", ["ruff check ."])
    after = _WRITTEN.replace("5.00  # for a day", '7.5  # for a day\nchecks = ["ruff check ."]')
    assert path.read_bytes() == after.replace("\n", ending).encode(encoding)
    configuration.save("checks", None)
    assert path.read_text(encoding) == _WRITTEN.replace("5.00", "7.5")


@pytest.mark.parametrize(
    "before",
    [
        "",
        "# Only a comment",
        "jobs = 2",
        "# About the roles\n[models]\ncoder = 'a/b' # quick\nplanner = 'a/c'\n",
        "models.coder = 'a/b'\nprofiles.old.model = 'a/b'\njobs = 2\n",
        "models = {coder = 'a/b'}\nprofiles = {old = {model = 'a/b'}}\n",
        "[profiles.old]\nmodel = 'a/b'\n[models]\n[profiles.older]\nmodel = 'a/c'\n",
        'test = """\n[x]\n# y"""\n[models]\n',
    ],
)
def test_any_layout_takes_new_values(home, configuration, before):
    (path := home / "config.toml").write_text(before)
    profile = {"model": "openai/x", "api_base": "http://example.invalid/v1"}
    name = configuration.add_model(ModelChoice(**profile))
    configuration.save("model", name)
    configuration.save("models", roles := {"coder": "a/b", "tester": name})
    old = tomllib.loads(before)
    new = {"model": name, "models": roles, "profiles": old.get("profiles", {}) | {name: profile}}
    assert tomllib.loads(path.read_text()) == old | new
    assert path.read_text().count("#") == before.count("#")


@pytest.mark.parametrize(
    ("name", "value", "to", "words"),
    [
        ("budget", "lots", "user", "not a valid value"),
        ("budgit", 1, "user", "Did you mean 'budget'"),
        ("model", "a/b", "repository", "cannot set 'model'"),
        ("inputs", {}, "user", "as a flag"),
        ("api_base", "http://me:secret@example.invalid", "user", "password"),
        ("runbook", "nonesuch", "repository", "nonesuch"),
    ],
)
def test_a_bad_value_writes_nothing(configuration, name, value, to, words):
    with pytest.raises(WorkbenchError, match=words):
        configuration.save(name, value, to=to)
    assert not configuration.path(to).exists()


def test_validating_an_unknown_setting_suggests_a_name(configuration):
    with pytest.raises(WorkbenchError, match="Did you mean 'jobs'"):
        configuration.validate("job", 2)


def test_a_flag_and_a_setting_explain_an_invalid_value_alike(configuration):
    with pytest.raises(WorkbenchError) as as_flag:
        configuration.settings(test="a\0b")
    with pytest.raises(WorkbenchError) as as_setting:
        configuration.validate("test", "a\0b")
    assert as_flag.value.hint == as_setting.value.hint == "Write text with no NUL."


def test_a_broken_file_and_a_link_out_of_the_repository_are_left(bench, home, configuration):
    (path := home / "config.toml").write_text("jobs = = 2\n")
    with pytest.raises(WorkbenchError, match=r"config\.toml:1"):
        configuration.save("jobs", 3)
    (bench.root / ".workbench").symlink_to(home)
    with pytest.raises(WorkbenchError, match="leaves the repository"):
        configuration.save("jobs", 3, to="repository")
    assert path.read_text() == "jobs = = 2\n"


def test_a_provider_is_listed_if_it_has_a_key_and_no_model_is_retired(configuration, monkeypatch):
    assert not [one for one in configuration.models() if "/" in one.model]
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-key")
    offered = {one.model for one in configuration.models() if "/" in one.model}
    listed, today = listed_models("openai"), date.today().isoformat()
    retired = {name for name in listed if listed[name].get("deprecation_date", "9") <= today}
    assert offered and retired and offered <= listed.keys() - retired


def test_servers_are_asked_and_what_is_no_list_is_ignored(configuration, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-key")
    with (
        serving(model, {"/api/tags": {"models": [{"name": "qwen3:8b"}]}}) as ollama,
        serving(model, listing("tiny", "text-embedding-3")) as vllm,
        serving(model, {"/v1/models": "<html>"}) as page,
        serving(model, {"/v1/models": {"data": [{"id": 3}, None]}}) as odd,
    ):
        servers = {"Ollama": ollama, "vLLM": f"{vllm}/v1/", "a": page, "b": odd, "c": "nonsense"}
        found = [one for one in configuration.models(servers) if one.api_base]
        assert [(one.model, one.api_base) for one in found] == [
            ("ollama_chat/qwen3:8b", ollama),
            ("openai/tiny", f"{vllm}/v1"),
        ]
        assert configuration.try_model(found[1]).status == "ok"
    assert model.keys == {None}
    assert [configuration.add_model(one) for one in found * 2] == [
        "local-qwen3-8b",
        "local-tiny",
    ] * 2


def test_variables_say_where_the_servers_are(monkeypatch):
    """This only computes addresses."""
    assert local_servers() == {}
    for name in ("WORKBENCH_LOCAL_SERVERS", "OLLAMA_API_BASE", "LM_STUDIO_API_BASE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OLLAMA_HOST", "0.0.0.0")
    monkeypatch.setenv("LLAMA_ARG_PORT", "9000")
    monkeypatch.setenv("HOSTED_VLLM_API_BASE", "https://example.invalid/v1")
    assert local_servers() == {
        "Ollama": "http://127.0.0.1:11434",
        "LM Studio": "http://127.0.0.1:1234",
        "llama.cpp": "http://127.0.0.1:9000",
        "vLLM": "https://example.invalid/v1",
    }


def test_only_installed_agents_are_listed_and_none_is_called(home, configuration):
    agents = "[agents.here]\ncommand = ['true']\n[agents.gone]\ncommand = ['no-such-program']\n"
    (home / "config.toml").write_text(agents)
    found = {one.model: one for one in configuration.models()}
    assert "acp:gone" not in found
    assert "not called" in configuration.try_model(found["acp:here"]).message


def test_a_test_call_says_what_is_wrong(home, configuration, model):
    profile = f"[profiles.mine]\nmodel = 'openai/tiny'\napi_base = '{model.url}'\n"
    (home / "config.toml").write_text(profile)
    choice = configuration.models()[0]
    model.failures, model.script = [(401, {})], {"doctor": [prose("Hello.")]}
    assert [configuration.try_model(choice).status for _ in "12"] == ["problem", "warning"]
    assert model.requests["doctor"][0]["model"] == "tiny"
