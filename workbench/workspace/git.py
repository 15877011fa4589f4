"""Calling git so that it never prompts, runs a hook or loses a write."""

from __future__ import annotations

import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.errors import Blocked, Moved, WorkbenchError

try:
    import git as gitpython
except ImportError as error:
    raise WorkbenchError("git is not installed.", "Install git 2.36 or later.") from error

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


@dataclass(frozen=True)
class GitResult:
    status: int
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.output).removesuffix("\n")


class _Detached(gitpython.Git):
    """Runs git outside the terminal's process group, so that Ctrl-C reaches only this process."""

    def execute(self, command: Any, *args: Any, **options: Any) -> Any:
        ours = {*self.environment(), *(options.get("env") or ())}
        # GitPython can set variables but cannot unset them.
        if inherited := [n for n in _REPOSITORY_VARIABLES if n in os.environ and n not in ours]:
            command = ["env", *(word for name in inherited for word in ("-u", name)), *command]
        return super().execute(command, *args, start_new_session=True, **options)

    def _parse_object_header(self, header_line: str) -> tuple[str, str, int]:
        """Parse a header from `git cat-file`. GitPython's parser accepts only SHA-1 ids."""
        name, kind, size = header_line.split()  # raises if the object is missing
        return name, kind, int(size)


class Git:
    def __init__(
        self,
        folder: Path,
        environment: Mapping[str, str] | None = None,
        config: Mapping[str, str] | None = None,
    ) -> None:
        self._folder, self._config = folder, {**_CONFIG, **(config or {})}
        self.layer = _Detached(folder)
        self.layer.update_environment(**_ENVIRONMENT, **(environment or {}))
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_abandoned = False

    def require_folder(self) -> None:
        """Raise `Moved` if the folder is gone. GitPython would run git in the current folder."""
        if not self._folder.is_dir():
            raise Moved(self._folder)

    def start(self, *args: str, env: Mapping[str, str] | None = None) -> Any:
        """Start git, and return GitPython's handle. Dropping the handle ends the process."""
        self.require_folder()
        config = [word for key, value in self._config.items() for word in ("-c", f"{key}={value}")]
        return self.layer.execute(
            ["git", *config, *args], as_process=True, istream=subprocess.PIPE, env=env
        )

    def attempt(
        self, *args: str, feed: bytes | None = None, env: Mapping[str, str] | None = None
    ) -> GitResult:
        """Run git and return its result, without raising if it fails."""
        handle = self.start(*args, env=env)
        self._running.add(process := handle.proc)
        if self._is_abandoned:
            process.kill()
        output, errors = process.communicate(feed)
        self._running.remove(process)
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
    """A long-lived git process that answers line by line, to save the cost of starting git."""

    def __init__(self, git: Git, *args: str) -> None:
        self._git, self._args = git, args
        self._handle: Any = None
        self._lock = threading.RLock()

    def ask(self, request: Sequence[str], answers: int = 1) -> str:
        """Send `request`, read `answers` lines, and return the last of them.

        If the process has died, this raises `GitError`, and the next call starts a new one.
        """
        with self._lock:
            self._handle = self._handle or self._git.start(*self._args)
            process = self._handle.proc
            with suppress(BrokenPipeError):
                process.stdin.write(b"".join(os.fsencode(line) + b"\n" for line in request))
                process.stdin.flush()
            lines = [process.stdout.readline() for _ in range(answers)]
            if not lines[-1]:
                raise GitError(self._args[0], self.close())
            return os.fsdecode(lines[-1]).removesuffix("\n")

    def close(self) -> str:
        """Wait for the process to exit, and return its standard error."""
        with self._lock:
            handle, self._handle = self._handle, None
            return (
                str(handle.proc.communicate()[1].decode(errors="replace").strip()) if handle else ""
            )


def environment_without_repository() -> dict[str, str]:
    """Return this process's environment, without the variables that name a git repository."""
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
