"""The rules that decide whether a live task may make a write now."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from workbench.claims.plane import Plane
from workbench.events.intents import Blocker, Claim, Undeclared, in_words, uncovered
from workbench.events.plans import Task
from workbench.events.resources import Resource, ResourceKind
from workbench.events.roles import Writes
from workbench.events.settings import Settings, matches
from workbench.text import listed

CanShare = Callable[[Resource], bool]
"""A function that says whether a task has an agent that could repair a conflict in a resource."""


def shares_nothing(resource: Resource) -> bool:
    return False


class Writer(NamedTuple):
    """A task, with the permissions of the agent or the user who is writing for it."""

    task: Task
    base: str
    writes: Writes
    undeclared: Undeclared
    approved: Collection[Claim] = ()
    declined: Collection[Claim] = ()
    runbook: str | None = None
    """The path of the running runbook, which no agent may change."""
    is_chore: bool = False
    """The change is a revert, sync or merge that the user asked for, and may touch anything."""
    can_share: CanShare = shares_nothing
    grows_shared: bool = False


@dataclass(frozen=True)
class Admit:
    """The write is allowed, and the task's intent gains the claims in `growth`."""

    growth: tuple[Claim, ...]


@dataclass(frozen=True)
class Deny:
    """The write is refused."""

    reason: str


@dataclass(frozen=True)
class Ask:
    """The user must approve `claims` first."""

    claims: tuple[Claim, ...]


@dataclass(frozen=True)
class Wait:
    """The task must wait for `claims`, which other tasks hold or requested earlier."""

    claims: tuple[Claim, ...]
    blockers: tuple[Blocker, ...]


@dataclass(frozen=True)
class Stale:
    """The task must be rebased first, because overlapping changes have landed."""

    landed: tuple[Blocker, ...]


Ruling = Admit | Deny | Ask | Wait | Stale


def rule(
    plane: Plane,
    settings: Settings,
    writer: Writer,
    claims: tuple[Claim, ...],
    paths: Iterable[str] = (),
) -> Ruling:
    """Decide whether a write that needs `claims` is admitted.

    `paths` are the files that it changes. Restoring a file to its base needs no claim, but the
    writer must still be allowed to write that file.
    """
    for resource in (*(claim.resource for claim in claims), *map(Resource, paths)):
        if reason := _forbidden(settings, writer, resource):
            return Deny(reason)
    task = writer.task.id
    intent = plane.grants[task].intent
    missing = uncovered(_as_granted(writer, claim) for claim in intent.missing(claims))
    if undeclared := tuple(claim for claim in missing if not _is_preapproved(writer, claim)):
        if declined := [claim for claim in undeclared if claim in writer.declined]:
            return Deny(f"The user did not allow task {task} to write {in_words(declined)}.")
        if writer.undeclared is Undeclared.DENY:
            return Deny(
                f"{in_words(undeclared)} is outside the intent of task {task}, "
                "and this session denies undeclared writes."
            )
        if writer.undeclared is Undeclared.ASK:
            return Ask(undeclared)
    if blockers := plane.blockers(task, missing):
        return Wait(missing, blockers)
    alone = (c for c in claims if not (c.is_shared and intent.is_sharing(c.resource)))
    if landed := plane.unseen(writer.base, alone):
        return Stale(landed)
    return Admit(missing)


def may_write(settings: Settings, writes: Writes, path: str) -> bool:
    """Return whether a role with the permission `writes` may change `path`."""
    if isinstance(writes, tuple):
        return matches(writes, path)
    return writes in ("anything", "tests" if matches(settings.test_files, path) else "non-tests")


def _as_granted(writer: Writer, needed: Claim) -> Claim:
    """Return the claim to add to the intent: `needed`, made exclusive unless it may be shared."""
    is_declared = any(resource.contains(needed.resource) for resource in writer.task.shares)
    may_share = (writer.grows_shared or is_declared) and writer.can_share(needed.resource)
    return needed if may_share else needed.exclusive


def _forbidden(settings: Settings, writer: Writer, resource: Resource) -> str | None:
    """Return the reason why `writer` may never write `resource`, or None if it may."""
    if resource.kind is ResourceKind.LOCK or writer.is_chore:
        return None
    path = resource.as_path
    if not may_write(settings, writer.writes, path):
        limits = {"nothing": "no files", "tests": "test files only", "non-tests": "no test files"}
        allowed = limits.get(str(writer.writes)) or f"only {listed(writer.writes)}"
        return f"In this stage you may write {allowed}, so you cannot write {path}."
    if path == writer.runbook:
        return f"{path} is the running runbook, which no task may change."
    declared = (*writer.task.changes, *writer.task.may_write)
    if settings.is_protected(path) and not any(
        named.contains(resource) and settings.is_protected(named.as_path) for named in declared
    ):
        return f"{path} is protected. A task can change it only if the plan names it."
    return None


def _is_preapproved(writer: Writer, claim: Claim) -> bool:
    """Return whether a claim may be granted whatever the policy for undeclared writes is."""
    return (
        claim.incidental
        or writer.writes == "tests"
        or claim in writer.approved
        or any(r.contains(claim.resource) for r in (*writer.task.shares, *writer.task.may_write))
    )
