"""The user's changes to a plan that awaits approval. They take effect when it is approved."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from workbench.events.plans import Task


@dataclass
class PlanDraft:
    proposed: tuple[Task, ...]
    edited: dict[str, Task] = field(default_factory=dict)
    unticked: set[str] = field(default_factory=set)

    @property
    def tasks(self) -> tuple[Task, ...]:
        """Every task as it now is, ticked or not."""
        return tuple(self.edited.get(task.id, task) for task in self.proposed)

    @property
    def ticked(self) -> tuple[Task, ...]:
        return tuple(task for task in self.tasks if task.id not in self.unticked)

    @property
    def is_changed(self) -> bool:
        return self.ticked != self.proposed

    def toggle(self, id: str) -> None:
        """Untick a task with those that come after it, or tick it with those that it needs."""
        after = {task.id: task.after for task in self.tasks}
        if id in self.unticked:
            self.unticked -= _reached(id, lambda one: after.get(one, ()))
        else:
            self.unticked |= _reached(id, lambda one: (t for t in after if one in after[t]))


def _reached(start: str, neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found, todo = set(), [start]
    while todo:
        if (id := todo.pop()) not in found:
            found.add(id)
            todo += neighbours(id)
    return found
