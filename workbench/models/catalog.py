"""What the installed litellm lists about a model: its prices, its limits and when it is retired."""

from __future__ import annotations

import json
from datetime import date
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from workbench.models.model import Model


def listing(name: str) -> dict[str, Any]:
    """Return what litellm lists for a model, which is nothing if it does not know the model."""
    name = name.replace("/responses/", "/")
    if name in _listings():
        return _listings()[name]
    provider, _, bare = name.partition("/")
    if provider == "bedrock":  # a route such as `converse/`, or an ARN, may come first
        bare = bare.rpartition("/")[2]
    found = _listings().get(bare, {})
    return found if found.get("litellm_provider", "").startswith(provider) else {}


def lacks_vision(model: Model) -> bool:
    """Return whether a model is known not to see images. Any other is tried with them."""
    if model.api_base or model.is_scripted or model.name.startswith("ollama"):
        return False  # the user may serve any model under that name
    return bool(listed := listing(model.name)) and not listed.get("supports_vision")


def listed_models(provider: str) -> dict[str, dict[str, Any]]:
    """Return what litellm lists for each of a provider's models, by the name PROVIDER/NAME."""
    return {
        f"{provider}/{name.removeprefix(f'{provider}/')}": entry
        for name, entry in _listings().items()
        if entry.get("litellm_provider") == provider
    }


def retirement(name: str) -> date | None:
    """Return the day from which the provider no longer serves a model, if one is listed."""
    try:
        return date.fromisoformat(listing(name).get("deprecation_date", ""))
    except ValueError:
        return None


@cache
def _listings() -> dict[str, dict[str, Any]]:
    """Read litellm's list without importing litellm, which takes seconds."""
    spec = find_spec("litellm")
    assert spec and spec.origin
    file = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    listings: dict[str, dict[str, Any]] = json.loads(file.read_bytes())
    return listings
