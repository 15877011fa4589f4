"""Building the arguments of `litellm.acompletion`, adjusted for each provider."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from typing import Any

from workbench.models.catalog import listing
from workbench.models.chat_format import Json
from workbench.models.effort import effort_for
from workbench.models.errors import ProviderError
from workbench.models.model import Model
from workbench.models.transport import ModelRequest

Arguments = dict[str, Any]

OLLAMA = "ollama_chat/"
AZURE_KEYS = ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY")
_OPENAI_APIS = ("openai", "azure")
_SELF_HOSTED = ("hosted_vllm", "llamafile", "lm_studio", "ollama_chat")
_SIGNED = ("bedrock", "sagemaker", "vertex_ai")
"""The providers whose requests are authorised by the cloud's own credentials."""
_ROUTING = re.compile(r"api_version|base_model|model_id|(aws|vertex)_\w+")
"""The fields of `extra` that tell litellm where to send a request, and are not in its body."""


def routed(name: str) -> str:
    """Replace the prefix `ollama/` with `ollama_chat/`, which supports native tool calls."""
    return re.sub("^ollama/", OLLAMA, name)


def arguments_for(litellm: Any, request: ModelRequest) -> Arguments:
    model, name = request.model, routed(request.model.name)
    bare, provider, *_ = litellm.get_llm_provider(name, api_base=model.api_base)
    _register_model(litellm, name, provider)
    translated = litellm.get_supported_openai_params(bare, provider) or ()
    arguments: Arguments = {
        "model": name,
        "messages": request.messages,
        "tools": request.tools or None,
        "api_base": model.api_base,
        "extra_headers": request.headers,
        "stream": True,
        "stream_options": {"include_usage": True},
        "timeout": model.timeout,
        "max_tokens": model.max_output_tokens,
        "max_retries": 0,
        "drop_params": not model.extra,  # never silently drop a field that the user has set
        "extra_body": {},
        **_credentials(model, provider),
    }
    _add_effort(arguments, model, provider, is_translated="reasoning_effort" in translated)
    # The ARN of an application inference profile does not say which model it stands for.
    if "claude" in name or ":application-inference-profile/" in name:
        _adapt_to_claude(arguments, request, provider)
    if provider in _OPENAI_APIS:
        _adapt_to_openai(arguments, request, provider)
        if _is_responses(litellm, arguments):
            _adapt_to_responses(litellm, arguments, model)
    elif provider == "ollama_chat":
        # Otherwise Ollama silently drops the oldest messages, including the task, to fit its
        # window.
        arguments["extra_body"] |= {"truncate": False, "shift": False}
    elif provider == "hosted_vllm":
        arguments["messages"] = list(map(_with_both_reasoning_fields, request.messages))
    _add_extra(arguments, model, provider, () if provider in _OPENAI_APIS else translated)
    return arguments | {"extra_body": arguments["extra_body"] or None}


def _register_model(litellm: Any, name: str, provider: str) -> None:
    """Add a model to litellm's catalog, in the cases where litellm mishandles an unknown one."""
    if "/responses/" in name:  # litellm does not stream from an unknown model
        entry = {"litellm_provider": provider, "mode": "responses"}
        litellm.model_cost.setdefault(name.partition("/responses/")[2], entry)
    # For each call, litellm would search its catalog for such a model dozens of times, which takes
    # a quarter of the call's CPU time. With Ollama it would also block while it queries the server.
    if provider in _SELF_HOSTED:
        litellm.model_cost.setdefault(name, {"litellm_provider": provider, "mode": "chat"})


def _credentials(model: Model, provider: str) -> Arguments:
    if key := model.read_key():
        is_token = provider == "azure" and (model.key_variable or "").endswith("AD_TOKEN")
        return {"azure_ad_token" if is_token else "api_key": key}
    if model.has_own_endpoint and provider == "bedrock":
        return {"api_key": ""}  # litellm then signs the request, and sends no bearer token
    if model.has_own_endpoint and not provider.startswith(_SIGNED):
        return {"api_key": "none"}  # or else litellm would send it the provider's usual key
    if provider == "openai" and model.api_base and not os.environ.get("OPENAI_API_KEY"):
        return {"api_key": "none"}  # a local server needs none, but litellm does
    if provider == "azure" and not any(map(os.environ.get, AZURE_KEYS)):
        return {"azure_ad_token": os.environ.get("AZURE_AD_TOKEN")}
    return {}


