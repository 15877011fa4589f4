"""Finding out, for many sessions at once, whether the user's branch has all of their work."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from workbench.events.trailers import Squash, Trailers
from workbench.sessions.log.summaries import Traces
from workbench.workspace.repository import Repository

_COMMITS_SEARCHED = 1000


class _Recent(NamedTuple):
    """The trees, squashes and landings in the latest commits of a history."""

    trees: set[str]
    squashed: dict[str, str]
    """The tree of each commit that squashes a session's head, by that head."""
    landings: Counter[tuple[str, str]]


class Checkout:
    """The history of the commit that is checked out. It asks git each question only once."""

    def __init__(self, repository: Repository, commit: str | None) -> None:
        self._git, self._objects, self.commit = repository.git, repository.objects, commit
        self._contains: dict[str, bool] = {}

    def has_all(self, sessions: Sequence[Traces]) -> list[bool]:
        """Return, for each session, whether this history has its work or a copy of the work."""
        self._look_up({commit for traces in sessions for commit in traces.commits})
        return [not traces.commits or self._has(traces) for traces in sessions]

    def _has(self, traces: Traces) -> bool:
        recent, wanted = self._recent, Counter(traces.landings).items()
        return (
            any(self._contains[commit] or commit in recent.squashed for commit in traces.commits)
            or not recent.trees.isdisjoint(traces.trees)
            or (bool(wanted) and all(recent.landings[key] >= count for key, count in wanted))
        )

    def _look_up(self, commits: set[str]) -> None:
        lacking = new = commits - self._contains.keys()
        if new and self.commit:
            feed = "".join([*(f"{name}\n" for name in new), *(f"^{tip}\n" for tip in self._tips)])
            reply = self._git.attempt("rev-list", "--ignore-missing", "--stdin", feed=feed.encode())
            lacking = new if reply.status else set(reply.text.split())
        self._contains |= {commit: commit not in lacking for commit in new}

    @cached_property
    def _tips(self) -> list[str]:
        """The checked-out commit, and each session head whose whole tree was squashed into it."""
        squashed = self._recent.squashed.items()
        whole = [head for head, tree in squashed if self._objects.find(f"{head}^{{tree}}") == tree]
        return [self.commit, *whole] if self.commit else []

    @cached_property
    def _recent(self) -> _Recent:
        trees, squashed, landings = set(), {}, set()
        options = (f"-{_COMMITS_SEARCHED}", "-z", "--format=%T %B")
        listing = self._git.ask("log", *options, self.commit, "--") if self.commit else None
        for row in (listing or "").split("\0"):
            tree, _, message = row.partition(" ")
            trees.add(tree)
            if squash := Squash.of(message):
                squashed[squash.head] = tree
            landings.update(Trailers.all_in(message))
        return _Recent(trees, squashed, Counter((each.session, each.task) for each in landings))
