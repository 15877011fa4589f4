"""The program that a detached engine runs: it takes orders from a pipe until that is closed."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from workbench.config.detect import RepositoryFacts
from workbench.config.resolve import Flags, check_models, load_validated_settings
from workbench.control.answers import leave_open
from workbench.control.project import Project
from workbench.control.run import drive
from workbench.control.start import start
from workbench.control.worker.pool import Idle, RunRequest
from workbench.engine.runtime.live_writer import LiveWriter
from workbench.errors import WorkbenchError
from workbench.events import Scope
from workbench.events.records import Record
from workbench.sessions.log.journal import Journal
from workbench.sessions.log.lock import Busy
from workbench.sessions.scheduler.effects import Effect
from workbench.sessions.state.session import State, Status


class _Reporter(LiveWriter):
    """Answers the order once the log shows that the session is under way."""

    def __init__(self, journal: Journal, pipe: Connection) -> None:
        super().__init__(journal)
        self._pipe, self._journal = pipe, journal
        self.has_answered = False

    def recorded(self, record: Record, state: State) -> None:
        super().recorded(record, state)
        self.answer()

    def ticked(self, state: State, busy: Mapping[Scope, Effect]) -> None:
        """With its terminal gone, an engine that could only wait for an answer ends instead."""
        super().ticked(state, busy)
        is_stuck = state.status is Status.RUNNING and state.questions and not (busy or state.stop)
        if is_stuck and self._pipe.poll():  # a busy engine gets no order, so it was closed
            leave_open(self._journal)

    def answer(self) -> None:
        if not self.has_answered:
            self.has_answered = True
            _tell(self._pipe, self._journal.session)


def serve(root: Path, pipe: Connection) -> None:
    with suppress(EOFError, ConnectionError):
        _prepare(Project.around(root), pipe.recv())
        while True:
            _carry_out(root, pipe.recv(), pipe)


def _prepare(project: Project, flags: Flags) -> None:
    """Whatever is wrong here is found again, and reported, when an order comes."""
    repository = project.repository
    with suppress(WorkbenchError):
        setup = load_validated_settings(
            repository, RepositoryFacts(repository, repository.head()), flags
        )
        check_models(setup.settings, setup.loaded.runbook)


def _carry_out(root: Path, order: RunRequest, pipe: Connection) -> None:
    reporter = None
    try:
        project = Project.around(root)
        if order.session:
            journal, flags = project.open(order.session), order.flags
        else:
            journal, flags = start(project, order.goal, order.flags), None
        reporter = _Reporter(journal, pipe)
        drive(project, journal, order.how, reporter, flags)
        reporter.answer()
    except WorkbenchError as error:
        print(error, file=sys.stderr, flush=True)
        if not (reporter and reporter.has_answered):
            kind = Busy if isinstance(error, Busy) else WorkbenchError
            _tell(pipe, kind(error.cause, error.hint))
            return
    _tell(pipe, Idle())


def _tell(pipe: Connection, message: object) -> None:
    with suppress(ConnectionError):  # the terminal has gone, and the work goes on
        pipe.send(message)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), Connection(int(sys.argv[2])))
