"""Running a command on a tree, from setup to snapshot, either locally or on a cluster."""

from __future__ import annotations

import math
import os
import socket
from asyncio import to_thread
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.events.reports import Report
from workbench.workspace import process
from workbench.workspace.background import Background
from workbench.workspace.dependencies import setup_command
from workbench.workspace.layers import Dependencies, LayerOptions, Layers
from workbench.workspace.process import Exit, Launch
from workbench.workspace.sandbox import Command, Sandbox, project_environment
from workbench.workspace.setup import forget_setup, made_by_setup, remember_setup, setup_key
from workbench.workspace.tracing import TRACE_VARIABLE
from workbench.workspace.worktree import CannotSnapshot, Snapshot, Worktree

if TYPE_CHECKING:
    from workbench.workspace.reports.collector import Collector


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
    detected_setup: Command | None = None
    """The options for a detected setup command, if there is no `setup`. Its text is empty."""
    installed: Dependencies = field(default_factory=dict)
    """The dependencies that the checkout's environments were installed for."""
    caches: Sequence[str] = ()
    head_tree: str | None = None
    """The tree whose checks may add to the repository's caches."""
    background: int | None = None
    """The process number, if the command runs in the background."""


@dataclass(frozen=True)
class JobResult:
    exit: Exit | None
    """None if the command was not started because setup failed."""
    failed_setup: SetupDone | None = None
    report: Report | None = None
    rewrote: Mapping[str, str] = field(default_factory=dict)
    """A diff of each tracked file that a check of a commit changed."""
    traces: Sequence[bytes] = ()
    """What the tracer recorded, for a check that has the variables from `tracing.py`."""
    snapshot: Snapshot | None = None
    unstorable: str | None = None
    """The reason why the command's changes could not be snapshotted."""
    is_fresh: bool = False
    """Whether the worktree had no files left over from earlier commands."""

    @property
    def ending(self) -> Exit:
        """How the command ended or, if it never started, how setup failed."""
        ending = self.exit or (self.failed_setup and self.failed_setup.exit)
        assert ending
        return ending


@dataclass(frozen=True)
class Printed:
    data: bytes


