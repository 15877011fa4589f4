"""The model client: it chooses a transport, and retries a provider's temporary errors.

Commands that only read settings import this too, so each transport's library is loaded on use.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace

from workbench.models import litellm, scripted
from workbench.models.chat_format import Json, unsigned, with_reasoning
from workbench.models.errors import ProviderError, Refused
from workbench.models.model import OPENAI, RESPONSES, Model
from workbench.models.prices import priced
from workbench.models.stream import Reply
from workbench.models.transport import ModelRequest, Transport

BACK_OFF_SECONDS = (1, 2, 4, 8, 16, 30)
MAX_WAIT_SECONDS = 300
"""A provider that asks for a longer wait pauses the session instead."""
IDLE_SECONDS = 900
"""How long a provider may send only keep-alives, which it does while the model is reasoning."""


def transport_for(model: Model) -> Transport:
    if model.is_scripted:
        return scripted.ScriptedTransport(model.name)
    if model.api_base and model.uses_chat_api:
        from workbench.models.openai_compat import OpenAICompatTransport

        return OpenAICompatTransport(model)
    return litellm.LiteLLMTransport(model)


def check_access(model: Model) -> None:
    """Raise a `WorkbenchError` if `model` cannot be called, for example because it has no key."""
    if model.is_scripted:
        scripted.ScriptedTransport(model.name)
        return
    model.read_key()
    if not (model.api_base and model.uses_chat_api):
        litellm.check_access(model)


class ModelClient:
    """Calls models. All agents share one client, so that they back off together after an error."""

    def __init__(self) -> None:
        self._transports: dict[Model, Transport] = {}
        self._not_before: dict[Model, float] = {}
        self._redirected: dict[Model, Model] = {}
        self._want_reasoning: set[Model] = set()
        self._unsigned: dict[str, set[int]] = {}
        """For each agent, the messages whose signatures the provider has refused."""

    async def reply(
        self, request: ModelRequest, on_text: Callable[[str], None], on_wait: Callable[[str], None]
    ) -> Reply:
        """Return a complete reply, retrying with back-off. A partial reply is discarded."""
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
                on_wait(f"Trying {request.model.label} again in {wait:.0f} s. {error}")

    async def attempt(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        """Return a reply with no back-off. Retry only if the error says how to fix the request."""
        sent = self._with_workarounds(request)
        while True:
            try:
                return await self._receive(sent, on_text)
            except ProviderError as error:
                self._record_workarounds(request, error)
                refused, sent = sent, self._with_workarounds(request)
                if sent == refused:
                    raise

    async def context_window(self, model: Model) -> int | None:
        """Return how many tokens a request to `model` may hold, if that is known."""
        return await self._transport(model).context_window()

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.close()

    def _record_workarounds(self, request: ModelRequest, error: ProviderError) -> None:
        """Record how later requests must change to avoid `error`, if it says how."""
        if error.wants_responses_api and request.model.uses_chat_api:
            name = RESPONSES + request.model.name.removeprefix(OPENAI)
            self._redirected[request.model] = replace(request.model, name=name)
        if error.wants_reasoning:
            self._want_reasoning.add(request.model)
        # A signature can be bound to the account, to the tools and to every earlier message.
        if error.refuses_signatures:
            self._unsigned[request.agent] = set(map(_fingerprint, request.messages))

    def _with_workarounds(self, request: ModelRequest) -> ModelRequest:
        messages = request.messages
        if refused := self._unsigned.get(request.agent):
            messages = [unsigned(m) if _fingerprint(m) in refused else m for m in messages]
        if request.model in self._want_reasoning:
            messages = list(map(with_reasoning, messages))
        model = self._redirected.get(request.model, request.model)
        return replace(request, model=model, messages=messages)

    def _transport(self, model: Model) -> Transport:
        if model not in self._transports:
            self._transports[model] = transport_for(model)
        return self._transports[model]

    async def _receive(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        reply, now = Reply(), asyncio.get_running_loop().time
        stream = self._transport(request.model).stream(request)
        idle_limit = max(IDLE_SECONDS, request.model.timeout)
        try:
            async with asyncio.timeout(idle_limit) as idle, aclosing(stream):
                async for chunk in stream:
                    size = reply.size
                    if text := reply.add(chunk):
                        on_text(text)
                    if reply.size > size:
                        idle.reschedule(now() + idle_limit)
        except TimeoutError as error:
            raise ProviderError(f"The model sent no new content for {idle_limit:g} s.") from error
        if reply.finish_reason is None:
            raise ProviderError("The stream ended before the reply was complete.")
        if refusal := reply.refusal:
            raise Refused(refusal)
        reply.usage = await asyncio.to_thread(priced, request.model, reply.usage)
        return reply


def _fingerprint(message: Json) -> int:
    return hash(repr(message))
