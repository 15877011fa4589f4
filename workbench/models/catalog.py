"""Looking up a model's prices, limits and retirement date in the installed litellm's catalog."""

from __future__ import annotations

from datetime import date
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from workbench.models.model import Model


@cache
def listing(name: str) -> dict[str, Any]:
    """Return a model's catalog entry, which is empty for an unknown model."""
    if f'{name.rpartition("/")[2]}"'.encode(errors="replace") not in _catalog():
        return {}  # as for most models on a local server, which then never wait for the parsing
    name = name.replace("/responses/", "/")
    if name in _listings():
        return _listings()[name]
    provider, _, bare = name.partition("/")
    if provider == "bedrock":  # a route such as `converse/`, or an ARN, may come first
        bare = bare.rpartition("/")[2]
    found = _listings().get(bare, {})
    return found if found.get("litellm_provider", "").startswith(provider) else {}


def lacks_vision(model: Model) -> bool:
    """Return whether a model is known not to accept images. An unknown model is sent them."""
    if model.api_base or model.is_scripted or model.name.startswith("ollama"):
        return False  # the user may serve any model under that name
    return bool(listed := listing(model.name)) and not listed.get("supports_vision")


def listed_models(provider: str) -> dict[str, dict[str, Any]]:
    """Return the catalog entries of a provider's models, keyed by PROVIDER/NAME."""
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
    listings: dict[str, dict[str, Any]] = from_json(_catalog())
    return listings


@cache
def _catalog() -> bytes:
    """Read litellm's catalog without importing litellm, which takes seconds."""
    spec = find_spec("litellm")
    assert spec and spec.origin
    return Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes()
