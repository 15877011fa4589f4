"""Running a command on a tree, from setup to snapshot, either locally or on a cluster."""

from __future__ import annotations

import socket
from asyncio import to_thread
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from workbench.events.reports import Report
from workbench.workspace import process
from workbench.workspace.process import Exit
from workbench.workspace.reports.collector import Collector
from workbench.workspace.sandbox import Command, Sandbox, project_environment
from workbench.workspace.setup import forget_setup, made_by_setup, remember_setup, setup_key
from workbench.workspace.worktree import CannotSnapshot, Snapshot, Worktree


@dataclass(frozen=True)
class Job:
    commit: str
    """The commit that the command sees as HEAD."""
    tree: str
    command: Command
    setup: Command | None = None
    needs_setup: bool = True
    """Whether the job stops if setup fails. An agent may want to continue and fix the setup."""
    memory_mb: int | None = None
    is_check: bool = False
    """Whether this is a check: a test report is requested, and file changes are discarded."""
    clean: bool = False
    """Whether the worktree must contain only `tree`, the included files and the output of setup."""
    as_commit: bool = False
    """Whether the command sees `tree` committed on top of `commit`, with the repository's refs."""


@dataclass(frozen=True)
class JobResult:
    exit: Exit | None
    """None if the command was not started because setup failed."""
    failed_setup: Exit | None = None
    report: Report | None = None
    rewrote: Mapping[str, str] = field(default_factory=dict)
    """A diff of each tracked file that a check of a commit changed."""
    snapshot: Snapshot | None = None
    unstorable: str | None = None
    """The reason why the command's changes could not be snapshotted."""
    is_fresh: bool = False
    """Whether the worktree had no files left over from earlier commands."""

    @property
    def ending(self) -> Exit:
        """How the command ended or, if it never started, how setup failed."""
        ending = self.exit or self.failed_setup
        assert ending
        return ending


@dataclass(frozen=True)
class Printed:
    data: bytes


@dataclass(frozen=True)
class SetupDone:
    exit: Exit


@dataclass(frozen=True)
class Starting:
    """The event sent when setup is complete and the command is about to start."""


JobEvent = Printed | SetupDone | Starting
JobListener = Callable[[JobEvent], None]


@dataclass(frozen=True)
class JobRunner:
    """A runner for jobs in one worktree and sandbox."""

    worktree: Worktree
    sandbox: Sandbox
    notify: JobListener

    async def do(self, job: Job, *, keep_changes: bool = False) -> JobResult:
        """Run `job` and return its result. With `keep_changes`, its changes survive a crash."""
        failed_setup = await self.prepare(job)
        if failed_setup and job.needs_setup:
            return JobResult(None, failed_setup)
        self.notify(Starting())
        await to_thread(self._lend, job, keep_changes=keep_changes)
        if job.is_check:
            return await self._check(job)
        done = JobResult(await self._execute(job, job.command), failed_setup)
        try:
            return replace(done, snapshot=await to_thread(self.worktree.snapshot))
        except CannotSnapshot as error:
            return replace(done, unstorable=str(error))

    async def prepare(self, job: Job) -> Exit | None:
        """Restore the worktree and run setup if needed. Return setup's exit if it failed."""
        worktree, objects = self.worktree, self.worktree.repository.objects
        key = await to_thread(setup_key, objects, job.tree, job.setup.text) if job.setup else ""
        if job.clean:  # setup can generate files from any of the tree's, not only from lockfiles
            key += job.tree
        made = made_by_setup(worktree, key)
        if job.clean or not worktree.is_at(job.tree):
            await to_thread(worktree.restore, job.tree, keep=(made or ()) if job.clean else None)
        if not job.setup or made is not None:
            return None
        forget_setup(worktree)
        await to_thread(self._lend, job, keep_changes=False)
        ended = await self._execute(job, job.setup)
        await to_thread(worktree.restore, job.tree)
        self.notify(SetupDone(ended))
        if ended.status != 0:
            return ended
        await to_thread(remember_setup, worktree, key)
        return None

    def placed(self, command: Command) -> Command:
        """Return `command` with the variables that depend on the worktree it runs in."""
        port = {"WORKBENCH_PORT": str(_port(self.worktree.folder))}
        return replace(command, values=port | dict(command.values))

    def _lend(self, job: Job, *, keep_changes: bool) -> None:
        self.worktree.lend(job.commit, keep_changes=keep_changes)
        if job.as_commit:
            self.worktree.show_as_commit(job.commit, job.tree)

    async def _check(self, job: Job) -> JobResult:
        worktree, sandbox = self.worktree, self.sandbox
        collector = Collector(worktree.temp, sandbox.temp(worktree), sandbox.files(worktree))
        project = await to_thread(project_environment, sandbox, worktree, job.command)
        values = dict(job.command.values) | await to_thread(collector.prepare, project)
        command = replace(job.command, text=collector.adapt(job.command.text), values=values)
        ended = await self._execute(job, command, collector)
        rewrote = await to_thread(worktree.rewritten) if job.as_commit else {}
        return JobResult(ended, report=await to_thread(collector.report), rewrote=rewrote)

    async def _execute(
        self, job: Job, command: Command, collector: Collector | None = None
    ) -> Exit:
        def on_output(data: bytes) -> None:
            self.notify(Printed(data[-4096:]))
            if collector:
                collector.feed(data)

        launch = await to_thread(self.sandbox.launch, self.worktree, self.placed(command))
        return await process.run(launch, command.timeout, on_output, job.memory_mb)


@cache
def _port(worktree: Path) -> int:
    """Return a port that was free on the worktree's first call, so test servers do not collide."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
