"""Applying a session's work to the user's branch. Nothing else changes their checkout."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from workbench import events
from workbench.changes.commit_message import recent_subjects, styled
from workbench.changes.renames import merge_with_renames
from workbench.control.deliver.provenance import Provenance
from workbench.errors import Failed
from workbench.events.trailers import Squash
from workbench.sessions.log.journal import Journal
from workbench.sessions.narration import describe_note
from workbench.sessions.state.session import State
from workbench.sessions.state.titles import contributions, session_title
from workbench.sessions.state.wording import describe_flag
from workbench.text import counted, listed, one_line
from workbench.workspace.git import GitError
from workbench.workspace.refs import Pin
from workbench.workspace.repository import UNCOMMITTED, Repository
from workbench.workspace.storage_rules import violation

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_FAST_FORWARD = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures")

_TRY_AGAIN = "Nothing was changed. Fix what git reports, then apply again."
_CHECK_OUT = "Check out the branch that the session started from."


@dataclass(frozen=True)
class Applied:
    paths: list[str]
    commit: str | None
    """The branch's new commit, or None if nothing was committed."""
    warnings: list[str]
    notes: list[str] = field(default_factory=list)
    """The caveats that agents left for the user, each with its author."""


def apply(
    repository: Repository, journal: Journal, *, squash: bool = False, commit: bool = True
) -> Applied:
    """Apply all of the session's own changes that the user's branch lacks, or change nothing."""
    state, objects, mine = journal.state, repository.objects, repository.head()
    if not repository.merge_base(state.head, mine) and state.onto != repository.current_branch():
        raise Failed("Your branch shares no history with the session.", _CHECK_OUT)
    provenance = Provenance(repository, journal.store, state, mine)
    tree = _merged_tree(repository, state, provenance, mine)
    paths = [found.path for found in objects.differences(mine, tree)]
    warnings = _history_warnings(repository, state, provenance)
    if not paths:
        return Applied([], None, warnings + _unfinished(state, "Apply"))
    _refuse_violations(repository, state, mine, tree)
    _refuse_to_overwrite(repository, state, mine, paths)
    writer = _Commits(repository, state, signed=commit and signs_commits(repository))
    message, result = squash_message(repository, state), None
    if commit and not squash:
        if provenance.can_merge:
            result = writer.merge(mine, tree)
        elif not (result := writer.rebase(provenance.pending, mine, tree)):
            warnings.append("The session's commits do not apply one by one, so they are squashed.")
    result = result or writer.make(tree, [mine], message)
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
        raise Failed(f"git could not update your checkout: {error.message}", _TRY_AGAIN) from error
    if commit:
        journal.append(events.SessionApplied(head=state.head, commit=result))
    else:
        repository.git_path("SQUASH_MSG").write_text(message, "utf-8", errors="replace")
    notes = [describe_note(note) for note in state.notes]
    return Applied(paths, result if commit else None, warnings + _warnings(state, tree), notes)


def _merged_tree(repository: Repository, state: State, provenance: Provenance, mine: str) -> str:
    if provenance.is_inseparable:
        raise Failed(
            "Part of the session's work was applied to another branch, which the session then "
            "synced with. Your branch lacks that part, so nothing was changed.",
            "Apply the session on a branch that has the earlier work.",
        )
    merged = merge_with_renames(
        repository.objects, state.settings, provenance.base, mine, state.head_tree
    )
    if merged.conflicts:
        raise Failed(
            "Your branch and the session conflict, so nothing was changed: "
            f"{listed(merged.conflicts)}.",
            _CHECK_OUT
            if provenance.left_out and state.onto != repository.current_branch()
            else f"To have a coder resolve this, run `workbench sync {state.session}` and then "
            "`resume`.",
        )
    return merged.tree


def _refuse_violations(repository: Repository, state: State, mine: str, tree: str) -> None:
    """Raise if the result breaks git's rules, as when the user has added attributes since."""
    chores = (task.task.chore for task in state.tasks.values() if task.commits)
    # The user's git stored these, with its filters, so their contents are accepted as they are.
    committed = [next(iter(state.plane.heads)), *(c.parent for c in chores if c and c.parent)]
    if reason := violation(repository, mine, tree, *committed):
        raise Failed(
            f"The result would break git's rules, so nothing was changed. {reason}",
            f"Fix it in your branch, or request a fix with `workbench run --in {state.session}`.",
        )


def _refuse_to_overwrite(repository: Repository, state: State, mine: str, paths: list[str]) -> None:
    if any(repository.git_path(name).exists() for name in _UNFINISHED):
        raise Failed(
            "A merge, rebase or revert is in progress in your checkout.",
            "Finish or abort it first.",
        )
    uncommitted = set(repository.uncommitted())
    nested = tuple(path for path in uncommitted if path.endswith("/"))  # untracked repositories
    in_the_way = [
        path
        for path in paths
        if path in uncommitted
        or path.startswith(nested)
        or (not repository.objects.entry(mine, path) and os.path.lexists(repository.root / path))
    ]
    if in_the_way:
        has_them = repository.objects.commit(state.base).message.strip() == UNCOMMITTED
        raise Failed(
            f"You have uncommitted work in {listed(in_the_way)}, so nothing was changed.",
            "The session includes that work as it was when the session started. Run `git stash "
            "-u`, then apply again."
            if has_them
            else "Commit or stash it, then apply again.",
        )


