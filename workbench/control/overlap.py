"""Finding overlaps outside one session: between branches, and between a plan and other work."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from workbench.changes.footprint import footprint
from workbench.changes.merging import Fallback, merge_trees
from workbench.changes.pairs import compare
from workbench.config.resolve import merge_settings
from workbench.control.deliver.provenance import Provenance
from workbench.control.store import ProjectStore
from workbench.errors import WorkbenchError
from workbench.events.plans import Task
from workbench.events.resources import Resource
from workbench.events.settings import Settings
from workbench.events.value import Value
from workbench.sessions.state.session import State
from workbench.text import listed
from workbench.workspace.repository import Repository


class Pair(Value):
    refs: tuple[str, str]
    parallel: bool
    contested: list[str]
    tree: str | None
    shared_tree: str | None


class Overlap(Value):
    base: str
    pairs: list[Pair]


def overlap(repository: Repository, base: str, refs: Sequence[str]) -> Overlap:
    """Compare each pair of `refs`, and report the resources that both of them change."""
    if len(set(refs)) < 2:
        raise WorkbenchError(
            "At least two refs are needed.", "Give two or more different refs after --base REF."
        )
    commit = repository.resolve(base)
    settings = merge_settings(repository, commit)
    trees = {ref: _rebased_tree(repository, settings, commit, ref) for ref in refs}
    pairs = []
    for first, second in combinations(trees, 2):
        found = compare(repository.objects, settings, commit, trees[first], trees[second])
        contested = [str(resource) for resource in found.contested]
        pairs.append(
            Pair(
                refs=(first, second),
                parallel=not contested,
                contested=contested,
                tree=found.tree,
                shared_tree=found.shared_tree,
            )
        )
    return Overlap(base=commit, pairs=pairs)


def _rebased_tree(repository: Repository, settings: Settings, base: str, ref: str) -> str:
    """Return the tree of `base` with a ref's own change applied, wherever the ref branched off."""
    objects, commit = repository.objects, repository.resolve(ref)
    if not (fork := repository.merge_base(base, commit)):
        raise WorkbenchError(f"'{ref}' shares no history with the base.", "Leave that ref out.")
    ours, theirs = objects.commit(base).tree, objects.commit(commit).tree
    merged = merge_trees(objects, settings, fork, ours, theirs, Fallback.LINES)
    if merged.conflicts:
        cause = f"'{ref}' conflicts with the base itself: {listed(merged.conflicts)}."
        raise WorkbenchError(cause, "Rebase it, or give an earlier --base.")
    return merged.tree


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
