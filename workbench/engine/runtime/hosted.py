"""The processes of hosted agents. Each lives for as long as its scope has a worktree."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from workbench.agents.external import HostedAgent
from workbench.events import Scope
from workbench.workspace.process import Launch

if TYPE_CHECKING:
    from workbench.agents.acp.connection import AcpConnection


class HostedAgents:
    def __init__(self) -> None:
        self._running: dict[tuple[Scope, str, str], AcpConnection] = {}
        self._all: list[AcpConnection] = []

    def find(
        self, scope: Scope, agent: str, model: str, tools: Sequence[str]
    ) -> AcpConnection | None:
        """Return the agent's open connection. A connection with other tools is killed instead."""
        found = self._running.get((scope, agent, model))
        if found and found.tools != tools:  # an ACP session's tools cannot change
            found.kill()
        return found if found and found.is_open else None

    async def start(
        self,
        key: tuple[Scope, str, str],
        program: HostedAgent,
        launch: Launch,
        tools: Sequence[str],
    ) -> AcpConnection:
        module = await asyncio.to_thread(import_module, "workbench.agents.acp.connection")
        self._running[key] = await module.AcpConnection.open(launch, tools, program.timeout)
        self._all.append(self._running[key])
        return self._running[key]

    def dismiss(self, scope: Scope) -> None:
        """Kill every hosted agent that runs in `scope`."""
        for key in [key for key in self._running if key[0] == scope]:
            self._running.pop(key).kill()

    async def close(self) -> None:
        await asyncio.gather(
            *(connection.close() for connection in self._all), return_exceptions=True
        )
