"""Running one process tree to its end, within its limits, keeping only the ends of its output."""

from __future__ import annotations

import asyncio
import os
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workbench.workspace.memory import Gauge

_KEPT_BYTES = 64 * 1024
_DRAIN_SECONDS = 1.0
# Its input is a pipe that only we hold open. When we end, however we end, so does the group.
_GUARD = 'exec 3<&0 </dev/null; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-'


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    folder: Path
    environment: Mapping[str, str]


@dataclass(frozen=True)
class Exit:
    status: int | None
    """None if it ran out of time."""
    output: str
    seconds: float
    peak_mb: int | None = None


class _Output(asyncio.Protocol):
    """The head and the tail of all that is printed."""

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
    started, output = time.monotonic(), _Output(listener)
    reading, writing = os.pipe()
    pipe, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: output, os.fdopen(reading, "rb", buffering=0)
    )
    # Not asyncio's own pipe, which stays open if we are cancelled while the process starts.
    watched, lifeline = os.pipe()
    try:
        with os.fdopen(writing, "wb") as sink, os.fdopen(watched, "rb") as source:
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _GUARD, "workbench", *launch.argv),
                cwd=launch.folder,
                env=launch.environment,
                stdin=source,
                stdout=sink,
                stderr=sink,
                start_new_session=True,
            )
        gauge = Gauge(process.pid, memory_mb)
        status = await _wait(process, timeout, gauge)
        with suppress(TimeoutError):  # a daemon that left the group may still hold the pipe
            await asyncio.wait_for(output.closed.wait(), _DRAIN_SECONDS)
    finally:
        os.close(lifeline)
        pipe.close()
    why = f"\n[It was stopped for using over {memory_mb:,} MB of memory.]" if gauge.is_over else ""
    return Exit(status, output.text() + why, round(time.monotonic() - started, 3), gauge.peak_mb)


async def _wait(process: asyncio.subprocess.Process, timeout: float, gauge: Gauge) -> int | None:
    def kill() -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)

    watching = asyncio.create_task(gauge.watch(kill))
    try:
        async with asyncio.timeout(timeout):
            return await process.wait()
    except TimeoutError:
        return None
    finally:
        watching.cancel()
        kill()
        await process.wait()


def tethered(argv: Sequence[str]) -> list[str]:
    """For a program that needs its input: its process group ends when it does, or when we do."""
    watch = f"while kill -0 {os.getpid()} && kill -0 $$; do sleep 1; done; kill -9 0"
    return ["/bin/sh", "-c", f'({watch}) >/dev/null 2>&1 & exec "$@"', "workbench", *argv]
