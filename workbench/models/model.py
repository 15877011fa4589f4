"""A model, together with all that is needed to call it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from workbench.errors import WorkbenchError

SCRIPT = "script:"
OPENAI = "openai/"
RESPONSES = "openai/responses/"


@dataclass(frozen=True)
class Model:
    name: str
    """A litellm name such as `openai/gpt-5`, `script:FILE`, or `acp:NAME` for a hosted agent."""
    api_base: str | None = None
    """The address of its server, or None for the provider's usual one."""
    context_window: int | None = field(default=None, compare=False)
    """How many tokens a request may hold, if that is known. It is learned as a session runs."""

    @property
    def is_scripted(self) -> bool:
        return self.name.startswith(SCRIPT)

    @property
    def uses_chat_api(self) -> bool:
        """Whether it is called through OpenAI's Chat Completions API."""
        return self.name.startswith(OPENAI) and not self.name.startswith(RESPONSES)

    @property
    def key_variable(self) -> str | None:
        """The environment variable that holds its key, or None to leave that to litellm."""
        return "OPENAI_API_KEY" if self.name.startswith(OPENAI) else None

    def read_key(self) -> str:
        """Return its key, or an empty string. The key is read on each use and is never stored."""
        key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        if not (key.isascii() and key.isprintable()):
            raise WorkbenchError(
                f"{self.key_variable} holds a line break or a character that is not ASCII.",
                "Set it again, to the key alone.",
            )
        return key
