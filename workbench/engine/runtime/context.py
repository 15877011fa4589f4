"""What effects work with."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from workbench.agents.external import Outside
from workbench.agents.mcp.toolset import Toolbox
from workbench.engine.runtime.executors import Executor, Local
from workbench.engine.runtime.hosted import Hosts
from workbench.engine.runtime.worktrees import Worktrees
from workbench.models.client import Client
from workbench.sessions.live import Watcher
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
    models: Client
    watcher: Watcher
    outside: Outside
    hosts: Hosts
    toolbox: Toolbox
    setup_has_network: bool = True

    @classmethod
    def open(
        cls,
        repository: Repository,
        journal: Log,
        sandbox: Sandbox,
        watcher: Watcher,
        outside: Outside,
        executor: Executor | None = None,
    ) -> Context:
        pin, hosts = Pin(repository, journal.session), Hosts()
        worktrees = Worktrees(repository, journal, pin, hosts.dismiss)
        return cls(
            repository=repository,
            journal=journal,
            pin=pin,
            worktrees=worktrees,
            sandbox=sandbox,
            executor=executor or Local(worktrees, sandbox),
            secrets=Secrets(repository),
            models=Client(journal.state.settings.api_base),
            watcher=watcher,
            outside=outside,
            hosts=hosts,
            toolbox=Toolbox(outside.servers),
        )

    async def close(self) -> None:
        parts = (self.models, self.hosts, self.toolbox, self.executor, self.worktrees.warming)
        await asyncio.gather(*(part.close() for part in parts))

    @property
    def state(self) -> State:
        return self.journal.state

    @property
    def objects(self) -> Objects:
        return self.repository.objects
