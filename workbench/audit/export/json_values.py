"""What the trace formats have in common: JSON in which nothing unknown has a value."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import TypeVar

from workbench.events.messages import Usage

Json = Mapping[str, object]

_Value = TypeVar("_Value")


def known(fields: Mapping[str, _Value | None]) -> dict[str, _Value]:
    return {name: value for name, value in fields.items() if value is not None}


def tokens_of(usage: Usage) -> tuple[int, int, int] | tuple[None, None, None]:
    """Input, output and cached. No request is empty, so none at all means that nobody counted."""
    if not (usage.input_tokens or usage.output_tokens):
        return None, None, None
    return usage.input_tokens, usage.output_tokens, usage.cached_tokens


def cost_of(usage: Usage) -> float | None:
    cost = usage.cost_usd
    return cost if cost is not None and math.isfinite(cost) else None


def encoded(document: Json) -> bytes:
    """One line. Half of a surrogate pair becomes `?`, since strict parsers refuse its escape."""
    text = json.dumps(document, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.encode(errors="replace") + b"\n"
