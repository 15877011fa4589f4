"""Finding out, for many sessions at once, whether the user's branch has all of their work."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from workbench.events.trailers import Squash, Trailers
from workbench.sessions.log.summaries import Traces
from workbench.workspace.repository import Repository

_COMMITS_SEARCHED = 1000


class Checkout:
    """The history of the commit that is checked out. It asks git each question only once."""

    def __init__(self, repository: Repository, commit: str | None) -> None:
        self._git, self.commit = repository.git, commit
        self._contains: dict[str, bool] = {}

    def has_all(self, sessions: Sequence[Traces]) -> list[bool]:
        """Return, for each session, whether this history has its work or a copy of that."""
        self._look_up({commit for traces in sessions for commit in traces.commits})
        return [self._has(traces) for traces in sessions]

    def _has(self, traces: Traces) -> bool:
        if not traces.commits or any(self._contains[commit] for commit in traces.commits):
            return True
        ids, landings = self._recent
        if not ids.isdisjoint((*traces.commits, *traces.trees)):
            return True
        return bool(traces.landings) and not Counter(traces.landings) - landings

    def _look_up(self, commits: set[str]) -> None:
        lacking = new = commits - self._contains.keys()
        if new and self.commit:
            feed = "\n".join([*new, f"^{self.commit}", ""]).encode()
            listing = self._git.attempt("rev-list", "--ignore-missing", "--stdin", feed=feed)
            lacking = new if listing.status else set(listing.text.split())
        self._contains |= {commit: commit not in lacking for commit in new}

    @cached_property
    def _recent(self) -> tuple[set[str], Counter[tuple[str, str]]]:
        """The trees of the latest commits with the heads that they squash, and their landings."""
        ids: set[str] = set()
        landings = set()
        options = (f"-{_COMMITS_SEARCHED}", "-z", "--format=%T %B")
        listing = self._git.ask("log", *options, self.commit, "--") if self.commit else None
        for row in (listing or "").split("\0"):
            tree, _, message = row.partition(" ")
            ids.add(tree)
            if squash := Squash.of(message):
                ids.add(squash.head)
            landings.update(Trailers.all_in(message))
        return ids, Counter((landing.session, landing.task) for landing in landings)
