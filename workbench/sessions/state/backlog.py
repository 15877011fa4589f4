"""An index of the live tasks, so that the scheduler never has to look at the idle ones."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from operator import attrgetter

from workbench.claims.plane import Plane
from workbench.sessions.state.runs import TaskRun, TaskStatus


class Backlog:
    """Sorts live tasks into active, ready and idle. The fold updates it after each task event."""

    def __init__(
        self, tasks: Mapping[str, TaskRun], live: Mapping[str, TaskRun], plane: Plane
    ) -> None:
        self._tasks, self._live, self._plane = tasks, live, plane
        self._active: set[str] = set()
        self._ready: list[tuple[int, str]] = []
        """The order and id of each task that is ready, sorted."""
        self._dependents: dict[str, set[str]] = defaultdict(set)
        self._last_seen: dict[str, tuple[bool, bool]] = {}
        """For each task, whether it had landed and whether it was live at its last update."""

    @property
    def active(self) -> list[TaskRun]:
        """The tasks that may have an action to take, in plan order."""
        return sorted((self._tasks[id] for id in self._active), key=attrgetter("order"))

    @property
    def next_ready(self) -> TaskRun | None:
        """The first task in plan order that can ask for admission."""
        return self._tasks[self._ready[0][1]] if self._ready else None

    def add(self, task: TaskRun) -> None:
        for dependency in task.task.after:
            self._dependents[dependency].add(task.id)
        self.update(task)

    def update(self, task: TaskRun) -> None:
        """Classify `task` again, and its dependents if the change affects them."""
        self._classify(task)
        now = (task.status is TaskStatus.LANDED, task.id in self._live)
        if self._last_seen.get(task.id) != now:
            self._last_seen[task.id] = now
            for dependent in self._dependents.get(task.id, ()):
                self._classify(self._tasks[dependent])

    def unmet_dependencies(self, task: TaskRun) -> list[str]:
        """Return the tasks that must still land before `task` can start."""
        if task.started_at:
            return []
        return [
            id
            for id in task.task.after
            if id not in self._tasks or self._tasks[id].status is not TaskStatus.LANDED
        ]

    def lost_dependency(self, task: TaskRun) -> str | None:
        """Return a dependency of `task` that will never land, if it has one."""
        return next((id for id in self.unmet_dependencies(task) if id not in self._live), None)

    def _classify(self, task: TaskRun) -> None:
        is_active = task.id in self._live and (
            task.id in self._plane.grants
            or task.status.has_ended
            or task.is_in_shell
            or task.lost_leases
            or self.lost_dependency(task)
        )
        (self._active.add if is_active else self._active.discard)(task.id)

        is_ready = (
            task.status is TaskStatus.WAITING
            and task.id not in self._plane.queue
            and not self.unmet_dependencies(task)
        )
        entry = (task.order, task.id)
        index = bisect_left(self._ready, entry)
        was_ready = self._ready[index : index + 1] == [entry]
        if is_ready and not was_ready:
            self._ready.insert(index, entry)
        elif was_ready and not is_ready:
            del self._ready[index]