@dataclass(frozen=True)
class _Commits:
    repository: Repository
    state: State
    signed: bool

    def make(self, tree: str, parents: list[str], message: str) -> str:
        try:
            return self.repository.objects.write_commit(tree, parents, message, signed=self.signed)
        except GitError as error:
            raise Failed(f"Could not make the commit: {error.message}", _TRY_AGAIN) from error

    def merge(self, mine: str, tree: str) -> str:
        """Return a commit of `tree` that has both `mine` and the session's commits as ancestors."""
        state = self.state
        head = self._signed_copy(mine) if self.signed else state.head
        if self.repository.contains(head, mine) and tree == state.head_tree:
            return head
        return self.make(tree, [mine, head], f"Merge session {state.session}: {_subject(state)}\n")

    def rebase(self, commits: list[str], onto: str, tree: str) -> str | None:
        """Copy `commits` on top of `onto`. Return the last copy, or None unless it holds `tree`."""
        objects, settings = self.repository.objects, self.state.settings
        steps, current = [], objects.commit(onto).tree
        for old in map(objects.commit, commits):
            parent = old.parents[0]
            merged = merge_with_renames(objects, settings, parent, current, old.tree)
            if merged.conflicts or violation(self.repository, current, merged.tree, tree):
                return None
            if merged.tree != current:
                steps.append((current := merged.tree, old.message))
        if current != tree:
            return None
        for step, message in steps:
            onto = self.make(step, [onto], message)
        return onto

    def _signed_copy(self, mine: str) -> str:
        """Sign each of the session's commits that `mine` lacks, and return the new head."""
        repository, head = self.repository, self.state.head
        new = repository.git.run("rev-list", "--reverse", "--topo-order", head, "--not", mine)
        copies: dict[str, str] = {}
        for name in new.text.split():
            old = repository.objects.commit(name)
            parents = [copies.get(parent, parent) for parent in old.parents]
            copies[name] = self.make(old.tree, parents, old.message)
        return copies[head]


def signs_commits(repository: Repository) -> bool:
    return repository.git.ask("config", "--type=bool", "commit.gpgsign") == "true"


def _titles(state: State) -> list[str]:
    """Return the title of each task that has landed, here or in a session that this one merges."""
    merged = (each.title for session in state.merged for each in session.work)
    own = (contributions(state, task)[0].title for task in state.landed_work)
    return [*dict.fromkeys(merged), *own]


def _subject(state: State) -> str:
    return titles[0] if len(titles := _titles(state)) == 1 else session_title(state)


def squash_message(
    repository: Repository, state: State, subject: str | None = None, body: str | None = None
) -> str:
    """Return the message of one commit with all of the work. The user may give either part."""
    subject = subject or styled(_subject(state), recent_subjects(repository, state.base))
    if body is None:
        titles = _titles(state)
        body = "\n".join(f"- {one_line(title)}" for title in titles) if len(titles) > 1 else ""
    paragraphs = (subject.strip(), body.strip(), f"{Squash(state.session, state.head)}\n")
    return "\n\n".join(filter(None, paragraphs))


def _history_warnings(repository: Repository, state: State, provenance: Provenance) -> list[str]:
    warnings = []
    if left_out := provenance.left_out:
        place = f" on {state.onto}" if state.onto else ""
        messages = (repository.objects.commit(name).message for name in left_out[:3])
        subjects = listed(repr(one_line(message.partition("\n")[0], 60)) for message in messages)
        warnings.append(
            f"The session was started{place} from {counted(len(left_out), 'commit')} that your "
            f"branch does not have, such as {subjects}. Only its own changes are applied."
        )
    if provenance.rewritten:
        warnings.append(
            "You have amended or rebased work that was applied earlier. It is not applied again."
        )
    return warnings


def _warnings(state: State, tree: str) -> list[str]:
    warnings = []
    if tree != state.head_tree:
        warnings.append(
            "Your branch had moved, so the merged result has not been tested. "
            "Run your tests now. Next time, run `workbench sync` first."
        )
    return warnings + caveats(state, "Apply")


def caveats(state: State, verb: str) -> list[str]:
    """Return the warnings to show when the work is delivered. `verb` is "Apply" or "Push"."""
    warnings = []
    if untested := [task.id for task in state.landed_work if not task.tested]:
        warnings.append(f"These tasks landed as 'not tested': {listed(untested)}.")
    return [*warnings, *map(describe_flag, state.flags), *_unfinished(state, verb)]


def _unfinished(state: State, verb: str) -> list[str]:
    if not (state.live or state.open_goals):
        return []
    return [
        f"The session is not finished: `workbench show {state.session}` shows its state. "
        f"{verb} it again when more has landed."
    ]
