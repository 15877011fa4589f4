"""A pool of worker processes. Each runs an engine that outlives the terminal that started it."""

from __future__ import annotations

import subprocess
import sys
import threading
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path

from workbench.config.options import RunFlags
from workbench.errors import Blocked, WorkbenchError
from workbench.events import RunOptions
from workbench.workspace.repository import Repository

_RELEASE_SECONDS = 2.0
"""A worker reports that it is idle a moment after its log says that it has paused."""


@dataclass(frozen=True)
class RunRequest:
    """A request to start a session for `goal`, or to resume `session`."""

    options: RunOptions
    flags: RunFlags
    goal: str | None = None
    session: str | None = None
    attach: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Idle:
    """The message that a worker sends when it has released its session and can take another."""


class _Process:
    def __init__(self, folder: Path, errors: Path, flags: RunFlags) -> None:
        self.session: str | None = None
        self.pipe, theirs = Pipe()
        errors.parent.mkdir(parents=True, exist_ok=True)
        with theirs, errors.open("ab") as log:
            # -P keeps the repository's own files off the import path.
            command = [sys.executable, "-P", "-m", "workbench.control.worker.main"]
            self.popen = subprocess.Popen(
                [*command, str(folder), str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.pipe.send(flags)

    def is_idle(self, timeout: float) -> bool:
        try:
            if self.session and self.pipe.poll(timeout) and self.pipe.recv() == Idle():
                self.session = None
        except (EOFError, OSError):
            return False
        return self.session is None and self.popen.poll() is None


class WorkerPool:
    """Runs sessions in worker processes.

    Its methods block. When the pool is closed, idle workers exit and busy workers continue.
    """

    def __init__(self, repository: Repository) -> None:
        self.errors = repository.state_folder / "engine.log"
        self._folder = repository.folder
        self._processes: list[_Process] = []
        self._lock = threading.Lock()

    def warm(self, flags: RunFlags) -> None:
        """Start a worker now, so that its imports are done by the time it is needed."""
        with self._lock:
            self._idle(flags, None)

    def send(self, request: RunRequest) -> str:
        """Return the session's id once a worker is running it, or raise the worker's error."""
        with self._lock:
            process = self._idle(request.flags, request.session)
            try:
                process.pipe.send(request)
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

    def _idle(self, flags: RunFlags, session: str | None) -> _Process:
        self._processes = [process for process in self._processes if process.popen.poll() is None]
        for process in self._processes:
            if process.is_idle(_RELEASE_SECONDS if process.session == session else 0):
                return process
        self._processes.append(_Process(self._folder, self.errors, flags))
        return self._processes[-1]
