"""Admission: which task is granted its claims next, and which task yields in a deadlock."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from graphlib import CycleError, TopologicalSorter

from workbench import events
from workbench.claims.plane import Plane
from workbench.claims.ruling import CanShare, shares_nothing
from workbench.events.intents import Blocker, Claim, Intent, Mode
from workbench.events.plans import Task


def next_grant(
    plane: Plane,
    find: Callable[[str], Task],
    unadmitted: Iterable[Task],
    head: str,
    can_share: CanShare = shares_nothing,
) -> events.Event | None:
    """Return the event that grants or queues the next request for claims, if there is one.

    Amendments come first, then the queue in order, and then the first of the `unadmitted` tasks.
    """
    for task in sorted(plane.queue, key=lambda waiter: waiter not in plane.grants):
        if not plane.waits_for(task):
            claims = plane.queue[task].claims
            if task in plane.grants:
                return amendment(plane, task, claims)
            return _admission(plane, find(task), claims, head)
    for new_task in unadmitted:
        return ask_admission(plane, new_task, head, can_share)
    return None


def ask_admission(
    plane: Plane, task: Task, head: str, can_share: CanShare = shares_nothing
) -> events.Event:
    """Admit a task with all the claims that it declared, or queue it if any is blocked."""
    claims = (
        *(Claim(resource=resource) for resource in task.writes),
        *(Claim(resource=r, mode=Mode.SHARED if can_share(r) else None) for r in task.shares),
    )
    if blockers := plane.blockers(task.id, claims):
        return events.IntentQueued(task=task.id, claims=claims, blockers=blockers)
    return _admission(plane, task, claims, head)


def amendment(plane: Plane, task: str, added: tuple[Claim, ...]) -> events.IntentAmended:
    """Return the event that adds claims to a task's grant."""
    return events.IntentAmended(task=task, version=plane.versions[task] + 1, added=added)


def narrowing(plane: Plane, task: str, removed: Collection[Claim]) -> events.IntentNarrowed:
    """Return the event that removes claims from a task's grant."""
    held = tuple(claim for claim in plane.grants[task].intent.writes if claim in removed)
    return events.IntentNarrowed(task=task, version=plane.versions[task] + 1, removed=held)


def break_deadlock(plane: Plane, order: Callable[[str], int]) -> events.IntentYielded | None:
    """If tasks wait for each other in a cycle, make the holder that is latest in the plan yield."""
    waits: dict[str, tuple[Blocker, ...]] = {}
    todo = [task for task in plane.queue if task in plane.grants]
    while todo:
        if (task := todo.pop()) not in waits:
            waits[task] = plane.waits_for(task)
            todo += (blocker.holder for blocker in waits[task])
    try:
        TopologicalSorter({task: [b.holder for b in waits[task]] for task in waits}).prepare()
    except CycleError as cycle:
        last: str = max((task for task in cycle.args[1] if task in plane.grants), key=order)
        return events.IntentYielded(task=last, cause="deadlock", blockers=waits[last])
    return None


def _admission(plane: Plane, task: Task, claims: tuple[Claim, ...], head: str) -> events.Event:
    intent = Intent(
        version=plane.versions.get(task.id, 0) + 1,
        base=head,
        writes=tuple(dict.fromkeys(claims)),
        may_write=task.may_write,
        reads=task.reads,
        after=task.after,
    )
    return events.IntentAdmitted(task=task.id, intent=intent, token=plane.last_token + 1)
