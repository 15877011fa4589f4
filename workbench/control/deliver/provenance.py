"""Telling a session's own changes from the user's commits that it was built on.

A session's history has two kinds of commit. The user's are those that it started from, and those
that a plain `sync` took from the same branch. All others are the session's own: its tasks, the
`--include-uncommitted` commit, and what `sync --onto` or `merge` brought in. The user may have
rewritten either kind since, so git's merge base alone does not say what is left to deliver.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from workbench import events
from workbench.changes.merging import Fallback, merge_trees
from workbench.errors import Failed
from workbench.events.trailers import Squash, Trailers
from workbench.sessions.log.journal import Journal, state_at
from workbench.sessions.log.store import Store
from workbench.sessions.state.session import State
from workbench.text import listed
from workbench.workspace.repository import UNCOMMITTED, Repository

CHECKOUT_SYNC = "Merge your checkout"
"""The title of a plain sync when the branch that the session started from no longer exists."""

_COMMITS_SEARCHED = 1000
_APPENDING = ("commit:", "commit (merge):", "merge ", "cherry-pick", "revert")
_DISCARDING = ("reset:", "branch:", "checkout:")
"""The prefixes of reflog entries that only add to a branch, and of those that repoint it."""


def follows_user(state: State, title: str) -> bool:
    """Return whether the sync with this title takes the user's own branch, and not another."""
    return title in (f"Merge {state.onto or 'HEAD'}", CHECKOUT_SYNC)


def starting_commit(repository: Repository, state: State) -> str:
    """Return the latest of the user's own commits that the session's work is based on."""
    base = repository.objects.commit(state.base)
    return base.parents[0] if base.message.strip() == UNCOMMITTED else state.base


@dataclass
class _Lineage:
    """What the logs say about the user's commits, and about earlier runs of `apply`."""

    current: list[str]
    """The tips of the user's commits whose content is in the session's head."""
    replaced: list[str] = field(default_factory=list)
    """Earlier tips. They remain in the session's history, but a sync has replaced their content."""
    applied: list[events.SessionApplied] = field(default_factory=list)

    @property
    def tips(self) -> list[str]:
        return [*self.current, *self.replaced]


class _Logged(NamedTuple):
    id: str
    tree: str
    message: str


