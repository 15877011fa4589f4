"""The services that every handler works with."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from workbench.agents.external import ExternalPrograms
from workbench.agents.mcp.toolset import McpToolset
from workbench.agents.tools.base import Toolset
from workbench.agents.tools.registry import BuiltInToolset
from workbench.engine.runtime.executors import Executor, LocalExecutor
from workbench.engine.runtime.gate import Gate
from workbench.engine.runtime.hosted import HostedAgents
from workbench.engine.runtime.semaphore import PrioritySemaphore
from workbench.engine.runtime.streams import Streams
from workbench.engine.runtime.worktrees import Worktrees
from workbench.events import SESSION_SCOPE, Noted
from workbench.events.settings import Settings
from workbench.models.client import ModelClient
from workbench.sessions.log.journal import Log
from workbench.sessions.state.session import State
from workbench.workspace.dependencies import declared
from workbench.workspace.layers import Dependencies
from workbench.workspace.objects import Objects
from workbench.workspace.refs import Pin
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import Sandbox
from workbench.workspace.secrets import Secrets


@dataclass(frozen=True)
class Context:
    """The services of one engine.

    The state can change whenever a handler awaits, so pass values to threads, never the state.
    """

    repository: Repository
    journal: Log
    gate: Gate
    pin: Pin
    worktrees: Worktrees
    sandbox: Sandbox
    executor: Executor
    secrets: Secrets
    models: ModelClient
    streams: Streams
    programs: ExternalPrograms
    hosted: HostedAgents
    mcp: McpToolset
    environment: tuple[str, str, float]
    """The value of `Settings.environment` that the sandbox and the executor were made for."""
    is_trusted: bool = True
    """Whether the settings may relax the sandbox. Those of a log that is being audited may not."""
    keeps_caches: bool = True
    baseline_run: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while the suite runs on the head."""
    editing: PrioritySemaphore = field(default_factory=lambda: PrioritySemaphore(2))
    """Held during a task's edit. With two holders, one can parse while the other waits for git."""

    @classmethod
    def open(
        cls,
        repository: Repository,
        journal: Log,
        settings: Settings,
        sandbox: Sandbox,
        programs: ExternalPrograms,
        executor: Executor | None = None,
    ) -> Context:
        pin, hosted = Pin(repository, journal.session), HostedAgents()
        secrets = Secrets(repository, settings.key_variables)
        worktrees = Worktrees(repository, journal, pin, hosted.dismiss)
        return cls(
            repository=repository,
            journal=journal,
            gate=Gate(journal, secrets),
            pin=pin,
            worktrees=worktrees,
            sandbox=sandbox,
            executor=executor or LocalExecutor(worktrees, sandbox),
            secrets=secrets,
            models=ModelClient(),
            streams=Streams(secrets),
            programs=programs,
            hosted=hosted,
            mcp=McpToolset(programs.servers),
            environment=settings.environment,
        )

    async def close(self) -> None:
        parts = (self.models, self.hosted, self.mcp, self.executor)
        await asyncio.gather(self.worktrees.stop(), *(part.close() for part in parts))

    @property
    def state(self) -> State:
        return self.journal.state

    @property
    def has_test_network(self) -> bool:
        return self.is_trusted and self.state.settings.test_network

    def new_notices(self, texts: Iterable[str]) -> list[Noted]:
        """Return an event for each of these notices that the user has not been shown."""
        masked = dict.fromkeys(map(self.secrets.mask, texts))
        return [Noted(text=text) for text in masked if text not in self.state.notices]

    def notify_once(self, text: str) -> None:
        """Record a notice now, unless the user has already been shown it."""
        if notices := self.new_notices([text]):
            self.gate.record(SESSION_SCOPE, *notices)

    @cached_property
    def installed(self) -> Dependencies:
        """The dependencies that the checkout's environments are for. A cluster has none of them."""
        if not isinstance(self.executor, LocalExecutor):
            return {}
        return declared(self.objects, self.objects.commit(self.repository.head()).tree)

    @property
    def objects(self) -> Objects:
        return self.repository.objects

    @property
    def toolsets(self) -> tuple[Toolset, ...]:
        return (BuiltInToolset(), self.mcp)
