"""Which versions of which files an agent has been shown."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from workbench.events.agents import Excerpt

Span = tuple[int, int]
"""The first and the last of a run of lines, counted from 1."""


@dataclass(frozen=True)
class Revision:
    """The tree of a task's files, as of one event."""

    seq: int
    author: str | None
    """The agent whose call changed them, if it was an agent."""
    tree: str


class View(NamedTuple):
    """All that an agent has been shown of one version of a file."""

    blob: str
    total: int
    lines: tuple[Span, ...]
    seq: int
    """The event that last added to it."""
    by_call: bool
    """Whether the agent read or wrote the file itself. Otherwise a briefing showed it."""

    @property
    def is_whole(self) -> bool:
        return not self.total or self.lines == ((1, self.total),)


@dataclass
class SeenFiles:
    """The views that one agent has had of each file."""

    _views: dict[str, tuple[View, ...]] = field(default_factory=dict)
    """For each path, its latest whole view if there is one, and then the partial ones."""
    _compacted_at: int = 0

    def add(self, seq: int, excerpt: Excerpt, *, by_call: bool) -> None:
        views = self.views(excerpt.path)
        earlier = (lines for view in views if view.blob == excerpt.blob for lines in view.lines)
        new = View(excerpt.blob, excerpt.total, joined([*excerpt.lines, *earlier]), seq, by_call)
        others = () if new.is_whole else (view for view in views if view.blob != new.blob)
        self._views[excerpt.path] = (*others, new)

    def note_compaction(self, seq: int) -> None:
        self._compacted_at = seq

    def views(self, path: str) -> tuple[View, ...]:
        return self._views.get(path, ())

    def in_context(self, path: str) -> list[View]:
        """Return the views of a file that compaction has certainly not removed."""
        return [view for view in self.views(path) if view.seq > self._compacted_at]

    def latest(self) -> Iterator[tuple[str, View]]:
        return ((path, views[-1]) for path, views in self._views.items())

    def copy(self) -> SeenFiles:
        return SeenFiles(dict(self._views), self._compacted_at)


def joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Return `spans` sorted, with empty spans removed and adjacent spans joined."""
    result: list[Span] = []
    for first, last in sorted(span for span in spans if span[0] <= span[1]):
        if result and first <= result[-1][1] + 1:
            result[-1] = result[-1][0], max(result[-1][1], last)
        else:
            result.append((first, last))
    return tuple(result)
