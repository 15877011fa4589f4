"""Engines in processes of their own, which outlive the terminal that started them."""

from __future__ import annotations

import subprocess
import sys
import threading
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path

from workbench.config.resolve import Flags
from workbench.errors import Blocked, WorkbenchError
from workbench.events import RunOptions
from workbench.workspace.repository import Repository

_LETTING_GO_SECONDS = 2.0
"""An engine says that it is idle a moment after its log says that it has paused."""


@dataclass(frozen=True)
class RunRequest:
    """Start a session for `goal` or, given a `session`, go on with that."""

    how: RunOptions
    flags: Flags
    goal: str | None = None
    session: str | None = None


@dataclass(frozen=True)
class Idle:
    """What an engine says when it has let go of a session. It then takes another order."""


class _Process:
    def __init__(self, root: Path, errors: Path, flags: Flags) -> None:
        self.session: str | None = None
        self.pipe, theirs = Pipe()
        errors.parent.mkdir(parents=True, exist_ok=True)
        with theirs, errors.open("ab") as log:
            # -P keeps the repository's own files off the import path.
            command = [sys.executable, "-P", "-m", "workbench.control.worker.main"]
            self.popen = subprocess.Popen(
                [*command, str(root), str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.pipe.send(flags)

    def is_idle(self, patience: float) -> bool:
        try:
            if self.session and self.pipe.poll(patience) and self.pipe.recv() == Idle():
                self.session = None
        except (EOFError, OSError):
            return False
        return self.session is None and self.popen.poll() is None


class WorkerPool:
    """Its methods block. An engine that is idle when they are closed exits; a busy one goes on."""

    def __init__(self, repository: Repository) -> None:
        self.errors = repository.state_folder / "engine.log"
        self._root = repository.root
        self._processes: list[_Process] = []
        self._turn = threading.Lock()

    def warm(self, flags: Flags) -> None:
        """Have one ready, with the imports for its model done by the time it is needed."""
        with self._turn:
            self._idle(flags, None)

    def send(self, order: RunRequest) -> str:
        """The session's id, once an engine has it. Raises whatever stops it from starting."""
        with self._turn:
            process = self._idle(order.flags, order.session)
            try:
                process.pipe.send(order)
                reply: str | WorkbenchError = process.pipe.recv()
            except (EOFError, OSError):
                raise Blocked("The engine did not start.", f"See {self.errors}.") from None
            if isinstance(reply, WorkbenchError):
                raise reply
            process.session = reply
            return reply

    def close(self) -> None:
        for process in self._processes:
            process.pipe.close()

    def _idle(self, flags: Flags, session: str | None) -> _Process:
        self._processes = [process for process in self._processes if process.popen.poll() is None]
        for process in self._processes:
            if process.is_idle(_LETTING_GO_SECONDS if process.session == session else 0):
                return process
        self._processes.append(_Process(self._root, self.errors, flags))
        return self._processes[-1]
