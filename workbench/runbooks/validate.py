"""Validating a runbook. All problems are reported together, each with its line and column."""

from __future__ import annotations

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from pydantic import JsonValue, ValidationError

from workbench.agents.roles import BUILT_IN_ROLES
from workbench.agents.tools.registry import TOOLS, WRITING_TOOLS, tool_names
from workbench.events.plans import Task, plan_problems
from workbench.events.resources import ResourceKind, inside_repository
from workbench.events.roles import Writes, is_mcp
from workbench.runbooks.errors import load_validated, path_of, pattern_fault
from workbench.runbooks.machine import Stages, dead_ends, unreachable
from workbench.runbooks.model import (
    ACTIONS,
    DONE,
    REVIEWER,
    Contains,
    Exists,
    ForEach,
    Review,
    Runbook,
    Stage,
    input_variable,
)
from workbench.runbooks.parser import Document, KeyPath
from workbench.runbooks.source import Problem, Unreadable
from workbench.text import suggestion

_Findings = Iterator[tuple[KeyPath, str]]
_WORD = re.compile(r"\w[\w.-]*")
_LEVELS = ("stages", "task_stages")
_FOR_AGENTS = ("prompt", "model", "tools", "writes", "skills", "best_of")
_FILE_TOOLS = frozenset(tool_names(WRITING_TOOLS)) - {"run", "process", "trace"}


@dataclass(frozen=True)
class Checked:
    runbook: Runbook | None
    """The runbook, or None if there are problems."""
    problems: list[Problem]


def check(text: str) -> Checked:
    try:
        document = Document(text)
    except Unreadable as error:
        return Checked(None, [error.problem])
    whole = load_validated(document, Runbook)
    if book := PartialRunbook(whole) if whole else validate_partially(document.data):
        for path, message in _findings(book):
            document.report(path, message, key=len(path) <= 2 and path != ("repair",))
    problems = sorted(set(document.problems))
    return Checked(None if problems else whole, problems)


def _findings(book: PartialRunbook) -> _Findings:
    yield from _inputs(book.runbook)
    yield from _roles(book)
    yield from _fan_outs(book)
    for level in _LEVELS:
        for name, stage in getattr(book.runbook, level).items():
            yield from _stage(book, (level, name), stage)
        yield from _transitions(book, level)


def _inputs(runbook: Runbook) -> _Findings:
    variables: dict[str, str] = {}
    for name in runbook.inputs:
        here, other = ("inputs", name), variables.setdefault(input_variable(name), name)
        if not _WORD.fullmatch(name):
            yield here, f"The input '{name}' must be one word. Rename it."
        elif other != name:
            yield here, f"'{name}' and '{other}' would share one variable. Rename one of them."


def _roles(book: PartialRunbook) -> _Findings:
    for name, role in book.runbook.roles.items():
        here = ("roles", name)
        if name in BUILT_IN_ROLES:
            yield here, f"'{name}' is a built-in role. Rename yours, or give its stage a 'prompt'."
        elif not _WORD.fullmatch(name):
            yield here, f"The role '{name}' must be one word. Rename it."
        yield from _tools((*here, "tools"), role.tools, tuple(TOOLS), "a tool")
        yield from _patterns((*here, "writes"), role.writes)


def _stage(book: PartialRunbook, here: KeyPath, stage: Stage) -> _Findings:
    for key in (*ACTIONS, "tools", "writes"):
        if key in stage.model_fields_set and getattr(stage, key) is None:
            yield (*here, key), f"'{key}' has no value. Add a value, or remove the key."
    actions = [key for key in ACTIONS if getattr(stage, key) is not None]
    for extra in actions[1:]:
        cause = f"A stage can have only one action, and this stage already has '{actions[0]}'."
        yield (*here, extra), f"{cause} Give '{extra}' a stage of its own."
    if stage.agent:
        yield from _agent(book, here, stage, stage.agent)
    elif book.is_intact(here, "agent"):
        for key in (
            key
            for key in _FOR_AGENTS
            if getattr(stage, key) not in (None, Stage.model_fields[key].default)
        ):
            yield (
                (*here, key),
                f"'{key}' is for a stage with an 'agent'. Add an agent, or remove the key.",
            )
    if stage.best_of and here[0] == "stages":
        yield (*here, "best_of"), "'best_of' is for a stage in 'task_stages'. Remove it here."
    yield from _task_options(book, here, stage)
    yield from _tasks((*here, "tasks"), stage)
    yield from _paths_in_checks(here, stage)


def _task_options(book: PartialRunbook, here: KeyPath, stage: Stage) -> _Findings:
    """Check `optional` and `context`, which mean something only for a planned task."""
    chosen = {"optional": stage.optional, "context": stage.context == "planner"}
    for key in (key for key, is_set in chosen.items() if is_set):
        at = (*here, key)
        if here[0] == "stages":
            yield at, f"'{key}' is for a stage in 'task_stages'. Remove it here."
        elif not _may_plan(book):
            yield at, f"'{key}' needs a plan. Add an 'agent: planner' stage, or remove the key."
        elif key == "context" and not stage.agent and book.is_intact(here, "agent"):
            yield at, "'context' is for a stage with an 'agent'. Add an agent, or remove the key."
        elif key == "context" and stage.agent == "tester":
            yield at, "A tester must judge the work independently of the planner. Remove 'context'."


