"""The manual's tables of settings, keys, variables and presets agree with the code."""

import json
import os
import re
import shlex
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from workbench.agents.external import PRESETS, HostedAgent, McpServer
from workbench.config.detect import RepositoryFacts
from workbench.config.files import repository_config, user_config
from workbench.config.options import FLAGS, OPTIONS
from workbench.config.resolve import load_settings, load_validated_settings
from workbench.errors import WorkbenchError
from workbench.events.profiles import Effort, Price, Profile
from workbench.events.settings import Settings
from workbench.models.model import Model
from workbench.runbooks import library
from workbench.workspace.credentials import credential_paths
from workbench.workspace.repository import Repository

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
SETTINGS, MODELS = "reference/settings.md", "reference/models.md"
HOSTED, MCP = "guides/hosted-agents.md", "guides/mcp.md"
REPOSITORY_KEYS = (SETTINGS, "The repository's config.toml")
USER_KEYS = (SETTINGS, "Your own config.toml")
PROFILE_KEYS = (MODELS, "Profile keys")
AGENT_KEYS = (HOSTED, "Add an agent or change a preset")
SERVER_KEYS = (MCP, "Add a server")
WITH_EXAMPLES = (SETTINGS, HOSTED, MCP, "guides/models.md", "guides/environments.md")

VARIABLE = r"\b_?WORKBENCH_[A-Z_]+"
INTERNAL = ("WORKBENCH_BRIDGE", "WORKBENCH_REPORTS")
"""The prefixes of the variables that workbench passes only to its own child programs."""


def read(page):
    return (DOCS / page).read_text("utf-8")


def section(page, heading):
    return read(page).split(f"\n## {heading}\n")[1].split("\n## ")[0]


def table(page, heading):
    """Map each name in the first column of a section's first table to the row's other cells."""
    rows = re.search(r"^\|---.*\n((?:\|.*\n)+)", section(page, heading), re.MULTILINE)[1]
    found = {}
    for row in rows.splitlines():
        first, *cells = (cell.strip() for cell in re.split(r"(?<!\\)\|", row)[1:-1])
        found |= dict.fromkeys(re.findall(r"`\[?([\w:-]+)[^`]*`", first), cells)
    return found


def flag_of(name):
    return FLAGS[name].flag or f"--{name.replace('_', '-')}"


def keys_for(file):
    return {name for name, option in OPTIONS.items() if option.file == file}


def states(cell, default):
    """Return whether a cell of a Default column describes `default`."""
    if isinstance(default, bool):
        return cell in (f"`{json.dumps(default)}`", "on" if default else "off")
    if not default:
        return re.fullmatch(r"none|required|the [\w']+|\[detected\].*|see .*|`--[\w-]+`", cell)
    if isinstance(default, tuple):
        return cell == ", ".join(f"`{item}`" for item in default)
    return cell.strip('`"') == str(default)


def wrong_defaults(rows, defaults):
    return {
        name: (cells[0], defaults[name])
        for name, cells in rows.items()
        if not states(cells[0], defaults[name])
    }


def in_source(pattern):
    files = (ROOT / "workbench").rglob("*.py")
    found = {name for file in files for name in re.findall(pattern, file.read_text("utf-8"))}
    return {name for name in found if not name.startswith(INTERNAL)}


@pytest.mark.parametrize(
    ("place", "real"),
    [
        ((SETTINGS, "Flags"), set(map(flag_of, FLAGS))),
        (REPOSITORY_KEYS, keys_for("repository")),
        (USER_KEYS, keys_for("user") | {"profiles", "agents", "mcp"}),
        (PROFILE_KEYS, set(Profile.model_fields)),
        (AGENT_KEYS, set(HostedAgent.model_fields)),
        (SERVER_KEYS, set(McpServer.model_fields)),
    ],
    ids=["flags", "repository", "user", "profiles", "agents", "mcp"],
)
def test_a_table_lists_exactly_the_real_keys(place, real):
    assert set(table(*place)) == real


def test_the_defaults_of_flags_and_config_keys_are_the_real_ones():
    defaults = dict(Settings()) | {
        "runbook": library.DEFAULT,
        "include_uncommitted": False,
        "agents": {},
        "mcp": {},
    }
    keys = table(*REPOSITORY_KEYS) | table(*USER_KEYS)
    del keys["test_files"]
    patterns = section(*REPOSITORY_KEYS).split("By default, test files")[1]

    assert wrong_defaults(keys, defaults) == {}
    assert wrong_defaults(table(SETTINGS, "Flags"), {flag_of(n): defaults[n] for n in FLAGS}) == {}
    assert set(re.findall(r"`(.+?)`", patterns)) == set(defaults["test_files"])


