"""The two `config.toml` files: the repository's, and the user's own."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import AfterValidator, BaseModel, ValidationError
from pydantic_core import ErrorDetails

from workbench.agents.external import ExternalPrograms, HostedAgent, McpServer
from workbench.config.options import OPTIONS, Options
from workbench.config.toml import read_toml_text
from workbench.config.validation import model_for
from workbench.events.profiles import Price, Profile
from workbench.runbooks.source import Place, Problem, explain_typo, invalid, place_at
from workbench.text import one_line, suggestion
from workbench.workspace.folders import config_folder


def _checked_server(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*", name) or len(name) > 32:
        raise ValueError("a server's name can have up to 32 letters, digits, '-' and single '_'.")
    return name


def _checked_profile(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError("a profile's name can have up to 64 letters, digits, '_', '-' and '.'.")
    return name


_MAX_PROBLEMS = 20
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
_TOML_HINTS = {
    "Cannot overwrite": "This key is set twice. Remove one of the two.",
    "twice": "This table is declared twice. Merge the two.",
    "Unescaped": "Within double quotes, a backslash starts an escape. Use single quotes.",
    "Expected '='": 'Write a setting with "=", as in test = "pytest".',
    "Invalid value": 'Text needs quotes, as in test = "pytest", and true and false are lowercase.',
}


def user_config_file() -> Path:
    return config_folder() / "config.toml"


def repository_config_file(root: Path) -> Path:
    return root / ".workbench" / "config.toml"


def repository_config(root: Path) -> Options:
    return _options(_read(repository_config_file(root), _repository_model))


def user_config() -> Options:
    return _options(_read(user_config_file(), _user_model))


def user_profiles() -> dict[str, Profile]:
    profiles: dict[str, Profile] = _read(user_config_file(), _user_model).get("profiles", {})
    return profiles


def external_programs() -> ExternalPrograms:
    config = _read(user_config_file(), _user_model)
    return ExternalPrograms(config.get("agents", {}), config.get("mcp", {}))


@cache
def _repository_model() -> type[BaseModel]:
    return model_for({name: o for name, o in OPTIONS.items() if o.file == "repository"})


@cache
def _user_model() -> type[BaseModel]:
    servers = dict[Annotated[str, AfterValidator(_checked_server)], McpServer]
    profiles = dict[Annotated[str, AfterValidator(_checked_profile)], Profile]
    options = {name: option for name, option in OPTIONS.items() if option.file}
    return model_for(
        options,
        agents=(dict[str, HostedAgent], None),
        mcp=(servers, None),
        profiles=(profiles, None),
    )


def _options(config: dict[str, Any]) -> Options:
    return cast("Options", {name: value for name, value in config.items() if name in OPTIONS})


def _read(path: Path, make_model: Callable[[], type[BaseModel]]) -> dict[str, Any]:
    """Return the keys that a file sets. The model is built only if there is a file."""
    if not path.exists():
        return {}
    text, kind = read_toml_text(path), make_model()
    try:
        config = kind.model_validate(tomllib.loads(text))
        return {name: getattr(config, name) for name in config.model_fields_set}
    except ValidationError as failure:
        errors = failure.errors()[:_MAX_PROBLEMS]
        problems = {Problem(*_place(text, e), _describe_error(e, kind)) for e in errors}
        raise invalid(path, sorted(problems)) from failure
    except ValueError as error:
        raise invalid(path, [_syntax_problem(str(error), text)]) from error


def _syntax_problem(message: str, text: str) -> Problem:
    lines = text.rstrip("\n").split("\n")
    cause, _, where = message.partition(" (at ")
    line, column = map(int, re.findall(r"\d+", where) or (len(lines), 1))
    known = (advice for sign, advice in _TOML_HINTS.items() if sign in cause)
    usual = f"This is not valid TOML: {cause}. Check the quotes and the brackets."
    return Problem(
        line, column, explain_typo("".join(lines[line - 1 : line])) or next(known, usual)
    )


def _describe_error(error: ErrorDetails, kind: type[BaseModel]) -> str:
    keys = [step for step in error["loc"] if isinstance(step, str)]
    key = ".".join(keys)
    tables: dict[str, type[BaseModel]] = {
        "agents": HostedAgent,
        "mcp": McpServer,
        "profiles": Profile,
    }
    known = (Price if keys[2:-1] == ["price"] else tables.get(keys[0], kind)).model_fields
    is_in_place = keys[0] in tables and len(keys) > 2 and keys[-1] in known
    if error["type"] == "missing":
        return f"'{'.'.join(keys[:-1])}' needs a value for '{keys[-1]}'."
    if keys[1:] and keys[-1] in _user_model().model_fields and not is_in_place:
        return f"Below [{keys[0]}], '{keys[-1]}' is part of that table. Move it above the table."
    if error["type"] == "value_error":
        return f"In '{key}', {error['ctx']['error']}"
    if error["type"] != "extra_forbidden":
        wanted = _EXPECTED.get(error["type"]) or error["msg"].removeprefix("Input should be ")
        return f"'{key}' must be {wanted}, not {one_line(repr(error['input']), 40)}."
    if key in _user_model().model_fields:
        return f"Only you can set '{key}', not a repository. Move it to {user_config_file()}."
    return f"There is no setting '{key}'. {suggestion(keys[-1], known)}"


def _place(text: str, error: ErrorDetails) -> Place:
    """Return where a key is written, by searching the text, since tomllib gives no positions."""
    at = 0
    for key in (step for step in error["loc"] if isinstance(step, str)):
        written = rf"""(?:^|[{{,.])[ \t\["']*({re.escape(key)})["']?[ \t]*[=.\]]"""
        if found := re.compile(written, re.MULTILINE).search(text, at):
            at = found.start(1)
    return place_at(text, at)
