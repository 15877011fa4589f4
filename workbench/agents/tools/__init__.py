"""The agents' tools. A tool's docstring and field descriptions are what the model reads."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

from pydantic import ConfigDict, Field, ValidationError

from workbench.events.messages import ToolCall
from workbench.events.value import Value
from workbench.text import listed, one_line

MAX_PLANNED_TASKS = 64
MAX_COMMAND_SECONDS = 3600
_TOOLS: dict[str, type[Tool]] = {}


class ToolError(Exception):
    """A call that cannot be carried out. The text goes back to the model."""


class _Arguments(Value):
    model_config = ConfigDict(extra="forbid")


class Tool(_Arguments):
    tool: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _TOOLS[cls.tool] = cls


class ReadFile(Tool):
    """Read a file. Each line is shown after its number and a tab, which are not part of it."""

    tool = "read_file"
    path: str = Field(description="From the repository's root.")
    start: int | None = Field(default=None, description="The first line, counted from 1.")
    end: int | None = Field(default=None, description="The last line.")


class Search(Tool):
    """Find the lines that match a regular expression, in the repository's files."""

    tool = "search"
    pattern: str
    path: str | None = Field(default=None, description="A folder, file or glob to search in.")


class ListFiles(Tool):
    """List the repository's files."""

    tool = "list_files"
    path: str | None = Field(default=None, description="A folder or glob. By default, all.")


class OutlineFile(Tool):
    """List a file's symbols with their lines, under the names by which they are claimed."""

    tool = "outline"
    path: str


class FindSymbol(Tool):
    """Find where a symbol is defined and where it is used."""

    tool = "find_symbol"
    name: str = Field(description="Such as `parse` or `Stack.push`.")


class AskUser(Tool):
    """Ask the user something that the repository cannot tell you, and wait for the answer."""

    tool = "ask_user"
    question: str = Field(min_length=1)
    options: tuple[str, ...] | None = Field(default=None, description="Likely answers.")


class EditFile(Tool):
    """Replace one passage of a file. `old` must occur exactly once."""

    tool = "edit_file"
    path: str
    old: str = Field(description="The exact text to replace, with its indentation.")
    new: str


class WriteFile(Tool):
    """Create a file, or replace all of one. To change part of a file, use edit_file."""

    tool = "write_file"
    path: str
    content: str


class RunShell(Tool):
    """Run a shell command in the repository's root. It has no input, and ends with its children.

    The files that it changes are claimed as an edit is. If any is refused, all are put back.
    """

    tool = "run"
    command: str = Field(pattern=r"^[^\x00]+$", max_length=100_000)
    timeout: float | None = Field(
        default=None, gt=0, description=f"Seconds: 300 by default, {MAX_COMMAND_SECONDS} at most."
    )
    network: bool | None = Field(default=None, description="Ask the user to allow the network.")

    @property
    def seconds(self) -> float:
        return min(self.timeout or 300, MAX_COMMAND_SECONDS)


class AmendIntent(Tool):
    """Claim more before you write it, as ahead of a wide change. Waits if another task holds it."""

    tool = "amend_intent"
    writes: tuple[str, ...] = Field(min_length=1, description="Resources, as in your intent.")
    reason: str


class PlannedTask(_Arguments):
    id: str = Field(description="Short and unique, such as `parse-dates`.")
    title: str = Field(min_length=1, description="The subject of the task's commit.")
    instructions: str = Field(description="All that a coder needs, who has seen nothing else.")
    writes: tuple[str, ...] = Field(description="The resources that it will change.")
    may_write: tuple[str, ...] | None = Field(default=None, description="Those that it might.")
    reads: tuple[str, ...] | None = Field(default=None, description="Those that it relies on.")
    after: tuple[str, ...] | None = Field(default=None, description="Tasks that must land first.")
    test: str | None = Field(default=None, description="A quick command that shows it done.")


class SubmitPlan(Tool):
    """Propose the tasks that reach the goal. A valid plan ends your turn."""

    tool = "submit_plan"
    tasks: tuple[PlannedTask, ...] = Field(min_length=1, max_length=MAX_PLANNED_TASKS)


class Finish(Tool):
    """End your turn."""

    tool = "finish"
    summary: str = Field(description="What you did or found, for whoever comes next.")
    passed: bool = Field(default=True, description="False gives up, or rejects the work.")


class FindTools(Tool):
    """Search the many further tools that the user has connected. Call one with use_tool."""

    tool = "find_tools"

    query: str = Field(description="A few words on what it should do.")


class UseTool(Tool):
    """Call a tool that find_tools has shown you."""

    tool = "use_tool"

    name: str
    arguments: str = Field(description="A JSON object, as that tool's parameters say.")


class Lesson(_Arguments):
    stage: str | None = Field(default=None, description="The stage that it belongs to.")
    practice: str | None = Field(default=None, description="A sentence to show to agents.")
    check: str | None = Field(default=None, description="A command that must succeed.")


class ProposeLessons(Tool):
    """Propose additions to the runbook. The user decides whether they are made."""

    tool = "propose_lessons"
    lessons: tuple[Lesson, ...] = Field(max_length=10)


@dataclass(frozen=True)
class BadCall:
    reason: str


def parse_call(call: ToolCall, allowed: tuple[str, ...]) -> Tool | BadCall:
    if call.name not in allowed:
        name = one_line(call.name)
        return BadCall(f"You have no tool '{name}'. Yours are: {listed(allowed, 40)}.")
    if (arguments := call.parsed()) is None:
        return BadCall(f"The arguments are not a JSON object: {one_line(call.arguments, 200)}")
    if not (tool := _TOOLS.get(call.name)):
        return BadCall(f"{call.name} is not one of our own tools.")
    try:
        return tool.model_validate(arguments)
    except ValidationError as invalid:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors())
        return BadCall(f"{call.name} takes {', '.join(tool.model_fields)}. {listed(faults)}.")


def schemas(names: Iterable[str]) -> list[dict[str, Any]]:
    return [{"type": "function", "function": _function(name)} for name in names]


@cache
def _function(name: str) -> dict[str, Any]:
    schema = _TOOLS[name].model_json_schema()
    description = " ".join(schema.pop("description").split())
    return {"name": name, "description": description, "parameters": _plain(schema, schema)}


def _plain(node: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    """`node` in the small part of JSON Schema that every provider accepts."""
    if "$ref" in node:
        node = root["$defs"][node["$ref"].rpartition("/")[2]]
    if "anyOf" in node:  # only ever a type or null, which leaving the argument out says too
        node = node["anyOf"][0] | node
    plain: dict[str, Any] = {
        key: node[key] for key in ("type", "description", "required") if key in node
    }
    if "items" in node:
        plain["items"] = _plain(node["items"], root)
    if "properties" in node:
        plain["properties"] = {key: _plain(sub, root) for key, sub in node["properties"].items()}
    return plain
