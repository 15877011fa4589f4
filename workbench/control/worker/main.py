"""The program that a worker process runs. It serves requests from a pipe until that is closed."""

from __future__ import annotations

import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from workbench.config.options import RunFlags
from workbench.config.resolve import check_model
from workbench.control.project import Project
from workbench.control.session import Session
from workbench.control.worker.pool import Idle, RunRequest
from workbench.errors import Busy, WorkbenchError
from workbench.events.records import Record
from workbench.sessions.live import LiveStatus, Observer
from workbench.sessions.state.session import State, Status


class _Reporter(Observer):
    """Replies to a request once the log shows that the session is running."""

    def __init__(self, session: Session, pipe: Connection) -> None:
        self._session, self._pipe = session, pipe
        self.has_replied = False

    def on_event(self, record: Record, state: State) -> None:
        self.reply()

    def on_tick(self, state: State, live: LiveStatus, *, is_idle: bool) -> None:
        """Pause a session that can only wait for an answer, if its terminal has gone."""
        is_waiting = state.status is Status.RUNNING and state.questions and is_idle
        # A busy worker is sent no request, so a readable pipe means that it was closed.
        if is_waiting and not state.stop and self._pipe.poll():
            self._session.stop_waiting()

    def reply(self) -> None:
        if not self.has_replied:
            self.has_replied = True
            _send(self._pipe, self._session.id)


def serve(folder: Path, pipe: Connection) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # which pauses the session
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        _load_models(Project.open(folder), pipe.recv())
        while True:
            _handle(folder, pipe.recv(), pipe)


def _load_models(project: Project, flags: RunFlags) -> None:
    """Do the slow imports for the models. Any problem is reported when a request comes."""
    checked = project.preflight(flags)
    with suppress(WorkbenchError):
        for model in checked.models:
            check_model(model, checked.settings)


def _handle(folder: Path, request: RunRequest, pipe: Connection) -> None:
    reporter = None
    try:
        project = Project.open(folder)
        if request.session:
            session, flags = project.session(request.session), request.flags
        else:
            session, flags = (
                project.start(request.goal, attach=request.attach, **request.flags),
                None,
            )
        reporter = _Reporter(session, pipe)
        session.run_with(request.options, flags, reporter)
        reporter.reply()
    except WorkbenchError as error:
        print(error, file=sys.stderr, flush=True)
        if not (reporter and reporter.has_replied):
            kind = Busy if isinstance(error, Busy) else WorkbenchError
            _send(pipe, kind(error.cause, error.hint))
            return
    _send(pipe, Idle())


def _send(pipe: Connection, message: object) -> None:
    with suppress(ConnectionError):  # the terminal has gone, and the work continues
        pipe.send(message)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), Connection(int(sys.argv[2])))
