"""Finding the models available to the user: profiles, providers, servers and hosted agents."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx

from workbench.agents.external import PRESETS
from workbench.config.files import external_programs, user_profiles
from workbench.config.resolve import validate_address
from workbench.errors import WorkbenchError
from workbench.events.profiles import Profile
from workbench.events.roles import HOSTED
from workbench.events.value import Value
from workbench.models.catalog import listed_models
from workbench.models.model import OPENAI


class Provider(NamedTuple):
    name: str
    """The provider's name in litellm."""
    title: str
    keys: tuple[str, ...]


class Server(NamedTuple):
    title: str
    port: int
    variables: tuple[str, ...]
    """The environment variables that can hold the server's address, host or port."""


PROVIDERS = (
    Provider("anthropic", "Anthropic", ("ANTHROPIC_API_KEY",)),
    Provider("openai", "OpenAI", ("OPENAI_API_KEY",)),
    Provider("gemini", "Gemini", ("GEMINI_API_KEY", "GOOGLE_API_KEY")),
    Provider("openrouter", "OpenRouter", ("OPENROUTER_API_KEY",)),
    Provider("deepseek", "DeepSeek", ("DEEPSEEK_API_KEY",)),
    Provider("mistral", "Mistral", ("MISTRAL_API_KEY",)),
    Provider("xai", "xAI", ("XAI_API_KEY",)),
    Provider("moonshot", "Moonshot", ("MOONSHOT_API_KEY",)),
    Provider("zai", "Z.ai", ("ZAI_API_KEY",)),
    Provider("groq", "Groq", ("GROQ_API_KEY",)),
    Provider("cerebras", "Cerebras", ("CEREBRAS_API_KEY",)),
)
_OLLAMA = "Ollama"
_SERVERS = (
    Server(_OLLAMA, 11434, ("OLLAMA_API_BASE", "OLLAMA_HOST")),
    Server("LM Studio", 1234, ("LM_STUDIO_API_BASE",)),
    Server("llama.cpp", 8080, ("LLAMA_ARG_PORT",)),
    Server("vLLM", 8000, ("HOSTED_VLLM_API_BASE",)),
)
_PROBE_SECONDS = 1.5
_SNAPSHOT = re.compile(r"-(\d{4}-\d\d-\d\d|\d{8})$")
_NOT_FOR_CODE = re.compile(r"/ft:|audio|search|robotics|computer-use|safeguard|embed")


class ModelChoice(Value):
    model: str
    """A profile, a litellm name or `acp:NAME`."""
    api_base: str | None = None
    """The address of the model's server. A choice with an address is saved as a profile."""
    source: str = ""
    """Where the model was found, such as a provider and the variable that holds its key."""
    note: str = ""

    def as_profile(self) -> Profile | None:
        """Return a profile if the choice has an address. Its server gets no provider's key."""
        if not self.api_base:
            return None
        validate_address(self.api_base)
        return Profile(model=self.model, api_base=self.api_base)


def find_models(servers: Mapping[str, str]) -> list[ModelChoice]:
    """Return the user's models. `servers` has the address of each server to ask, by its title."""
    with ThreadPoolExecutor() as pool:
        served = pool.map(_server_models, servers, servers.values())
        return [
            *_profiles(),
            *(choice for provider in PROVIDERS for choice in _provider_models(provider)),
            *(choice for choices in served for choice in choices),
            *_hosted_agents(),
        ]


def local_servers() -> dict[str, str]:
    """Return the address of each server to ask. WORKBENCH_LOCAL_SERVERS replaces the usual ones."""
    if given := os.environ.get("WORKBENCH_LOCAL_SERVERS"):
        pairs = (entry.partition("=") for entry in given.split(","))
        return {title.strip(): address.strip() for title, _, address in pairs if address}
    return {server.title: _address_of(server) for server in _SERVERS}


def _address_of(server: Server) -> str:
    given = next(filter(None, map(os.environ.get, server.variables)), "").strip()
    if "://" not in given:
        host, _, port = (f":{given}" if given.isdigit() else given).partition(":")
        given = f"http://{host or '127.0.0.1'}:{port or server.port}"
    return given.replace("//0.0.0.0", "//127.0.0.1")


def _profiles() -> Iterator[ModelChoice]:
    for name, profile in user_profiles().items():
        yield ModelChoice(model=name, source="Your profiles", note=profile.model)


def _provider_models(provider: Provider) -> list[ModelChoice]:
    """Return a provider's current tool-calling models, newest first, if its key is set."""
    if not (key := next((key for key in provider.keys if os.environ.get(key, "").strip()), None)):
        return []
    today, listed = date.today().isoformat(), listed_models(provider.name)
    current = {
        name: entry
        for name, entry in listed.items()
        if entry.get("mode") in ("chat", "responses") and entry.get("supports_function_calling")
        if "deprecation_date" not in entry or entry["deprecation_date"] > today
        if not (_NOT_FOR_CODE.search(name) or _SNAPSHOT.search(name))
    }
    newest = sorted(
        current, key=lambda n: ("deprecation_date" not in current[n], _version(n)), reverse=True
    )
    source = f"{provider.title}, with {key}"
    return [
        ModelChoice(model=name, source=source, note=_price_or_retirement(current[name]))
        for name in newest
    ]


def _version(name: str) -> float:
    """Return the version in a model's name, such as 4.5 in `claude-opus-4-5`.

    Models are sorted by version because litellm's list has no release dates.
    """
    found = re.search(r"(?<![\d.])(\d)(?:[.-](\d\d?))?(?![\db])", name)
    return float(f"{found[1]}.{found[2] or 0}") if found else 0


def _price_or_retirement(entry: Mapping[str, Any]) -> str:
    if day := entry.get("deprecation_date"):
        return f"retires on {day}"
    prices = [entry.get(f"{way}_cost_per_token", 0) * 1e6 for way in ("input", "output")]
    return "${:g} in, ${:g} out per 1M".format(*prices) if all(prices) else ""


def _server_models(title: str, address: str) -> list[ModelChoice]:
    """Return the models that a server lists, or none if it is unreachable. No key is sent."""
    root = address.rstrip("/").removesuffix("/v1")
    base, route, field, prefix = (
        (root, "api/tags", "models", "ollama_chat/")
        if title.casefold() == _OLLAMA.casefold()
        else (f"{root}/v1", "models", "data", OPENAI)
    )
    try:
        validate_address(base)
        reply = httpx.get(f"{base}/{route}", timeout=_PROBE_SECONDS, trust_env=False)
        entries = reply.raise_for_status().json()[field]
        names = [prefix + entry["name" if field == "models" else "id"] for entry in entries]
    except (WorkbenchError, httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError):
        return []
    source = f"{title}, at {urlsplit(base).netloc}"
    return [
        ModelChoice(model=name, api_base=base, source=source)
        for name in dict.fromkeys(names)
        if not _NOT_FOR_CODE.search(name)
    ]


def _hosted_agents() -> Iterator[ModelChoice]:
    programs = external_programs()
    for name in dict.fromkeys([*programs.agents, *PRESETS]):
        with suppress(WorkbenchError):  # it is not installed
            note = " ".join(programs.agent(name).command)
            yield ModelChoice(model=HOSTED + name, source="Installed agents", note=note)
