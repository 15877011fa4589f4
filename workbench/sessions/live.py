"""The side channel: what an engine is doing just now, for any process to see. It is not history."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from workbench.events import Scope
from workbench.events.records import Record
from workbench.events.value import Value
from workbench.sessions.scheduler.effects import Effect
from workbench.sessions.state.session import State


class Activity(Value):
    """A step in flight."""

    task: str | None = None
    goal: int | None = None
    agent: str | None = None
    doing: str
    text: str = ""
    """The end of the reply or the output so far."""
    is_reply: bool = False

    @property
    def scope(self) -> Scope:
        return Scope(self.task, self.goal)


class LiveStatus(Value):
    seq: int = 0
    activities: tuple[Activity, ...] = ()


class LiveFile:
    """One small file beside the store, replaced whole, so that readers need no lock."""

    def __init__(self, store_folder: Path, session: str) -> None:
        self._path = store_folder / f"{session}.live"

    def send(self, live: LiveStatus) -> None:
        draft = self._path.with_suffix(".next")
        with suppress(OSError):  # a full disk is for the log to report
            draft.write_text(live.model_dump_json(), "utf-8")
            draft.replace(self._path)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)

    def read(self) -> LiveStatus:
        try:
            return LiveStatus.model_validate_json(self._path.read_bytes())
        except (OSError, ValueError):
            return LiveStatus()


class Observer:
    """Ignores everything. Its methods are called on the engine's own thread, so must not block."""

    def recorded(self, record: Record, state: State) -> None:
        """An event has been committed, by this process or another."""

    def streamed(self, scope: Scope, text: str) -> None:
        """A piece of a model's reply, or of a command's output."""

    def ticked(self, state: State, busy: Mapping[Scope, Effect]) -> None:
        """The engine has done all that it can for the moment."""
