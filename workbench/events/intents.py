"""Claims, the intents that hold them, and the changes that need them."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum

from workbench.events.resources import Resource
from workbench.events.value import ObjectId, Value
from workbench.text import listed

ORDER = "(order)"
"""The region that stands for the order of a scope's fields, where that order has meaning."""


class Claim(Value):
    """The right to write a resource.

    A claim is exclusive unless it is `shared`, which names one kind of write that commutes with
    itself: the same import added twice, or lines inserted into a changelog.
    """

    resource: Resource
    shared: str | None = None

    def __str__(self) -> str:
        return f"{self.resource} ({self.shared})" if self.shared else str(self.resource)

    @property
    def in_words(self) -> str:
        return f"an addition to {self.resource.in_words}" if self.shared else self.resource.in_words

    @property
    def incidental(self) -> bool:
        """Whether this claim is a side effect of ordinary work, which no plan has to declare."""
        return self.shared is not None or self.resource.symbol.endswith(ORDER)

    def conflicts(self, other: Claim) -> bool:
        commutes = self.shared is not None and self.shared == other.shared
        return not commutes and self.resource.overlaps(other.resource)

    def covers(self, other: Claim) -> bool:
        return self.shared in (None, other.shared) and self.resource.contains(other.resource)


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

    def __str__(self) -> str:
        verb = "is ahead in the queue for" if self.waiting else "holds"
        return f"task {self.holder} {verb} {self.resource.in_words}"


class Change(Value):
    """A task's files after a write, and the claims that the write needs."""

    tree: ObjectId
    claims: tuple[Claim, ...]
    paths: tuple[str, ...]
    unparsed: tuple[str, ...] = ()
    """The paths that the write left with a new syntax error."""
