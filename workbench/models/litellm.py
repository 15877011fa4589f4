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
from workbench.models.proxies import spell_out_exemptions
from workbench.models.transport import ModelRequest

_SENT_BACK = ("thinking_blocks", "reasoning_items", "provider_specific_fields")
_WANT_REASONING_BACK = ("deepseek/", "moonshot/", "hosted_vllm/", OLLAMA)
_AZURE_CREDENTIALS = (*AZURE_KEYS, "AZURE_AD_TOKEN", "AZURE_CLIENT_ID")
_CLASS_NAMES = re.compile(r"^((litellm\.)?(?!ContextWindow)\w+Error: )+|\.? Handle with `litellm.*")


@cache
def _litellm() -> Any:
    """Import litellm. That takes seconds, so it must never happen on the event loop."""
    # Left to itself, it fetches these two lists from GitHub and tokenizers from Hugging Face.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    # In any other mode it loads a `.env` file, by which a repository could redirect the requests.
    os.environ["LITELLM_MODE"] = "PRODUCTION"
    import litellm

    litellm.disable_hf_tokenizer_download = True
    litellm.suppress_debug_info = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    return litellm


def check_access(model: Model) -> None:
    """Refuse a model that litellm does not know, or whose key is missing."""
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
    """Return the variables of which one must be set, or none if there is a key."""
    if name.startswith("azure/"):  # litellm accepts all of these, but looks only for the first
        return () if any(map(os.environ.get, _AZURE_CREDENTIALS)) else _AZURE_CREDENTIALS
    # Addresses have defaults, and cloud credentials can come from files that it does not look at.
    missing = litellm.validate_environment(name)["missing_keys"]
    return [variable for variable in missing if variable.endswith("_API_KEY")]


class LiteLLMTransport:
    _open: ClassVar[WeakSet[LiteLLMTransport]] = WeakSet()
    """litellm's HTTP clients are shared by the whole process, so the last user closes them."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._open.add(self)

    async def stream(self, request: ModelRequest) -> AsyncGenerator[object]:
        litellm = await asyncio.to_thread(_litellm)
        model, chunks = routed(request.model.name), []
        spell_out_exemptions(request.model.api_base)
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
        # Ollama's window is a setting of the server, and mostly far below the model's own.
        if routed(self._model.name).startswith(OLLAMA):
            return None
        # Not `get_model_info`, which asks some providers over the network.
        model = self._model.name.replace("/responses/", "/")
        listed = litellm.model_cost.get(model) or litellm.model_cost.get(model.partition("/")[2])
        tokens = (listed or {}).get("max_input_tokens")
        return tokens if isinstance(tokens, int) else None

    async def close(self) -> None:
        self._open.discard(self)
        if _litellm.cache_info().currsize and not self._open:
            await _litellm().close_litellm_async_clients()


def _plain_chunk(model: str, chunk: Any) -> object:
    plain = chunk.model_dump(include={"choices"}, warnings=False)
    if not model.startswith(_WANT_REASONING_BACK):
        # litellm gives everyone's reasoning the name that `Reply` sends back, and some refuse that.
        for choice in plain["choices"]:
            delta = choice["delta"]
            # OpenRouter does want it back, but only under its own name.
            own = None if model.startswith("openrouter/") else delta.pop("reasoning", None)
            delta["unsent_reasoning"] = delta.pop("reasoning_content", None) or own
    return plain


def _closing_chunk(litellm: Any, model: str, request: ModelRequest, chunks: list[Any]) -> object:
    whole = litellm.stream_chunk_builder(chunks, messages=request.messages)
    if not whole:
        return {}
    message = whole.choices[0].message.model_dump(warnings=False)
    usage = whole.usage.model_dump(warnings=False)
    return {
        "opaque": {key: message[key] for key in _SENT_BACK if message.get(key)},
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
    # For these it makes a status up: 500, 408, and 400 for a failure inside Ollama's stream.
    is_made_up = isinstance(cause, litellm.APIConnectionError | litellm.Timeout)
    if is_made_up or "unexpected response from Ollama" in message or not isinstance(status, int):
        status = None
    return ProviderError(message, status, headers)
