"""New sessions from old ones."""

from __future__ import annotations

from workbench import events
from workbench.changes.merging import merge_trees
from workbench.config.resolve import Flags, revised_settings
from workbench.control.chores import chore_added
from workbench.control.project import Project
from workbench.control.start import new_id
from workbench.errors import Failed, WorkbenchError
from workbench.events.plans import Chore
from workbench.sessions.log.journal import Journal
from workbench.workspace.refs import Pin, branch_for, move_branch


def fork(project: Project, name: str, at: int, flags: Flags) -> Journal:
    """A paused session that shares events 1 to `at`. It points at them, and copies nothing."""
    repository = project.repository
    parent, state = project.find(name), project.state(name, at)
    while state.promised_tree:  # a batch lands whole, or the head would be a tree not tested
        at += 1
        state = project.state(parent, at)
    settings = revised_settings(state.settings, state.runbook, flags)
    session = new_id()
    branch = branch_for(repository, session)
    Pin(repository, session).inherit(parent)
    with project.store.writing():
        project.store.add_session(session, parent, at)
        journal = Journal(project.store, session, known=state)
        journal.append(events.SessionForked(session=session, branch=branch, parent=parent))
        if settings != state.settings:
            journal.append(events.SettingsChanged(settings=settings))
    if branch:
        move_branch(repository, branch, state.head, ())
    return journal


def merge(project: Project, first: str, second: str) -> Journal:
    """A session that starts at the first's head, with the second's landed work queued to land."""
    repository, ours, theirs = project.repository, project.state(first), project.state(second)
    if ours.session == theirs.session:
        raise WorkbenchError(
            "Those are the same session.", "`workbench sessions` lists the others."
        )
    if not (base := repository.merge_base(ours.head, theirs.head)):
        raise Failed("The two sessions share no history.", "Start them from one branch.")
    merged = merge_trees(repository.objects, ours.settings, base, ours.head_tree, theirs.head_tree)
    if merged.conflicts:
        contested = "".join(f"\n  {conflict}" for conflict in merged.conflicts)
        raise Failed(
            f"These are contested between the two sessions:{contested}",
            f"`workbench sync {ours.session} --onto {theirs.head[:12]}` has a coder resolve them.",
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
    )
    parent = None if base == theirs.head else theirs.head  # ours may have all of theirs already
    chore = Chore(kind="merge", base=base, tree=theirs.head_tree, parent=parent)
    added = chore_added(repository, None, "merge", f"Merge session {theirs.session}", chore)
    return Journal.begin(project.store, session, started, added)
