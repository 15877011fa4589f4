"""The naming of agents, hosted agents and MCP tools, and what a role may write."""

from typing import Literal

HOSTED = "acp:"
"""The prefix of a model name that selects a hosted agent."""
REPORTED = "acp_"
"""The prefix of a tool name under which a hosted agent's own call is recorded."""

Writes = Literal["nothing", "tests", "non-tests", "anything"] | tuple[str, ...]
"""Which files a role may change: a word, or patterns in gitignore syntax."""


def agent_name(role: str, task: str | None, candidate: int | None = None) -> str:
    name = f"{role}:{task}" if task else role
    return f"{name}#{candidate}" if candidate else name


def role_of(agent: str) -> str:
    return agent.partition(":")[0]


def task_of(agent: str) -> str | None:
    return agent.partition(":")[2].partition("#")[0] or None


def candidate_of(agent: str) -> int | None:
    number = agent.partition("#")[2]
    return int(number) if number.isdecimal() else None


def is_hosted(model: str | None) -> bool:
    return bool(model and model.startswith(HOSTED))


def is_mcp(tool: str) -> bool:
    """Return whether a tool's name, or a pattern of names, has the form SERVER__TOOL."""
    return "__" in tool
