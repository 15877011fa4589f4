"""JSON utilities shared by the trace formats, which omit unknown values."""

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
    """Return the input, output and cached token counts, or three Nones if they are unknown.

    No request is empty, so zero input and output tokens means that they were not counted.
    """
    if not (usage.input_tokens or usage.output_tokens):
        return None, None, None
    return usage.input_tokens, usage.output_tokens, usage.cached_tokens


def cost_of(usage: Usage) -> float | None:
    cost = usage.cost_usd
    return cost if cost is not None and math.isfinite(cost) else None


def encoded(document: Json) -> bytes:
    """Return `document` as one line of JSON.

    A lone surrogate becomes `?`, because strict parsers reject its escape sequence.
    """
    text = json.dumps(document, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.encode(errors="replace") + b"\n"
