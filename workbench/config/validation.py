"""Validating the values of options, whether they come from a file, a program or a form."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, cast, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
)

from workbench.config.options import FLAGS, OPTIONS, Option, RunFlags
from workbench.errors import WorkbenchError
from workbench.events.candidates import MAX_CANDIDATES
from workbench.events.resources import inside_repository
from workbench.runbooks.errors import pattern_fault
from workbench.text import one_line, suggestion


def model_for(options: Mapping[str, Option], **more: Any) -> type[BaseModel]:
    """Return a model that accepts any of `options`, and the further fields in `more`."""
    fields: dict[str, Any] = {
        name: (_field_type(name, option), None) for name, option in options.items()
    }
    config = ConfigDict(extra="forbid", protected_namespaces=())
    return create_model("Options", __config__=config, **fields, **more)


def validate_flags(given: Mapping[str, object]) -> RunFlags:
    """Return the flags that are set, or raise for an unknown name or an invalid value."""
    for name in given.keys() - FLAGS.keys():
        is_for_one_run = name in ("yes", "trust")
        hint = "Pass it to `Session.run` instead." if is_for_one_run else suggestion(name, FLAGS)
        raise WorkbenchError(f"There is no run flag '{name}' here.", hint)
    values = {
        name: os.fspath(value) if isinstance(value, Path) else value
        for name, value in given.items()
        if value is not None
    }
    return cast("RunFlags", _validated(_flags_model(), values).model_dump(exclude_unset=True))


def find_option(name: str) -> Option:
    if name not in OPTIONS:
        raise WorkbenchError(f"There is no setting '{name}'.", suggestion(name, OPTIONS))
    return OPTIONS[name]


def validate_option(name: str, value: object) -> object:
    """Return `value` converted to the option's type, or raise if it is not valid."""
    return getattr(_validated(model_for({name: find_option(name)}), {name: value}), name)


def _validated(model: type[BaseModel], values: Mapping[str, object]) -> BaseModel:
    try:
        return model.model_validate(values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        value, name = one_line(repr(error["input"]), 60), error["loc"][0]
        reason = error["msg"].removeprefix("Value error, ").rstrip(".")
        raise WorkbenchError(
            f"{value} is not a valid value for '{name}'.", f"{reason[:1].upper()}{reason[1:]}."
        ) from invalid


@cache
def _flags_model() -> type[BaseModel]:
    return model_for(FLAGS)


def _field_type(name: str, option: Option) -> Any:
    text: Any = Annotated[str, AfterValidator(_without_nul)]
    if get_origin(option.type) is Sequence:
        item: Any = Annotated[str, AfterValidator(_checked_pattern)] if option.is_pattern else text
        one_or_many = BeforeValidator(
            lambda value: [value] if isinstance(value, str | int) else value
        )
        item = _ITEMS.get(name, item)
        return Annotated[tuple[item, ...], one_or_many]
    if name == "best_of":
        return Annotated[int, Field(ge=1, le=MAX_CANDIDATES, strict=True)]
    if name == "models":
        return dict[str, Annotated[Any, AfterValidator(_checked_ladder)]]
    if get_origin(option.type) is Mapping:
        return dict[str, str]
    return {
        str: text,
        int: Annotated[int, Field(ge=1, strict=True)],
        float: Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)],
    }.get(option.type, option.type)


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("write text with no NUL.")
    return text


def _checked_ladder(value: object) -> str | tuple[str, ...]:
    models: list[Any] = value if isinstance(value, list) else [value]
    if not (models and all(isinstance(model, str) and model.strip() for model in models)):
        raise ValueError('write a model in quotes, or a list such as ["cheap", "strong"].')
    return value if isinstance(value, str) else tuple(models)


def _checked_pattern(pattern: str) -> str:
    if problem := pattern_fault(pattern):
        raise ValueError(problem)
    return pattern


def _checked_port(port: int) -> int:
    if not 1024 <= port <= 65535:
        raise ValueError(f"write a port from 1024 to 65535, not {port}.")
    return port


def _checked_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name.strip(), re.ASCII):
        raise ValueError('write only the name of each variable, as in ["ONE_KEY", "OTHER_KEY"].')
    return name.strip()


def _checked_folder(text: str) -> str:
    with suppress(ValueError):
        if not re.search(r"^~|[*?\\]", text) and (path := inside_repository(text.strip())):
            return path
    raise ValueError(
        f"write a folder's path from the repository's root, with no wildcard, not {text!r}."
    )


_ITEMS: dict[str, Any] = {
    "ports": Annotated[int, Field(strict=True), AfterValidator(_checked_port)],
    "pass_env": Annotated[str, AfterValidator(_checked_variable)],
    "caches": Annotated[str, AfterValidator(_checked_folder)],
}
