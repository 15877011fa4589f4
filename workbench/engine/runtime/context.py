"""What effects work with."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from workbench.agents.external import ExternalPrograms
from workbench.agents.mcp.toolset import Toolbox
from workbench.engine.runtime.executors import Executor, LocalExecutor
from workbench.engine.runtime.hosted import HostedAgents
from workbench.engine.runtime.worktrees import Worktrees
from workbench.models.client import ModelClient
from workbench.sessions.live import Observer
from workbench.sessions.log.journal import Log
from workbench.sessions.state.session import State
from workbench.workspace.objects import Objects
from workbench.workspace.refs import Pin
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import Sandbox
from workbench.workspace.secrets import Secrets


@dataclass(frozen=True)
class Context:
    """The state changes whenever an effect awaits, so a thread is only ever handed values."""

    repository: Repository
    journal: Log
    pin: Pin
    worktrees: Worktrees
    sandbox: Sandbox
    executor: Executor
    secrets: Secrets
    models: ModelClient
    observer: Observer
    programs: ExternalPrograms
    hosted: HostedAgents
    toolbox: Toolbox
    setup_has_network: bool = True

    @classmethod
    def open(
        cls,
        repository: Repository,
        journal: Log,
        sandbox: Sandbox,
        observer: Observer,
        programs: ExternalPrograms,
        executor: Executor | None = None,
    ) -> Context:
        pin, hosted = Pin(repository, journal.session), HostedAgents()
        worktrees = Worktrees(repository, journal, pin, hosted.dismiss)
        return cls(
            repository=repository,
            journal=journal,
            pin=pin,
            worktrees=worktrees,
            sandbox=sandbox,
            executor=executor or LocalExecutor(worktrees, sandbox),
            secrets=Secrets(repository),
            models=ModelClient(journal.state.settings.api_base),
            observer=observer,
            programs=programs,
            hosted=hosted,
            toolbox=Toolbox(programs.servers),
        )

    async def close(self) -> None:
        parts = (self.models, self.hosted, self.toolbox, self.executor, self.worktrees.warming)
        await asyncio.gather(*(part.close() for part in parts))

    @property
    def state(self) -> State:
        return self.journal.state

    @property
    def objects(self) -> Objects:
        return self.repository.objects
