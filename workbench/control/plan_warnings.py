"""Warning about a plan that overlaps uncommitted edits or the work of other sessions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from workbench.changes.footprint import footprint
from workbench.control.deliver.provenance import Provenance
from workbench.control.store import ProjectStore
from workbench.errors import WorkbenchError
from workbench.events.plans import Task
from workbench.events.resources import Resource
from workbench.sessions.state.session import State
from workbench.text import listed

_SESSIONS_COMPARED = 20


def plan_warnings(project: ProjectStore, state: State, plan: Sequence[Task]) -> Iterator[str]:
    """Yield a warning for each overlap of `plan` with uncommitted edits or another session."""
    if found := _describe_overlaps(plan, map(Resource, project.repository.uncommitted())):
        yield f"This plan overlaps your uncommitted edits: {found}."
    for session in project.sessions()[:_SESSIONS_COMPARED]:
        if session != state.session and (
            found := _describe_overlaps(plan, _unapplied(project, session, state))
        ):
            yield f"This plan overlaps the unapplied work of session {session}: {found}."


def _describe_overlaps(plan: Sequence[Task], others: Iterable[Resource]) -> str:
    others = list(others)
    return listed(
        f"task {task.id} writes {resource}"
        for task in plan
        for resource in task.changes
        if any(resource.overlaps(other) for other in others)
    )


def _unapplied(project: ProjectStore, session: str, ours: State) -> list[Resource]:
    """Return the resources that another session holds or has landed.

    Landed work is left out if the user's branch or our session already has it.
    """
    repository = project.repository
    try:
        other = project.state(session)
        tips = (repository.head(), ours.head)
        bases = (Provenance(repository, project.store, other, tip).base for tip in tips)
        first, second = (
            set(footprint(repository.objects, other.settings, b, other.head).claims) for b in bases
        )
    except WorkbenchError:
        return []  # a damaged or unrelated session must not block this one
    held = [claim for grant in other.plane.grants.values() for claim in grant.intent.writes]
    return [claim.resource for claim in (*(first & second), *held) if not claim.commutes]
