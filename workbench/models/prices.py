"""Computing the cost of a model call."""

from __future__ import annotations

from workbench.events.messages import Usage
from workbench.events.profiles import Price
from workbench.models.catalog import listing
from workbench.models.model import Model

_MILLION = 1_000_000


def priced(model: Model, usage: Usage) -> Usage:
    """Return `usage` with a cost from the profile, the server or the catalog, in that order."""
    own = model.profile.price if model.profile else None
    if (usage.cost_usd is not None and not own) or not (usage.input_tokens or usage.output_tokens):
        return usage
    listed = _listed_price(model.name)
    if not (price := own or listed):
        return usage
    share = listed.cached / listed.input if listed and listed.cached is not None else 1
    cached = price.input * share if price.cached is None else price.cached
    fresh = max(usage.input_tokens - usage.cached_tokens, 0)
    cost = fresh * price.input + usage.cached_tokens * cached + usage.output_tokens * price.output
    return usage.model_copy(update={"cost_usd": cost / _MILLION})


def _listed_price(name: str) -> Price | None:
    fields = ("input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost")
    fresh, output, cached = (listing(name).get(field) for field in fields)
    if not (fresh and output):
        return None
    return Price(
        input=fresh * _MILLION, output=output * _MILLION, cached=cached and cached * _MILLION
    )
