"""An asyncio semaphore whose waiters are served by priority."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class PrioritySemaphore:
    def __init__(self, holders: int) -> None:
        self._free = holders
        self._waiting: list[int] = []
        """The priority of each waiter."""
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def held(self, priority: int) -> AsyncIterator[None]:
        """Hold the semaphore, after every waiter whose `priority` is a lower number."""
        self._waiting.append(priority)
        try:
            while not self._free or priority > min(self._waiting):
                await self._changed.wait()
        finally:
            self._waiting.remove(priority)
            self._wake_waiters()
        self._free -= 1
        try:
            yield
        finally:
            self._free += 1
            self._wake_waiters()

    def _wake_waiters(self) -> None:
        self._changed.set()
        self._changed.clear()
