"""Creating a session by forking one session or merging two."""

from __future__ import annotations

from typing import Literal

from workbench import events
from workbench.changes.merging import merge_preferring, merge_trees
from workbench.config.options import RunFlags
from workbench.config.resolve import revised_settings
from workbench.control.chores import chore_added
from workbench.control.start import new_id
from workbench.control.store import ProjectStore
from workbench.errors import Contested, Failed, WorkbenchError
from workbench.events.plans import Chore
from workbench.sessions.log.journal import Journal
from workbench.sessions.state.titles import merged_sessions
from workbench.workspace.refs import Pin, branch_for, move_branch


def fork(project: ProjectStore, name: str, at: int, flags: RunFlags) -> Journal:
    """Create a paused session that shares events 1 to `at` with its parent, without copying."""
    repository = project.repository
    parent, state = project.find(name), project.state(name, at)
    while state.promised_tree:  # a fork inside a batch would have an untested head
        at += 1
        state = project.state(parent, at)
    settings = revised_settings(repository, state.settings, state.runbook, flags)
    session = new_id()
    branch = branch_for(repository, session)
    Pin(repository, session).inherit(parent)
    forked = events.SessionForked(session=session, branch=branch, parent=parent)
    changed = [events.SettingsChanged(settings=settings)] if settings != state.settings else []
    journal = Journal.fork(project.store, parent, state, session, forked, *changed)
    if branch:
        move_branch(repository, branch, state.head, ())
    return journal


def merge(
    project: ProjectStore,
    first: str,
    second: str,
    *,
    resolve: bool = False,
    keep: Literal["ours", "theirs"] | None = None,
) -> Journal:
    """Create a session at the head of `first`, with the work of `second` queued to land."""
    if keep not in (None, "ours", "theirs") or (keep and resolve):
        raise WorkbenchError(
            "A merge can keep 'ours', keep 'theirs', or have a coder resolve it.", "Choose one."
        )
    repository, ours, theirs = project.repository, project.state(first), project.state(second)
    if ours.session == theirs.session:
        raise WorkbenchError(
            "Both ids name the same session.", "Choose another from `workbench sessions`."
        )
    if not (base := repository.merge_base(ours.head, theirs.head)):
        raise Failed(
            "The two sessions share no history.",
            "Merge sessions that started from the same branch.",
        )
    merged = merge_trees(repository.objects, ours.settings, base, ours.head_tree, theirs.head_tree)
    if merged.conflicts and not (keep or (resolve and ours.runbook.repair_role)):
        contested = "".join(f"\n  {conflict}" for conflict in merged.conflicts)
        raise Contested(
            f"These are contested between the two sessions:{contested}",
            "The runbook has no agent that could resolve them. Merge the two branches with git."
            if resolve
            else "Use --resolve to have a coder resolve them, or --keep to take one side of each.",
        )
    session = new_id()
    pin = Pin(repository, session)
    for state in (ours, theirs):
        pin.keep_commit(state.head)
    started = events.SessionStarted(
        session=session,
        branch=branch_for(repository, session),
        base=theirs.base if repository.contains(theirs.base, ours.base) else ours.base,
        head=ours.head,
        head_tree=ours.head_tree,
        parents=(ours.session, theirs.session),
        onto=ours.onto,
        settings=ours.settings.model_copy(update={"breakpoints": ()}),
        runbook=ours.runbook_copy,
        flags=tuple(dict.fromkeys([*ours.flags, *theirs.flags])),
        notes=tuple(dict.fromkeys([*ours.notes, *theirs.notes])),
        merged=tuple(dict.fromkeys([*merged_sessions(ours), *merged_sessions(theirs)])),
    )
    parent = None if base == theirs.head else theirs.head  # ours may contain their head already
    chore = Chore(kind="merge", base=base, tree=theirs.head_tree, parent=parent)
    if keep and merged.conflicts:
        kept, other = (ours, theirs) if keep == "ours" else (theirs, ours)
        tree = merge_preferring(
            repository.objects, ours.settings, base, kept.head_tree, other.head_tree
        )
        pin.keep_tree(tree)
        chore = chore.model_copy(update={"base": ours.head, "tree": tree, "keeps": keep})
    added = chore_added(repository, None, "merge", f"Merge session {theirs.session}", chore)
    return Journal.begin(project.store, session, started, added)
