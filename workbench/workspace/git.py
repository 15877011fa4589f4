"""Calling git so that it never prompts, runs a hook or loses a write."""

from __future__ import annotations

import os
import subprocess
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from workbench.errors import Blocked, Moved, WorkbenchError

_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.fsync": "committed,reference",
    "core.quotePath": "false",
    "core.filesRefLockTimeout": "2000",  # the user's `git gc` locks each ref for a moment
    "gc.auto": "0",
    "color.grep": "never",
    "grep.lineNumber": "false",
    "grep.column": "false",
    "log.showSignature": "false",
}
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "LC_ALL": "C",  # some of git's messages are recognised by their English text
    "LANGUAGE": "C",
}

_REPOSITORY_VARIABLES = tuple(
    f"GIT_{name}"
    for name in ("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "OBJECT_DIRECTORY", "PREFIX")
)
"""Hooks and aliases export these variables, which would point our git calls at the user's index."""


class GitError(Blocked):
    def __init__(self, command: str, message: str) -> None:
        super().__init__(f"git {command} failed: {message}", "Fix the error and try again.")
        self.message = message


class GitResult(NamedTuple):
    status: int
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.output).removesuffix("\n")


class Git:
    def __init__(
        self,
        folder: Path,
        environment: Mapping[str, str] | None = None,
        config: Mapping[str, str] | None = None,
    ) -> None:
        self._folder, self._config = folder, {**_CONFIG, **(config or {})}
        self._environment = {**_ENVIRONMENT, **(environment or {})}
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_abandoned = False

    def require_folder(self) -> None:
        """Raise `Moved` if the folder is gone."""
        if not self._folder.is_dir():
            raise Moved(self._folder)

    def start(self, *args: str, env: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
        """Start git outside the terminal's process group, so that Ctrl-C does not reach it."""
        config = [word for key, value in self._config.items() for word in ("-c", f"{key}={value}")]
        try:
            return subprocess.Popen(
                ["git", *config, *args],
                cwd=self._folder,
                env={**environment_without_repository(), **self._environment, **(env or {})},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except (FileNotFoundError, NotADirectoryError) as error:
            self.require_folder()
            raise WorkbenchError("git is not installed.", "Install git 2.36 or later.") from error

    def attempt(
        self, *args: str, feed: bytes | None = None, env: Mapping[str, str] | None = None
    ) -> GitResult:
        """Run git and return its result, without raising if it fails."""
        self._running.add(process := self.start(*args, env=env))
        try:
            if self._is_abandoned:
                process.kill()
            output, errors = process.communicate(feed)
        finally:
            self._running.remove(process)
            _end(process)
        return GitResult(process.returncode, output, errors.decode(errors="replace").strip())

    def run(
        self, *args: str, feed: bytes | None = None, env: Mapping[str, str] | None = None
    ) -> GitResult:
        """Run git and return its result. Raise `GitError` if it fails."""
        reply = self.attempt(*args, feed=feed, env=env)
        if reply.status:
            raise GitError(args[0], reply.errors)
        return reply

    def ask(self, *args: str) -> str | None:
        """Run git and return its output, or None if it fails."""
        reply = self.attempt(*args)
        return None if reply.status else reply.text

    def names(self, *args: str) -> list[str]:
        """Run a command that has `-z`, and return the entries that it prints."""
        return [os.fsdecode(name) for name in self.run(*args).output.split(b"\0") if name]

    def abandon(self) -> None:
        """Kill the calls that other threads are waiting for, and make every later call fail too."""
        self._is_abandoned = True
        for process in self._running.copy():
            process.kill()


class GitProcess:
    """A long-lived git process that answers line by line, to save the cost of starting git.

    It starts with the first request, and ends when it is closed or no longer referred to.
    """

    def __init__(self, git: Git, *args: str) -> None:
        self._git, self.args = git, args
        self._process: subprocess.Popen[bytes] | None = None
        self.lock = threading.RLock()
        """Held by each method. A caller holds it to keep an `ask` and a `read` together."""

    def ask(self, request: Sequence[str], answers: int = 1) -> str:
        """Send `request`, read `answers` lines, and return the last of them.

        If the process has died, this raises `GitError`, and the next call starts a new one.
        """
        with self.lock:
            if not self._process:
                self._process = self._git.start(*self.args)
                self._finalizer = weakref.finalize(self, _end, self._process)
            assert self._process.stdin and self._process.stdout
            with suppress(BrokenPipeError):
                self._process.stdin.write(b"".join(os.fsencode(line) + b"\n" for line in request))
                self._process.stdin.flush()
            lines = [self._process.stdout.readline() for _ in range(answers)]
            if not lines[-1]:
                raise GitError(self.args[0], self.close())
            return os.fsdecode(lines[-1]).removesuffix("\n")

    def read(self, size: int) -> bytes:
        """Read the `size` bytes, and the newline, that follow the last answer."""
        with self.lock:
            assert self._process and self._process.stdout
            content = self._process.stdout.read(size)
            if self._process.stdout.read(1) != b"\n":
                raise GitError(self.args[0], self.close())
            return content

    def close(self) -> str:
        """End the process, and return its standard error."""
        with self.lock:
            process, self._process = self._process, None
            if not process:
                return ""
            self._finalizer.detach()
            process.terminate()  # closing its input is not enough, if a forked child has the pipe
            return process.communicate()[1].decode(errors="replace").strip()


def _end(process: subprocess.Popen[bytes]) -> None:
    """End git if it is still running, and wait for it. On SIGTERM it removes its lock files."""
    with process:
        process.terminate()


def environment_without_repository() -> dict[str, str]:
    """Return this process's environment, without the variables that name a git repository."""
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
