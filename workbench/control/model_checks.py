"""Checking that a model works, for `doctor` and the model picker."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from datetime import date

from workbench.agents.tools.finish import Finish
from workbench.config.resolve import check_model, models_of
from workbench.control.diagnosis import Diagnosis, problem, warning
from workbench.control.threads import run_coroutine
from workbench.errors import WorkbenchError
from workbench.events.roles import is_hosted
from workbench.events.settings import Settings
from workbench.models.catalog import retirement
from workbench.models.client import ModelClient
from workbench.models.effort import effort_notice
from workbench.models.errors import ProviderError
from workbench.models.model import Model
from workbench.models.transport import ModelRequest
from workbench.runbooks.model import Runbook

_TIMEOUT_SECONDS = 120


def diagnose_models(settings: Settings, runbook: Runbook, *, quick: bool) -> Iterator[Diagnosis]:
    """Check the model of each role, and each fallback. With `quick`, call none of them."""
    for name in dict.fromkeys([*sorted(models_of(settings, runbook)), *settings.fallback]):
        model = Model.named(name, settings)
        yield run_coroutine(try_model(model, settings, quick=quick))
        if day := retirement(model.name):
            tense = "was retired" if day <= date.today() else "will be retired"
            message = f"{_title(model)} {tense} on {day}, according to litellm's list."
            yield warning("model", message, "Choose one of the provider's current models.")
        if notice := effort_notice(model):
            yield warning("model", notice)


def _title(model: Model) -> str:
    return f"{model.alias} ({model.name})" if model.label != model.name else model.name


async def try_model(model: Model, settings: Settings, *, quick: bool = False) -> Diagnosis:
    """Send a model one short request, and return whether it answered with a tool call."""
    title = _title(model)
    try:
        await asyncio.to_thread(check_model, model.label, settings)  # it may import litellm
        if quick or is_hosted(model.name):
            return Diagnosis(topic="model", message=f"{title}, which was not called.")
        if await _calls_tools(model):
            return Diagnosis(topic="model", message=f"{title} answers, and calls tools.")
    except WorkbenchError as error:
        return problem("model", error.cause, error.hint)
    except ProviderError as error:
        return problem("model", f"{title} did not answer. {error}", error.advice)
    message = f"{title} answers, but called no tool when asked to."
    return warning("model", message, "Choose a model, and a server, that support tool calls.")


async def _calls_tools(model: Model) -> bool:
    client, words = ModelClient(), "This is a test. Call the tool `finish`."
    request = ModelRequest(
        model, "doctor", [{"role": "user", "content": words}], [Finish.definition().as_chat_tool()]
    )
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            return bool((await client.attempt(request, lambda _: None)).calls)
    except TimeoutError:
        raise ProviderError(f"No complete reply arrived within {_TIMEOUT_SECONDS} s.") from None
    finally:
        await client.close()
