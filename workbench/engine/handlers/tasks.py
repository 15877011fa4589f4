"""Turning a stage's `tasks` into tasks of the session."""

from __future__ import annotations

from asyncio import to_thread
from collections.abc import Sequence

from workbench import events
from workbench.agents.planning import PlanReader
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.events.plans import MAX_TASKS, Task, unused_id
from workbench.events.resources import Resource
from workbench.runbooks.model import ForEach, ListedTask
from workbench.sessions.scheduler.effects import ListTasks
from workbench.sessions.state.session import State
from workbench.sessions.state.titles import title_of
from workbench.text import listed, one_line


async def list_tasks(context: Context, effect: ListTasks) -> Outcome:
    state, source = context.state, effect.part.source
    goal = state.goal_of(state.run(effect.scope))
    assert goal
    if source == "planned":
        if goal.plan is None:
            return [
                events.VerdictReached.of(
                    False, "There is no plan to build. A planner must submit one first."
                )
            ]
        return [events.TasksAdded(tasks=goal.plan)]
    reader = PlanReader(context.objects, state.head_tree, state.settings)
    notes: list[str] = []
    if isinstance(source, ForEach):
        tasks, notes = await to_thread(_for_each, reader, source.for_each, state)
    else:
        tasks = await to_thread(_listed, reader, source, title_of(goal.text))
    if len(tasks) > MAX_TASKS:
        return [
            events.VerdictReached.of(
                False,
                f"This stage would create {len(tasks):,} tasks, but the limit is {MAX_TASKS:,}.",
            )
        ]
    # Coming back to this stage repeats only what failed.
    kept = [run.task for run in state.tasks.values() if run.goal == goal.number and not run.failure]
    left = _renamed(tasks, _counterparts(tasks, kept), state.taken_ids(effect.scope))
    return [events.TasksAdded(tasks=left), *(events.Noted(text=note) for note in notes)]


def _for_each(reader: PlanReader, glob: Resource, state: State) -> tuple[list[Task], list[str]]:
    """Return a task for each file, and notices about the files that get none."""
    meant = reader.resources([str(glob)])
    files = (path for path, entry in reader.objects.walk(reader.tree) if entry.is_file)
    matched = [path for path in files if any(each.contains(Resource(path)) for each in meant)]
    if not matched:
        return [], [f"No committed file matches {glob}, so there are no tasks."]
    # As in an intent, a protected path is allowed only if the glob itself is protected.
    protects = reader.settings.is_protected
    named = [each for each in meant if protects(each.as_path)]
    tasks, protected = [], []
    for path in matched:
        is_named = any(each.contains(Resource(path)) for each in named)
        if path == state.runbook_copy.path or (protects(path) and not is_named):
            protected.append(path)
        else:
            title = f"Run {state.runbook.name} on {path}"
            tasks.append(Task(id=path, title=title, writes=(Resource(path),), item=path))
    return tasks, [f"Protected files get no task: {listed(protected)}."] if protected else []


def _listed(reader: PlanReader, tasks: Sequence[ListedTask], goal: str) -> list[Task]:
    def title(task: ListedTask) -> str:
        return task.title or one_line(goal if len(tasks) == 1 and goal else task.id, 72)

    return [
        reader.fitted(
            Task(
                id=task.id,
                title=title(task),
                instructions=task.instructions,
                writes=reader.resources(map(str, task.writes)),
                shares=reader.resources(map(str, task.shares)),
                may_write=reader.resources(map(str, task.may_write)),
                reads=reader.resources(map(str, task.reads)),
                after=task.after,
                test=task.test,
            )
        )
        for task in tasks
    ]


def _counterparts(tasks: Sequence[Task], kept: Sequence[Task]) -> dict[str, str]:
    """Map each of `tasks` that is among `kept` to the id that it was given there."""
    given = {task.item: task.id for task in kept if task.item}
    by_title: dict[str, list[str]] = {}
    for task in kept:
        by_title.setdefault(task.title, []).append(task.id)
    for task in (task for task in tasks if not task.item):
        stem = unused_id(task.id, ())
        ids = by_title.get(task.title, ())
        if found := [id for id in ids if stem in (id, id.rpartition("-")[0])]:
            given[task.id] = min(found, key=len)
    return given


def _renamed(tasks: Sequence[Task], done: dict[str, str], taken: set[str]) -> tuple[Task, ...]:
    """Return the tasks that are not `done`, under valid ids that no other task has."""
    ids, left = dict(done), [task for task in tasks if task.id not in done]
    for task in left:
        ids[task.id] = unused_id(task.id, taken)
        taken.add(ids[task.id])
    return tuple(
        task.model_copy(update={"id": ids[task.id], "after": tuple(ids[n] for n in task.after)})
        for task in left
    )
