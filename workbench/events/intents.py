"""Claims, the intents that hold them, and the changes that need them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated

from workbench.events.resources import Resource
from workbench.events.value import ObjectId, Value, stored_as
from workbench.text import listed

ORDER = "(order)"
"""The region that represents the order of a scope's fields, where that order matters."""


class Mode(StrEnum):
    """How a claim is weaker than an exclusive one."""

    SHARED = "shared"
    """A change to something that exists. Other tasks may change it too, and landing reconciles."""
    NEW = "new"
    """The creation of a name or a file. It is exclusive, but may lie inside another's share."""


class Claim(Value):
    """The right to write a resource. It is exclusive unless it has a `mode` or `commutes`."""

    resource: Resource
    commutes: Annotated[str | None, stored_as("shared")] = None
    """A kind of write that commutes with itself, such as one import or lines in a changelog."""
    mode: Mode | None = None

    def __str__(self) -> str:
        kind = self.commutes or (self.mode if self.is_shared else None)
        return f"{self.resource} ({kind})" if kind else str(self.resource)

    @property
    def in_words(self) -> str:
        words = self.resource.in_words
        return f"an addition to {words}" if self.commutes else words

    @property
    def is_shared(self) -> bool:
        return self.mode is Mode.SHARED

    @property
    def exclusive(self) -> Claim:
        return Claim(resource=self.resource, commutes=self.commutes) if self.mode else self

    @property
    def incidental(self) -> bool:
        """Whether this claim is a side effect of ordinary work, which no plan has to declare."""
        return self.commutes is not None or self.resource.symbol.endswith(ORDER)

    def conflicts(self, other: Claim) -> bool:
        """Return whether two different tasks cannot hold this claim and `other` at once."""
        if self.commutes is not None and self.commutes == other.commutes:
            return False
        is_allowed = self._permits(other) or other._permits(self)
        return not is_allowed and self.resource.overlaps(other.resource)

    def covers(self, other: Claim) -> bool:
        """Return whether holding this claim allows every write that `other` allows."""
        if self.is_shared and not other.is_shared:
            return False
        return self.commutes in (None, other.commutes) and self.resource.contains(other.resource)

    def _permits(self, other: Claim) -> bool:
        """Return whether this claim is shared in a way that lets another task hold `other`."""
        if not self.is_shared:
            return False
        is_new_inside = other.mode is Mode.NEW and self.resource.contains(other.resource)
        return other.is_shared or other.commutes is not None or is_new_inside


def uncovered(claims: Iterable[Claim]) -> tuple[Claim, ...]:
    """Return claims on files and symbols, without those that another of them covers."""
    unique = list(dict.fromkeys(claims))
    by_key: dict[tuple[str, ...], list[Claim]] = defaultdict(list)
    for claim in unique:
        by_key[claim.resource.key].append(claim)

    def is_covered(claim: Claim) -> bool:
        key = claim.resource.key
        around = (c for length in range(len(key) + 1) for c in by_key.get(key[:length], ()))
        # A new name covers what is inside it, but not an exclusive claim on the same name.
        stronger = (c for c in around if c.exclusive != claim and c != claim and not c.commutes)
        return any(other.covers(claim) for other in stronger)

    return tuple(claim for claim in unique if not is_covered(claim))


def exclusive(claims: Iterable[Claim]) -> tuple[Claim, ...]:
    """Return `claims` as exclusive claims, without those that another of them covers."""
    return uncovered(claim.exclusive for claim in claims)


def in_words(claims: Iterable[Claim], limit: int = 8) -> str:
    return listed(dict.fromkeys(claim.in_words for claim in claims), limit)


class Undeclared(StrEnum):
    """What happens to a write that the intent does not cover."""

    GROW = "grow"
    ASK = "ask"
    DENY = "deny"


class Intent(Value):
    """What a task may change, and what it relies on."""

    version: int = 1
    base: ObjectId
    writes: tuple[Claim, ...]
    may_write: tuple[Resource, ...] = ()
    reads: tuple[Resource, ...] = ()
    after: tuple[str, ...] = ()

    @property
    def shares(self) -> tuple[Claim, ...]:
        return tuple(claim for claim in self.writes if claim.is_shared)

    def is_sharing(self, resource: Resource) -> bool:
        """Return whether this intent holds `resource`, and lets other tasks change it too."""
        modes = {c.mode for c in self.writes if not c.commutes and c.resource.contains(resource)}
        return modes == {Mode.SHARED}

    def missing(self, claims: tuple[Claim, ...]) -> tuple[Claim, ...]:
        """Return those of `claims` that this intent does not cover."""
        exact = set(self.writes)
        return tuple(
            claim
            for claim in claims
            if claim not in exact and not any(held.covers(claim) for held in self.writes)
        )


class Blocker(Value):
    """A task that prevents a claim from being granted, and the resource in conflict."""

    holder: str
    resource: Resource
    waiting: bool = False
    """Whether `holder` is only ahead in the queue, and does not hold the resource yet."""
    shares: bool | None = None

    def __str__(self) -> str:
        verb = "is ahead in the queue for" if self.waiting else "shares" if self.shares else "holds"
        return f"task {self.holder} {verb} {self.resource.in_words}"


class Change(Value):
    """A task's files after a write, and the claims that the write needs."""

    tree: ObjectId
    claims: tuple[Claim, ...]
    paths: tuple[str, ...]
    unparsed: tuple[str, ...] = ()
    """The paths that the write left with a new syntax error."""
