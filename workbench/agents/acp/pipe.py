"""A hosted agent's process, as a stream of JSON messages."""

from __future__ import annotations

import asyncio
import json
import os
import signal
import time
from contextlib import suppress
from subprocess import PIPE
from typing import Any

from workbench.text import last, one_line
from workbench.workspace.process import Launch, with_watchdog

_MAX_MESSAGE = 64 * 1024 * 1024


class Pipe:
    """A transport over the agent's standard streams.

    Unlike the SDK's transport, it records error output and the time of the last message.
    """

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process, self._input, self._output = process, process.stdin, process.stdout
        self.last_message_at = time.monotonic()
        self.invalid_line: str | None = None
        self._errors = b""
        self._reading = asyncio.create_task(self._collect_stderr(process.stderr))

    @classmethod
    async def open(cls, launch: Launch) -> Pipe:
        process = await asyncio.create_subprocess_exec(
            *with_watchdog(launch.argv),
            cwd=launch.folder,
            env=launch.environment,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            limit=_MAX_MESSAGE,
            start_new_session=True,
        )
        return cls(process)

    async def send(self, message: dict[str, Any]) -> None:
        self._input.write(f"{json.dumps(message)}\n".encode())
        await self._input.drain()

    async def receive(self) -> dict[str, Any] | None:
        """Return the next JSON-RPC message, or None at the end of the stream.

        Other lines are skipped, because programs print banners.
        """
        with suppress(ValueError):  # a line longer than the limit
            while line := await self._output.readline():
                with suppress(ValueError, RecursionError):
                    if isinstance(message := json.loads(line), dict) and "jsonrpc" in message:
                        self.last_message_at = time.monotonic()
                        return message
                self.invalid_line = one_line(line.decode(errors="replace")) or self.invalid_line
                await asyncio.sleep(0)
        return None

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if self._process.returncode is None or not self._reading.done():
                os.killpg(self._process.pid, signal.SIGKILL)
        self._input.close()

    async def close(self) -> None:
        self.kill()
        with suppress(TimeoutError):  # a daemon that left the process group may keep the pipes open
            async with asyncio.timeout(2):
                await asyncio.shield(self._reading)
                await self._process.wait()

    @property
    def diagnostics(self) -> str:
        """Details for an error: the last line that was not ACP, and the end of stderr."""
        stderr_tail = one_line(last(self._errors.decode(errors="replace"), 400), 400)
        invalid_line = (
            f" It printed a line that is not ACP: {self.invalid_line}" if self.invalid_line else ""
        )
        return invalid_line + (f" Its last error output was: {stderr_tail}" if stderr_tail else "")

    async def _collect_stderr(self, errors: asyncio.StreamReader) -> None:
        while data := await errors.read(4096):
            self._errors = (self._errors + data)[-4096:]
