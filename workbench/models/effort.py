"""Choosing a reasoning effort from the levels that a model supports."""

from __future__ import annotations

from typing import get_args

from workbench.events.profiles import Effort
from workbench.events.roles import is_hosted
from workbench.models.catalog import listing
from workbench.models.model import Model

_LEVELS: tuple[Effort, ...] = get_args(Effort)
_ABOVE_HIGH = ("xhigh", "max")


def effort_for(model: Model) -> Effort | None:
    """Return the supported level that is nearest to the requested one, or None to send no level."""
    if not model.effort:
        return None
    asked, usual = _LEVELS.index(model.effort), _LEVELS.index("high")
    ranks = map(_LEVELS.index, _levels(model.name))
    nearest = min(ranks, key=lambda rank: (abs(rank - asked), abs(rank - usual)), default=None)
    return None if nearest is None else _LEVELS[nearest]


def effort_notice(model: Model) -> str | None:
    """Return a notice if the model does not support the requested level, or else None."""
    level = effort_for(model)
    if level == model.effort or is_hosted(model.name):  # a hosted agent names its own levels
        return None
    if level:
        return f"{model.label} does not support effort '{model.effort}', so '{level}' is used."
    return f"{model.label} is not listed as a reasoning model, so the effort setting is ignored."


def _levels(name: str) -> list[Effort]:
    """Return the levels that a model supports. An unknown model is assumed to support all."""
    if name.startswith("ollama"):
        return ["none", "low", "medium", "high"]
    listed = listing(name)
    if listed and not listed.get("supports_reasoning"):
        return []
    if declared := listed.get("reasoning_effort_levels"):
        return [level for level in _LEVELS if level in declared]
    flags = {level: listed.get(f"supports_{level}_reasoning_effort") for level in _LEVELS}
    # The catalog flags the highest levels if they are supported, and the others if they are not.
    is_known = "gemini" in name or any(flag is not None for flag in flags.values())
    if listed.get("thinking_always_on") and not listed.get("supports_between_tools_thinking"):
        flags["none"] = flags["minimal"] = False
    return [
        level
        for level, flag in flags.items()
        if flag or (flag is None and not (is_known and level in _ABOVE_HIGH))
    ]
