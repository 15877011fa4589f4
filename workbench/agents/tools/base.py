"""The interface of a tool: its schema, its approval and its `run` method."""

from __future__ import annotations

import json
from abc import abstractmethod
from asyncio import to_thread
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, reduce
from operator import getitem
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

from pydantic import ConfigDict, JsonValue, ValidationError
from pydantic_core import ErrorDetails

from workbench.events import GoalScope, QuestionAnswered, TaskScope, Topic, Verdict
from workbench.events.agents import Excerpt
from workbench.events.intents import Change, Claim
from workbench.events.messages import ToolCall
from workbench.events.plans import Task
from workbench.events.value import Value
from workbench.text import listed, one_line

if TYPE_CHECKING:
    from workbench.agents.agent import Agent
    from workbench.agents.planning import PlanReader
    from workbench.agents.seen import Revision
    from workbench.workspace.background import Background
    from workbench.workspace.sandbox import Command
    from workbench.workspace.secrets import Secrets
    from workbench.workspace.tracing import Targets
    from workbench.workspace.worktree import Worktree


class ToolError(Exception):
    """A call that cannot be carried out. The message becomes the call's result."""


class Attachment(NamedTuple):
    """A part of a result that is not text. The engine stores it as a git blob."""

    media_type: str
    data: bytes
    name: str = ""


@dataclass(frozen=True)
class ToolResult:
    """What a call produced. A tool never records anything itself: the engine does that."""

    text: str
    ok: bool = True
    attachments: tuple[Attachment, ...] = ()
    change: Change | None = None
    """A change to the task's files. It takes effect only if the gate admits it."""
    claims: tuple[Claim, ...] = ()
    """Claims that the task asks for without changing a file."""
    shown: Excerpt | None = None
    """The lines of a file that the agent now knows, because it has read or written them."""
    verdict: Verdict | None = None
    """If set, the agent's work in this stage is over."""
    notes: str | None = None
    plan: tuple[Task, ...] | None = None
    seconds: float | None = None
    peak_mb: int | None = None
    has_warning: bool = False
    """Whether the text warns of a likely mistake, which the agent should see before it finishes."""


class Approval(NamedTuple):
    """Something that the user must allow before a call runs."""

    topic: Topic
    subject: str
    """What an answer applies to, such as the command or the tool's name."""
    request: str
    """The rest of a sentence that begins with the agent's name."""


@dataclass(frozen=True)
class ToolDefinition:
    """What a model is told about a tool."""

    name: str
    description: str
    parameters: dict[str, Any]

    def as_chat_tool(self) -> dict[str, Any]:
        return {"type": "function", "function": dict(vars(self))}


class ToolContext(Protocol):
    """What the engine offers to a running tool."""

    @property
    def scope(self) -> GoalScope | TaskScope: ...

    @property
    def tree(self) -> str:
        """The git tree of the files that the agent works on."""

    @property
    def agent(self) -> Agent: ...

    @property
    def revisions(self) -> Sequence[Revision]:
        """Each tree that the task has had, in order."""

    @property
    def secrets(self) -> Secrets:
        """The secrets, for masking text before cutting it. The engine masks every result too."""

    @property
    def runs_commands_locally(self) -> bool:
        """Whether commands run in `worktree`, and not on a cluster."""

    async def worktree(self) -> Worktree:
        """Return a checkout of `tree`. Only `run_command` may write to it."""

    async def change_to(self, tree: str) -> Change:
        """Return the change from the task's files to `tree`, with the claims that it needs."""

    @property
    def background(self) -> Background: ...

    async def run_command(self, command: Command, *, background: bool = False) -> ToolResult:
        """Run a command in the sandbox. The result holds its output and its change."""

    async def trace(self, command: Command, targets: Targets) -> ToolResult:
        """Run a command, and return the values in `targets`. Its changes are thrown away."""

    def ask(self, question: str, options: Sequence[str]) -> QuestionAnswered:
        """Return the user's answer. Until there is one, the call is suspended and later rerun."""

    def plan_reader(self) -> PlanReader: ...

    async def skill(self, name: str) -> str:
        """Return the text of a skill, or raise `ToolError` if agents cannot load it."""

    async def external_tools(self) -> list[ToolDefinition]:
        """Return the tools of MCP servers that this agent may use."""

    async def call_external(self, name: str, arguments: dict[str, JsonValue]) -> ToolResult: ...