def _agent(book: PartialRunbook, here: KeyPath, stage: Stage, name: str) -> _Findings:
    roles, at = [*BUILT_IN_ROLES, *book.runbook.roles], (*here, "agent")
    if not book.is_intact(("roles", name), "tools", "writes") and name not in BUILT_IN_ROLES:
        return
    if name not in roles:
        yield at, f"There is no role '{name}'. {suggestion(name, roles)}"
        return
    role = book.runbook.role(name)
    yield from _tools((*here, "tools"), stage.tools, (*role.tools, "finish"), f"the {name}'s tool")
    yield from _patterns((*here, "writes"), stage.writes)
    if name == REVIEWER and any(isinstance(part, Review) for part in stage.parts):
        yield at, f"The {REVIEWER} would review its own work. Use another role here."
    if not book.is_intact(here, "tools", "writes"):
        return
    tools = set(role.tools).intersection(role.tools if stage.tools is None else stage.tools)
    writes = role.writes if stage.writes is None else stage.writes
    if here[0] == "stages":
        if tools & _FILE_TOOLS or stage.writes not in (None, "nothing"):
            yield at, f"The {name} would write files, but only tasks can write. Use 'task_stages'."
    elif "submit_plan" in tools:
        yield at, f"The {name} makes plans, but a task cannot plan. Move this stage to 'stages'."
    elif tools & _FILE_TOOLS and writes == "nothing" and stage.writes is None:
        yield at, f"The {name} has tools to write, but may write nothing. Give it 'writes'."
    elif tools.isdisjoint(tool_names(WRITING_TOOLS)) and stage.writes not in (None, "nothing"):
        yield (*here, "writes"), f"The {name} has no tool to write with. Use another role here."


def _tools(
    here: KeyPath, tools: tuple[str, ...] | None, known: tuple[str, ...], what: str
) -> _Findings:
    for index, tool in enumerate(tools or ()):
        if tool not in known and not is_mcp(tool):
            yield (*here, index), f"'{tool}' is not {what}. {suggestion(tool, known)}"


def _patterns(here: KeyPath, writes: Writes | None) -> _Findings:
    for index, pattern in enumerate(writes if isinstance(writes, tuple) else ()):
        if fault := pattern_fault(pattern):
            yield (*here, index), fault


def _paths_in_checks(here: KeyPath, stage: Stage) -> _Findings:
    for key in ("requires", "checks"):
        for index, part in enumerate(getattr(stage, key)):
            if isinstance(part, Exists | Contains):
                try:
                    inside_repository(part.path)
                except ValueError as error:
                    yield (*here, key, index), f"{error}."


def _tasks(here: KeyPath, stage: Stage) -> _Findings:
    if stage.tasks is not None and here[0] == "task_stages":
        yield here, "A task cannot have tasks of its own. Move this to 'stages'."
    match stage.tasks:
        case ForEach(for_each=files) if files.symbol or files.kind is ResourceKind.LOCK:
            yield (
                (*here, "for_each"),
                f"'{files}' names no files. Give a glob, such as src/**/*.py.",
            )
        case tuple() as listed:
            tasks = [Task(id=t.id, title="", writes=t.writes, after=t.after) for t in listed]
            yield from (((*here, index), message) for index, message in plan_problems(tasks))


def _fan_outs(book: PartialRunbook) -> _Findings:
    """Check that `stages` and `task_stages` agree.

    Planned tasks need a planner, tasks need task stages, and task stages need tasks.
    """
    runbook = book.runbook
    fan_outs = {name: stage for name, stage in runbook.stages.items() if stage.tasks is not None}
    owners: dict[str, str] = {}
    for name, stage in fan_outs.items():
        here = ("stages", name, "tasks")
        if stage.tasks == "planned" and not _may_plan(book):
            yield here, "No stage makes a plan. Add a stage with 'agent: planner'."
        if not runbook.task_stages and book.is_intact(("task_stages",)):
            yield here, "These tasks would have nothing to do. Add 'task_stages'."
        listed = stage.tasks if isinstance(stage.tasks, tuple) else ()
        for index, task in enumerate(listed if book.is_intact(here[:2], "tasks") else ()):
            if (owner := owners.setdefault(task.id, name)) != name:
                yield (*here, index), f"Stage '{owner}' also has a task '{task.id}'. Rename either."
    if runbook.task_stages and not fan_outs and book.is_intact(("stages",), "tasks"):
        yield ("task_stages",), "These stages never run. Add 'tasks' to a stage in 'stages'."


