"""Decisions about a task whose shared claims other tasks have changed too."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from workbench import events
from workbench.events.intents import Blocker, Claim
from workbench.events.resources import Resource
from workbench.sessions.state.runs import Review, TaskRun
from workbench.sessions.state.session import State
from workbench.text import listed


def unshown_changes(state: State, task: TaskRun) -> tuple[Blocker, ...]:
    """Return the landed changes to the task's shared regions that its coder has not seen."""
    if not task.sharing.has_shared or task.sharing.review:
        return ()
    shares = state.plane.grants[task.id].intent.shares
    return state.plane.unseen(task.sharing.shown or task.work[0], shares)


def changed_by_both(
    state: State, since: str, claims: Sequence[Claim], ahead: Iterable[TaskRun]
) -> tuple[Resource, ...]:
    """Return the resources of shared `claims` that changed after `since`, or in tasks `ahead`."""

    def others(claim: Claim) -> Iterator[object]:
        yield from state.plane.unseen(since, [claim])
        yield from (c for c in unlanded if c.exclusive.conflicts(claim.exclusive))

    unlanded = [claim for task in ahead if task.landing for claim in task.landing.claims]
    return tuple(claim.resource for claim in claims if claim.is_shared and any(others(claim)))


def shared_among(
    state: State, task: TaskRun, resources: Iterable[Resource]
) -> tuple[Resource, ...]:
    """Return the task's changes under shared claims that overlap any of `resources`."""
    intent, resources = state.plane.grants[task.id].intent, list(resources)
    changed = (
        claim.resource for claims in task.needed.values() for claim in claims if claim.is_shared
    )
    return tuple(
        sorted(r for r in changed if intent.is_sharing(r) and any(map(r.overlaps, resources)))
    )


def ask_to_repair(task: TaskRun) -> events.IntentYielded:
    """Return the event by which a task requests exclusive claims on what it must repair."""
    wants = tuple(Claim(resource=resource) for resource in task.sharing.contested)
    return events.IntentYielded(cause="repair", wants=wants)


def review_verdict(state: State, task: TaskRun, review: Review) -> events.Event | None:
    """Return the event that ends a review, once its coder has finished."""
    if (objection := task.position.failure) is not None:
        names = listed(resource.in_words for resource in review.resources)
        reason = f"The review found that the changes to {names} do not fit together. {objection}"
        contested = shared_among(state, task, review.resources)
        return events.LandingRefused(reason=reason, contested=contested)
    return events.ReviewPassed() if task.position.part > review.part else None
