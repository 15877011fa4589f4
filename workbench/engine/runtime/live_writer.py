"""Telling whoever watches a session what its engine is doing."""

from __future__ import annotations

import time
from collections.abc import Mapping

from workbench import events
from workbench.events import Scope
from workbench.events.records import Record
from workbench.sessions.live import Activity, LiveFile, LiveStatus, Observer
from workbench.sessions.log.journal import Journal
from workbench.sessions.narration import describe_call
from workbench.sessions.scheduler import effects
from workbench.sessions.scheduler.effects import Effect, agent_of
from workbench.sessions.state.session import State
from workbench.text import one_line, printable

_KEPT = 4000
_FRAME_SECONDS = 0.08


class LiveWriter(Observer):
    def __init__(self, journal: Journal) -> None:
        self.live = LiveStatus()
        self._channel = LiveFile(journal.store.folder, journal.session)
        self._streams: dict[Scope, str] = {}
        self._next_frame = 0.0

    def recorded(self, record: Record, state: State) -> None:
        if not isinstance(record.event, events.AgentTold):
            self._streams.pop(record.event.scope, None)
        if isinstance(record.event, events.SessionPaused | events.SessionEnded):
            self._channel.close()
            self._next_frame = float("inf")
        elif isinstance(record.event, events.SessionResumed):
            self._next_frame = 0.0

    def streamed(self, scope: Scope, text: str) -> None:
        self._streams[scope] = (self._streams.get(scope, "") + text)[-_KEPT:]

    def ticked(self, state: State, busy: Mapping[Scope, Effect]) -> None:
        if time.monotonic() < self._next_frame:
            return
        self._next_frame = time.monotonic() + _FRAME_SECONDS
        steps = (self._activity(effect) for effect in busy.values() if effect.is_step)
        if (live := LiveStatus(seq=state.seq, activities=tuple(steps))) != self.live:
            self.live = live
            self._channel.send(live)

    def _activity(self, effect: Effect) -> Activity:
        return Activity(
            task=effect.scope.task,
            goal=effect.scope.goal,
            agent=agent_of(effect),
            doing=_doing(effect),
            text=printable(self._streams.get(effect.scope, "")),
            is_reply=isinstance(effect, effects.CallModel),
        )


def _doing(effect: Effect) -> str:
    match effect:
        case effects.Summarise():
            return "summing up its conversation"
        case effects.CallModel():
            return "thinking"
        case effects.CallTool(call=call):
            return describe_call(call)
        case effects.RunCheck(command=command):
            return f"check {one_line(command)}"
        case effects.RunCommand(command=command):
            return f"run {one_line(command)}"
        case effects.Land():
            return "landing"
    return "checking"
