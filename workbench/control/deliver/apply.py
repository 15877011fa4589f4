"""Bringing a session's work home. This is the one place that changes the user's checkout."""

from __future__ import annotations

import os
from dataclasses import dataclass

from workbench import events
from workbench.changes.commit_message import recent_subjects, styled
from workbench.changes.merging import Fallback, merge_trees
from workbench.errors import Failed
from workbench.events.trailers import Squash
from workbench.sessions.log.journal import Journal
from workbench.sessions.state.session import State
from workbench.text import listed, one_line
from workbench.workspace.git import GitError
from workbench.workspace.objects import Commit
from workbench.workspace.refs import Pin
from workbench.workspace.repository import UNCOMMITTED, Repository

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_COMMITS_SEARCHED = 1000
_FAST_FORWARD = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures")

_TRY_AGAIN = "Nothing was changed. Mend what git reports, then apply again."


@dataclass(frozen=True)
class Applied:
    paths: list[str]
    commit: str | None
    """None where nothing was committed."""
    warnings: list[str]


def apply(
    repository: Repository, journal: Journal, *, squash: bool = False, commit: bool = True
) -> Applied:
    """Either all of the session's head arrives, or nothing changes."""
    state, objects, mine = journal.state, repository.objects, repository.head()
    base = common_base(repository, state, mine)
    merged = merge_trees(objects, state.settings, base, mine, state.head_tree, Fallback.LINES)
    if merged.conflicts:
        raise Failed(
            "Your branch and the session conflict, so nothing was changed: "
            f"{listed(merged.conflicts)}.",
            f"`workbench sync {state.session}` and `resume` have a coder resolve that.",
        )
    paths = [found.path for found in objects.differences(mine, merged.tree)]
    if not paths:
        return Applied([], None, _unfinished(state))
    _refuse_to_overwrite(repository, state, mine, paths)
    writer = _Commits(repository, signed=commit and _signs(repository))
    if squash or not commit:
        message = _squash_message(repository, state)
        result = writer.make(merged.tree, [mine], message)
    else:
        result = writer.join(state, base, mine, merged.tree)
    Pin(repository, state.session).keep_commit(result)  # a concurrent `git gc` could prune it
    try:
        repository.git.run(
            "merge",
            *_FAST_FORWARD,
            "--no-squash" if commit else "--squash",
            result,
            env=objects.identity,
        )
    except GitError as error:
        raise Failed(f"git would not update your checkout: {error.said}", _TRY_AGAIN) from error
    if commit:
        journal.append(events.SessionApplied(head=state.head, commit=result))
    else:
        repository.git_path("SQUASH_MSG").write_text(message, "utf-8", errors="replace")
    return Applied(paths, result if commit else None, _warnings(state, merged.tree))


def common_base(repository: Repository, state: State, mine: str) -> str:
    """The latest commit of the session's whose work `mine` has, even if only squashed or signed."""
    if base := repository.git.ask(
        "merge-base", state.head, mine, *_copies(repository, state, mine)
    ):
        return base
    raise Failed(
        "Your branch shares no history with the session.", "Check out the one it started from."
    )


def _copies(repository: Repository, state: State, mine: str) -> dict[str, str]:
    """For each head of the session whose work is in `mine`, the commit that brought it.

    One that the user made, as after --no-commit, is known by its trailer or else by its tree.
    """
    form = "--format=%H %T %(trailers:key=Workbench-Squash,valueonly,separator=%x20)"
    rows = repository.git.run("log", f"-{_COMMITS_SEARCHED}", form, mine, "--not", state.head, "--")
    landed = list(state.plane.heads)[1:]
    by_tree = {repository.objects.commit(head).tree: head for head in landed}
    copies = {}
    for commit, tree, *trailer in map(str.split, rows.text.splitlines()):
        if head := next((word for word in trailer if word in landed), by_tree.get(tree)):
            copies[head] = commit
    return copies | {a.head: a.commit for a in state.applied if repository.contains(mine, a.commit)}


