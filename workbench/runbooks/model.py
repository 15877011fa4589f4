"""The runbook format. The docstrings of models and fields go into its JSON Schema, for editors."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Literal
from unicodedata import combining, normalize

from pydantic import (
    AfterValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    model_validator,
)

from workbench.events.candidates import MAX_CANDIDATES
from workbench.events.intents import Undeclared
from workbench.events.resources import Resource
from workbench.events.value import Value
from workbench.runbooks.source import normalize_name

if TYPE_CHECKING:
    from workbench.agents.roles import Role

DONE = "done"
TESTS = "tests"
REVIEWER = "critic"
"""The role that carries out a `review` check."""
MAX_STAGES = 200

Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")]
Name = Annotated[Text, AfterValidator(normalize_name)]
"""A reference to a key. Its accents are normalised in the same way as those of keys."""


class _Mapping(Value):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, data: object) -> object:
        """Treat a blank value as an empty default, as when all of its entries are commented out."""
        if not isinstance(data, dict):
            return data
        blank = [key for key, field in cls.model_fields.items() if field.default in ("", (), {})]
        return {key: value for key, value in data.items() if value is not None or key not in blank}


class Succeeds(_Mapping):
    run: Text
    """A command that must exit with status 0."""


class Fails(_Mapping):
    fails: Text
    """A command that must start and then fail. The word `tests` means the task's tests."""


class Exists(_Mapping):
    exists: Text
    """A path that must exist."""

    @property
    def path(self) -> str:
        return self.exists


class Passage(_Mapping):
    path: Text
    """The file's path, from the repository's root."""
    text: str
    """The text that the file must contain."""


class Contains(_Mapping):
    contains: Passage
    """A file that must contain the given text."""

    @property
    def path(self) -> str:
        return self.contains.path


class Confirm(_Mapping):
    ask: Text
    """A question that the user must answer with yes."""


class Review(_Mapping):
    review: Text
    """A statement about the change that a read-only critic must confirm."""


CHECKS = ("run", "fails", "exists", "contains", "ask", "review")
TAGS = frozenset(f"({kind})" for kind in (TESTS, *CHECKS, "word", "list", "mapping"))
"""The tags of the unions below. They appear in the paths of pydantic's validation errors."""


def _kind_of_check(value: object) -> str | None:
    if isinstance(value, _Mapping):
        value = value.__dict__
    if isinstance(value, dict):
        return next((f"({key})" for key in value if key in CHECKS), None)
    return "(tests)" if value == TESTS else None


def _shape(value: object) -> str:
    if isinstance(value, list | tuple):
        return "(list)"
    return "(word)" if isinstance(value, str) else "(mapping)"


Check = Annotated[
    Annotated[Literal["tests"], Tag("(tests)")]
    | Annotated[Succeeds, Tag("(run)")]
    | Annotated[Fails, Tag("(fails)")]
    | Annotated[Exists, Tag("(exists)")]
    | Annotated[Contains, Tag("(contains)")]
    | Annotated[Confirm, Tag("(ask)")]
    | Annotated[Review, Tag("(review)")],
    Discriminator(_kind_of_check, custom_error_type="check", custom_error_message="not a check"),
]


class ListedTask(_Mapping):
    id: Name
    """The task's id, which `after` and commands refer to."""
    writes: tuple[Resource, ...]
    """What the task will change: folders, globs, files, FILE::SYMBOL or lock:NAME."""
    title: Text | None = None
    """The task's title, which is also the subject of its commit."""
    instructions: str = ""
    """What the task's agents are asked to do."""
    shares: tuple[Resource, ...] = ()
    """What the task will extend while other tasks may too. The changes are merged at landing."""
    may_write: tuple[Resource, ...] = ()
    """What the task might change. Nothing is claimed until the task writes there."""
    reads: tuple[Resource, ...] = ()
    """What the task relies on. Its agent is shown any change that lands there."""
    after: tuple[Name, ...] = ()
    """The tasks that must land first."""
    test: Text | None = None
    """A quick command that passes when this task is done."""


class ForEach(_Mapping):
    for_each: Resource
    """A glob. Each tracked file that matches gets a task that writes that file."""


TaskSource = Annotated[
    Annotated[Literal["planned"], Tag("(word)")]
    | Annotated[tuple[ListedTask, ...], Tag("(list)")]
    | Annotated[ForEach, Tag("(mapping)")],
    Discriminator(_shape),
]


WriteAccess = Annotated[
    Annotated[Literal["nothing", "tests", "non-tests", "anything"], Tag("(word)")]
    | Annotated[tuple[Text, ...], Tag("(list)")],
    Discriminator(_shape, custom_error_type="writes", custom_error_message="not a word or list"),
]


@dataclass(frozen=True)
class Work:
    role: str


@dataclass(frozen=True)
class Execute:
    command: str


@dataclass(frozen=True)
class FanOut:
    source: TaskSource


Part = Check | Work | Execute | FanOut
"""One of the things that a stage does, in order."""

ACTIONS = ("agent", "run", "ask", "tasks")


