"""Choosing a transport, and waiting out a provider's passing trouble.

Commands that only read settings import this too, so each transport's library is loaded on use.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace

from workbench.models import litellm, scripted
from workbench.models.chat_format import Json, unsigned
from workbench.models.errors import ProviderError
from workbench.models.litellm import RESPONSES
from workbench.models.stream import Reply
from workbench.models.transport import ModelRequest, Transport

BACK_OFF_SECONDS = (1, 2, 4, 8, 16, 30)
MAX_WAIT_SECONDS = 300
"""A provider that asks for a longer wait pauses the session instead."""
IDLE_SECONDS = 900
"""How long a provider may keep the line alive, as it does while thinking, and add nothing."""

_OPENAI = "openai/"


def transport_for(model: str, api_base: str | None) -> Transport:
    if model.startswith(scripted.PREFIX):
        return scripted.ScriptedTransport(model)
    if api_base and _speaks_chat(model):
        from workbench.models import openai_compat

        return openai_compat.OpenAICompatTransport(api_base)
    return litellm.LiteLLMTransport(api_base)


def check_access(model: str, api_base: str | None) -> None:
    """Raise a `WorkbenchError` for a model that is certain not to answer."""
    if model.startswith(scripted.PREFIX):
        scripted.ScriptedTransport(model)
    elif api_base and _speaks_chat(model):
        from workbench.models import openai_compat

        openai_compat.headers()
    else:
        litellm.check_access(model, api_base)


class ModelClient:
    """All agents share one, so that when a model is in trouble they all back off together."""

    def __init__(self, api_base: str | None) -> None:
        self._api_base = api_base
        self._transports: dict[str, Transport] = {}
        self._not_before: dict[str, float] = {}
        self._renamed: dict[str, str] = {}
        self._void: dict[str, set[int]] = {}
        """For each agent, the messages whose signatures were refused."""

    async def reply(
        self, request: ModelRequest, on_text: Callable[[str], None], on_wait: Callable[[str], None]
    ) -> Reply:
        """A whole reply. Half of one is thrown away, and takes no effect."""
        delays = iter(BACK_OFF_SECONDS)
        while True:
            while (wait := self._not_before.get(request.model, 0) - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            try:
                return await self.attempt(request, on_text)
            except ProviderError as error:
                delay = next(delays, None)
                if delay is None or not error.retryable:
                    raise
                wait = delay if error.retry_after is None else error.retry_after
                if wait > MAX_WAIT_SECONDS:
                    raise
                later = max(self._not_before.get(request.model, 0), time.monotonic() + wait)
                self._not_before[request.model] = later
                on_wait(f"Trying {request.model} again in {wait:.0f} s. {error}")

    async def attempt(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        """With no back-off. It asks again only where the refusal says how to put the request."""
        sent = self._adapted(request)
        while True:
            try:
                return await self._receive(sent, on_text)
            except ProviderError as error:
                self._learn(request, error)
                refused, sent = sent, self._adapted(request)
                if sent == refused:
                    raise

    async def window(self, model: str) -> int | None:
        """How many tokens a request to `model` may hold, where that is known."""
        return await self._transport(model).window(model)

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.close()

    def _learn(self, request: ModelRequest, error: ProviderError) -> None:
        if error.wants_responses_api and _speaks_chat(request.model):
            self._renamed[request.model] = RESPONSES + request.model.removeprefix(_OPENAI)
        # A signature can be bound to the account, to the tools and to every earlier message.
        if error.refuses_signatures:
            self._void[request.agent] = set(map(_fingerprint, request.messages))

    def _adapted(self, request: ModelRequest) -> ModelRequest:
        messages = request.messages
        if void := self._void.get(request.agent):
            messages = [unsigned(m) if _fingerprint(m) in void else m for m in messages]
        model = self._renamed.get(request.model, request.model)
        return replace(request, model=model, messages=messages)

    def _transport(self, model: str) -> Transport:
        if model not in self._transports:
            self._transports[model] = transport_for(model, self._api_base)
        return self._transports[model]

    async def _receive(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        reply, now = Reply(), asyncio.get_running_loop().time
        stream = self._transport(request.model).stream(request)
        try:
            async with asyncio.timeout(IDLE_SECONDS) as idle, aclosing(stream):
                async for chunk in stream:
                    size = reply.size
                    if text := reply.add(chunk):
                        on_text(text)
                    if reply.size > size:
                        idle.reschedule(now() + IDLE_SECONDS)
        except TimeoutError as error:
            raise ProviderError(f"The reply did not grow for {IDLE_SECONDS} s.") from error
        if reply.finish_reason is None:
            raise ProviderError("The stream ended before the reply did.")
        return reply


def _speaks_chat(model: str) -> bool:
    return model.startswith(_OPENAI) and not model.startswith(RESPONSES)


def _fingerprint(message: Json) -> int:
    return hash(repr(message))
