"""A model's name, endpoint, key variable and limits."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from pydantic import JsonValue

from workbench.errors import WorkbenchError
from workbench.events.profiles import Effort, Profile
from workbench.events.settings import Settings

SCRIPT = "script:"
OPENAI = "openai/"
RESPONSES = "openai/responses/"
STALL_SECONDS = 300
LOCAL_STALL_SECONDS = 1800


@dataclass(frozen=True)
class Model:
    name: str
    """A litellm name such as `openai/gpt-5.5`, `script:FILE`, or `acp:NAME` for a hosted agent."""
    api_base: str | None = None
    """The address of its server, or None for the provider's usual one."""
    context_window: int | None = field(default=None, compare=False)
    """How many tokens a request may hold, if that is known. It is learned as a session runs."""
    effort: Effort | None = None
    alias: str | None = None
    """The name of its profile, if it has one."""
    profile: Profile | None = field(default=None, hash=False)

    @classmethod
    def named(cls, name: str, settings: Settings) -> Model:
        """Return the model for a model name or a profile name."""
        own = settings.profiles.get(name)
        profile = own or Profile(model=name)
        windows = filter(None, [settings.context_window, profile.context_window])
        return cls(
            profile.model,
            profile.api_base or _shared_endpoint(name, profile, settings),
            min(windows, default=None),
            profile.effort or settings.effort,
            name if own else None,
            own,
        )

    @property
    def label(self) -> str:
        """The name that is shown to the user: the profile's name, or else the model's."""
        return self.alias or self.name

    @property
    def origin(self) -> str:
        """The identity under which the model's context window and signatures are recorded.

        It includes a profile's endpoint, because signatures must not be sent to another server.
        """
        return f"{self.name} at {self.api_base}" if self.has_own_endpoint else self.name

    @property
    def has_own_endpoint(self) -> bool:
        """Whether the profile sets an endpoint. Only the profile's own key is sent there."""
        return bool(self.profile and self.profile.api_base)

    @property
    def is_scripted(self) -> bool:
        return self.name.startswith(SCRIPT)

    @property
    def uses_chat_api(self) -> bool:
        """Whether it is called through OpenAI's Chat Completions API."""
        return self.name.startswith(OPENAI) and not self.name.startswith(RESPONSES)

    @property
    def timeout(self) -> float:
        """The seconds to wait for data. A local server may send nothing until it has finished."""
        is_local = self.name.startswith("ollama") or (self.api_base or "").startswith("http:")
        usual = LOCAL_STALL_SECONDS if is_local else STALL_SECONDS
        return (self.profile and self.profile.timeout) or usual

    @property
    def max_output_tokens(self) -> int | None:
        return self.profile.max_output_tokens if self.profile else None

    @property
    def extra(self) -> dict[str, JsonValue]:
        """The additional fields to send in each request."""
        return self.profile.extra if self.profile else {}

    @property
    def key_variable(self) -> str | None:
        """The variable that holds the key, or None if there is no key or litellm finds it."""
        if self.profile and (self.profile.api_key_env or self.profile.api_base):
            return self.profile.api_key_env
        return "OPENAI_API_KEY" if self.name.startswith(OPENAI) else None

    def read_key(self) -> str:
        """Return the key, or an empty string. The key is read on each use and is never stored."""
        key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        if not (key.isascii() and key.isprintable()):
            raise WorkbenchError(
                f"{self.key_variable} contains a line break or a non-ASCII character.",
                "Set the variable to the key only, with no other characters.",
            )
        if not key and self.profile and self.profile.api_key_env:
            raise WorkbenchError(
                f"The profile '{self.alias}' needs a key.",
                f"Set {self.key_variable} in your environment.",
            )
        return key


def _shared_endpoint(name: str, profile: Profile, settings: Settings) -> str | None:
    """Return the session's endpoint, or None if it would receive another provider's key."""
    is_for_a_role = name in (settings.model, *settings.role_models)
    if name not in settings.profiles and (is_for_a_role or name not in settings.fallback):
        return settings.api_base
    provider = settings.resolve(settings.model or name).partition("/")[0]
    is_same = profile.model.partition("/")[0] == provider
    return settings.api_base if is_same and not profile.api_key_env else None
