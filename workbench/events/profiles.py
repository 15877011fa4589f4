"""Profiles: the user's names for models, each with its own endpoint and request settings."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, JsonValue

from workbench.events.value import Value

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

_Dollars = Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)]
_Tokens = Annotated[int, Field(ge=1, strict=True)]
_RESERVED_FIELDS = ("model", "messages", "tools", "stream", "stream_options")


def _checked_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or re.search(r"[a-z].*\d.*[A-Z]", name):
        raise ValueError("write the name of the variable that holds the key, and not the key.")
    return name


def _checked_fields(extra: dict[str, JsonValue]) -> dict[str, JsonValue]:
    for name in extra:
        if name in _RESERVED_FIELDS:
            raise ValueError(f"leave out '{name}', which workbench sets itself.")
        if re.search(r"(?i)api.?key|authorization|secret|headers$|_token$", name):
            raise ValueError(f"leave out '{name}', because profiles are logged. Use `api_key_env`.")
    return extra


class Price(Value):
    """A model's prices, in dollars per million tokens."""

    model_config = ConfigDict(extra="forbid")

    input: _Dollars
    output: _Dollars
    cached: _Dollars | None = None


class Profile(Value):
    model_config = ConfigDict(extra="forbid")

    model: str
    api_base: str | None = None
    api_key_env: Annotated[str, AfterValidator(_checked_variable)] | None = None
    effort: Annotated[Effort, BeforeValidator(lambda level: str(level).lower())] | None = None
    max_output_tokens: _Tokens | None = None
    context_window: _Tokens | None = None
    timeout: Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)] | None = None
    price: Price | None = None
    extra: Annotated[dict[str, JsonValue], AfterValidator(_checked_fields)] = {}
