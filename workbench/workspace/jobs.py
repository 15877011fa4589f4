"""A command on a tree, from setup to what it leaves behind. Here or on a cluster alike."""

from __future__ import annotations

import socket
from asyncio import to_thread
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from workbench.workspace import junit, process
from workbench.workspace.process import Exit
from workbench.workspace.sandbox import Command, Sandbox
from workbench.workspace.setup import forget_setup, made_by_setup, remember_setup, setup_key
from workbench.workspace.worktree import CannotSnapshot, Snapshot, Worktree


@dataclass(frozen=True)
class Job:
    commit: str
    """What the command sees as HEAD."""
    tree: str
    command: Command
    setup: Command | None = None
    needs_setup: bool = True
    """Whether the job ends if setup fails. An agent may want to go on, and mend it."""
    memory_mb: int | None = None
    is_check: bool = False
    """A check is asked for a report of its tests, and what it writes is dropped."""
    clean: bool = False
    """Its worktree holds nothing but `tree`, the included files and what setup made."""


@dataclass(frozen=True)
class JobResult:
    exit: Exit | None
    """None if setup failed, and the command was not started."""
    failed_setup: Exit | None = None
    outcomes: Mapping[str, bool] = field(default_factory=dict)
    snapshot: Snapshot | None = None
    unstorable: str | None = None
    """Why there is no snapshot of what a command wrote."""
    is_fresh: bool = False
    """The worktree had nothing left from earlier commands."""


@dataclass(frozen=True)
class Printed:
    data: bytes


@dataclass(frozen=True)
class SetupDone:
    exit: Exit


@dataclass(frozen=True)
class Starting:
    """Setup is over, and the command itself is next."""


JobEvent = Printed | SetupDone | Starting
JobListener = Callable[[JobEvent], None]


@dataclass(frozen=True)
class JobRunner:
    """Where jobs are done."""

    worktree: Worktree
    sandbox: Sandbox
    notify: JobListener

    async def do(self, job: Job, *, keep_changes: bool = False) -> JobResult:
        """With `keep_changes`, what the command writes outlives a crash."""
        failed_setup = await self.prepare(job)
        if failed_setup and job.needs_setup:
            return JobResult(None, failed_setup)
        self.notify(Starting())
        await to_thread(self.worktree.lend, job.commit, keep_changes=keep_changes)
        if job.is_check:
            return await self._check(job)
        done = JobResult(await self._execute(job, job.command), failed_setup)
        try:
            return replace(done, snapshot=await to_thread(self.worktree.snapshot))
        except CannotSnapshot as error:
            return replace(done, unstorable=str(error))

    async def prepare(self, job: Job) -> Exit | None:
        """Make the worktree ready for the command, and return how setup failed if it did."""
        worktree, objects = self.worktree, self.worktree.repository.objects
        key = await to_thread(setup_key, objects, job.tree, job.setup.text) if job.setup else ""
        made = made_by_setup(worktree, key)
        if job.clean or not worktree.is_at(job.tree):
            await to_thread(worktree.restore, job.tree, keep=(made or ()) if job.clean else None)
        if not job.setup or made is not None:
            return None
        forget_setup(worktree)
        await to_thread(worktree.lend, job.commit, keep_changes=False)
        ended = await self._execute(job, job.setup)
        await to_thread(worktree.restore, job.tree)
        self.notify(SetupDone(ended))
        if ended.status != 0:
            return ended
        await to_thread(remember_setup, worktree, key)
        return None

    def placed(self, command: Command) -> Command:
        """`command`, with the values that depend on where it runs."""
        port = {"WORKBENCH_PORT": str(_port(self.worktree.folder))}
        return replace(command, values=port | dict(command.values))

    async def _check(self, job: Job) -> JobResult:
        report = self.worktree.temp / junit.REPORT
        report.unlink(missing_ok=True)
        values = dict(job.command.values) | junit.ask_for_report(self.sandbox.temp(self.worktree))
        ended = await self._execute(job, replace(job.command, values=values))
        return JobResult(ended, outcomes=await to_thread(junit.read_outcomes, report))

    async def _execute(self, job: Job, command: Command) -> Exit:
        launch = await to_thread(self.sandbox.launch, self.worktree, self.placed(command))
        return await process.run(
            launch, command.timeout, lambda data: self.notify(Printed(data[-4096:])), job.memory_mb
        )


@cache
def _port(worktree: Path) -> int:
    """A port that was free when the worktree first asked, so that test servers do not collide."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
