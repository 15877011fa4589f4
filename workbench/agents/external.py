"""The external programs that a user configures: hosted agents (ACP) and tool servers (MCP).

They are read from the user's settings whenever an engine starts. They may hold secrets, so they
are never written to a log.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from workbench.errors import WorkbenchError
from workbench.events.roles import HOSTED
from workbench.events.value import Value
from workbench.text import suggestion

_Word = Annotated[str, Field(pattern=r"^[^\x00]*$")]

_WITH_DEFAULT = re.compile(r"\$\{(\w+):-([^}]*)\}")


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
    sandbox_env: dict[_Word, _Word] = {}
    """Variables that are set only in workbench's sandbox, for example to turn off the agent's."""
    project_settings: tuple[_Word, ...] = ()
    """The paths in a repository that it loads settings from, beyond the well-known ones."""
    mode: str = ""
    model: str = ""
    offer_reads: bool = True
    """Whether the agent is told that it can read files through workbench."""
    key_logins: dict[str, str] = {}
    """For a variable that may hold a key, the ACP login method that makes the agent use it."""
    install: str = ""
    login: str = ""

    def variables(self, *, sandboxed: bool) -> dict[str, str]:
        return expand_variables((self.sandbox_env if sandboxed else {}) | self.env)

    def folder_paths(self) -> list[Path]:
        """Return `folders` as paths, with `${NAME:-default}` expanded as in a shell."""
        given = self._environment()
        return [
            Path(_WITH_DEFAULT.sub(lambda m: given.get(m[1]) or m[2], folder)).expanduser()
            for folder in self.folders
        ]

    def login_method(self) -> str | None:
        """Return the login method for a key that is set, if there is one."""
        given = self._environment()
        return next((how for name, how in self.key_logins.items() if given.get(name)), None)

    def _environment(self) -> dict[str, str]:
        return {**os.environ, **expand_variables(self.env)}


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

    def expanded(self, values: Mapping[str, str]) -> dict[str, str]:
        return expand_variables(values)

    def working_folder(self) -> AbstractContextManager[str]:
        """Return an empty folder to run the server in.

        In the checkout, the server could change files, and `npx` could run the repository's code.
        """
        return TemporaryDirectory()


class RepositoryServer(McpServer):
    """A server from a repository's `.mcp.json`, which the user has trusted."""

    folder: Path

    def expanded(self, values: Mapping[str, str]) -> dict[str, str]:
        """Return the values unchanged, because their allowed variables are already expanded."""
        return dict(values)

    def working_folder(self) -> AbstractContextManager[str]:
        return nullcontext(str(self.folder))


PRESETS = {
    "claude": HostedAgent(
        command=("claude-agent-acp",),
        folders=("${CLAUDE_CONFIG_DIR:-~/.claude}", "~/.claude.json"),
        mode="default",  # in this mode it asks before it writes
        install="npm install -g @agentclientprotocol/claude-agent-acp",
        login="claude-agent-acp --cli auth login",
    ),
    "codex": HostedAgent(
        command=("codex-acp",),
        folders=("${CODEX_HOME:-~/.codex}",),
        sandbox_env={"INITIAL_AGENT_MODE": "agent-full-access"},  # its sandbox fails inside ours
        key_logins={"CODEX_API_KEY": "api-key", "OPENAI_API_KEY": "api-key"},
        install="npm install -g @agentclientprotocol/codex-acp",
        login="codex-acp cli login",
    ),
    "gemini": HostedAgent(
        command=("gemini", "--acp"),
        folders=("${GEMINI_CLI_HOME:-~}/.gemini",),
        env={"GEMINI_CLI_TRUST_WORKSPACE": "true"},  # needed for our tools; we ask for trust first
        project_settings=(".env",),
        offer_reads=False,  # it takes ACP's answer for a missing file as a failure to create it
        install="npm install -g @google/gemini-cli",
        login="gemini",
    ),
    "opencode": HostedAgent(
        command=("opencode", "acp"),
        folders=(
            "${XDG_CONFIG_HOME:-~/.config}/opencode",
            "${XDG_DATA_HOME:-~/.local/share}/opencode",
            "${XDG_STATE_HOME:-~/.local/state}/opencode",
            "${XDG_CACHE_HOME:-~/.cache}/opencode",
        ),
        install="npm install -g opencode-ai",
        login="opencode auth login",
    ),
}


@dataclass(frozen=True)
class ExternalPrograms:
    agents: Mapping[str, HostedAgent] = field(default_factory=dict)
    servers: Mapping[str, McpServer] = field(default_factory=dict)

    def configured(self, model: str) -> HostedAgent:
        """Return the user's settings for a hosted agent, merged over its preset."""
        name = model.removeprefix(HOSTED)
        preset, own = PRESETS.get(name, HostedAgent()), self.agents.get(name, HostedAgent())
        added = {
            "env": preset.env | own.env,
            "project_settings": preset.project_settings + own.project_settings,
        }
        return preset.model_copy(update=own.model_dump(exclude_unset=True) | added)

    def agent(self, model: str) -> HostedAgent:
        """Return a hosted agent as it is configured, or raise if it is not installed."""
        name, agent = model.removeprefix(HOSTED), self.configured(model)
        if not agent.command:
            advice = suggestion(name, {*PRESETS, *self.agents} - {name})
            raise WorkbenchError(
                f"No command is set for the hosted agent '{name}'.",
                f"Set `command` under [agents.{name}] in your config.toml. {advice}",
            )
        try:
            agent.argv()
        except FileNotFoundError as error:
            fix = f"Check `command` under [agents.{name}] in your config.toml."
            if agent.install:
                fix = f"Install it with `{agent.install}`."
            raise WorkbenchError(f"{model} cannot start. {error}", fix) from error
        return agent


def expand_variables(values: Mapping[str, str]) -> dict[str, str]:
    """Expand `$NAME` from the user's environment, so that secrets can stay out of config files."""
    return {name: os.path.expandvars(value) for name, value in values.items()}
