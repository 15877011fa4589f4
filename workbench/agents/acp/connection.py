"""The connection to one running hosted agent.

This module is imported lazily, because the SDKs take seconds to import.
"""

from __future__ import annotations

import asyncio
import logging
import time
from base64 import b64encode
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import acp
from acp import schema
from pydantic import ValidationError

from workbench.agents.acp.bridge import Bridge
from workbench.agents.acp.callbacks import Callbacks
from workbench.agents.acp.listener import (
    AgentDeclined,
    AgentLost,
    HostedAgentError,
    LoginNeeded,
    TurnListener,
    TurnResult,
)
from workbench.agents.acp.pipe import Pipe
from workbench.agents.acp.usage import UsageObserver
from workbench.agents.external import HostedAgent
from workbench.agents.tools.base import Attachment
from workbench.text import listed, one_line
from workbench.workspace.process import Launch

START_SECONDS = 120
_NOT_ACP_TIMEOUT_SECONDS = 10
_GRACE_SECONDS = 10
"""How long an agent may take to stop after it is asked to."""
_LOGIN_NEEDED = -32000

_Response = TypeVar("_Response")

logging.getLogger("acp").addHandler(logging.NullHandler())


class AcpConnection:
    def __init__(self, pipe: Pipe, tools: Sequence[str], silence: float) -> None:
        self.tools, self.is_open = tools, True
        self.has_vision = False
        self.told = 0
        """The number of recorded messages that the agent already knows."""
        self.tree: str | None = None
        """The git tree of the worktree at the end of the agent's latest turn."""
        self._pipe, self._silence = pipe, silence
        self._callbacks = Callbacks()
        self._bridge = Bridge(tools, self._callbacks.call_tool)
        client: Any = self._callbacks
        self._usage = UsageObserver()
        self._agent = acp.connect_to_agent(client, pipe, observers=[self._usage])
        self._session = ""
        self._options: Sequence[object] = ()
        self._modes: Sequence[schema.SessionMode] = ()
        self._stop_at: float | None = None

    @classmethod
    async def open(cls, launch: Launch, tools: Sequence[str], silence: float) -> AcpConnection:
        return cls(await Pipe.open(launch), tools, silence)

    @property
    def has_our_tools(self) -> bool:
        return self._bridge.was_listed

    async def begin(self, folder: Path, program: HostedAgent) -> None:
        """Start an ACP session. `folder` is the worktree's path as the agent sees it."""
        files = schema.FileSystemCapabilities(
            read_text_file=program.offer_reads, write_text_file=True
        )
        initializing = self._agent.initialize(
            acp.PROTOCOL_VERSION, schema.ClientCapabilities(fs=files)
        )
        try:
            timeout = min(START_SECONDS, self._silence)
            answer = await self._await_response(initializing, timeout)
            if (version := answer.protocol_version) != acp.PROTOCOL_VERSION:
                raise HostedAgentError(
                    f"The agent uses version {version} of ACP, but workbench uses version "
                    f"{acp.PROTOCOL_VERSION}. Upgrade the program with the older version."
                )
            session = await self._new_session(folder, program.login_method(), timeout)
        except AgentLost as error:
            raise HostedAgentError(
                f"{error} Check that its `command` starts an ACP agent."
            ) from error
        prompts = answer.agent_capabilities and answer.agent_capabilities.prompt_capabilities
        self.has_vision = bool(prompts and prompts.image)
        self._session, self._options = session.session_id, session.config_options or ()
        self._modes = session.modes.available_modes if session.modes else ()

    async def choose(self, category: str, value: str) -> str | None:
        """Set the session option in an ACP category. Return the error if that fails."""
        request: Awaitable[object]
        if option := _find_option(self._options, category):
            offered = _values(option)
            request = self._agent.set_config_option(option.id, self._session, value)
        elif category == "mode" and self._modes:
            offered = [mode.id for mode in self._modes]
            request = self._agent.set_session_mode(session_id=self._session, mode_id=value)
        else:
            return "The agent does not offer this option over ACP."
        try:  # an agent may accept a value that it does not list, such as a model's full name
            answer = await self._await_response(request, self._silence)
        except AgentDeclined:
            return f"The agent offers: {listed(offered, 20)}."
        self._options = getattr(answer, "config_options", self._options)
        return None

    async def prompt(
        self, text: str, listener: TurnListener, images: Sequence[Attachment] = ()
    ) -> TurnResult:
        """Send a prompt, and wait for the turn to end. `listener` handles the turn's requests."""
        blocks: list[Any] = [schema.TextContentBlock(type="text", text=text)]
        for image in images:
            data = b64encode(image.data).decode()
            blocks.append(
                schema.ImageContentBlock(type="image", data=data, mime_type=image.media_type)
            )
        self._callbacks.listener, self._stop_at, before = listener, None, self._callbacks.cost_usd
        try:
            prompting = self._agent.prompt(session_id=self._session, prompt=blocks)
            response = await self._await_response(prompting, self._silence)
        except HostedAgentError:
            if self._stop_at is None:
                raise
            response = schema.PromptResponse(stop_reason="cancelled")
            self.kill()
        finally:
            self._callbacks.listener = None
        after = self._callbacks.cost_usd
        cost = None if after is None else max(after - (before or 0), 0)
        return TurnResult(response.stop_reason, self._usage.take(cost))

    async def stop(self, at_once: bool) -> None:
        """End the turn. The agent is killed if it does not stop within the grace period."""
        self._stop_at = self._stop_at or time.monotonic() + _GRACE_SECONDS
        if at_once:
            with suppress(ConnectionError):
                await self._agent.cancel(self._session)

    def kill(self) -> None:
        self.is_open = False
        self._pipe.kill()
        self._bridge.close()

    async def close(self) -> None:
        self.kill()
        await self._agent.close()

    async def _new_session(
        self, folder: Path, login_method: str | None, timeout: float
    ) -> schema.NewSessionResponse:
        """Open a session. A key is used only if the agent has no login of its own."""
        start = partial(
            self._agent.new_session, str(folder), mcp_servers=[await self._bridge.open()]
        )
        try:
            return await self._await_response(start(), timeout)
        except LoginNeeded:
            if not login_method:
                raise
        await self._await_response(self._agent.authenticate(login_method), timeout)
        return await self._await_response(start(), timeout)

    async def _await_response(self, request: Awaitable[_Response], silence: float) -> _Response:
        """Return the response to `request`, or raise `HostedAgentError`.

        The wait ends if the agent sends nothing for `silence` seconds, or if its time to stop runs
        out.
        """
        asked_at, answer = time.monotonic(), asyncio.ensure_future(request)
        try:
            while not (await asyncio.wait([answer], timeout=0.1))[0]:
                is_not_acp = self._pipe.invalid_line and not self._session
                limit = min(silence, _NOT_ACP_TIMEOUT_SECONDS) if is_not_acp else silence
                deadline = self._stop_at or max(asked_at, self._pipe.last_message_at) + limit
                if time.monotonic() > deadline:
                    raise AgentLost(
                        f"The agent sent nothing for {limit:.0f} s.{self._pipe.diagnostics}"
                    )
            return answer.result()
        except acp.RequestError as error:
            message = one_line(f"{error} {error.data or ''}", 400)
            raise (LoginNeeded if error.code == _LOGIN_NEEDED else AgentDeclined)(
                message
            ) from error
        except ValidationError as error:
            raise HostedAgentError(
                f"The agent's response is not valid ACP: {one_line(str(error), 200)}"
            ) from error
        except ConnectionError as error:
            await self._pipe.close()
            raise AgentLost(f"The agent's process ended.{self._pipe.diagnostics}") from error
        finally:
            answer.cancel()


def _find_option(
    options: Sequence[object], category: str
) -> schema.SessionConfigOptionSelect | None:
    selects = (option for option in options if isinstance(option, schema.SessionConfigOptionSelect))
    return next((option for option in selects if option.category == category), None)


def _values(option: schema.SessionConfigOptionSelect) -> list[str]:
    return [
        choice.value
        for entry in option.options
        for choice in (
            entry.options if isinstance(entry, schema.SessionConfigSelectGroup) else [entry]
        )
    ]
