"""The transport for all other providers, through litellm."""

from __future__ import annotations

import asyncio
import logging
import os
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import cache
from typing import Any, ClassVar
from weakref import WeakSet

from workbench.errors import WorkbenchError
from workbench.models.errors import ProviderError, Refused
from workbench.models.litellm_request import AZURE_KEYS, OLLAMA, arguments_for, routed
from workbench.models.model import Model
from workbench.models.proxies import expand_no_proxy
from workbench.models.transport import ModelRequest

_OPAQUE_FIELDS = ("thinking_blocks", "reasoning_items", "provider_specific_fields")
_EXPECT_REASONING_BACK = ("deepseek/", "moonshot/", "hosted_vllm/", OLLAMA)
_AZURE_CREDENTIALS = (*AZURE_KEYS, "AZURE_AD_TOKEN", "AZURE_CLIENT_ID")
_CLASS_NAMES = re.compile(r"^((litellm\.)?(?!ContextWindow)\w+Error: )+|\.? Handle with `litellm.*")


@cache
def _litellm() -> Any:
    """Import and configure litellm. This takes seconds, so never call it on the event loop."""
    # By default, litellm fetches these two lists from GitHub, and tokenizers from Hugging Face.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    # In other modes, litellm loads `.env`, with which a repository could redirect requests.
    os.environ["LITELLM_MODE"] = "PRODUCTION"
    import litellm

    litellm.disable_hf_tokenizer_download = True
    litellm.suppress_debug_info = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    return litellm


def check_access(model: Model) -> None:
    """Raise a `WorkbenchError` if litellm does not know the provider, or the key is missing."""
    litellm = _litellm()
    try:
        litellm.get_llm_provider(model.name, api_base=model.api_base)
    except litellm.BadRequestError as error:
        raise WorkbenchError(
            f"litellm does not know which provider serves '{model.name}'.",
            "Use the form PROVIDER/NAME, such as anthropic/claude-sonnet-5-5 or ollama_chat/qwen3.",
        ) from error
    if not (model.api_base or model.read_key()) and (keys := _missing_keys(litellm, model.name)):
        raise WorkbenchError(
            f"{model.name} needs a key.", f"Set {' or '.join(keys)} in your environment."
        )


def _missing_keys(litellm: Any, name: str) -> Sequence[str]:
    """Return the variables that could hold a missing key, or nothing if a key is set."""
    if name.startswith("azure/"):  # litellm accepts all of these, but looks only for the first
        return () if any(map(os.environ.get, _AZURE_CREDENTIALS)) else _AZURE_CREDENTIALS
    # Only keys are required. URLs have defaults, and cloud credentials can come from files.
    missing = litellm.validate_environment(name)["missing_keys"]
    return [variable for variable in missing if variable.endswith("_API_KEY")]


class LiteLLMTransport:
    _open: ClassVar[WeakSet[LiteLLMTransport]] = WeakSet()
    """The open transports. They share litellm's HTTP clients, so the last one closes those."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._open.add(self)
        expand_no_proxy(model.api_base)

    async def stream(self, request: ModelRequest) -> AsyncGenerator[object]:
        litellm = await asyncio.to_thread(_litellm)
        model, chunks = routed(request.model.name), []
        try:
            stream = await litellm.acompletion(**arguments_for(litellm, request))
            async with aclosing(stream):
                async for chunk in stream:
                    chunks.append(chunk)
                    yield _plain_chunk(model, chunk)
            yield await asyncio.to_thread(_closing_chunk, litellm, model, request, chunks)
        except ProviderError:
            raise
        except Exception as error:  # litellm's errors share no base class of its own
            raise _provider_error(litellm, error) from error

    async def context_window(self) -> int | None:
        litellm = await asyncio.to_thread(_litellm)
        # Ollama's window is a server setting, and is usually far below the model's maximum.
        if routed(self._model.name).startswith(OLLAMA):
            return None
        # `get_model_info` is avoided, because it queries some providers over the network.
        model = self._model.name.replace("/responses/", "/")
        entries = (litellm.model_cost.get(name, {}) for name in (model, model.partition("/")[2]))
        windows = (entry.get("max_input_tokens") for entry in entries)
        return next((tokens for tokens in windows if isinstance(tokens, int)), None)

    async def close(self) -> None:
        self._open.discard(self)
        if _litellm.cache_info().currsize and not self._open:
            await _litellm().close_litellm_async_clients()


def _plain_chunk(model: str, chunk: Any) -> object:
    plain = chunk.model_dump(include={"choices"}, warnings=False)
    if not model.startswith(_EXPECT_REASONING_BACK):
        # litellm puts all reasoning in a field that `Reply` sends back, which some providers
        # reject.
        for choice in plain["choices"]:
            delta = choice["delta"]
            # OpenRouter expects reasoning back, but only in its own `reasoning` field.
            own = None if model.startswith("openrouter/") else delta.pop("reasoning", None)
            delta["unsent_reasoning"] = delta.pop("reasoning_content", None) or own
    return plain


def _closing_chunk(litellm: Any, model: str, request: ModelRequest, chunks: list[Any]) -> object:
    """Return a final chunk with the reply's usage, its cost and the data to send back later."""
    whole = litellm.stream_chunk_builder(chunks, messages=request.messages)
    if not whole:
        return {}
    message = whole.choices[0].message.model_dump(warnings=False)
    usage = whole.usage.model_dump(warnings=False)
    return {
        "opaque": {key: message[key] for key in _OPAQUE_FIELDS if message.get(key)},
        "usage": usage | {"cost": usage.get("cost") or _listed_cost(litellm, model, whole)},
    }


def _listed_cost(litellm: Any, model: str, whole: Any) -> float | None:
    try:
        return litellm.completion_cost(whole, model=model) or None
    except Exception:  # noqa: BLE001 - for a model with no price it raises a plain Exception
        return None


def _provider_error(litellm: Any, error: Exception) -> ProviderError:
    headers = getattr(error, "litellm_response_headers", None)
    headers = headers or getattr(getattr(error, "response", None), "headers", None)
    cause = getattr(error, "original_exception", None) or error
    message, status = _CLASS_NAMES.sub("", str(cause)), getattr(cause, "status_code", None)
    if isinstance(cause, litellm.ContentPolicyViolationError):
        return Refused(f"The provider's content filter stopped the request: {message}")
    # litellm invents a status for these errors: 500, 408, and 400 for a failure in Ollama's stream.
    is_made_up = isinstance(cause, litellm.APIConnectionError | litellm.Timeout)
    if is_made_up or "unexpected response from Ollama" in message or not isinstance(status, int):
        status = None
    return ProviderError(message, status, headers)
