"""The claim plane: the grants, the queue and the landed changes, as folded from the log."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from workbench import events
from workbench.claims.index import ClaimIndex
from workbench.events.intents import Blocker, Claim, Intent


class Grant(NamedTuple):
    """An admitted intent. Each admission has a higher `token` than the one before."""

    intent: Intent
    token: int


class QueueEntry(NamedTuple):
    claims: tuple[Claim, ...]
    place: int
    last_token: int
    """The token of the latest admission before this request."""


class Landing(NamedTuple):
    task: str
    claims: tuple[Claim, ...]


class Plane:
    def __init__(self, head: str) -> None:
        self.grants: dict[str, Grant] = {}
        self.queue: dict[str, QueueEntry] = {}
        """The waiting tasks, in order. A task that also has a grant is waiting for an amendment."""
        self.versions: dict[str, int] = {}
        self.last_token = 0
        self.heads = {head: 0}
        """For each commit that has been the head, the number of landings up to that commit."""
        self._previews: dict[str, int] = {}
        """The number of landings before each commit that holds unlanded work for a review."""
        self._landings: list[Landing] = []
        self._held, self._wanted = ClaimIndex(), ClaimIndex()
        self._requests = 0

    def apply(self, task: str, event: events.Event) -> None:
        match event:
            case events.IntentQueued(claims=claims):
                self._enqueue(task, claims)
            case events.IntentAdmitted(intent=intent, token=token):
                self._dequeue(task)
                self._grant(task, Grant(intent, token), intent.writes)
                self.last_token = token
            case events.IntentAmended(version=version, added=added):
                self._dequeue(task)
                old = self.grants[task]
                grown = {"version": version, "writes": (*old.intent.writes, *added)}
                self._grant(task, Grant(old.intent.model_copy(update=grown), old.token), added)
            case events.IntentNarrowed(version=version, removed=removed):
                old = self.grants[task]
                kept = tuple(claim for claim in old.intent.writes if claim not in removed)
                narrowed = old.intent.model_copy(update={"version": version, "writes": kept})
                self._held.remove(task, removed)
                self._grant(task, Grant(narrowed, old.token), ())
            case events.IntentYielded(wants=wants):
                held = (*self.grants[task].intent.writes, *self._dequeue(task))
                self._enqueue(task, (*(c for c in held if c.exclusive not in wants), *wants))
                self._withdraw(task)
            case events.ReviewStarted(base=base) if base not in self.heads:
                self._previews[base] = len(self._landings)
            case events.TaskLanded() | events.TaskFailed() | events.TaskDropped():
                self._dequeue(task)
                self._withdraw(task)

    def note_landing(self, task: str, commit: str, claims: tuple[Claim, ...]) -> None:
        self._landings.append(Landing(task, tuple(claim.exclusive for claim in claims)))
        self.heads[commit] = len(self._landings)

    def landed_by(self, task: str) -> list[Claim]:
        return [claim for found in self._landings if found.task == task for claim in found.claims]

    def is_working(self, task: str) -> bool:
        return task in self.grants and task not in self.queue

    @property
    def working(self) -> int:
        """The number of tasks that hold a grant and are not waiting for an amendment."""
        return len(self.grants) - sum(task in self.grants for task in self.queue)

    def holders(self, task: str, claims: Iterable[Claim]) -> tuple[Blocker, ...]:
        """Return the other tasks that hold a claim in conflict with `claims`."""
        found = (entry for claim in claims for entry in self._held.conflicts(claim))
        return _unique(
            Blocker(holder=other, resource=held.resource, shares=held.is_shared or None)
            for other, held in found
            if other != task
        )

    def blockers(self, task: str, claims: tuple[Claim, ...]) -> tuple[Blocker, ...]:
        """Return the tasks that `task` must wait for.

        These are the holders of conflicting claims or, if there are none, the tasks that asked for
        such claims earlier. An amendment waits for those only if it is for a share, and they asked
        before its task was admitted. That keeps a stream of new sharers from starving them.
        """
        if holders := self.holders(task, claims):
            return holders
        if grant := self.grants.get(task):
            shares = (claim for claim in claims if claim.is_shared)
            return self._waiters(shares, lambda entry: entry.last_token < grant.token)
        place = self.queue[task].place if task in self.queue else self._requests
        return self._waiters(claims, lambda entry: entry.place < place)

    def waits_for(self, task: str) -> tuple[Blocker, ...]:
        return self.blockers(task, self.queue[task].claims) if task in self.queue else ()

    def unseen(self, base: str, claims: Iterable[Claim]) -> tuple[Blocker, ...]:
        """Return the changes landed since `base` that overlap `claims`, even shared ones."""
        watched = [claim.exclusive for claim in claims]
        return _unique(
            Blocker(holder=landing.task, resource=landed.resource)
            for landing in self._landings[self.heads.get(base, self._previews.get(base, 0)) :]
            for landed in landing.claims
            if any(map(landed.conflicts, watched))
        )

    def _waiters(
        self, claims: Iterable[Claim], is_ahead: Callable[[QueueEntry], bool]
    ) -> tuple[Blocker, ...]:
        found = (entry for claim in claims for entry in self._wanted.conflicts(claim))
        return _unique(
            Blocker(holder=other, resource=wanted.resource, waiting=True)
            for other, wanted in found
            if is_ahead(self.queue[other])
        )

    def _grant(self, task: str, grant: Grant, added: tuple[Claim, ...]) -> None:
        self.grants[task] = grant
        self.versions[task] = grant.intent.version
        self._held.add(task, added)

    def _withdraw(self, task: str) -> None:
        if grant := self.grants.pop(task, None):
            self._held.remove(task, grant.intent.writes)

    def _enqueue(self, task: str, claims: tuple[Claim, ...]) -> None:
        self._dequeue(task)
        self.queue[task] = QueueEntry(claims, self._requests, self.last_token)
        self._requests += 1
        self._wanted.add(task, claims)

    def _dequeue(self, task: str) -> tuple[Claim, ...]:
        claims = request.claims if (request := self.queue.pop(task, None)) else ()
        self._wanted.remove(task, claims)
        return claims


def _unique(blockers: Iterable[Blocker]) -> tuple[Blocker, ...]:
    return tuple(dict.fromkeys(blockers))
