"""Settings: the two config files, the environment and the flags."""

import re
from pathlib import Path

import pytest

from tests.support.runbooks import install
from workbench.config.detect import RepositoryFacts
from workbench.config.files import repository_config, user_config
from workbench.config.resolve import load_validated_settings, revised_settings
from workbench.errors import WorkbenchError
from workbench.workspace.repository import Repository

CONFIG = ".workbench/config.toml"
TEXT = '# Größe\ntest = "make tëst"\njobs = 2\n\n[models]\ncoder = "openai/small"\n'
MANUAL = (Path(__file__).parents[2] / "docs/reference/settings.md").read_text("utf-8")


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / CONFIG).parent.mkdir(exist_ok=True)
        (tmp_path / CONFIG).write_bytes(content.encode() if isinstance(content, str) else content)
        return repository_config(tmp_path)

    return read


@pytest.fixture
def setup(bench, home):
    def setup(user="", repository="", **flags):
        bench.write({home / "config.toml": user, CONFIG: repository})
        found = Repository.around(bench.root)
        return load_validated_settings(found, RepositoryFacts(found, found.head()), flags)

    return setup


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_way_a_file_was_saved_makes_no_difference(read, encoding, ending):
    wanted = {"test": "make tëst", "jobs": 2, "models": {"coder": "openai/small"}}
    assert read(TEXT.replace("\n", ending).encode(encoding)) == wanted


def test_one_entry_needs_no_list(read):
    config = read('checks = "make lint"\nprotected = "db/"')
    assert (config["checks"], config["protected"]) == (("make lint",), ("db/",))


MISTAKES = [
    ('test = "a"\ntest-timeout = 5', "2:1", "Did you mean 'test_timeout'?"),
    ('jobs = "2"', "1:1", "a whole number with no quotes, not '2'"),
    ("jobs = 0", "1:1", "greater than or equal to 1"),
    ("jobs = true", "1:1", "a whole number"),
    ('test_timeout = "5m"', "1:1", "no quotes or unit"),
    ("test_timeout = inf", "1:1", "finite"),
    ("test_timeout = 5\ntest = true", "2:1", "text in quotes"),
    ('test = "a\\u0000"', "1:1", "no NUL"),
    ("checks = 1.5", "1:1", "a list"),
    ('models = "openai/a"', "1:1", "a table"),
    ('[models]\ncoder = "a"\njobs = 2', "3:1", "Below [models], 'jobs' is part of that table"),
    ('protected = ["./db/"]', "1:1", "matches nothing"),
    ("protected = ['db\\old']", "1:1", "on Windows too"),
    ('shared = ["!"]', "1:1", "is not a valid pattern"),
    ('jobs = 1\napi_base = "http://localhost/v1"', "2:1", "Only you can set 'api_base'"),
    ('sandbox = "off"', "1:1", "Only you can set 'sandbox'"),
    ("test = pytest", "1:8", "Text needs quotes"),
    ("test: pytest", "1:5", 'with "="'),
    ("test = “pytest”", "1:8", "Curly quotes"),
    ('test =\xa0"pytest"', "1:7", "no-break"),
    ('test = "grep \\d"', "1:16", "Use single quotes"),
    ('test = "pytest', "1:1", "Unterminated string"),
    ("jobs = 1\njobs = 2\n", "2:9", "set twice"),
    ("[models]\n[models]\n", "2:8", "declared twice"),
    ("```toml\njobs = 1\n```\n", "1:1", "Markdown fence"),
    (TEXT.encode("latin-1"), "1:5", "Save the file as UTF-8"),
    ("checks = " + "[" * 5000, "1:30", "nested too deeply"),
    ("#" * 300_000, "1:1", "over 256 KB"),
]


@pytest.mark.parametrize(("content", "place", "said"), MISTAKES, ids=[row[2] for row in MISTAKES])
def test_a_mistake_is_named_with_its_place(read, content, place, said):
    with pytest.raises(WorkbenchError) as refused:
        read(content)
    assert f"config.toml:{place}: " in str(refused.value)
    assert said in str(refused.value)


def test_every_mistake_is_reported_in_order(home):
    (home / "config.toml").write_text('modle = "a"\nsandbox = "none"\nbudget = -1\n')
    with pytest.raises(WorkbenchError) as refused:
        user_config()
    assert re.findall(r"config.toml:(\d):1", str(refused.value)) == ["1", "2", "3"]
    assert "'auto', 'require' or 'off'" in str(refused.value)


def test_a_mistake_stops_a_run_before_anything_is_made(bench):
    bench.write({CONFIG: "job = 2\n"})
    assert bench.cli("run", "Improve it", status=2).err.startswith(f"{CONFIG}:1:1: ")
    assert bench.json("sessions") == []


def test_flags_beat_the_repository_which_beats_the_user(setup):
    assert setup().settings.jobs == 4
    assert setup("jobs = 1").settings.jobs == 1
    assert setup("jobs = 1", "jobs = 2").settings.jobs == 2
    assert setup("jobs = 1", "jobs = 2", jobs=3).settings.jobs == 3
    assert setup("checks = 'a'", "checks = 'b'").settings.checks == ("b",)


