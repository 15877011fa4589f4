"""The replies and command output that are streaming in, for the live status."""

from __future__ import annotations

from collections.abc import Mapping

from workbench.events import Scope
from workbench.sessions.live import Activity, LiveStatus
from workbench.sessions.narration import describe_call
from workbench.sessions.scheduler import effects
from workbench.sessions.scheduler.effects import Effect, InFlight, agent_of
from workbench.text import one_line, printable
from workbench.workspace.background import Background, Process
from workbench.workspace.secrets import Secrets

_KEPT = 4000


class Streams:
    """Holds the end of the text that each scope's current step has produced."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._tails: dict[Scope, str] = {}
        self._began: dict[Scope, int] = {}

    def begin(self, slot: Scope, seq: int) -> None:
        self._began[slot] = seq

    def add(self, scope: Scope, text: str) -> None:
        self._tails[scope] = (self._tails.get(scope, "") + text)[-_KEPT:]

    def clear(self, scope: Scope) -> None:
        self._tails.pop(scope, None)

    def status(
        self, seq: int, busy: InFlight, backgrounds: Mapping[Scope, Background]
    ) -> LiveStatus:
        steps = (self._activity(effect) for effect in busy.values() if effect.is_step)
        processes = (
            self._process(scope, p) for scope, each in backgrounds.items() for p in each.running
        )
        return LiveStatus(seq=seq, activities=(*processes, *steps))

    def _process(self, scope: Scope, process: Process) -> Activity:
        doing = self._secrets.mask(f"process {process.number}: {one_line(process.command)}")
        tail = process.latest[-_KEPT:].decode(errors="replace")
        return Activity(**vars(scope), doing=doing, text=self._masked(tail), is_background=True)

    def _masked(self, tail: str) -> str:
        # The stream may start or end inside a secret. The ellipses tell `mask` to look for that.
        return self._secrets.mask(f"…{printable(tail)}…")[1:-1]

    def _activity(self, effect: Effect) -> Activity:
        return Activity(
            **vars(effect.scope),
            agent=agent_of(effect),
            doing=_doing(effect),
            since=self._began.get(effect.slot, 0),
            text=self._masked(self._tails.get(effect.slot, "")),
            is_reply=isinstance(effect, effects.CallModel),
        )


def _doing(effect: Effect) -> str:
    match effect:
        case effects.Summarise():
            return "summarising its conversation"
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