@pytest.mark.parametrize(
    ("place", "defaults"),
    [
        (PROFILE_KEYS, dict(Profile(model=""), timeout=Model("openai/any").timeout)),
        (AGENT_KEYS, dict(HostedAgent())),
        (SERVER_KEYS, dict(McpServer.model_construct())),
    ],
    ids=["profiles", "agents", "mcp"],
)
def test_the_defaults_of_nested_tables_are_the_real_ones(place, defaults):
    assert wrong_defaults(table(*place), defaults) == {}


def test_the_values_that_a_profile_takes_are_the_real_ones():
    keys = table(*PROFILE_KEYS)
    levels = section(MODELS, "Reasoning effort").split(" take ")[1].split(".")[0]
    assert tuple(re.findall(r"`(\w+)`", levels)) == get_args(Effort)
    assert set(re.findall(r"`(\w+)`", keys["price"][1])) == set(Price.model_fields)
    assert f" {Model('ollama_chat/any').timeout} for Ollama" in keys["timeout"][1]


def test_the_variables_that_workbench_reads_are_exactly_those_listed(bench, monkeypatch):
    # Some names are computed, so a search of the source alone would miss them.
    asked, get = set(), os.environ.get
    monkeypatch.setattr(os.environ, "get", lambda name, *rest: asked.add(name) or get(name, *rest))
    repository = Repository.around(bench.root)
    load_settings(repository, RepositoryFacts(repository, repository.head()), {})
    credential_paths()

    real = asked | in_source(rf'(?:environ\.get\(|environ\[|getenv\()"({VARIABLE})"')
    real |= in_source(rf'"({VARIABLE})" in os\.environ')
    listed = table(SETTINGS, "Environment variables")
    assert set(re.findall(VARIABLE, " ".join(listed))) == set(re.findall(VARIABLE, " ".join(real)))


def test_every_variable_in_the_source_is_in_the_manual_and_the_reverse():
    def families(names):
        return {re.sub(r"(?<=^WORKBENCH_INPUT_).*", "", name) for name in names}

    manual = "\n".join(map(read, DOCS.rglob("*.md")))
    documented = families(re.findall(VARIABLE, manual))
    real = families(in_source(VARIABLE))
    assert real - documented == set()
    assert documented - real - set(table(SETTINGS, "Environment variables")) == set()


def test_every_preset_is_listed_with_its_commands_and_tested_version():
    rows, makefile = table(HOSTED, "Presets"), (ROOT / "Makefile").read_text("utf-8")
    assert set(rows) == {f"acp:{name}" for name in PRESETS}
    for name, preset in PRESETS.items():
        *cells, version = rows[f"acp:{name}"]
        command, package, login = (cell.split("`")[1] for cell in cells)
        assert (command, login) == (shlex.join(preset.command), preset.login)
        assert f"npm install -g {package}" == preset.install
        assert f"{package}@{version}" in makefile.split()


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_each_toml_example_loads(bench, home, monkeypatch, page):
    monkeypatch.delenv("WORKBENCH_MODEL")
    repository = Repository.around(bench.root)
    examples = re.findall(r"```toml\n(.*?)```", read(page), re.DOTALL)
    assert examples
    for example in examples:
        model = "" if "model" in tomllib.loads(example) else 'model = "openai/any"\n'
        (home / "config.toml").write_text(model + example, "utf-8")
        facts = RepositoryFacts(repository, repository.head())
        settings = load_validated_settings(repository, facts, {}).settings
        assert {name: getattr(settings, name) for name in user_config()} == user_config()


@pytest.mark.parametrize("key", table(*USER_KEYS))
def test_a_repository_cannot_set_the_users_own_keys(tmp_path, key):
    (tmp_path / ".workbench").mkdir()
    (tmp_path / ".workbench/config.toml").write_text(f"{key} = 1")
    with pytest.raises(WorkbenchError, match=f"'{key}'.*repository|repository.*'{key}'"):
        repository_config(tmp_path)


def test_the_scripted_replies_and_the_custom_command_run_as_written(bench):
    (replies,) = re.findall(r"```yaml\n(.*?)```", read("guides/models.md"), re.DOTALL)
    (command,) = re.findall(r"```markdown\n(.*?)```", read("guides/instructions.md"), re.DOTALL)
    bench.write({"replies.yaml": replies, ".workbench/commands/rename.md": command})
    bench.cli("run", "/rename shout yell", "--model=script:replies.yaml", "--test=true", "--yes")
    assert bench.landed("hello.txt") == "Hello.\n"
    assert "Rename the function shout to yell" in bench.cli("show", "last", "--agent=planner").out