def _add_effort(arguments: Arguments, model: Model, provider: str, *, is_translated: bool) -> None:
    """Add the reasoning effort, even for an unknown model, for which litellm would drop it."""
    if not (level := effort_for(model)):
        return
    if is_translated:
        arguments["reasoning_effort"] = level
    elif provider != "anthropic" and "claude" not in model.name:
        arguments |= {"reasoning_effort": level, "allowed_openai_params": ["reasoning_effort"]}
    elif level == "none":
        arguments["extra_body"]["thinking"] = {"type": "disabled"}
    else:  # an unknown Claude model is a new one, and new ones take no token budget
        effort = {"effort": "low" if level == "minimal" else level}
        arguments["extra_body"] |= {"thinking": {"type": "adaptive"}, "output_config": effort}


def _add_extra(
    arguments: Arguments, model: Model, provider: str, translated: Collection[str]
) -> None:
    """Add the fields of `extra`. Those that litellm cannot translate go in the body unchanged."""
    for field, value in model.extra.items():
        if provider == "ollama_chat" and field == "options" and isinstance(value, dict):
            arguments |= value  # litellm collects these in `options`, beside our own
        elif field in translated or _ROUTING.fullmatch(field):
            arguments[field] = value
        else:
            arguments["extra_body"][field] = value


def _adapt_to_claude(arguments: Arguments, request: ModelRequest, provider: str) -> None:
    # Anthropic looks for a cached prefix only at a marker and at the 20 blocks before it, so the
    # point where the conversation was inherited gets one, as do the system prompt and the end.
    ends = [request.cached - 1, -1] if request.cached else [-1]
    places: list[Arguments] = [{"role": "system"}, *({"index": end} for end in ends)]
    arguments["cache_control_injection_points"] = [{"location": "message", **p} for p in places]
    if not arguments["max_tokens"] and provider in ("anthropic", "bedrock", "vertex_ai"):
        # Without `max_tokens`, a reply on Bedrock or with a thinking budget gets 4,096 tokens.
        arguments["max_tokens"] = listing(request.model.name).get("max_output_tokens")


def _adapt_to_openai(arguments: Arguments, request: ModelRequest, provider: str) -> None:
    if request.tools:
        # The Responses API is strict unless told otherwise, and then no argument is optional.
        arguments["tools"] = [
            tool | {"function": tool["function"] | {"strict": False}} for tool in request.tools
        ]
    if provider == "openai":
        arguments["prompt_cache_key"] = request.cache_key


def _adapt_to_responses(litellm: Any, arguments: Arguments, model: Model) -> None:
    arguments["extra_body"]["store"] = False
    listed = listing(model.name)
    if not listed or listed.get("supports_reasoning"):  # other models reject this field
        arguments["extra_body"]["include"] = ["reasoning.encrypted_content"]
    if model.key_variable and (token := arguments.get("azure_ad_token")):
        # On this route, litellm would send any key from the environment in place of the token.
        arguments["extra_headers"] |= {"api-key": "", "Authorization": f"Bearer {token}"}
    known = litellm.types.llms.openai.ResponsesAPIOptionalRequestParams.__annotations__
    for field in model.extra:
        if field not in known and not _ROUTING.fullmatch(field):
            cause = f"litellm cannot send '{field}' to the Responses API. Remove it from `extra`."
            raise ProviderError(cause, is_final=True)


def _is_responses(litellm: Any, arguments: Arguments) -> bool:
    """Return whether litellm will use the Responses API, which depends on the request too."""
    route, _ = litellm.main.responses_api_bridge_check(
        *litellm.get_llm_provider(arguments["model"], api_base=arguments["api_base"])[:2],
        **{name: arguments.get(name) for name in ("tools", "reasoning_effort", "api_base")},
    )
    return bool(route.get("mode") == "responses")


def _with_both_reasoning_fields(message: Json) -> Json:
    """Copy `reasoning_content` to `reasoning`, since each vLLM release reads only one of them."""
    reasoning = message.get("reasoning_content")
    return message | {"reasoning": reasoning} if reasoning else message
