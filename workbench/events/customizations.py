"""The user's instructions, skills, commands and servers, as they were when a goal began."""

from __future__ import annotations

from collections.abc import Collection
from typing import Literal

from workbench.events import globs
from workbench.events.base import Event
from workbench.events.messages import Attached
from workbench.events.value import ObjectId, Value

Kind = Literal["instructions", "skill", "command", "server"]


class Customization(Value):
    """An instruction file, a skill, a custom command or an MCP server."""

    kind: Kind
    name: str
    source: str
    """Its file, from the repository's root or from the user's home folder."""
    size: int
    """The length of its text, in characters."""
    description: str = ""
    usage: str | None = None
    """The goal that invokes it, with a hint at its arguments, if a goal can."""

    def __str__(self) -> str:
        place = self.source if self.name == self.source else f"{self.name}, from {self.source}"
        return f"{place} ({self.size:,} characters)"


class Instructions(Customization):
    blob: ObjectId
    paths: tuple[str, ...] = ()
    """The globs of the files that it applies to. If there are none, it applies to every agent."""

    def applies_to(self, paths: Collection[str]) -> bool:
        return not self.paths or any(globs.matches(g, path) for g in self.paths for path in paths)


class Skill(Customization):
    blob: ObjectId
    folder: str
    """The folder in which commands find the skill's files."""
    tree: ObjectId | None = None
    """The tree of the skill's files, if the session's own tree does not have them."""
    is_listed: bool = True
    """Whether agents are told of it. Otherwise only the user or a runbook can choose it."""


class Server(Customization):
    """A server of the repository's `.mcp.json`, without its settings, which may hold secrets."""

    digest: str
    """A hash of the settings that were trusted."""


class CustomizationsLoaded(Event):
    """The customizations that apply to a goal and its tasks, or to a task with no goal."""

    type = "customizations.loaded"
    instructions: tuple[Instructions, ...] = ()
    skills: tuple[Skill, ...] = ()
    commands: tuple[Customization, ...] = ()
    servers: tuple[Server, ...] = ()
    withheld: tuple[str, ...] = ()
    """The actions that were skipped, because the user has not trusted them."""
    expansion: str | None = None
    """The expanded text of the goal, if the goal names a command or a skill."""
    attached: Attached | None = None
    """The files that this text mentions."""

    @property
    def all(self) -> list[Customization]:
        return [*self.instructions, *self.skills, *self.commands, *self.servers]

    def instructions_for(
        self, paths: Collection[str], given: Collection[str]
    ) -> list[Instructions]:
        """Return the instructions for work on `paths`, without copies or the blobs in `given`."""
        due: dict[str, Instructions] = {}
        for each in self.instructions:
            if each.blob not in given and each.applies_to(paths):
                due.setdefault(each.blob, each)
        return list(due.values())

    def skill(self, name: str) -> Skill | None:
        return next((s for s in self.skills if s.name.casefold() == name.casefold()), None)
