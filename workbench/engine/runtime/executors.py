"""Where commands and checks run."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol

from workbench.engine.runtime.worktrees import Worktrees
from workbench.events import Scope, TaskScope
from workbench.workspace.jobs import Job, JobListener, JobResult, JobRunner
from workbench.workspace.sandbox import Sandbox


class Executor(Protocol):
    async def run(self, scope: Scope, job: Job, notify: JobListener) -> JobResult:
        """Run a job, and store any tree that its result names. Cancelling this ends the job."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class LocalExecutor:
    worktrees: Worktrees
    sandbox: Sandbox

    async def run(self, scope: Scope, job: Job, notify: JobListener) -> JobResult:
        await self.worktrees.keep_caches(job.head_tree)
        if job.clean:
            worktree = self.worktrees.take_for_check(job.tree)
            done = await JobRunner(worktree, self.sandbox, notify).do(job)
            self.worktrees.give_back(worktree)  # not if cancelled: a thread may still be in it
            return done
        runner = JobRunner(
            await self.worktrees.of(scope), self.sandbox, notify, self.worktrees.background(scope)
        )
        if job.is_check:
            return await runner.do(job)
        done = await runner.do(job, keep_changes=isinstance(scope, TaskScope))
        return replace(done, is_fresh=self.worktrees.pop_is_fresh(scope))

    async def close(self) -> None:
        pass
