"""The two `config.toml` files: the repository's, and the user's own."""

from __future__ import annotations

import re
import tomllib
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from workbench.agents.external import ExternalPrograms, HostedAgent, McpServer
from workbench.events.intents import Undeclared
from workbench.events.settings import Executing, Sandboxing
from workbench.events.value import Value
from workbench.runbooks.errors import pattern_fault
from workbench.runbooks.source import Place, Problem, explain_typo, invalid, place_at, read_text
from workbench.text import one_line, suggestion
from workbench.workspace.folders import config_folder


def _checked_pattern(pattern: str) -> str:
    if fault := pattern_fault(pattern):
        raise ValueError(fault)
    return pattern


def _checked_server(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*", name) or len(name) > 32:
        raise ValueError("a server's name takes up to 32 letters, digits, '-' and single '_'.")
    return name


_one_or_many = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
_Commands = Annotated[tuple[_Text, ...], _one_or_many]
_Patterns = Annotated[tuple[Annotated[str, AfterValidator(_checked_pattern)], ...], _one_or_many]
_Count = Annotated[int, Field(ge=1, strict=True)]
_Amount = Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)]

_EXPECTED = {
    "string_type": "text in quotes",
    "string_pattern_mismatch": "text with no NUL",
    "int_type": "a whole number with no quotes",
    "float_type": "a number with no quotes or unit",
    "tuple_type": 'a list, such as ["one", "two"]',
    "dict_type": "a table, with a name = value on each line",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}
_ADVICE = {
    "Cannot overwrite": "This is set twice. Keep one.",
    "twice": "This table is there twice. Make them one.",
    "Unescaped": "Within double quotes, a backslash starts an escape. Use single quotes.",
    "Expected '='": 'Write a setting with "=", as in test = "pytest".',
    "Invalid value": 'Text needs quotes, as in test = "pytest", and true and false are lowercase.',
}


class RepositoryConfig(Value):
    model_config = ConfigDict(extra="forbid")

    test: _Text | None = None
    test_timeout: _Amount | None = None
    test_files: _Patterns | None = None
    checks: _Commands | None = None
    landing_batch: _Count | None = None
    setup: _Text | None = None
    jobs: _Count | None = None
    runbook: _Text | None = None
    shared: _Patterns | None = None
    protected: _Patterns | None = None
    models: dict[str, str] = {}


class UserConfig(RepositoryConfig):
    model: str | None = None
    api_base: str | None = None
    sandbox: Sandboxing | None = None
    executor: Executing | None = None
    undeclared: Undeclared | None = None
    require_tests: bool | None = None
    budget: _Amount | None = None
    max_calls: _Count | None = None
    context_window: _Count | None = None
    memory_limit: _Count | None = None
    command_jobs: _Count | None = None
    command_cpus: _Amount | None = None
    agents: dict[str, HostedAgent] = {}
    mcp: dict[Annotated[str, AfterValidator(_checked_server)], McpServer] = {}


_Config = TypeVar("_Config", bound=RepositoryConfig)


def repository_config(root: Path) -> RepositoryConfig:
    return _read(root / ".workbench" / "config.toml", RepositoryConfig)


def user_config() -> UserConfig:
    return _read(config_folder() / "config.toml", UserConfig)


def external_programs() -> ExternalPrograms:
    config = user_config()
    return ExternalPrograms(config.agents, config.mcp)


def _read(path: Path, kind: type[_Config]) -> _Config:
    if not path.exists():
        return kind()
    text = read_text(path)
    try:
        return kind.model_validate(tomllib.loads(text))
    except ValidationError as refusal:
        problems = {Problem(*_place(text, e), _explained(e, kind)) for e in refusal.errors()}
        raise invalid(path, sorted(problems)) from refusal
    except RecursionError as error:
        problem = Problem(1, 1, "The file is nested too deeply. Check its brackets.")
        raise invalid(path, [problem]) from error
    except ValueError as error:
        raise invalid(path, [_not_toml(str(error), text)]) from error


def _not_toml(said: str, text: str) -> Problem:
    lines = text.rstrip("\n").split("\n")
    cause, _, where = said.partition(" (at ")
    line, column = map(int, re.findall(r"\d+", where) or (len(lines), 1))
    known = (advice for sign, advice in _ADVICE.items() if sign in cause)
    usual = f"This is not valid TOML: {cause}. Check the quotes and the brackets."
    return Problem(
        line, column, explain_typo("".join(lines[line - 1 : line])) or next(known, usual)
    )


def _explained(error: ErrorDetails, kind: type[RepositoryConfig]) -> str:
    keys = [step for step in error["loc"] if isinstance(step, str)]
    key = ".".join(keys)
    if keys[1:] and keys[-1] in UserConfig.model_fields:
        return f"Below [{keys[0]}], '{keys[-1]}' is part of that table. Move it above."
    if error["type"] == "value_error":
        return f"In '{key}', {error['ctx']['error']}"
    if error["type"] != "extra_forbidden":
        wanted = _EXPECTED.get(error["type"]) or error["msg"].removeprefix("Input should be ")
        return f"'{key}' must be {wanted}, not {one_line(repr(error['input']), 40)}."
    if key in UserConfig.model_fields:
        own = config_folder() / "config.toml"
        return f"Only you can set '{key}', not a repository. Move it to {own}."
    tables: dict[str, type[Value]] = {"agents": HostedAgent, "mcp": McpServer}
    known = tables.get(keys[0], kind).model_fields
    return f"There is no setting '{key}'. {suggestion(keys[-1], known)}"


def _place(text: str, error: ErrorDetails) -> Place:
    """Where a key is written. The parser does not say, so each part of it is looked for in turn."""
    at = 0
    for key in (step for step in error["loc"] if isinstance(step, str)):
        written = rf"""(?:^|[{{,.])[ \t\["']*({re.escape(key)})["']?[ \t]*[=.\]]"""
        if found := re.compile(written, re.MULTILINE).search(text, at):
            at = found.start(1)
    return place_at(text, at)
