"""Running a process tree within limits of time and memory, and capturing its output."""

from __future__ import annotations

import asyncio
import math
import os
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from workbench.workspace.memory import MemoryMonitor

_KEPT_BYTES = 64 * 1024
_DRAIN_SECONDS = 1.0
# The wrapper's input is a pipe that only this process holds open. When this process ends, for any
# reason, the pipe closes and the wrapper kills its process group.
_GUARD = 'exec 3<&0 </dev/null; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-'


class Launch(NamedTuple):
    argv: Sequence[str]
    folder: Path
    environment: Mapping[str, str]


@dataclass(frozen=True)
class Exit:
    status: int | None
    """The exit status, or None if the process timed out."""
    output: str
    seconds: float
    peak_mb: int | None = None


class _Output(asyncio.Protocol):
    """Collects the start and the end of a process's output, and drops the middle."""

    def __init__(self, listener: Callable[[bytes], None]) -> None:
        self.closed = asyncio.Event()
        self._listener = listener
        self._head = self._tail = b""
        self._total = 0

    def data_received(self, data: bytes) -> None:
        self._total += len(data)
        room = _KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:][-_KEPT_BYTES:])[-_KEPT_BYTES:]
        self._listener(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def text(self) -> str:
        if self._total <= 2 * _KEPT_BYTES:
            return (self._head + self._tail).decode(errors="replace")
        size = b"\n[%s bytes were printed in all]" % f"{self._total:,}".encode()
        return (self._head + "\n[…]\n".encode() + self._tail + size).decode(errors="replace")


async def run(
    launch: Launch, timeout: float, listener: Callable[[bytes], None], memory_mb: int | None = None
) -> Exit:
    """Run a command. Call this on the engine's thread: bubblewrap dies with its parent thread."""
    from workbench.workspace.memory import MemoryMonitor

    started, output = time.monotonic(), _Output(listener)
    reading, writing = os.pipe()
    pipe, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: output, os.fdopen(reading, "rb", buffering=0)
    )
    # A pipe made by asyncio would stay open if this were cancelled while the process starts.
    guard_read, guard_write = os.pipe()
    try:
        with os.fdopen(writing, "wb") as sink, os.fdopen(guard_read, "rb") as source:
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _GUARD, "workbench", *launch.argv),
                cwd=launch.folder,
                env=launch.environment,
                stdin=source,
                stdout=sink,
                stderr=sink,
                start_new_session=True,
            )
        monitor = MemoryMonitor(process.pid, memory_mb)
        status = await _wait(process, timeout, monitor)
        with suppress(TimeoutError):  # a daemon that left the group may still hold the pipe
            await asyncio.wait_for(output.closed.wait(), _DRAIN_SECONDS)
    finally:
        os.close(guard_write)
        pipe.close()
    why = (
        f"\n[It was stopped for using over {memory_mb:,} MB of memory.]" if monitor.is_over else ""
    )
    return Exit(status, output.text() + why, round(time.monotonic() - started, 3), monitor.peak_mb)


async def _wait(
    process: asyncio.subprocess.Process, timeout: float, monitor: MemoryMonitor
) -> int | None:
    def kill() -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)

    watching = asyncio.create_task(monitor.watch(kill))
    try:
        async with asyncio.timeout(timeout if math.isfinite(timeout) else None):
            return await process.wait()
    except TimeoutError:
        return None
    finally:
        watching.cancel()
        kill()
        await process.wait()


def with_watchdog(argv: Sequence[str]) -> list[str]:
    """Wrap `argv` so that its process group is killed when it exits or when this process does.

    This polls, so it suits a program whose standard input is in use and cannot serve `_GUARD`.
    """
    watch = f"while kill -0 {os.getpid()} && kill -0 $$; do sleep 1; done; kill -9 0"
    return ["/bin/sh", "-c", f'({watch}) >/dev/null 2>&1 & exec "$@"', "workbench", *argv]