class Toolset(Protocol):
    """A source of tools. The built-in tools are one toolset, and the MCP servers are another."""

    async def select(self, patterns: Sequence[str]) -> tuple[list[str], list[str]]:
        """Return the names of the tools that `patterns` give an agent, and any problems."""

    async def definitions(self, names: Sequence[str]) -> list[ToolDefinition]:
        """Return what this toolset offers to the model of an agent that has the tools `names`."""


class Schema(Value):
    """A function that a model can call. The docstring and the fields are what the model reads."""

    model_config = ConfigDict(extra="forbid")

    tool_name: ClassVar[str]

    @classmethod
    def parse(cls, call: ToolCall) -> Self:
        """Return the arguments of `call`. Raise `ToolError` if they do not fit the schema."""
        try:
            return cls._validate(arguments_of(call))
        except ValidationError as invalid:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors())
            fields = ", ".join(cls.model_fields)
            raise ToolError(f"{call.name} takes {fields}. {listed(problems)}.") from invalid

    @classmethod
    def _validate(cls, arguments: dict[str, JsonValue]) -> Self:
        """Validate arguments. A list or an object that a model sent as a JSON string is decoded."""
        while True:
            try:
                return cls.model_validate(arguments)
            except ValidationError as invalid:
                decoded = [_decode(arguments, error) for error in invalid.errors()]
                if not any(decoded):
                    raise

    @classmethod
    @cache
    def definition(cls) -> ToolDefinition:
        schema = cls.model_json_schema()
        description = " ".join(schema.pop("description").split())
        return ToolDefinition(cls.tool_name, description, _portable(schema, schema))


class Tool(Schema):
    """A tool that agents can call. An instance is one call, and its fields are the arguments."""

    for_hosted_agents: ClassVar[bool] = False
    """Whether hosted agents get it too. They read, edit and run commands with their own tools."""
    after_interruption: ClassVar[str] = (
        "The call was interrupted, and may or may not have acted. Check before you repeat it."
    )
    """The result of a command or an external call that started and never finished."""

    @property
    def shell_command(self) -> Command | None:
        """The command that this call runs. The scheduler applies its limits on commands to it."""
        return None

    @property
    def has_own_timeout(self) -> bool:
        """Whether the call is exempt from the task's lease."""
        return False

    def approval(self, *, sandboxed: bool) -> Approval | None:
        """Return what the user must allow before this call runs, if anything."""
        return None

    @abstractmethod
    async def run(self, context: ToolContext) -> ToolResult:
        """Carry out the call. Raise `ToolError` to tell the model why that is not possible."""


class ReadOnlyTool(Tool):
    """A tool that only looks at the worktree."""

    async def run(self, context: ToolContext) -> ToolResult:
        return ToolResult(await to_thread(self.read, await context.worktree(), context.secrets))

    @abstractmethod
    def read(self, worktree: Worktree, secrets: Secrets) -> str:
        """Return the result. This runs on a thread, so it may block.

        Use `secrets.clip` to shorten a text, so that no cut falls inside a secret.
        """


def arguments_of(call: ToolCall) -> dict[str, JsonValue]:
    if (arguments := call.parsed()) is None:
        raise ToolError(f"The arguments are not a JSON object: {one_line(call.arguments, 200)}")
    return arguments


def _decode(arguments: Any, error: ErrorDetails) -> bool:
    """Replace the string at which `error` points by the list or object in it, if it holds one."""
    if error["type"] not in ("tuple_type", "dict_type", "model_type"):
        return False
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        if isinstance(value := json.loads(error["input"]), list | dict):
            *path, last = error["loc"]
            reduce(getitem, path, arguments)[last] = value
            return True
    return False


def _portable(node: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    """Return `node` in the small part of JSON Schema that every provider accepts."""
    if "anyOf" in node:  # this is always "a type or null", and an omitted argument means null
        node = node["anyOf"][0] | node
    if "$ref" in node:
        node = root["$defs"][node["$ref"].rpartition("/")[2]] | node
    plain: dict[str, Any] = {
        key: node[key] for key in ("type", "description", "enum", "required") if key in node
    }
    if "items" in node:
        plain["items"] = _portable(node["items"], root)
    if "properties" in node:
        plain["properties"] = {key: _portable(sub, root) for key, sub in node["properties"].items()}
    return plain