def _refuse_to_overwrite(repository: Repository, state: State, mine: str, paths: list[str]) -> None:
    if any(repository.git_path(name).exists() for name in _UNFINISHED):
        raise Failed(
            "A merge, rebase or revert is under way in your checkout.", "Finish or abort it first."
        )
    uncommitted = set(repository.uncommitted())
    in_the_way = [
        path
        for path in paths
        if path in uncommitted
        or (not repository.objects.entry(mine, path) and os.path.lexists(repository.root / path))
    ]
    if in_the_way:
        has_them = repository.objects.commit(state.base).message.strip() == UNCOMMITTED
        raise Failed(
            f"You have uncommitted work in {listed(in_the_way)}, so nothing was changed.",
            "The session has it as it was at the start: `git stash -u`, then apply again."
            if has_them
            else "Commit or stash it, then apply again.",
        )


@dataclass(frozen=True)
class _Commits:
    repository: Repository
    signed: bool

    def make(self, tree: str, parents: list[str], message: str) -> str:
        try:
            return self.repository.objects.write_commit(tree, parents, message, signed=self.signed)
        except GitError as error:
            raise Failed(f"Could not make the commit: {error.said}", _TRY_AGAIN) from error

    def join(self, state: State, base: str, mine: str, tree: str) -> str:
        """A commit that has the session's own commits, and `mine`, in its history."""
        repository = self.repository
        copies = {
            original: copy
            for original, copy in _copies(repository, state, mine).items()
            if not repository.contains(mine, original)
        }
        head = state.head
        if self.signed or base in copies:
            rewritten = {base: copies[base]} if base in copies else {}
            new = repository.git.run(
                "rev-list", "--reverse", "--topo-order", head, "--not", base, mine
            )
            for name in new.text.split():
                old = repository.objects.commit(name)
                parents = [rewritten.get(parent, parent) for parent in old.parents]
                rewritten[name] = self.make(
                    self._rebased(state, old, parents), parents, old.message
                )
            head = rewritten[head]
        if repository.contains(head, mine):
            return head
        return self.make(tree, [mine, head], f"Merge session {state.session}: {_subject(state)}\n")

    def _rebased(self, state: State, old: Commit, parents: list[str]) -> str:
        """`old`'s change on its new first parent, which may have more in it than the old one."""
        objects = self.repository.objects
        merged = merge_trees(
            objects, state.settings, old.parents[0], parents[0], old.tree, Fallback.LINES
        )
        if merged.conflicts:
            raise Failed(
                f"These do not merge commit by commit: {listed(merged.conflicts)}.", "Use --squash."
            )
        return merged.tree


def _signs(repository: Repository) -> bool:
    return repository.git.ask("config", "--type=bool", "commit.gpgsign") == "true"


def _subject(state: State) -> str:
    landed = state.landed_work or list(state.tasks.values())
    if len(landed) == 1 or not state.goals:
        return landed[0].task.title if landed else state.session
    return one_line(state.goals[0].text.strip().partition("\n")[0], 72)


def _squash_message(repository: Repository, state: State) -> str:
    landed = state.landed_work
    subject = styled(_subject(state), recent_subjects(repository, state.base))
    body = "\n".join(f"- {one_line(task.task.title)}" for task in landed) if len(landed) > 1 else ""
    return "\n\n".join(filter(None, [subject, body, f"{Squash(state.session, state.head)}\n"]))


def _warnings(state: State, tree: str) -> list[str]:
    warnings = []
    if tree != state.head_tree:
        warnings.append(
            "Your branch had moved, so the result is a tree that nobody has tested. "
            "Run your tests, or next time `workbench sync` first."
        )
    if untested := [task.id for task in state.landed_work if not task.tested]:
        warnings.append(f"These landed not tested: {listed(untested)}.")
    return warnings + _unfinished(state)


def _unfinished(state: State) -> list[str]:
    if not (state.live or state.open_goals):
        return []
    return [
        f"The session is not finished: `workbench show {state.session}` says where it stands. "
        "Apply it again when more has landed."
    ]
