"""Tasks, as a plan describes them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal

from workbench.events.resources import Resource
from workbench.events.value import ObjectId, Value, stored_as

MAX_TASKS = 10_000
_ID = re.compile(r"\w[\w.-]{0,63}")


class Chore(Value):
    """A revert, sync or merge: an existing change, from `base` to `tree`, that needs to land."""

    kind: Literal["revert", "sync", "merge"]
    base: ObjectId
    tree: ObjectId
    parent: ObjectId | None = None
    """The commit that becomes the landing's second parent."""
    keeps: Literal["ours", "theirs"] | None = None
    """Set if `tree` is already merged with `parent`, taking this side of each conflict."""
    reverts: str | None = None


class Task(Value):
    id: str
    title: str
    instructions: str = ""
    writes: tuple[Resource, ...]
    shares: tuple[Resource, ...] = ()
    """The resources that the task extends, and that other tasks may extend too."""
    may_write: tuple[Resource, ...] = ()
    reads: tuple[Resource, ...] = ()
    after: tuple[str, ...] = ()
    test: str | None = None
    skip: tuple[str, ...] = ()
    """The optional stages that it leaves out."""
    item: str | None = None
    """The file that a `for_each` made this task for."""
    chore: Annotated[Chore | None, stored_as("graft")] = None

    @property
    def changes(self) -> tuple[Resource, ...]:
        """All the resources that the task is planned to change."""
        return *self.writes, *self.shares


def plan_problems(
    tasks: Sequence[Task], taken: Collection[str] = (), started: Collection[str] = ()
) -> Iterator[tuple[int, str]]:
    """Yield each problem of a plan, with the index of the task that has it.

    `taken` are the ids that the plan may not use, and `started` are those that it may depend on.
    They differ because another goal's plan reserves its ids before it is approved.
    """
    known = {*started, *(task.id for task in tasks)}
    seen: dict[str, int] = {}
    for index, task in enumerate(tasks):
        if not _ID.fullmatch(task.id):
            yield index, f"The id '{task.id}' must be up to 64 letters, digits, '_', '-' or '.'."
        if task.id in taken or task.id in seen:
            yield index, f"The id '{task.id}' is in use. Give this task another id."
        seen.setdefault(task.id, index)
        for name in task.after:
            if name in taken and name not in known:
                yield index, f"Task '{task.id}' comes after '{name}', whose plan is not approved."
            elif name not in known:
                yield index, f"Task '{task.id}' comes after '{name}', which is not a task."
    try:
        TopologicalSorter({task.id: task.after for task in tasks}).prepare()
    except CycleError as error:
        cycle: list[str] = error.args[1]
        yield seen[cycle[0]], f"These tasks wait for each other in a cycle: {' → '.join(cycle)}."


def unused_id(wanted: str, taken: Collection[str]) -> str:
    """Return `wanted` as a valid task id, with a number appended if that id is taken."""
    stem = re.sub(r"[^\w.-]+", "-", wanted)[-56:].strip("-.") or "task"
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name
