"""Running the project's app at a session's head, for a preview."""

from __future__ import annotations

import asyncio
import math
import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Literal, Self

from workbench.config import trust
from workbench.config.resolve import serve_settings
from workbench.control.dry_run import dry_run
from workbench.control.store import ProjectStore
from workbench.engine.runtime.commands import job_for
from workbench.engine.runtime.context import Context
from workbench.errors import NotTrusted, WorkbenchError
from workbench.events import SESSION_SCOPE, QuestionAsked
from workbench.events.settings import Settings
from workbench.sessions.log.journal import Journal
from workbench.sessions.scheduler.approvals import trust_question
from workbench.sessions.state.wording import describe_exit
from workbench.text import printable
from workbench.workspace import process
from workbench.workspace.jobs import Job, JobEvent, JobRunner, Printed
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import Command, choose_sandbox, why_unconfined
from workbench.workspace.trust import remember_trust

Status = Literal["starting", "running", "exited"]

_POLL_SECONDS = 0.25
_KEPT_BYTES = 64 * 1024
_ADDRESS = re.compile(r"http://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d+)")


def serve(
    project: ProjectStore,
    session: str,
    *,
    is_trusted: bool,
    confirm: Callable[[str], bool] | None,
    on_change: Callable[[], object] | None,
) -> Server:
    """Start a preview. If `confirm` grants trust, it is remembered for later runs."""
    repository = project.repository
    settings = serve_settings(repository, project.state(session).settings)
    if not is_trusted and (asked := _open_question(repository, settings)):
        if not (confirm and confirm(asked.text)):
            raise NotTrusted(asked.text, "To allow this, pass `trust=True`.")
        remember_trust(repository.store_folder, asked.text)
    return Server(project, session, settings, on_change or (lambda: None))


def _open_question(repository: Repository, settings: Settings) -> QuestionAsked | None:
    sandboxed = not why_unconfined(settings.sandbox)
    if trust.is_remembered(repository.store_folder, settings, sandboxed=sandboxed):
        return None
    return trust_question(settings, sandboxed=sandboxed)


class Server:
    """The `serve` command, which runs until `stop` and starts again whenever the head moves."""

    def __init__(
        self,
        project: ProjectStore,
        session: str,
        settings: Settings,
        on_change: Callable[[], object],
    ) -> None:
        self.command = settings.serve or ""
        self.status: Status = "starting"
        """This is `running` once the app listens on its port, or has printed another address."""
        self.head: str | None = None
        """The commit that is being served."""
        self.port = self._offered_port = _free_port()
        self._project, self._session, self._on_change = project, session, on_change
        self._sandbox = choose_sandbox(settings.sandbox)
        self._printed = b""
        self._mask: Callable[[str], str] = str
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="workbench-serve", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        return f"http://localhost:{self.port}"

    @property
    def output(self) -> str:
        """The end of what the app has printed since it last started, with secrets masked."""
        return self._mask(printable(self._printed.decode(errors="replace")))

    def stop(self) -> None:
        """End the app, and wait until its worktree is removed."""
        with suppress(RuntimeError):  # it has ended already
            self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def _run(self) -> None:
        runner = asyncio.Runner(loop_factory=lambda: self._loop)
        try:
            journal = Journal(self._project.store, self._session)
            journal.refresh()
            with dry_run(self._project.repository, journal.state, self._sandbox) as context, runner:
                self._mask = context.secrets.mask
                runner.run(self._until_stopped(context, journal))
        except (WorkbenchError, OSError) as error:
            self._print(f"\n{error}".encode())
        finally:
            self._loop.close()
            self._set_status("exited")

    async def _until_stopped(self, context: Context, journal: Journal) -> None:
        following = asyncio.create_task(self._follow_head(context, journal))
        following.add_done_callback(lambda _: self._stopping.set())
        await self._stopping.wait()
        following.cancel()
        with suppress(asyncio.CancelledError):
            await following

    async def _follow_head(self, context: Context, journal: Journal) -> None:
        runner = JobRunner(await context.worktrees.of(SESSION_SCOPE), self._sandbox, self._on_job)
        ports = dict.fromkeys(("PORT", "WORKBENCH_PORT"), str(self._offered_port))
        command = Command(self.command, math.inf, ports | {"PYTHONUNBUFFERED": "1"}, network=True)
        while True:
            self._printed, self.port = b"", self._offered_port
            self._set_status("starting")
            self.head = journal.state.head
            job = job_for(context, SESSION_SCOPE, self.head, journal.state.head_tree, command)
            job = replace(job, head_tree=None)  # a preview adds nothing to the checks' caches
            failed = await runner.prepare(job)
            app = asyncio.create_task(self._run_app(runner, job)) if not failed else None
            if failed:
                self._end(f"`{failed.command}`", failed.exit)
            try:
                while journal.state.head == self.head:
                    await asyncio.sleep(_POLL_SECONDS)
                    self._detect_port()
                    journal.refresh()
            finally:
                if app:
                    app.cancel()
                    with suppress(asyncio.CancelledError):
                        await app
            if self._stopping.is_set():  # awaiting the app may have swallowed our cancellation
                return

    async def _run_app(self, runner: JobRunner, job: Job) -> None:
        try:
            runner.worktree.prepare_for_command(job.commit, keep_changes=False)
            launch = await runner.launch(job.command)
            self._end("The app", await process.run(launch, math.inf, self._print, job.memory_mb))
        except (WorkbenchError, OSError) as error:
            self._print(f"\n{error}".encode())
            self._set_status("exited")

    def _detect_port(self) -> None:
        """Mark the app as running once it listens on `$PORT` or prints another address."""
        if self.status == "exited" or (self.status, self.port) == ("running", self._offered_port):
            return
        if _is_listening(self._offered_port):  # a printed address may be another service's
            self.port = self._offered_port
            self._set_status("running")
        elif self.status == "starting" and (printed := _ADDRESS.search(self.output)):
            self.port = int(printed[1])
            self._set_status("running")

    def _on_job(self, event: JobEvent) -> None:
        if isinstance(event, Printed):
            self._print(event.data)

    def _print(self, data: bytes) -> None:
        printed = self._printed + data
        if len(printed) > _KEPT_BYTES:  # cut between lines, so that no secret is cut in two
            printed = printed[-_KEPT_BYTES:].partition(b"\n")[2]
        self._printed = printed
        self._on_change()

    def _end(self, what: str, ended: process.Exit) -> None:
        self._print(f"\n{what} {describe_exit(ended.status, ended.seconds)}.".encode())
        self._set_status("exited")

    def _set_status(self, status: Status) -> None:
        self.status = status
        self._on_change()


def _is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("localhost", port), _POLL_SECONDS):
        return True
    return False


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
