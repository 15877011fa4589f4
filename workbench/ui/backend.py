"""The screen's way to `control`. All of it works on other threads, so no key waits for it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from workbench.config.resolve import Flags
from workbench.control.listing import Listing
from workbench.control.project import Project
from workbench.control.worker.pool import RunRequest, WorkerPool
from workbench.events import RunOptions
from workbench.sessions.log.journal import Journal
from workbench.sessions.log.lock import Busy
from workbench.sessions.summary import Summary
from workbench.workspace.repository import Repository

_Result = TypeVar("_Result")


class StoreThread:
    """A thread with its own connection to the store, which does its jobs in order."""

    def __init__(self, repository: Repository) -> None:
        self.project = Project(repository)
        self._thread = ThreadPoolExecutor(1)

    async def do(self, job: Callable[[Project], _Result]) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, job, self.project)

    def do_now(self, job: Callable[[Project], _Result]) -> _Result:
        return self._thread.submit(job, self.project).result()

    def close(self) -> None:
        self._thread.shutdown(wait=False)


class Backend:
    def __init__(self, repository: Repository, flags: Flags, how: RunOptions) -> None:
        self.repository, self.flags = repository, flags
        self.how = how.model_copy(update={"attended": True})
        self.engines = WorkerPool(repository)
        self.reader, self.writer, self._lister = (StoreThread(repository) for _ in range(3))
        self._listing = Listing(self._lister.project)
        self._journal: Journal | None = None

    async def steer(self, session: str, job: Callable[[Project, Journal], _Result]) -> _Result:
        """If `job` gives work to a session that had run out of it, an engine takes that up."""

        def do(project: Project) -> tuple[_Result, bool]:
            journal = self.journal(session)
            return job(project, journal), journal.state.has_new_work

        result, has_new_work = await self.writer.do(do)
        if has_new_work:
            with suppress(Busy):  # an engine that was just ending has seen it
                await self.resume(session, Flags())
        return result

    def journal(self, session: str) -> Journal:
        """Only for the writer's thread."""
        if not self._journal or self._journal.session != session:
            self._journal = self.writer.project.open(session)
        self._journal.refresh()
        return self._journal

    async def errand(self, job: Callable[[Project], _Result]) -> _Result:
        """A job that may take long, and so must not hold up the others."""
        return await asyncio.to_thread(job, Project(self.repository))

    async def sessions(self, known: Summary | None = None) -> list[Summary]:
        return await self._lister.do(lambda _: self._listing.summaries(known))

    def running(self) -> list[str]:
        project = Project(self.repository)
        return [session for session in project.sessions() if project.is_running(session)]

    async def warm(self) -> None:
        await asyncio.to_thread(self.engines.warm, self.flags)

    async def start(self, goal: str) -> str:
        return await asyncio.to_thread(
            self.engines.send, RunRequest(self.how, self.flags, goal=goal)
        )

    async def resume(self, session: str, flags: Flags, **how: object) -> None:
        order = RunRequest(self.how.model_copy(update=how), flags, session=session)
        await asyncio.to_thread(self.engines.send, order)

    def close(self) -> None:
        self.engines.close()
        for clerk in (self.reader, self.writer, self._lister):
            clerk.close()
