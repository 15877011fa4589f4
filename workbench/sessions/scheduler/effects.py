"""Effects: the work that `decide` asks the engine to do. Each ends by recording its outcome."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from workbench.agents.compaction import SummaryDue
from workbench.agents.tools.base import Tool
from workbench.events import SESSION_SCOPE, Event, GoalScope, Purpose, Scope, TaskLanded, TaskScope
from workbench.events.customizations import Instructions
from workbench.events.messages import ToolCall
from workbench.models.model import Model
from workbench.runbooks.model import Contains, Exists, FanOut, Review, Work
from workbench.sessions.state.runs import Retry


@dataclass(frozen=True)
class Effect:
    scope: Scope

    is_step: ClassVar[bool] = True
    """Whether breakpoints stop before this effect, and `workbench step` counts it."""

    @property
    def slot(self) -> Scope:
        """The scope that is busy while this effect runs."""
        return self.scope


@dataclass(frozen=True)
class AgentEffect(Effect):
    scope: GoalScope | TaskScope
    agent: str


@dataclass(frozen=True)
class TaskEffect(Effect):
    scope: TaskScope


@dataclass(frozen=True)
class StartAgent(AgentEffect):
    """Give an agent its prompt and its tools for a part of a stage."""

    part: Work | Review
    is_step = False


@dataclass(frozen=True)
class LoadCustomizations(Effect):
    """Read the instructions, skills, commands and servers that apply to a goal or a task."""

    scope: GoalScope | TaskScope
    is_step = False


@dataclass(frozen=True)
class GiveInstructions(AgentEffect):
    """Give an agent the instructions for files that it has begun to work on."""

    instructions: tuple[Instructions, ...]
    is_step = False


@dataclass(frozen=True)
class CallModel(AgentEffect):
    model: Model


@dataclass(frozen=True)
class Summarise(CallModel):
    """Compact a conversation by asking its model for a summary."""

    due: SummaryDue


class HostTurn(CallModel):
    """Send a hosted agent one prompt, and serve it until its turn ends."""


@dataclass(frozen=True)
class CallTool(AgentEffect):
    call: ToolCall
    tool: Tool
    """The call, parsed."""


@dataclass(frozen=True)
class RecoverCall(AgentEffect):
    """Tell an agent that its call was interrupted. The call is never repeated automatically."""

    call: ToolCall
    tool: Tool
    is_step = False


@dataclass(frozen=True)
class RetryChange(AgentEffect):
    """Propose the change of a command again, after a wait. The command itself is not repeated."""

    scope: TaskScope
    call: ToolCall
    retry: Retry
    is_step = False


@dataclass(frozen=True)
class ListTasks(Effect):
    scope: GoalScope
    part: FanOut
    is_step = False


class Rebase(TaskEffect):
    """Rebase a task's work onto the head."""

    is_step = False


class ApplyUserEdit(TaskEffect):
    """Pass what the user changed in a shell through the gate."""

    is_step = False


@dataclass(frozen=True)
class RunCommand(Effect):
    """Run the command of a stage's `run`."""

    scope: GoalScope | TaskScope
    command: str


@dataclass(frozen=True)
class RunCheck(Effect):
    purpose: Purpose
    command: str
    commit: str
    tree: str
    clean: bool = True
    must_fail: bool = False
    is_early: bool = False
    """Whether it starts while the suite still runs on the head. It is judged after that."""
    is_beside_review: bool = False
    """Whether it runs in the background, because the task's coder is reviewing meanwhile."""

    @property
    def slot(self) -> Scope:
        return SESSION_SCOPE if self.is_beside_review else self.scope


class MeasureCandidate(TaskEffect):
    is_step = False


@dataclass(frozen=True)
class Compare(RunCheck):
    """Run the suite on a candidate's `tree`, with the tests of the candidate `tests_of`."""

    tests_of: int = 0


@dataclass(frozen=True)
class CheckNewTests(Effect):
    """Run a task's new tests on its base. Its scope is the session's, so the task never waits."""

    task: str
    command: str
    base: str
    tree: str
    is_step = False


@dataclass(frozen=True)
class CheckFile(Effect):
    check: Exists | Contains


class PrepareLanding(TaskEffect):
    """Merge a task onto the head, or onto the task ahead of it in the merge queue."""

    is_step = False


@dataclass(frozen=True)
class ShowSharedChanges(AgentEffect):
    """Show a coder what has landed in the regions that its task shares."""

    scope: TaskScope
    is_step = False


@dataclass(frozen=True)
class StartReview(AgentEffect):
    """Show a coder the code that several tasks have changed, as merged."""

    scope: TaskScope
    is_step = False


@dataclass(frozen=True)
class Land(TaskEffect):
    tasks: tuple[TaskLanded, ...]
    """The event to record for each task, once its commit is written."""


Action = Event | Effect | None
"""A decision to record, an effect to run, or None if there is nothing to do now."""

InFlight = Mapping[Scope, Effect]
"""The effects that are running, by their slots."""


def agent_of(effect: Effect) -> str | None:
    return effect.agent if isinstance(effect, AgentEffect) else None


def command_of(effect: Effect) -> str | None:
    """Return the shell command that `effect` runs, if it runs one."""
    if isinstance(effect, CallTool):
        return command.text if (command := effect.tool.shell_command) else None
    return effect.command if isinstance(effect, RunCheck | RunCommand | CheckNewTests) else None
