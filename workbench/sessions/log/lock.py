"""The file lock that lets only one engine at a time run a session."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import Timeout

from workbench.errors import Busy
from workbench.sessions.log.store import Store

# `is_held` also takes the lock briefly, so both functions retry for a short time.
_ACQUIRE_SECONDS = 1.0
_PROBE_SECONDS = 0.02


@contextmanager
def holding(store: Store, name: str, *, wait: bool = True) -> Iterator[None]:
    """Hold a lock, or raise `Busy`. The system releases it however this process ends."""
    lock = store.lock(name)
    try:
        lock.acquire(timeout=_ACQUIRE_SECONDS if wait else 0)
    except Timeout:
        raise Busy(
            f"Session {name} is busy: another engine is running it.",
            f"Watch it with `workbench log {name} --follow`, or run `workbench pause {name}`.",
        ) from None
    try:
        yield
    finally:
        lock.release()


def is_held(store: Store, name: str) -> bool:
    try:
        with store.lock(name).acquire(timeout=_PROBE_SECONDS, poll_interval=0.004):
            return False
    except Timeout:
        return True


def shell_lock(session: str, task: str | None) -> str:
    """Return the name of the lock that the user's shell on a task holds."""
    return f"{session}.shell.{task or ''}"
