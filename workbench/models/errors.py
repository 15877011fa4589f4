"""Classifying a provider's errors by their status and message.

The message is needed because no status code means that a request is too long.
"""

from __future__ import annotations

import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from workbench.text import one_line

_TOO_LONG = re.compile(
    r"""
      context_length_exceeded | exceeds\ the\ context\ window             # OpenAI
    | input\ tokens\ exceed\ the\ configured\ limit                       # OpenAI
    | maximum\ (context|prompt|model)\ length                             # OpenRouter, vLLM, xAI
    | model's\ context\ length\ is\ only                                  # vLLM
    | (prompt|input)\ (is\ )?too\ long                                    # Anthropic, Bedrock
    | exceed\ context\ limit | request_too_large                          # Anthropic
    | exceeds\ the\ maximum\ number\ of\ tokens                           # Gemini
    | exceeds\ the\ available\ context\ size | context\ size\ has\ been\ exceeded  # llama.cpp
    | (exceeds|longer\ than|greater\ than)\ the\ (model's\ )?context\ length  # Ollama, LM Studio
    | context\ length\ of\ only                                           # LM Studio
    | reduce\ the\ length\ of\ the\ messages                              # Groq
    | exceeded\ model\ token\ limit                                       # Kimi
    | prompt\ contains\ \d+\ tokens | too\ large\ for\ model               # Mistral
    | range\ of\ input\ length\ should\ be                                # Alibaba
    | prompt\ exceeds\ max\ length | context\ window\ exceeds\ limit       # Z.ai, MiniMax
    | too\ many\ (input\ )?tokens(?!,\ please\ wait)                      # Cohere, Bedrock
    | `inputs`\ tokens\ \+\ `max_new_tokens`                              # Together, TGI
    | prompt\ token\ count\ of\ \d+\ exceeds | tokens_limit_reached        # GitHub
    | context[\ _](length|window|size|limit)[\ _](is\ |was\ )?exceeded
    | exceed(s|ed)?\ (\S+\ ){0,4}context\ (length|window|limit)
    | ContextWindowExceededError                                          # litellm, and its proxy
    """,
    re.IGNORECASE | re.VERBOSE,
)

_LIMIT = re.compile(
    r"""
    (?: (context|prompt|model)\ length\ (is\ |of\ |\()(only\ )?
      | configured\ limit\ of\s
      | tokens\ >\s
      | model\ token\ limit:\s
      | input\ length\ should\ be\ \[1,\s
      | exceeds\ the\ limit\ of\s
      | context\ limit:\ \d+\ \+\ \d+\ >\s
      | (tokens\ allowed|context\ size)\ \(?
      | n_ctx\W{1,5}
    ) (?P<tokens>[1-9]\d{2,8})\b
    """,
    re.IGNORECASE | re.VERBOSE,
)


def says_too_long(message: str) -> bool:
    return _TOO_LONG.search(message) is not None


def stated_window(message: str) -> int | None:
    found = _LIMIT.search(message)
    return int(found["tokens"]) if found else None


MAX_ERROR_LENGTH = 64 * 1024
"""The maximum length of an error message that is read."""


# These errors have status 400 or 429. Gemini uses the same wording for a temporary rate limit as
# OpenAI does for an account with no credit.
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits)|credit balance is too low"
    r"|\A(?!.*RESOURCE_EXHAUSTED).*exceeded your current quota",
    re.IGNORECASE | re.DOTALL,
)


_BAD_SIGNATURE = re.compile(
    r"invalid .?signature.? in .?thinking|thinking.{0,80}cannot be modified"
    r"|(corrupted|invalid) thought.signature|encrypted content.{0,200}could not be"
    r"|items are not persisted when|reasoning(_content)?\W{1,4}is (unsupported|not permitted)",
    re.IGNORECASE,
)


_NO_REASONING = re.compile(r"reasoning_content.{0,60}(must be passed back|is missing)")


_ONLY_RESPONSES = re.compile(r"(supported in|use|via) (the )?(/?v1/responses|Responses API)")


_NO_IMAGES = re.compile(
    r"\bimage|\bvision|multi-?modal|mmproj|content.{0,60}(must be|expected|valid) (a )?string",
    re.IGNORECASE,
)


_RETRY_DELAY = re.compile(r'"retryDelay": ?"([\d.]+)s"')


class ProviderError(Exception):
    """An error from a model provider.

    `status` is None if there was no HTTP status, as with a refused connection or a broken stream.
    `message` should be the provider's full error text, which is more informative than the status.
    """

    def __init__(
        self,
        message: str,
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        is_final: bool = False,
    ) -> None:
        super().__init__(one_line(message, 500) + (f" (HTTP {status})" if status else ""))
        message = message[:MAX_ERROR_LENGTH]
        self.status = status
        self.retry_after = _retry_delay(message, headers or {})
        # A tokens-per-minute rate limit can be worded much like a context window overflow.
        self.is_overflow = status != 429 and says_too_long(message)
        """Whether the request does not fit the model's context window."""
        self.window = stated_window(message) if self.is_overflow else None
        """The size of the context window in tokens, if the provider stated it."""
        self.lacks_credit = status == 402 or bool(_NO_CREDIT.search(message))
        self.refuses_signatures = bool(_BAD_SIGNATURE.search(message))
        self.wants_reasoning = bool(_NO_REASONING.search(message))
        self.wants_responses_api = bool(_ONLY_RESPONSES.search(message))
        self.refuses_images = status in (400, 404, 415, 422, 500) and bool(
            _NO_IMAGES.search(message)
        )
        """Whether the error means that the model does not accept images, if the request had any."""
        self._is_certificate_error = "CERTIFICATE_VERIFY_FAILED" in message
        self._is_final = is_final or self._is_certificate_error

    @property
    def retryable(self) -> bool:
        if self._is_final or self.is_overflow or self.lacks_credit or self.refuses_images:
            return False
        return self.status is None or self.status in (408, 409, 429) or self.status >= 500

    @property
    def is_outage(self) -> bool:
        """Whether the model is out of quota or unavailable, so that a fallback model could help."""
        return self.lacks_credit or self.retryable

    @property
    def advice(self) -> str:
        """Return a hint that tells the user what to do about the error."""
        if self._is_certificate_error:
            return (
                "If your network has its own certificate authority, set SSL_CERT_FILE to its file."
            )
        if self.lacks_credit:
            return "Add credit with the provider, or choose another --model."
        if self.status in (401, 403):
            return "Check the provider's key in your environment."
        if self.status == 404:
            return "Check the model's name, and --api-base if you gave one."
        return "Try again later." if self.retryable else "Try again, or choose another --model."


class Refused(ProviderError):
    """A model, or its provider's content filter, declined to answer."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, is_final=True)
        self.is_overflow = self.lacks_credit = False

    @property
    def advice(self) -> str:
        return "Rephrase your request to the agent, or choose another --model."


def _retry_delay(message: str, headers: Mapping[str, str]) -> float | None:
    in_body = _RETRY_DELAY.search(message)  # Gemini sends no header
    delay = headers.get("retry-after") or (in_body[1] if in_body else "")
    try:
        seconds = float(delay)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(delay).timestamp() - time.time()
        except ValueError:
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None
