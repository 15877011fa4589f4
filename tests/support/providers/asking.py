"""Talking to a model through a `ModelClient`, with no session around it."""

import asyncio

import pytest

from workbench.agents.tools.finish import Finish
from workbench.events.messages import Message
from workbench.models.chat_format import to_chat_format
from workbench.models.client import ModelClient
from workbench.models.errors import ProviderError
from workbench.models.litellm import _litellm
from workbench.models.model import Model
from workbench.models.transport import ModelRequest

OPENING = (Message(role="system", text="You write code."), Message(role="user", text="Begin."))


class Asker:
    def __init__(self, api_base):
        self.client = ModelClient()
        self._api_base = api_base
        self.shown, self.waits, self.images = [], [], {}
        self._runner = asyncio.Runner()

    def close(self):
        self.run(self.client.close())
        self._runner.close()

    def reconnect(self):
        """Drop every connection, so that new ones are made as the environment now says."""
        self.run(self.client.close())
        _litellm().in_memory_llm_clients_cache.flush_cache()
        vars(_litellm()).pop("module_level_aclient", None)
        self.client = ModelClient()

    def model(self, name):
        return Model(name, self._api_base)

    def run(self, coroutine):
        return self._runner.run(coroutine)

    async def asking(self, model, messages=OPENING, tools=(Finish,), agent="coder"):
        model = model if isinstance(model, Model) else self.model(model)
        request = ModelRequest(
            model,
            agent,
            to_chat_format(messages, model.name, self.images),
            [tool.definition().as_chat_tool() for tool in tools],
            cache_key="shared",
        )
        return await self.client.reply(request, self.shown.append, self.waits.append)

    def ask(self, *arguments, **more):
        return self.run(self.asking(*arguments, **more))

    def refusal(self, *arguments, **more):
        with pytest.raises(ProviderError) as raised:
            self.ask(*arguments, **more)
        return raised.value

    def converse(self, model, replies, messages=OPENING):
        """`messages`, and that many replies, each with its results or a nudge after it."""
        messages = list(messages)
        for _ in range(replies):
            reply = self.ask(model, messages)
            said = {"text": reply.text, "calls": reply.calls, "opaque": reply.opaque}
            results = [Message(role="tool", text="Done.", answers=call.id) for call in reply.calls]
            messages.append(Message(role="assistant", model=model, **said))
            messages += results or [Message(role="user", text="Go on.")]
        return messages
