"""The UI's use of the public API. It all runs on other threads, so that no key waits for it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from workbench import Busy, Inventory, Project, RunFlags, Session, Summary
from workbench.control.worker.pool import RunRequest, WorkerPool
from workbench.events import RunOptions

_Result = TypeVar("_Result")


class StoreThread:
    """A thread that runs its jobs in order, and so keeps one connection to the store."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1)

    async def run(self, job: Callable[[], _Result]) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._executor, job)

    def close(self) -> None:
        self._executor.shutdown(wait=False)


class Backend:
    """A project, and the worker processes that run its sessions for this app."""

    def __init__(
        self, project: Project, flags: RunFlags, *, yes: bool = False, trust: bool = False
    ) -> None:
        self.project, self.repository, self.flags = project, project.repository, flags
        self.options = RunOptions(yes=yes, trust=trust, attended=True)
        self.workers = WorkerPool(project.repository)
        self.reader, self._writer, self._lister = (StoreThread() for _ in range(3))

    async def steer(self, session: Session, action: Callable[[Session], _Result]) -> _Result:
        """Act on a session, and resume it if that gave it work when it had none."""
        result, has_new_work = await self._writer.run(
            lambda: (action(session), session.state().has_new_work)
        )
        if has_new_work:
            with suppress(Busy):  # an engine that was just ending has seen the work
                await self.resume(session)
        return result

    async def recent_summaries(self, known: Summary | None = None) -> list[Summary]:
        return await self._lister.run(partial(self.project.recent_summaries, known))

    async def inventory(self) -> Inventory:
        return await asyncio.to_thread(self.project.customizations, trust=self.options.trust)

    async def inbox(self) -> list[Summary]:
        return await self._lister.run(self.project.inbox)

    async def rename(self, session: str, name: str) -> None:
        await self._writer.run(lambda: self.project.session(session).rename(name))

    async def warm(self) -> None:
        await asyncio.to_thread(self.workers.warm, self.flags)

    async def start(self, goal: str, attach: tuple[Path, ...] = ()) -> str:
        """Start a session in a worker, and return its id."""
        return await asyncio.to_thread(
            self.workers.send, RunRequest(self.options, self.flags, goal, attach=attach)
        )

    async def resume(self, session: Session, **options: object) -> None:
        request = RunRequest(self.options.model_copy(update=options), {}, session=session.id)
        await asyncio.to_thread(self.workers.send, request)

    def close(self) -> None:
        self.workers.close()
        for thread in (self.reader, self._writer, self._lister):
            thread.close()
