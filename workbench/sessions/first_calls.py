"""Describing the tool calls that come with a plan: their preview and their outcome."""

from __future__ import annotations

import re
from typing import NamedTuple

from workbench.events.messages import ToolCall
from workbench.sessions.state.runs import GoalRun
from workbench.sessions.state.session import State
from workbench.text import counted

_FILE_HEADER = re.compile(r"^diff --git ", re.MULTILINE)
_OMISSION = re.compile(r"^\[… .* left out …\]$", re.MULTILINE)
_BETWEEN_CALLS = re.compile(r"\n(?!> )")
"""A line break that is not inside a command. Each further line of a command begins with `> `."""


class Preview(NamedTuple):
    """A question's `preview`, divided into parts for display."""

    calls: tuple[str, ...]
    """Each call that is not in the patch, such as a command."""
    patch: str
    is_clipped: bool

    @classmethod
    def of(cls, text: str) -> Preview:
        # These are shown rather than dropped, because they could hide part of a command.
        text = text.replace("\r\n", "\n").replace("\r", "␍").replace("\x1b", "␛")
        start = header.start() if (header := _FILE_HEADER.search(text)) else len(text)
        calls = tuple(filter(None, _BETWEEN_CALLS.split(text[:start])))
        return cls(calls, text[start:], bool(_OMISSION.search(text)))

    @property
    def consequence(self) -> str:
        """A description of what approving the plan will run."""
        files = len(_FILE_HEADER.findall(self.patch))
        commands = sum(call.startswith("$ ") for call in self.calls)
        counts = {"changed file": files, "command": commands}
        counts["other call"] = len(self.calls) - commands
        extent = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        if self.is_clipped:
            extent = "more than is shown here"
        sentence = f"The first calls run once you approve: {extent or 'no change'}."
        whole = " `workbench show SESSION --agent planner` prints all of the calls."
        return sentence + whole * self.is_clipped


class Leftover(NamedTuple):
    """The calls that came after the end of an agent's turn, which that agent will never run."""

    calls: tuple[ToolCall, ...]
    outcome: str

    def __str__(self) -> str:
        return f"{counted(len(self.calls), 'call')} {self.outcome}"


def pending_call(state: State, name: str | None) -> ToolCall | None:
    """Return the call that an agent runs next, or None if it is idle or has no call."""
    agent = state.agents.get(name or "")
    if agent and agent.pending and (run := state.run(agent.scope)) and run.agent == name:
        return agent.pending[0]
    return None


def leftover_calls(state: State, name: str) -> Leftover | None:
    """Return the calls that an agent made after its turn had ended, and what became of them."""
    agent = state.agents.get(name)
    if not (agent and agent.pending) or pending_call(state, name):
        return None
    goal, outcome = state.run(agent.scope), "not run, because the turn had ended"
    link = goal.parent if isinstance(goal, GoalRun) else None
    if link and link.runs_calls and link.agent == name:
        recipient = next((task.id for task in state.tasks.values() if task.parent == link), None)
        outcome = (
            f"passed on to task {recipient}" if recipient else "to run once the plan is approved"
        )
    return Leftover(tuple(agent.pending), outcome)