class Provenance:
    """How the head of a session relates to the commit `mine`, which is to receive its work."""

    def __init__(self, repository: Repository, store: Store, state: State, mine: str) -> None:
        self._repository, self._state, self._mine = repository, state, mine
        self._lineage = _lineage(repository, store, state, state.head)

    @cached_property
    def base(self) -> str:
        """A commit with all of the head's content that `mine` already has or must not be given."""
        # Once a sync has merged a copy into the session, the copy replaces the original as a base.
        delivered = [original for original in self._copies if not self._is_copy_synced(original)]
        bases = self._merge_bases(self._state.head, self._mine, *self._lineage.current, *delivered)
        return self._combined([base for base in bases if not self._is_replaced(base)])

    @property
    def shared_base(self) -> str:
        """The latest commit whose work both have, even if `mine` has it squashed or signed."""
        if bases := self._merge_bases(self._state.head, self._mine, *self._copies):
            return bases[0]
        raise Failed(
            "That commit shares no history with the session.", "Name a branch of this project."
        )

    @cached_property
    def left_out(self) -> list[str]:
        """The user's commits whose content is in the head, and which `mine` does not have."""
        return self._commits(*self._lineage.current, "--not", self._mine, *self._copies)

    @property
    def users_tips(self) -> list[str]:
        """The tips of the user's commits in the session's history."""
        return self._lineage.tips

    @property
    def taken_out(self) -> list[str]:
        """The user's commits in the session's history whose content a sync has taken out."""
        return self._commits(*self._lineage.replaced, "--not", *self._lineage.current)

    @property
    def restored(self) -> list[str]:
        """The user's commits that a sync took out of the head, and which `mine` has again."""
        current, taken_out = self._lineage.current, set(self.taken_out)
        return [name for name in self._commits(self._mine, "--not", *current) if name in taken_out]

    @property
    def can_merge(self) -> bool:
        """Whether the head can join the history of `mine` with no foreign or repeated commit."""
        unwanted = (*self._lineage.tips, *self._copies)
        return all(self._repository.contains(self._mine, commit) for commit in unwanted)

    @property
    def pending(self) -> list[str]:
        """The session's own commits that `mine` lacks, oldest first."""
        return self._own_after(*self._copies)

    @property
    def is_inseparable(self) -> bool:
        """Whether work that `mine` lacks came back into the session among the user's commits."""
        contains, present = self._repository.contains, (self._mine, *self._copies)
        return any(
            any(contains(tip, applied.commit) for tip in self._lineage.current)
            and not contains(self._mine, applied.commit)
            and not any(contains(commit, applied.head) for commit in present)
            for applied in self._lineage.applied
        )

    @cached_property
    def rewritten(self) -> dict[str, str]:
        """Map each applied head that the user has since amended or rebased to its successor."""
        found = {
            applied.head: self._successor(applied.commit)
            for applied in self._lineage.applied
            if not self._repository.contains(self._mine, applied.commit)
        }
        return {head: commit for head, commit in found.items() if commit}

    @cached_property
    def _copies(self) -> dict[str, str]:
        """Map each commit of the session whose work is in `mine` to the commit that brought it.

        A commit counts only if the work of its ancestors is there too.
        """
        repository, head = self._repository, self._state.head
        own = self._log(head, "--not", *self._lineage.tips)
        theirs = self._log(f"-{_COMMITS_SEARCHED}", self._mine, "--not", head)
        by_tree = {commit.tree: commit.id for commit in reversed(own)}
        found = {}
        for commit in theirs:
            if squash := Squash.of(commit.message):
                found[squash.head] = commit.id
            if commit.tree in by_tree:
                found[by_tree[commit.tree]] = commit.id
        for applied in self._lineage.applied:
            if repository.contains(self._mine, applied.commit):
                found[applied.head] = applied.commit
        # What was delivered may be the head of a fork, which shares only its start with ours.
        shared = {repository.merge_base(head, h): c for h, c in (found | self.rewritten).items()}
        ours = {commit.id for commit in own}.union(self._state.plane.heads) - {*self._lineage.tips}
        copies = {commit: copy for commit, copy in shared.items() if commit and commit in ours}
        for name in self._own_after(*copies):
            trailers = Trailers.of(repository.objects.commit(name).message)
            picked = (
                commit.id for commit in theirs if trailers and trailers.hash in commit.message
            )
            if not (copy := next(picked, None)):
                break
            copies[name] = copy
        return copies

    def _own_after(self, *delivered: str) -> list[str]:
        objects, tips = self._repository.objects, self._lineage.tips
        known = (self._mine, *tips, *delivered)
        chain = self._commits("--first-parent", "--reverse", self._state.head, "--not", *known)
        return [name for name in chain if set(tips).isdisjoint(objects.commit(name).parents[1:])]

    def _successor(self, commit: str) -> str | None:
        """Return what amending or rebasing the current branch made of `commit`, by the reflog."""
        repository = self._repository
        branch = repository.current_branch()
        ref = f"refs/heads/{branch}" if branch else "HEAD"
        reflog = repository.git.ask("log", "--walk-reflogs", "--format=%H %gs", ref, "--") or ""
        entries = [row.partition(" ")[::2] for row in reflog.split("\n")]
        tips = [tip for tip, _ in entries]
        if commit not in tips:
            return None
        for tip, action in reversed(entries[: tips.index(commit)]):
            if not action.startswith(_APPENDING) and not repository.contains(tip, commit):
                if action.startswith(_DISCARDING):
                    return None
                commit = tip
        return commit if repository.contains(self._mine, commit) else None

    def _is_copy_synced(self, original: str) -> bool:
        contains, lineage = self._repository.contains, self._lineage
        copies = [
            self._copies[original],
            *(a.commit for a in lineage.applied if a.head == original),
        ]
        later = (tip for tip in lineage.current if not contains(original, tip))
        return any(contains(tip, copy) for tip in later for copy in copies)

    def _is_replaced(self, commit: str) -> bool:
        contains, lineage = self._repository.contains, self._lineage
        was_there = any(contains(tip, commit) for tip in lineage.replaced)
        return was_there and commit not in lineage.current

    def _combined(self, bases: list[str]) -> str:
        """Return a commit that merges `bases`, as git does when there are several merge bases."""
        objects, (result, *others) = self._repository.objects, bases or self._lineage.current
        for other in others:
            fork = self._repository.merge_base(result, other) or objects.write(b"", "tree")
            ours, theirs = (objects.commit(name).tree for name in (result, other))
            merged = merge_trees(objects, self._state.settings, fork, ours, theirs, Fallback.LINES)
            if not merged.conflicts:
                result = objects.write_commit(merged.tree, [result, other], "Merge the bases\n")
            elif self.left_out:
                raise Failed(
                    "The session's own changes cannot be told apart from commits that your branch "
                    f"does not have, so nothing was changed: {listed(merged.conflicts)}.",
                    "Check out the branch that the session started from.",
                )
        return result

    def _merge_bases(self, *commits: str) -> list[str]:
        return (self._repository.git.ask("merge-base", "--all", *commits) or "").split()

    def _commits(self, *revisions: str) -> list[str]:
        return self._repository.git.run("rev-list", *revisions, "--").text.split()

    def _log(self, *revisions: str) -> list[_Logged]:
        rows = self._repository.git.names("log", "-z", "--format=%H %T %B", *revisions, "--")
        return [_Logged(*row.split(" ", 2)) for row in rows]


def _lineage(repository: Repository, store: Store, state: State, head: str) -> _Lineage:
    """Return the lineage of a session, as far as its work is in the commit `head`."""
    lineage = _starting_lineage(repository, store, state.session, head)
    lineage.applied += state.applied
    order = state.plane.heads
    chores = [task for task in state.tasks.values() if task.task.chore and task.commits]
    for task in sorted(chores, key=lambda task: order[task.commits[0]]):
        chore = task.task.chore
        if not (chore and chore.parent and follows_user(state, task.task.title)):
            continue
        if repository.contains(head, task.commits[0]):
            replaced = [
                tip
                for tip in lineage.current
                if any(repository.contains(commit, tip) for commit in (chore.base, chore.parent))
            ]
            lineage.replaced += replaced
            lineage.current = [*(t for t in lineage.current if t not in replaced), chore.parent]
    return lineage


def _starting_lineage(repository: Repository, store: Store, session: str, head: str) -> _Lineage:
    """Return the lineage at a session's first event. A merge inherits those of its two parents."""
    start = state_at(store, session, 1)
    if not (start.parents and set(start.parents) <= set(store.sessions())):
        return _Lineage([starting_commit(repository, start)])
    ours, theirs = (Journal(store, parent).state for parent in start.parents)
    lineage = _lineage(repository, store, ours, head)
    other = _lineage(repository, store, theirs, head)
    lineage.applied += other.applied
    if theirs.onto == ours.onto:
        lineage.current += [tip for tip in other.current if repository.contains(head, tip)]
        lineage.replaced += other.replaced
    return lineage
