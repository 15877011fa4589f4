"""The external programs that a user configures: hosted agents (ACP) and tool servers (MCP).

They are read from the user's settings whenever an engine starts. They may hold secrets, so they
are never written to a log.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from workbench.errors import WorkbenchError
from workbench.events.roles import HOSTED
from workbench.events.value import Value
from workbench.text import suggestion

_Word = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class _Program(Value):
    model_config = ConfigDict(extra="forbid")

    command: tuple[_Word, ...] = ()
    env: dict[_Word, _Word] = {}
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 900

    def argv(self) -> list[str]:
        """Return the command with an absolute path, so that a repository cannot replace it."""
        program = Path(self.command[0]).expanduser()
        if not (found := shutil.which(program)):
            raise FileNotFoundError(f"There is no program '{program}'.")
        return [str(Path(found).absolute()), *self.command[1:]]


class HostedAgent(_Program):
    """An agent that speaks ACP. `timeout` is how many seconds it may stay silent."""

    folders: tuple[_Word, ...] = ()
    """The folders that hold the agent's login and settings. They are writable in the sandbox."""
    install: str = ""
    login: str = ""


class McpServer(_Program):
    """A server of MCP tools. `timeout` is how many seconds one call may take."""

    url: str | None = None
    headers: dict[str, str] = {}

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command or a url.")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError("the url must start with http:// or https://.")
        return self


PRESETS = {
    "claude": HostedAgent(
        command=("claude-agent-acp",),
        folders=("~/.claude", "~/.claude.json"),
        install="npm install -g @agentclientprotocol/claude-agent-acp",
        login="claude /login",
    ),
    "codex": HostedAgent(
        command=("codex-acp",),
        folders=("~/.codex",),
        install="npm install -g @agentclientprotocol/codex-acp",
        login="codex login",
    ),
    "gemini": HostedAgent(
        command=("gemini", "--acp"),
        folders=("~/.gemini",),
        install="npm install -g @google/gemini-cli",
        login="gemini",
    ),
    "opencode": HostedAgent(
        command=("opencode", "acp"),
        folders=tuple(
            f"~/{place}/opencode" for place in (".config", ".local/share", ".local/state", ".cache")
        ),
        install="npm install -g opencode-ai",
        login="opencode auth login",
    ),
}


@dataclass(frozen=True)
class ExternalPrograms:
    agents: Mapping[str, HostedAgent] = field(default_factory=dict)
    servers: Mapping[str, McpServer] = field(default_factory=dict)

    def agent(self, model: str) -> HostedAgent:
        """Return the user's settings merged over the preset, or raise if it is not installed."""
        name = model.removeprefix(HOSTED)
        own = self.agents[name].model_dump(exclude_unset=True) if name in self.agents else {}
        agent = PRESETS.get(name, HostedAgent()).model_copy(update=own)
        if not agent.command:
            advice = suggestion(name, {*PRESETS, *self.agents} - {name})
            raise WorkbenchError(
                f"No command is set for the hosted agent '{name}'.",
                f"Put one under [agents.{name}] in your config.toml. {advice}",
            )
        try:
            agent.argv()
        except FileNotFoundError as error:
            fix = f"Install it: `{agent.install}`." if agent.install else f"Check [agents.{name}]."
            raise WorkbenchError(f"{model} cannot start. {error}", fix) from error
        return agent


def expand_variables(values: Mapping[str, str]) -> dict[str, str]:
    """Expand `$NAME` from the user's environment, so that secrets can stay out of config files."""
    return {name: os.path.expandvars(value) for name, value in values.items()}