@dataclass(frozen=True)
class SetupDone:
    command: str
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
    background: Background = field(default_factory=Background)

    async def do(self, job: Job, *, keep_changes: bool = False) -> JobResult:
        """Run `job` and return its result. With `keep_changes`, its changes survive a crash."""
        failed_setup = await self.prepare(job)
        if failed_setup and job.needs_setup:
            return JobResult(None, failed_setup)
        self.notify(Starting())
        if job.clean:
            job = await to_thread(self._with_bytecode, job)
        await to_thread(self._prepare_git, job, keep_changes=keep_changes)
        if job.is_check:
            return await self._check(job)
        ended = await (
            self._start(job, job.background) if job.background else self._execute(job, job.command)
        )
        done = JobResult(ended, failed_setup)
        try:
            return replace(done, snapshot=await to_thread(self.worktree.snapshot))
        except CannotSnapshot as error:
            return replace(done, unstorable=str(error))

    async def prepare(self, job: Job) -> SetupDone | None:
        """Restore the worktree and its layers, and run setup if need be. Return a failed setup."""
        worktree, layers = self.worktree, Layers(self.worktree)
        objects = worktree.repository.objects
        key = await to_thread(setup_key, objects, job.tree, job.setup.text) if job.setup else ""
        if job.clean:  # setup can generate files from any of the tree's, not only from lockfiles
            key += job.tree
        made = made_by_setup(worktree, key)
        await self.background.end_idle_host()
        await to_thread(self._restore, job, made or ())
        failed = None
        if job.setup and made is None:
            forget_setup(worktree)
            if not (failed := await self._set_up(job, job.setup)):
                await to_thread(remember_setup, worktree, key)
        await to_thread(layers.copy_environments)
        if job.detected_setup and (projects := await to_thread(layers.outdated, job.tree)):
            text = await to_thread(
                setup_command, objects, job.tree, projects, worktree.repository.root
            )
            failed = (
                await self._set_up(job, replace(job.detected_setup, text=text)) if text else None
            )
            if not failed:
                await to_thread(layers.note_installed, job.tree)
        return failed

    def _restore(self, job: Job, made_by_setup: Sequence[str]) -> None:
        worktree, layers = self.worktree, Layers(self.worktree)
        if job.clean:
            layers.keep_if_head(job.head_tree)
            if layers.tree != job.tree:
                layers.forget()
            worktree.restore(
                job.tree, keep=[*made_by_setup, *(worktree.copies.placed() if layers.tree else ())]
            )
        elif not worktree.is_at(job.tree):
            worktree.restore(job.tree)
        has_overlays = self.sandbox.has_overlays(worktree.repository)
        root = self.sandbox.files(worktree)
        installed = job.installed if job.detected_setup else None
        layers.provide(job.tree, LayerOptions(job.clean, has_overlays, root, job.caches, installed))

    def _with_bytecode(self, job: Job) -> Job:
        """Restore a check's stored bytecode and let it write more, if the bytecode is reusable.

        Bytecode records its source's path, so every check must see the files at the same path. With
        `PYTHONPYCACHEPREFIX`, bytecode would go to a folder that is never compared with the tree.
        """
        worktree = self.worktree
        has_fixed_path = self.sandbox.files(worktree) == worktree.repository.root
        is_beside_source = not os.getenv("PYTHONPYCACHEPREFIX")
        if has_fixed_path and is_beside_source and worktree.is_ignored("__pycache__/a.pyc"):
            with suppress(OSError):  # a cache error must not fail the check
                Layers(worktree).place_bytecode(job.tree)
                return replace(job, command=replace(job.command, writes_bytecode=True))
        return job

    async def _set_up(self, job: Job, setup: Command) -> SetupDone | None:
        await to_thread(self._prepare_git, job, keep_changes=False)
        done = SetupDone(setup.text, await self._execute(job, setup))
        await to_thread(self.worktree.restore, job.tree)
        self.notify(done)
        return None if done.exit.status == 0 else done

    def placed(self, command: Command) -> Command:
        """Return `command` with the variables that depend on the worktree it runs in."""
        port = {"WORKBENCH_PORT": str(_port(self.worktree.folder))}
        return replace(command, values=port | dict(command.values))

    def _prepare_git(self, job: Job, *, keep_changes: bool) -> None:
        showing = job.tree if job.as_commit else None
        self.worktree.prepare_for_command(job.commit, keep_changes=keep_changes, showing=showing)

    async def _check(self, job: Job) -> JobResult:
        from workbench.workspace.reports.collector import Collector

        worktree, sandbox = self.worktree, self.sandbox
        collector = Collector(worktree.temp, sandbox.temp(worktree), sandbox.files(worktree))
        project = await to_thread(project_environment, sandbox, worktree, job.command)
        values = dict(job.command.values) | await to_thread(collector.prepare, project)
        command = replace(job.command, text=collector.adapt(job.command.text), values=values)
        ended = await self._execute(job, command, collector)
        rewrote = await to_thread(worktree.rewritten) if job.as_commit else {}
        await to_thread(Layers(worktree).keep_if_head, job.head_tree)
        traces = await to_thread(collector.traces) if TRACE_VARIABLE in command.values else ()
        report = await to_thread(collector.report)
        return JobResult(ended, report=report, rewrote=rewrote, traces=traces)

    async def _start(self, job: Job, number: int) -> Exit:
        """Start a command in the background. Commands without network access share one sandbox."""
        background, command = self.background, replace(self.placed(job.command), timeout=math.inf)
        is_first = not (command.network or background.is_hosting)
        if is_first and (host := await to_thread(self.sandbox.host, self.worktree, command)):
            background.host(host, job.memory_mb)
        background.start(number, command.text, await self.launch(command), job.memory_mb)
        return Exit(0, "", 0)

    async def launch(self, command: Command) -> Launch:
        """Return how to start `command` in the worktree, which must be prepared."""
        if command.network:
            await to_thread(Layers(self.worktree).note_network)
        joins = self.background.is_hosting and not command.network
        return await to_thread(
            self.sandbox.join if joins else self.sandbox.launch, self.worktree, command
        )

    async def _execute(
        self, job: Job, command: Command, collector: Collector | None = None
    ) -> Exit:
        def on_output(data: bytes) -> None:
            self.notify(Printed(data[-4096:]))
            if collector:
                collector.feed(data)

        launch = await self.launch(self.placed(command))
        return await process.run(launch, command.timeout, on_output, job.memory_mb)


@cache
def _port(worktree: Path) -> int:
    """Return a port that was free on the worktree's first call, so test servers do not collide."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
