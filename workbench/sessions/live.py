"""What a running engine is doing at this moment. It is shown to the user, and is not in the log."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from workbench.events import Scope
from workbench.events.base import scope_of
from workbench.events.records import Record
from workbench.events.value import Value
from workbench.sessions.state.session import State


class Activity(Value):
    """A step in flight, or a command in the background."""

    task: str | None = None
    candidate: int | None = None
    goal: int | None = None
    agent: str | None = None
    doing: str
    since: int = 0
    """The last event before the step began."""
    text: str = ""
    """The end of the reply or the output so far."""
    is_reply: bool = False
    is_background: bool = False

    @property
    def scope(self) -> Scope:
        return scope_of(self.task, self.goal, self.candidate)


class LiveStatus(Value):
    seq: int = 0
    activities: tuple[Activity, ...] = ()


class LiveFile:
    """Shares the live status between processes. It is replaced whole, so readers need no lock."""

    def __init__(self, store_folder: Path, session: str) -> None:
        self._path = store_folder / f"{session}.live"

    def send(self, live: LiveStatus) -> None:
        draft = self._path.with_suffix(".next")
        with suppress(OSError):  # the next append to the log reports a full disk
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
    """Watches a running engine. Its methods run on the engine's thread, and must not block."""

    def on_event(self, record: Record, state: State) -> None:
        """Handle an event that this process or another has committed."""

    def on_tick(self, state: State, live: LiveStatus, *, is_idle: bool) -> None:
        """Handle the end of a scheduling pass. `is_idle` means that no effect is in flight."""
