"""An index that finds conflicting claims without scanning every claim."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from workbench.events.intents import Claim


class ClaimIndex:
    """A tree of folders, files and symbols. A claim can overlap only those above or below it."""

    def __init__(self) -> None:
        self._here: dict[tuple[str, Claim], None] = {}
        self._below: dict[str, ClaimIndex] = {}

    def add(self, task: str, claims: Iterable[Claim]) -> None:
        for claim in claims:
            node = self
            for name in claim.resource.key:
                node = node._below.get(name) or node._below.setdefault(name, ClaimIndex())
            node._here[task, claim] = None

    def remove(self, task: str, claims: Iterable[Claim]) -> None:
        for claim in claims:
            self._remove(claim.resource.key, (task, claim))

    def conflicts(self, claim: Claim) -> Iterator[tuple[str, Claim]]:
        return (entry for entry in self._near(claim.resource.key) if entry[1].conflicts(claim))

    def _near(self, key: tuple[str, ...]) -> Iterator[tuple[str, Claim]]:
        yield from self._here
        for name in key[:1] or self._below:
            if name in self._below:
                yield from self._below[name]._near(key[1:])

    def _remove(self, key: tuple[str, ...], entry: tuple[str, Claim]) -> None:
        if not key:
            self._here.pop(entry, None)
        elif node := self._below.get(key[0]):
            node._remove(key[1:], entry)
            if not node._here and not node._below:
                del self._below[key[0]]
