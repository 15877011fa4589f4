"""Watching folders for changes."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

# Open and read events are left out, or reading a changed file would trigger the callback again.
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
]
_MAX_FOLDERS = 24
"""Each watched folder takes a thread and an inotify instance, and a user has few of those."""


class FileWatcher(events.FileSystemEventHandler):
    """Calls back on the event loop, once for each burst of changes in some folders."""

    def __init__(self, callback: Callable[[], object], settle: float = 0.05) -> None:
        self._callback, self._settle = callback, settle
        self._loop = asyncio.get_running_loop()
        self._watches: dict[Path, ObservedWatch] = {}
        self._is_due = False
        self._observer = Observer()
        self._observer.start()

    def cover(self, folders: Iterable[Path]) -> None:
        """Watch exactly these folders. If one does not exist yet, watch its nearest ancestor."""
        there = (next(f for f in (folder, *folder.parents) if f.is_dir()) for folder in folders)
        wanted = list(dict.fromkeys(there))[:_MAX_FOLDERS]
        for folder in self._watches.keys() - set(wanted):
            self._observer.unschedule(self._watches.pop(folder))
        for folder in set(wanted) - self._watches.keys():
            with suppress(OSError):  # the system's limit on watches is reached
                watch = self._observer.schedule(self, str(folder), event_filter=_CHANGES)
                self._watches[folder] = watch

    def close(self) -> None:
        self._observer.stop()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if not self._is_due:
            self._is_due = True
            with suppress(RuntimeError):  # the app has closed
                self._loop.call_soon_threadsafe(self._loop.call_later, self._settle, self._call)

    def _call(self) -> None:
        self._is_due = False
        if self._observer.should_keep_running():
            self._callback()
