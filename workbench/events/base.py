"""The base class of events, and the scope that each event belongs to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, TypeVar

from workbench.events.value import Value

EVENT_TYPES: dict[str, type[Event]] = {}


class Event(Value):
    """Something that happened or was decided. Each subclass sets `type`, its name in the log."""

    type: ClassVar[str]

    task: str | None = None
    candidate: int | None = None
    goal: int | None = None
    agent: str | None = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        EVENT_TYPES[cls.type] = cls

    @property
    def scope(self) -> Scope:
        return scope_of(self.task, self.goal, self.candidate)


_Event = TypeVar("_Event", bound=Event)


class _Scope:
    def stamp(self, event: _Event) -> _Event:
        """Return a copy of `event` that belongs to this scope."""
        return event.model_copy(update=dict.fromkeys(["task", "candidate", "goal"]) | vars(self))


@dataclass(frozen=True)
class SessionScope(_Scope):
    """The session as a whole."""

    def __str__(self) -> str:
        return "session"


@dataclass(frozen=True)
class GoalScope(_Scope):
    goal: int

    def __str__(self) -> str:
        return f"goal-{self.goal}"


@dataclass(frozen=True)
class TaskScope(_Scope):
    task: str

    def __str__(self) -> str:
        return f"task-{self.task}"


@dataclass(frozen=True)
class CandidateScope(TaskScope):
    """One of several attempts at a task. It has files of its own, under the task's claims."""

    candidate: int

    def __str__(self) -> str:
        return f"task-{self.task}#{self.candidate}"


Scope = SessionScope | GoalScope | TaskScope
"""Where work happens. A scope runs one effect at a time, and has its own worktree."""

SESSION_SCOPE = SessionScope()


def scope_of(task: str | None, goal: int | None = None, candidate: int | None = None) -> Scope:
    """Return the scope that the `task`, `goal` and `candidate` fields of a value describe."""
    if task is not None:
        return TaskScope(task) if candidate is None else CandidateScope(task, candidate)
    return SESSION_SCOPE if goal is None else GoalScope(goal)


class Verdict(Value):
    """How one part of a stage ended."""

    passed: bool
    note: str = ""
