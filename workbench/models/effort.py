"""Choosing the level of reasoning effort to ask of a model, among those that it has."""

from __future__ import annotations

from typing import get_args

from workbench.events.profiles import Effort
from workbench.events.roles import is_hosted
from workbench.models.catalog import listing
from workbench.models.model import Model

_LEVELS: tuple[Effort, ...] = get_args(Effort)
_ABOVE_HIGH = ("xhigh", "max")


def effort_for(model: Model) -> Effort | None:
    """Return the model's level that is nearest to the one asked for, or None to send none."""
    if not model.effort:
        return None
    asked, usual = _LEVELS.index(model.effort), _LEVELS.index("high")
    ranks = map(_LEVELS.index, _levels(model.name))
    nearest = min(ranks, key=lambda rank: (abs(rank - asked), abs(rank - usual)), default=None)
    return None if nearest is None else _LEVELS[nearest]


def effort_notice(model: Model) -> str | None:
    """Return a sentence for the user if the model is not sent the level that was asked for."""
    level = effort_for(model)
    if level == model.effort or is_hosted(model.name):  # a hosted agent names its own levels
        return None
    if level:
        return f"{model.label} does not support effort '{model.effort}', so '{level}' is used."
    return f"{model.label} is not listed as a reasoning model, so the effort setting is ignored."


def _levels(name: str) -> list[Effort]:
    """Return the levels that a model has. If that is not known, its provider is left to judge."""
    if name.startswith("ollama"):
        return ["none", "low", "medium", "high"]
    listed = listing(name)
    if listed and not listed.get("supports_reasoning"):
        return []
    if declared := listed.get("reasoning_effort_levels"):
        return [level for level in _LEVELS if level in declared]
    flags = {level: listed.get(f"supports_{level}_reasoning_effort") for level in _LEVELS}
    # The list names the highest levels where a model has them, and the others where it lacks them.
    is_known = "gemini" in name or any(flag is not None for flag in flags.values())
    if listed.get("thinking_always_on") and not listed.get("supports_between_tools_thinking"):
        flags["none"] = flags["minimal"] = False
    return [
        level
        for level, flag in flags.items()
        if flag or (flag is None and not (is_known and level in _ABOVE_HIGH))
    ]
