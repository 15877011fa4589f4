"""Roles: the tools that an agent gets, and the files that it may change."""

from __future__ import annotations

from typing import NamedTuple

from workbench.agents.tools.registry import (
    READING_TOOLS,
    REPAIRING_TOOLS,
    WRITING_TOOLS,
    tool_names,
)
from workbench.events.roles import Writes

_READING = tool_names(READING_TOOLS)
_ALL = _READING + tool_names(WRITING_TOOLS)
_REPAIRING = _ALL + tool_names(REPAIRING_TOOLS)


class Role(NamedTuple):
    tools: tuple[str, ...]
    writes: Writes = "nothing"
    prompt: str | None = None
    """None for a built-in role, whose prompt is a file in the package."""


BUILT_IN_ROLES = {
    "planner": Role((*_READING, "run", "submit_plan")),
    "coder": Role(_REPAIRING, writes="anything"),
    "tester": Role(_ALL, writes="tests"),
    "debugger": Role((*_READING, "run", "trace")),
    "critic": Role(_READING),
}


def custom_role(prompt: str, tools: tuple[str, ...] | None, writes: Writes) -> Role:
    """Return a runbook's own role. By default it gets the tools that match its `writes`."""
    usual = _READING if writes == "nothing" else _REPAIRING
    return Role(usual if tools is None else tools, writes, prompt)