def test_flags_beat_the_environment_which_beats_the_user(setup, model, monkeypatch):
    user = "model = 'openai/mine'\napi_base = 'http://localhost/mine'"

    def chosen(**flags):
        settings = setup(user, **flags).settings
        return settings.model, settings.api_base

    assert chosen(model="openai/flag") == ("openai/flag", model.url)
    assert chosen(api_base="http://localhost/flag") == ("openai/scripted", "http://localhost/flag")
    monkeypatch.setenv("WORKBENCH_MODEL", "")
    monkeypatch.delenv("WORKBENCH_API_BASE")
    assert chosen() == ("openai/mine", "http://localhost/mine")


def test_commands_take_turns_with_ports_unless_the_user_says_otherwise(setup):
    assert setup(repository="ports = []").settings.command_jobs == 4
    assert setup(repository="ports = [5432]").settings.command_jobs == 1
    assert setup("command_jobs = 3", "ports = [5432]").settings.command_jobs == 3


def test_a_roles_model_beats_the_flag_at_the_start_but_not_later(bench, setup):
    user, repository = "[models]\ncoder = 'a'\ntester = 'b'", "[models]\ncoder = 'c'"
    started = setup(user, repository, model="flag")
    resumed = revised_settings(
        Repository.around(bench.root), started.settings, started.loaded.runbook, {"model": "later"}
    )

    roles = ("planner", "tester", "coder")
    assert [started.settings.model_for(role) for role in roles] == ["flag", "b", "c"]
    assert [resumed.model_for(role) for role in roles] == ["later"] * 3


def test_resuming_changes_only_what_is_given_and_never_the_runbook(bench, setup):
    started = setup(jobs=2, budget=5.0)
    settings, runbook = started.settings, started.loaded.runbook
    assert revised_settings(
        Repository.around(bench.root), settings, runbook, {"jobs": 3}
    ) == settings.model_copy(update={"jobs": 3})
    with pytest.raises(WorkbenchError, match="keeps the runbook"):
        revised_settings(Repository.around(bench.root), settings, runbook, {"runbook": "quick"})


def test_the_runbook_is_chosen_in_the_same_order(bench, setup):
    bench.write({"ci/ours.yaml": "name: ours\nstages: {one: {}}\n"})
    user, repository = "runbook = 'quick'", "runbook = 'ci/ours.yaml'"
    chosen = [
        setup(),
        setup(user),
        setup(user, repository),
        setup(user, repository, runbook="bugfix"),
    ]
    assert [one.loaded.runbook.name for one in chosen] == ["feature", "quick", "ours", "bugfix"]


def test_a_test_command_is_detected_unless_one_is_given_or_turned_off(bench, setup):
    bench.commit({"go.mod": ""})
    assert setup().settings.test == "go test ./..."
    assert setup(repository="test = 'make'").settings.test == "make"
    assert setup(repository="test = ''").settings.test is None
    assert setup(repository="test = 'make'", test="").settings.test is None


def test_what_the_repository_supplies_is_marked_as_needing_trust(bench, setup):
    bench.commit({"go.mod": ""})
    install(bench, "stages: {one: {run: a, checks: [{fails: b}, {fails: tests}]}}")
    commands = "setup = 's'\ntest = 't'\nchecks = ['c']"

    assert setup().settings.from_repository == ("go test ./...",)
    assert setup(user=commands).settings.from_repository == ()
    assert setup(repository=commands).settings.from_repository == ("s", "t", "c")
    assert setup(runbook="book", test="mine").settings.from_repository == ("a", "b")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"runbook": "book"}, "`--set note=VALUE`"),
        ({"runbook": "book", "inputs": {"notes": "x"}}, "Did you mean 'note'?"),
        ({"require_tests": True, "test": ""}, "there is no test command"),
        ({"api_base": "localhost:8000"}, "is not an address"),
        ({"api_base": "http://me:secret@localhost/v1"}, "cannot hold a password"),
        ({"breakpoints": ("stage=cdoe",)}, "Did you mean 'code'?"),
    ],
)
def test_settings_that_cannot_work_are_refused(bench, setup, flags, said):
    install(bench, "inputs: {note: null}\nstages: {one: {}}")
    with pytest.raises(WorkbenchError, match=re.escape(said)):
        setup(**flags)


def test_each_role_of_the_runbook_needs_a_model(setup, monkeypatch):
    monkeypatch.delenv("WORKBENCH_MODEL")
    models = "[models]\ncoder = 'a'"
    assert setup(models, runbook="quick").settings.model_for("coder") == "a"
    with pytest.raises(WorkbenchError, match="No model is set for the planner"):
        setup(models)


def test_the_manual_has_every_run_flag(bench):
    flags = set(re.findall(r"^  (--[a-z-]+)", bench.cli("run", "--help").out, re.MULTILINE))
    assert "--jobs" in flags
    assert [flag for flag in flags if f"`{flag}" not in MANUAL] == []


def test_the_manuals_examples_work_together(setup, monkeypatch):
    monkeypatch.delenv("WORKBENCH_MODEL")
    repository, user = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    settings = setup(user, repository).settings
    assert settings.is_protected("migrations/0001.sql")
    assert settings.model_for("planner") != settings.model_for("coder")
