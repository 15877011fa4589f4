"""Merging a task onto the head, and committing the tree that passed."""

from __future__ import annotations

import textwrap
from asyncio import to_thread
from collections.abc import Sequence

from workbench import events
from workbench.changes.commit_message import recent_subjects, styled
from workbench.changes.existing_tests import old_tests_for
from workbench.changes.footprint import footprint
from workbench.changes.merging import marked_files, merge_trees
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome, Proposal
from workbench.events import TaskLanded
from workbench.events.resources import Resource
from workbench.events.trailers import Trailers
from workbench.regions.data import is_data
from workbench.regions.parse.grammars import is_prose
from workbench.sessions.scheduler.effects import Land, PrepareLanding
from workbench.sessions.scheduler.sharing import changed_by_both, shared_among
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State
from workbench.sessions.state.titles import contributions
from workbench.text import clip, listed, printable
from workbench.workspace.objects import SUBMODULE, Entry, Objects
from workbench.workspace.secrets import Secrets
from workbench.workspace.storage_rules import violation


async def prepare_landing(context: Context, effect: PrepareLanding) -> Outcome:
    """Merge a task onto the head or the task ahead, and propose the result for testing."""
    state, objects, settings = context.state, context.objects, context.state.settings
    task = state.run(effect.scope)
    (base, tree), head = task.work, state.head
    ahead = state.batch
    onto = ahead[-1].merged_tree if ahead else None
    target = onto or state.head_tree
    if marked := await to_thread(marked_files, objects, base, tree, task.sharing.marked):
        return [events.LandingRefused(reason=f"Conflict markers remain in {listed(marked)}.")]
    merged = await to_thread(merge_trees, objects, settings, base, target, tree)
    if merged.conflicts:
        reason = f"The task does not merge onto the head: {listed(merged.conflicts)}."
        resources = (resource for conflict in merged.conflicts for resource in conflict.resources)
        refused = events.LandingRefused(
            reason=reason, contested=shared_among(state, task, resources)
        )
        return [events.LandingDeferred() if onto else refused]
    trees = (target, merged.tree, *([chore.tree] if (chore := task.task.chore) else []))
    if broken := await to_thread(violation, context.repository, *trees):
        return [events.LandingDeferred() if onto else events.LandingRefused(reason=broken)]
    await to_thread(context.pin.keep_tree, merged.tree)
    change = await to_thread(footprint, objects, settings, base, tree)
    shares = change.claims if task.sharing.has_shared else ()
    old_tests = await to_thread(old_tests_for, objects, settings, task.task, target, merged.tree)
    if old_tests:
        await to_thread(context.pin.keep_tree, old_tests.tree)
    prepared = events.LandingPrepared(
        head=head,
        onto=onto,
        tree=merged.tree,
        claims=change.claims,
        combined=changed_by_both(state, base, shares, ahead),
        unreviewed=_for_review(
            state, task, changed_by_both(state, task.sharing.shown or base, shares, ahead)
        ),
        old_tests=old_tests,
        secrets=await to_thread(added_secrets, objects, context.secrets, target, merged.tree),
    )
    return Proposal(prepared, change.claims, change)


def added_secrets(objects: Objects, secrets: Secrets, before: str, after: str) -> tuple[str, ...]:
    """Return `NAME in PATH` for each known secret that a file gains between two trees."""

    def names(entry: Entry | None) -> set[str]:
        content = objects.read(entry.id) if entry and entry.mode != SUBMODULE else b""
        return set(secrets.names_in(content.decode(errors="replace")))

    return tuple(
        f"{name} in {path}"
        for path, old, new in objects.differences(before, after)
        if (found := names(new))
        for name in sorted(found - names(old))
    )


def _for_review(state: State, task: TaskRun, resources: Sequence[Resource]) -> tuple[Resource, ...]:
    """Return those of `resources` that are code, if the task has a coder that can review them."""
    coder = state.agents.get(state.repair_agent(task) or "")
    if not (coder and coder.briefed_at) or state.model_of(coder).is_scripted:
        return ()
    return tuple(r for r in resources if not (is_prose(r.path) or is_data(r.path)))


async def land(context: Context, effect: Land) -> Outcome:
    """Write and pin the commits of a batch. They are logged together, and then the branch moves."""
    state = context.state
    subjects = await to_thread(recent_subjects, context.repository, state.base)
    head, tree = state.head, state.head_tree
    results: list[events.Event] = []
    for landed in effect.tasks:
        task, commit = state.task_of(landed), None
        second = task.task.chore.parent if task.task.chore else None
        if landed.tree != tree or second:
            # A commit is stored before its event, so the gate cannot mask its message.
            message = context.secrets.mask(commit_message(state, landed, subjects))
            parents = [head, *filter(None, [second])]
            commit = await to_thread(context.objects.write_commit, landed.tree, parents, message)
            head, tree = commit, landed.tree
        results.append(landed.model_copy(update={"commit": commit}))
    if head != state.head:
        await to_thread(context.pin.keep_commit, head)
    return results


def commit_message(state: State, landed: TaskLanded, subjects: Sequence[str]) -> str:
    task = state.task_of(landed)
    paths = [claim.resource.path for claim in task.landing.claims] if task.landing else []
    about = contributions(state, task, task.landing_at(state.seq, state.session))[-1]
    repeats_title = about.description.strip().removesuffix(".") == about.title
    body = "" if repeats_title else _wrapped(about.description)
    trailers = Trailers(state.session, task.id, state.seq, state.hash, Trailers.testing_of(landed))
    paragraphs = (styled(about.title, subjects, paths), body, str(trailers))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _wrapped(text: str) -> str:
    lines = clip(printable(text).strip(), 4000).split("\n")
    wrapper = textwrap.TextWrapper(72, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, lines))
