"""The background commands of one worktree."""

from __future__ import annotations

import asyncio
import math
from dataclasses import dataclass, field

from workbench.workspace import process
from workbench.workspace.process import Exit, Launch

MAX_RUNNING = 8
_KEPT_BYTES = 64 * 1024


@dataclass
class Process:
    number: int
    command: str
    task: asyncio.Task[Exit] = field(init=False)
    latest: bytes = b""
    """The most recent output."""
    unread: int = 0
    """The number of bytes printed since the last call to `read`."""

    def add(self, data: bytes) -> None:
        self.latest, self.unread = (self.latest + data)[-_KEPT_BYTES:], self.unread + len(data)

    def read(self) -> str:
        """Return the output since the last call. If there is too much, return only its end."""
        unread, self.unread = self.unread, 0
        text = self.latest[-unread:].decode(errors="replace") if unread else ""
        return (
            f"[… {unread - _KEPT_BYTES:,} bytes left out …]\n{text}"
            if unread > _KEPT_BYTES
            else text
        )

    async def stop(self) -> None:
        self.task.cancel()
        await asyncio.wait([self.task])


class Background:
    """A worktree's background processes, and the long-lived sandbox (the host) that they share."""

    def __init__(self) -> None:
        self.processes: dict[int, Process] = {}
        self._host: asyncio.Task[Exit] | None = None

    @property
    def running(self) -> list[Process]:
        return [found for found in self.processes.values() if not found.task.done()]

    @property
    def is_hosting(self) -> bool:
        """Whether there is a sandbox that the worktree's commands have to join."""
        return self._host is not None and not self._host.done()

    def host(self, launch: Launch, memory_mb: int | None) -> None:
        self._host = asyncio.create_task(process.run(launch, math.inf, lambda _: None, memory_mb))

    def start(self, number: int, command: str, launch: Launch, memory_mb: int | None) -> None:
        started = self.processes[number] = Process(number, command)
        started.task = asyncio.create_task(process.run(launch, math.inf, started.add, memory_mb))

    async def end_idle_host(self) -> None:
        """Stop the host if it is idle, so that later commands get up-to-date mounts."""
        if self._host and not self.running:
            self._host.cancel()
            await asyncio.wait([self._host])
            self._host = None

    async def close(self) -> None:
        await asyncio.gather(*(found.stop() for found in self.running))
        await self.end_idle_host()
