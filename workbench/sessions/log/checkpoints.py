"""Checkpoints: copies of the state along a log, so that a reader need not start from event 1.

They are a cache. One that is missing, damaged or written by other code is ignored. They are
pickles, so they live in the user's state folder and never in a repository, which is not trusted.
"""

from __future__ import annotations

import os
import pickle
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from hashlib import sha256
from pathlib import Path

import pydantic

from workbench.errors import WorkbenchError
from workbench.events import Event
from workbench.events.records import BadRecord, Record, hash_in
from workbench.sessions.log.store import Store
from workbench.sessions.state.session import State
from workbench.workspace.files import replacing

EVERY = 2000


def save(store: Store, state: State) -> None:
    """Save a checkpoint if one is due. It is named by its event's hash, so forks share it."""
    if state.seq % EVERY or not store.cache or (path := _path(store.cache, state.hash)).exists():
        return
    with suppress(OSError, WorkbenchError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(zlib.compress(pickle.dumps(state), 1))


def latest(store: Store, session: str, until: int | None) -> State | None:
    """Return the state at the last checkpoint up to event `until`, if there is one."""
    if not store.cache:
        return None
    last = store.length(session) if until is None else min(store.length(session), until)
    for seq in range(last - last % EVERY, 0, -EVERY):
        with suppress(OSError, ValueError, zlib.error, BadRecord):
            digest = hash_in("".join(store.lines(session, seq - 1, seq)))
            state: State = pickle.loads(zlib.decompress(_path(store.cache, digest).read_bytes()))
            state.agents.lookup = partial(_events, store.folder, session)
            return state
    return None


def _events(folder: Path, session: str, numbers: Sequence[int]) -> Iterator[Event]:
    """Yield the events with these numbers, for an agent that the checkpoint left out."""
    with closing(Store(folder)) as store:
        for seq in numbers:
            try:
                before, line = store.lines(session, seq - 2, seq)
                previous = hash_in(before)
            except ValueError as error:
                raise BadRecord(seq, "this event or the previous event is missing") from error
            yield Record.read(line, seq, previous).event


def _path(folder: Path, digest: str) -> Path:
    return folder / FINGERPRINT / digest


def _fingerprint() -> str:
    """Return a digest that changes with any module of this package, Python or pydantic."""
    folders = os.walk(Path(__file__).parents[2])  # `rglob` takes over twice as long
    files = (f"{folder}/{name}" for folder, _, names in folders for name in names)
    stats = map(os.stat, (file for file in files if file.endswith(".py")))
    facts = (sys.version, pydantic.VERSION, sorted((s.st_size, s.st_mtime_ns) for s in stats))
    return sha256(repr(facts).encode()).hexdigest()[:12]


FINGERPRINT = _fingerprint()
"""The fingerprint at import time, since the package may be upgraded while an engine runs."""
