"""Measuring the memory that a command and its child processes use."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress

import psutil

MEGABYTE = 1024 * 1024

_FIRST_SAMPLE_SECONDS = 0.05
_SAMPLE_SECONDS = 0.1
_UNLIMITED_SAMPLE_SECONDS = 1.0
"""The longest sampling interval if there is no limit. Each sample lists every process."""


class MemoryMonitor:
    """A memory monitor for a process tree.

    It works by sampling, which needs no privileges and does not count memory that is only reserved.
    """

    def __init__(self, pid: int, limit_mb: int | None) -> None:
        self._pid, self._limit_mb = pid, limit_mb
        self.peak_mb: int | None = None
        """None if the command ended before the first sample."""
        self.is_over = False

    async def watch(self, stop: Callable[[], None]) -> None:
        """Sample memory use, and call `stop` once it exceeds the limit."""
        await asyncio.sleep(_FIRST_SAMPLE_SECONDS)
        pause = _SAMPLE_SECONDS
        while not self.is_over:
            if used := await asyncio.to_thread(self._megabytes):
                self.peak_mb = max(self.peak_mb or 0, used)
                self.is_over = self._limit_mb is not None and used > self._limit_mb
            await asyncio.sleep(0 if self.is_over else pause)
            if self._limit_mb is None:
                pause = min(2 * pause, _UNLIMITED_SAMPLE_SECONDS)
        stop()

    def _megabytes(self) -> int:
        try:
            root = psutil.Process(self._pid)
            processes = [root, *root.children(recursive=True)]
        except psutil.Error:
            return 0
        resident = _total(processes, lambda process: process.memory_info().rss)
        if self._limit_mb is None or resident <= self._limit_mb:
            return resident
        return _total(processes, _proportional_size)


def _proportional_size(process: psutil.Process) -> int:
    """Return the process's proportional set size (PSS), or its RSS if that is unavailable.

    PSS is slower to read, but it counts the pages that forked workers share only once.
    """
    with suppress(psutil.AccessDenied):
        memory = process.memory_full_info()
        return getattr(memory, "pss", memory.rss)
    return process.memory_info().rss


def _total(processes: list[psutil.Process], measure: Callable[[psutil.Process], int]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += measure(process)
    return -(-total // MEGABYTE)
