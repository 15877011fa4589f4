"""What `decide` can ask the engine to do. Each effect ends by appending its result."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from workbench.events import Event, Purpose, Scope, TaskLanded
from workbench.events.messages import ToolCall
from workbench.runbooks.model import Contains, Exists, FanOut, Review, Work


@dataclass(frozen=True)
class Effect:
    scope: Scope

    is_step: ClassVar[bool] = True
    """Whether breakpoints stop before it, and `step` counts it."""


@dataclass(frozen=True)
class AgentEffect(Effect):
    agent: str


@dataclass(frozen=True)
class StartAgent(AgentEffect):
    part: Work | Review
    is_step = False


@dataclass(frozen=True)
class CallModel(AgentEffect):
    pass


@dataclass(frozen=True)
class Summarise(CallModel):
    kept: int
    room: int


@dataclass(frozen=True)
class HostTurn(CallModel):
    """All that a hosted agent does with one prompt."""

    model: str


@dataclass(frozen=True)
class CallTool(AgentEffect):
    call: ToolCall


@dataclass(frozen=True)
class RecoverCall(AgentEffect):
    """An agent's command started and never ended. It is not repeated unasked."""

    call: ToolCall
    is_step = False


@dataclass(frozen=True)
class ListTasks(Effect):
    part: FanOut
    is_step = False


@dataclass(frozen=True)
class Rebase(Effect):
    is_step = False


@dataclass(frozen=True)
class ApplyUserEdit(Effect):
    """Put what the user changed in a shell through the gate."""

    is_step = False


@dataclass(frozen=True)
class RunCommand(Effect):
    command: str


@dataclass(frozen=True)
class RunCheck(Effect):
    purpose: Purpose
    command: str
    commit: str
    tree: str
    clean: bool = True
    must_fail: bool = False


@dataclass(frozen=True)
class CheckFile(Effect):
    check: Exists | Contains


@dataclass(frozen=True)
class PrepareLanding(Effect):
    is_step = False


@dataclass(frozen=True)
class Land(Effect):
    tasks: tuple[TaskLanded, ...]
    """What to record of each, once it has its commit."""


Action = Event | Effect | None
"""A decision to record, an effect to run, or nothing to do for now."""


def agent_of(effect: Effect) -> str | None:
    return effect.agent if isinstance(effect, AgentEffect) else None
