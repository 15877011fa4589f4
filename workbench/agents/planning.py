"""Turning a proposed plan into tasks, by checking it against the repository."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from pydantic import ConfigDict, Field

from workbench.events.globs import expand_braces
from workbench.events.plans import Task, plan_problems
from workbench.events.resources import Resource, ResourceKind, inside_repository, read_symbol
from workbench.events.settings import Settings
from workbench.events.value import Value
from workbench.regions.lockfiles import is_shareable
from workbench.regions.parse.grammars import grammar_for
from workbench.regions.parse.reader import outline
from workbench.text import listed, one_line
from workbench.workspace.objects import FOLDER, Objects


class InvalidPlan(ValueError):
    """Raised for a plan that cannot be used. The message lists every problem."""


class PlannedTask(Value):
    model_config = ConfigDict(extra="forbid")

    id: str = Field(description="Such as `parse-dates`.")
    title: str = Field(min_length=1, description="Its commit's subject.")
    instructions: str
    writes: tuple[str, ...] = Field(description="Resources that it will change.")
    shares: tuple[str, ...] | None = Field(
        default=None, description="Those that others extend too."
    )
    may_write: tuple[str, ...] | None = Field(default=None, description="Those that it might.")
    reads: tuple[str, ...] | None = Field(default=None, description="Those that it relies on.")
    after: tuple[str, ...] | None = Field(default=None, description="Tasks whose code it needs.")
    test: str | None = Field(default=None, description="A quick check, if the suite is slow.")
    skip: tuple[str, ...] | None = Field(default=None, description="Optional stages to leave out.")


@dataclass(frozen=True)
class PlanReader:
    """Resolves the resources and tasks of a plan against the files in `tree`."""

    objects: Objects
    tree: str
    settings: Settings
    taken: Collection[str] = ()
    """The ids that a plan may not use."""
    started: Collection[str] = ()
    """The ids of the session's tasks that a plan may depend on."""
    optional: Sequence[str] = ()
    """The stages that a task may skip."""

    def plan(self, proposed: Sequence[PlannedTask]) -> tuple[Task, ...]:
        """Return the plan as tasks, or raise `InvalidPlan`."""
        tasks, problems = [], []
        for task in proposed:
            try:
                tasks.append(self._task(task))
            except ValueError as error:
                problems.append(f"In task '{task.id}', {error}.")
        problems = problems or [text for _, text in plan_problems(tasks, self.taken, self.started)]
        if problems:
            raise InvalidPlan("\n".join(["The plan is not valid.", *problems]))
        return tuple(tasks)

    def resources(self, texts: Iterable[str] | None) -> tuple[Resource, ...]:
        return tuple(dict.fromkeys(found for text in texts or () for found in self._resolve(text)))

    def fitted(self, task: Task) -> Task:
        """Return `task` with only the up-front claims that it needs.

        Files such as changelogs move to `may_write`. A resource that cannot be shared moves to
        `writes`.
        """
        lists = [
            r
            for r in task.changes
            if r.kind is ResourceKind.FILE and self.settings.is_shared(r.path)
        ]
        # Writing a symbol of a file that is not there yet means creating the whole file.
        created = [
            Resource(resource.path)
            for resource in (*task.changes, *task.may_write)
            if resource.symbol and not self.objects.entry(self.tree, resource.path)
        ]
        claimed = [resource for resource in dict.fromkeys(task.changes) if resource not in lists]
        shares = [r for r in claimed if r not in task.writes and self._is_shareable(r)]
        fields = {
            "writes": tuple(resource for resource in claimed if resource not in shares),
            "shares": tuple(shares),
            "may_write": tuple(dict.fromkeys([*task.may_write, *lists, *created])),
        }
        return task.model_copy(update=fields)

    def _is_shareable(self, resource: Resource) -> bool:
        if resource.kind is not ResourceKind.FILE:
            return resource.kind is not ResourceKind.LOCK
        return is_shareable(resource.path, self.objects.file(self.tree, resource.path) or b"")

    def _task(self, task: PlannedTask) -> Task:
        if "\0" in (task.test or ""):
            raise ValueError("the test command contains a NUL character")
        if required := [stage for stage in task.skip or () if stage not in self.optional]:
            optional = (
                f"Only these can: {listed(self.optional)}"
                if self.optional
                else "No stage is optional"
            )
            raise ValueError(f"the stage '{one_line(required[0])}' cannot be skipped. {optional}")
        return self.fitted(
            Task(
                id=task.id,
                title=" ".join(task.title.split()),
                instructions=task.instructions,
                writes=self.resources(task.writes),
                shares=self.resources(task.shares),
                may_write=self.resources(task.may_write),
                reads=self.resources(task.reads),
                after=task.after or (),
                test=(task.test or "").strip() or None,
                skip=tuple(dict.fromkeys(task.skip or ())),
            )
        )

    def _resolve(self, text: str) -> list[Resource]:
        """Return the resources that `text` can mean. A path that exists is taken literally."""
        from workbench.regions.data import is_data

        if not (existing := self._existing(text)) and (texts := expand_braces(text)) != [text]:
            return list(self.resources(texts))
        resource = existing or Resource.parse(text)
        if not resource.symbol:
            return [resource]
        if is_data(resource.path):
            return [resource]
        if not grammar_for(resource.path):
            return [Resource(resource.path)]
        found = outline(resource.path, self.objects.file(self.tree, resource.path) or b"")
        names = {symbol.name for symbol in found.symbols()} if found else set()
        nested = [name for name in names if name.endswith(f".{resource.symbol}")]
        if resource.symbol in names or len(nested) != 1:
            return [resource]
        # A bare name may be new, or may be short for the one nested symbol that has it.
        return [resource, replace(resource, symbol=nested[0])]

    def _existing(self, text: str) -> Resource | None:
        """Return the resource for `text` if its path exists in the tree, or else None."""
        path, _, symbol = text.partition("::")
        if text.strip("/") and (entry := self.objects.entry(self.tree, posixpath.normpath(text))):
            kind = ResourceKind.DIRECTORY if entry.mode == FOLDER else ResourceKind.FILE
            return Resource(inside_repository(text), kind=kind)
        if symbol and self.objects.leaf(self.tree, posixpath.normpath(path)):
            return Resource(inside_repository(path), read_symbol(path, symbol))
        return None