class Stage(_Mapping):
    agent: Name | None = None
    """The role of the agent that works in this stage."""
    prompt: Text | None = None
    """The instructions that the agent gets when it enters this stage."""
    model: Text | None = None
    """The agent's model in this stage."""
    tools: tuple[Text, ...] | None = None
    """The tools that the agent gets in this stage, chosen from its role's tools."""
    writes: WriteAccess | None = None
    """What the agent may change in this stage. This overrides the role's `writes`."""
    context: Literal["own", "planner"] = "own"
    """Whether the agent starts a new conversation or continues the planner's."""
    skills: tuple[Text, ...] = ()
    """The skills whose whole text the agent is given on entering this stage."""
    best_of: int | None = Field(default=None, ge=1, le=MAX_CANDIDATES)
    """How many candidates attempt this task stage at once. The best result is kept."""
    optional: bool = False
    """Whether a plan may skip this stage for a task. The landing is still tested."""
    run: Text | None = None
    """A command to run. It receives values as WORKBENCH_* environment variables."""
    ask: Text | None = None
    """A question for the user. If the answer is no, the stage fails."""
    tasks: TaskSource | None = None
    """The tasks to run through `task_stages`: `planned`, a list, or `{for_each: GLOB}`."""
    requires: tuple[Check, ...] = ()
    """Checks that must pass before the stage's action."""
    checks: tuple[Check, ...] = ()
    """Checks that must pass after the stage's action."""
    practices: tuple[Text, ...] = ()
    """Guidelines that are shown to this stage's agent."""
    next: Name | None = None
    """The stage to enter on success, or `done`. By default, the next stage in the file."""
    on_fail: Name | None = None
    """The stage to enter if the action or a check fails. By default, the task or goal fails."""
    attempts: int = Field(default=3, ge=1, le=1000)
    """The maximum number of times that a task or goal may enter this stage."""

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        actions: list[Part | None] = [
            Work(self.agent) if self.agent else None,
            Execute(self.run) if self.run else None,
            Confirm(ask=self.ask) if self.ask else None,
            FanOut(self.tasks) if self.tasks is not None else None,
        ]
        return (*self.requires, *filter(None, actions), *self.checks)

    @property
    def expects_failure(self) -> bool:
        """Whether the agent's job is to make a command fail, as when it reproduces a bug."""
        return any(isinstance(check, Fails) for check in self.checks)


class OwnRole(_Mapping):
    prompt: Text
    """The role's system prompt."""
    tools: tuple[Text, ...] | None = None
    """The role's tools. By default, the reading tools, plus the writing tools if it may write."""
    writes: WriteAccess = "nothing"
    """What the role may change: nothing, tests, non-tests, anything, or gitignore patterns."""


class Runbook(_Mapping):
    """A workflow for goals and their tasks, as stages that workbench enforces."""

    name: Text
    """The name shown in reports. `--runbook` uses the name of the file instead."""
    description: str = ""
    """A one-line description, shown by `workbench runbook list`."""
    inputs: dict[str, str | None] = {}
    """The inputs that `--set` accepts, with their defaults. A null default makes it required."""
    practices: tuple[Text, ...] = ()
    """Guidelines that are shown to every agent."""
    undeclared: Undeclared = Undeclared.GROW
    """What happens to a write outside a task's intent."""
    growth: Literal["exclusive", "shared"] = "exclusive"
    """Whether a task's new claims on existing regions are exclusive or shared."""
    roles: dict[str, OwnRole] = {}
    """Custom roles, in addition to the built-in roles."""
    stages: dict[str, Stage] = Field(min_length=1, max_length=MAX_STAGES)
    """The stages that run once for each goal. They cannot change files."""
    task_stages: dict[str, Stage] = Field(default={}, max_length=MAX_STAGES)
    """The stages that run for each task, in its worktree. After the last stage, the task lands."""
    repair: Name | None = None
    """The task stage that a task returns to if its landing fails. By default, the first."""

    def role(self, name: str) -> Role:
        # The roles load every tool, which commands that only read a log do not need.
        from workbench.agents.roles import BUILT_IN_ROLES, custom_role

        if own := self.roles.get(name):
            return custom_role(own.prompt, own.tools, own.writes)
        return BUILT_IN_ROLES[name]

    @property
    def repair_stage(self) -> str:
        return self.repair or next(iter(self.task_stages), DONE)

    @property
    def repair_role(self) -> str | None:
        stage = self.task_stages.get(self.repair_stage)
        return stage.agent if stage else None

    @property
    def optional_stages(self) -> list[str]:
        return [name for name, stage in self.task_stages.items() if stage.optional]

    @property
    def all_stages(self) -> list[Stage]:
        return [*self.stages.values(), *self.task_stages.values()]

    @cached_property
    def has_agents(self) -> bool:
        return any(role_for(part) for stage in self.all_stages for part in stage.parts)

    @property
    def commands(self) -> list[str]:
        found = []
        for part in (part for stage in self.all_stages for part in stage.parts):
            match part:
                case Execute(command) | Succeeds(run=command):
                    found.append(command)
                case Fails(fails=command) if command != TESTS:
                    found.append(command)
                case FanOut(tuple() as tasks):
                    found += [task.test for task in tasks if task.test]
        return found


def role_for(part: Part) -> str | None:
    """Return the role of the agent that carries out `part`, or None if no agent does."""
    if isinstance(part, Review):
        return REVIEWER
    return part.role if isinstance(part, Work) else None


def roles_in(stages: Mapping[str, Stage]) -> list[str]:
    """Return each role that works in `stages`, once."""
    roles = (role_for(part) for stage in stages.values() for part in stage.parts)
    return list(dict.fromkeys(filter(None, roles)))


def input_variable(name: str) -> str:
    """Return the environment variable for an input. Accents are removed, as shells require."""
    plain = "".join(char for char in normalize("NFKD", name.upper()) if not combining(char))
    return "WORKBENCH_INPUT_" + re.sub(r"[^A-Z0-9]", "_", plain)
