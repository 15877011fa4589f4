"""The transport for all other providers, through litellm."""

from __future__ import annotations

import asyncio
import logging
import os
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache
from typing import Any, ClassVar
from weakref import WeakSet

from workbench.errors import WorkbenchError
from workbench.models.errors import ProviderError
from workbench.models.model import RESPONSES, Model
from workbench.models.transport import ModelRequest

_SENT_BACK = ("thinking_blocks", "reasoning_items", "provider_specific_fields")
_WANT_REASONING_BACK = ("deepseek/", "moonshot/")
_SIGNED = ("bedrock", "sagemaker", "vertex_ai")
"""The providers whose requests are authorised by the cloud's own credentials."""
_OLLAMA = "ollama_chat/"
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
            "Write it as PROVIDER/NAME, such as anthropic/claude-sonnet-4-5 or ollama_chat/qwen3.",
        ) from error
    missing = (
        []
        if model.api_base or model.read_key()
        else litellm.validate_environment(model.name)["missing_keys"]
    )
    # Addresses have defaults, and cloud credentials can come from files that it does not look at.
    if keys := [name for name in missing if name.endswith("_API_KEY")]:
        raise WorkbenchError(
            f"{model.name} needs a key.", f"Set {' or '.join(keys)} in your environment."
        )


class LiteLLMTransport:
    _open: ClassVar[WeakSet[LiteLLMTransport]] = WeakSet()
    """litellm's HTTP clients are shared by the whole process, so the last user closes them."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._open.add(self)

    async def stream(self, request: ModelRequest) -> AsyncGenerator[object]:
        litellm = await asyncio.to_thread(_litellm)
        model, chunks = _routed(request.model.name), []
        try:
            stream = await litellm.acompletion(**self._arguments(litellm, model, request))
            async with aclosing(stream):
                async for chunk in stream:
                    chunks.append(chunk)
                    yield _plain_chunk(model, chunk)
            yield await asyncio.to_thread(_closing_chunk, litellm, model, request, chunks)
        except Exception as error:  # litellm's errors share no base class of its own
            raise _provider_error(litellm, error) from error

    async def context_window(self) -> int | None:
        litellm = await asyncio.to_thread(_litellm)
        # Ollama's window is a setting of the server, and mostly far below the model's own.
        if _routed(self._model.name).startswith(_OLLAMA):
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

    def _arguments(self, litellm: Any, model: str, request: ModelRequest) -> dict[str, object]:
        arguments: dict[str, object] = {
            "model": model,
            "messages": request.messages,
            "tools": request.tools or None,
            "api_base": self._model.api_base,
            "extra_headers": request.headers,
            "stream": True,
            "stream_options": {"include_usage": True},
            "timeout": self._model.timeout,
            "reasoning_effort": self._model.effort,
            "max_tokens": self._model.max_output_tokens,
            "max_retries": 0,
            "drop_params": True,
        }
        provider = litellm.get_llm_provider(model, api_base=self._model.api_base)[1]
        if "claude" in model:
            arguments["cache_control_injection_points"] = _cache_points(request)
        if provider in ("openai", "azure") and request.tools:
            # The Responses API is strict unless told otherwise, and then no argument is optional.
            arguments["tools"] = [
                tool | {"function": tool["function"] | {"strict": False}} for tool in request.tools
            ]
        if key := self._model.read_key():
            arguments["api_key"] = key
        elif self._model.has_own_endpoint and not provider.startswith(_SIGNED):
            arguments["api_key"] = "none"  # or else litellm would send it the provider's usual key
        elif provider == "openai" and self._model.api_base and not os.environ.get("OPENAI_API_KEY"):
            arguments["api_key"] = "none"  # a local server needs none, but litellm does
        if model.startswith(RESPONSES):  # litellm does not stream from one that is not listed
            listing = {"litellm_provider": provider, "mode": "responses"}
            litellm.model_cost.setdefault(model.removeprefix(RESPONSES), listing)
        if provider == "ollama_chat":
            # Otherwise it silently drops the oldest messages, the task among them, to fit.
            arguments["extra_body"] = {"truncate": False, "shift": False}
            # litellm asks the server about a model that is not listed, and blocks meanwhile.
            litellm.model_cost.setdefault(model, {"litellm_provider": provider, "mode": "chat"})
        return arguments | self._model.extra


def _cache_points(request: ModelRequest) -> list[dict[str, object]]:
    """Mark the system prompt, the point where the conversation was inherited, and its end.

    Anthropic looks for a cached prefix only at a marker and at the 20 blocks before it.
    """
    ends = [request.cached - 1, -1] if request.cached else [-1]
    system: dict[str, object] = {"location": "message", "role": "system"}
    return [system, *[{"location": "message", "index": end} for end in ends]]


def _routed(model: str) -> str:
    """Replace `ollama/`, under which litellm only imitates tool calls by prompting for JSON."""
    return re.sub("^ollama/", _OLLAMA, model)


def _plain_chunk(model: str, chunk: Any) -> object:
    plain = chunk.model_dump(include={"choices"}, warnings=False)
    if not model.startswith(_WANT_REASONING_BACK):
        # litellm gives everyone's reasoning the name that `Reply` sends back, and some refuse that.
        for choice in plain["choices"]:
            choice["delta"]["reasoning"] = choice["delta"].pop("reasoning_content", None)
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
    # For these it makes a status up: 500, 408, and 400 for a failure inside Ollama's stream.
    is_made_up = isinstance(cause, litellm.APIConnectionError | litellm.Timeout)
    if is_made_up or "unexpected response from Ollama" in message or not isinstance(status, int):
        status = None
    return ProviderError(message, status, headers)