def _may_plan(book: PartialRunbook) -> bool:
    """Return whether a goal stage can submit a plan, or might once its errors are fixed."""
    runbook = book.runbook
    if not book.is_intact(("stages",), "agent") or not book.is_intact(("roles",), "tools"):
        return True
    for stage in (stage for stage in runbook.stages.values() if stage.agent):
        if stage.agent not in (*BUILT_IN_ROLES, *runbook.roles):
            return True  # it may be a misspelt planner
        if "submit_plan" in (stage.tools or runbook.role(stage.agent).tools):
            return True
    return False


def _transitions(book: PartialRunbook, level: str) -> _Findings:
    stages: Stages = getattr(book.runbook, level)
    repair = book.runbook.repair if level == "task_stages" else None
    bad_names = [*_names_of_stages(level, stages)]
    if repair and repair not in stages and book.is_intact((level,)):
        bad_names += [
            (("repair",), f"There is no task stage '{repair}'. {suggestion(repair, stages)}")
        ]
    yield from bad_names
    if not book.is_intact((level,), "next", "on_fail"):
        return
    for name in dead_ends(stages):
        yield (level, name), f"No path leads from '{name}' to the end. Add a 'next: {DONE}'."
    # A stage may be unreachable only because a name is misspelt.
    for name in () if bad_names else unreachable(stages, repair):
        advice = "Name it in a 'next' or 'on_fail', or remove it."
        yield (level, name), f"No stage leads to '{name}'. {advice}"


def _names_of_stages(level: str, stages: Stages) -> _Findings:
    names = [*stages, DONE]
    for name, stage in stages.items():
        here = (level, name)
        if name == DONE:
            yield here, f"'{DONE}' means the end, so no stage can have that name. Rename it."
        if not name.strip():
            yield here, "This stage has no name. Add a name."
        for key in ("next", "on_fail"):
            if (target := getattr(stage, key)) and target not in names:
                advice = suggestion(target, names)
                yield (*here, key), f"There is no stage '{target}' in '{level}'. {advice}"


_ROUNDS = 4
"""The maximum number of repair rounds. A repair can reveal an error in an enclosing value."""


@dataclass(frozen=True)
class PartialRunbook:
    """A runbook whose invalid parts were replaced or removed, so that the rest can be checked."""

    runbook: Runbook
    lost: frozenset[KeyPath] = frozenset()
    """The paths of the invalid parts. The values there now are not the author's."""

    def is_intact(self, place: KeyPath, *keys: str) -> bool:
        """Return whether `keys` needed no repair in the stage, role or section at `place`."""
        return not any(
            path[: len(place)] == place[: len(path)] and (len(path) < 3 or path[2] in keys)
            for path in self.lost
        )


def validate_partially(data: JsonValue) -> PartialRunbook | None:
    """Return the valid parts of an invalid runbook, or None if it cannot be repaired."""
    data = deepcopy(data)
    lost: set[KeyPath] = set()
    for _ in range(_ROUNDS):
        try:
            return PartialRunbook(Runbook.model_validate(data), frozenset(lost))
        except ValidationError as invalid:
            paths = dict.fromkeys(_replaceable_part(path_of(error)) for error in invalid.errors())
        if () in paths:
            break
        lost.update(map(_intended_path, paths))
        for path in reversed(paths):  # so that a removal shifts no index that is yet to be used
            _repair(data, path)
    return None


def _replaceable_part(path: KeyPath) -> KeyPath:
    """Return the smallest part around an error that can be replaced or removed."""
    match path:
        case (_, _, "requires" | "checks", int(), *_):
            return path[:4]
        case (_, _, "tasks", str(), *_):
            return path[:3]
    return path


def _repair(data: Any, path: KeyPath) -> None:
    for step in path[:-1]:
        data = data[step]
    if (placeholder := _placeholder(path)) is not None:
        data[path[-1]] = placeholder
    elif isinstance(path[-1], int) or path[-1] in data:
        del data[path[-1]]


def _placeholder(path: KeyPath) -> JsonValue:
    """Return a valid value for a part that cannot be removed, or None if it can be.

    A part cannot be removed if it is required, if it has a name, or if its siblings have indexes.
    """
    match path:
        case ("name",) | ("roles", _, "prompt"):
            return "?"
        case ("stages" | "task_stages" | "roles", _) | (_, _, "tasks", int()):
            return {}
        case (_, _, "tasks", int(number), "id"):
            return f"unnamed-{number}"
        case (_, _, "tasks", int(), "writes"):
            return []
        case (_, _, "tools", int()):
            return "finish"
        case (_, _, "requires" | "checks", int()):
            return "tests"
    return None


def _intended_path(path: KeyPath) -> KeyPath:
    """Return `path` as far as a stage's key, with any misspelling corrected.

    A key that resembles no valid key is left off, because it could stand for any of them.
    """
    if len(path) == 1:
        return (*get_close_matches(str(path[0]), Runbook.model_fields, n=1), *path)[:1]
    key = get_close_matches(str(path[2]), Stage.model_fields, n=1) if path[2:] else []
    return (*path[:2], *key)
