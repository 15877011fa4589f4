"""Merging a task onto the head, and committing the tree that passed."""

from __future__ import annotations

import re
import textwrap
from asyncio import to_thread
from collections.abc import Sequence

from workbench import events
from workbench.changes.commit_message import recent_subjects, styled
from workbench.changes.existing_tests import old_tests_for
from workbench.changes.footprint import footprint
from workbench.changes.merging import merge_trees
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome, Proposal
from workbench.events import TaskLanded
from workbench.events.trailers import Trailers
from workbench.sessions.scheduler.effects import Land, PrepareLanding
from workbench.sessions.state.session import State
from workbench.text import clip, listed, printable
from workbench.workspace.objects import SUBMODULE, Entry, Objects
from workbench.workspace.secrets import Secrets
from workbench.workspace.storage_rules import violation

_CONFLICT_MARKER = re.compile(rb"^(?:<{7} session|>{7} incoming)\r?$", re.MULTILINE)


async def prepare_landing(context: Context, effect: PrepareLanding) -> Outcome:
    state, objects, settings = context.state, context.objects, context.state.settings
    task = state.run(effect.scope)
    (base, tree), head = task.work, state.head
    onto = state.batch[-1].merged_tree if state.batch else None
    target = onto or state.head_tree
    merged = await to_thread(merge_trees, objects, settings, base, target, tree)
    if merged.conflicts:
        reason = f"It does not merge onto the head: {listed(merged.conflicts)}."
        return [events.LandingDeferred() if onto else events.LandingRefused(reason=reason)]
    trees = (onto or state.head_tree, merged.tree, *([c.tree] if (c := task.task.chore) else []))
    if broken := await to_thread(violation, context.repository, *trees):
        return [events.LandingDeferred() if onto else events.LandingRefused(reason=broken)]
    await to_thread(context.pin.keep_tree, merged.tree)
    change = await to_thread(footprint, objects, settings, base, tree)
    if task.task.chore and (marked := await to_thread(_marked, objects, merged.tree, change.paths)):
        return [events.LandingRefused(reason=f"Conflict markers remain in {listed(marked)}.")]
    old_tests = await to_thread(old_tests_for, objects, settings, task.task, target, merged.tree)
    if old_tests:
        await to_thread(context.pin.keep_tree, old_tests.tree)
    prepared = events.LandingPrepared(
        head=head,
        onto=onto,
        tree=merged.tree,
        claims=change.claims,
        old_tests=old_tests,
        secrets=await to_thread(_added_secrets, objects, context.secrets, target, merged.tree),
    )
    return Proposal(prepared, change.claims, change)


def _added_secrets(objects: Objects, secrets: Secrets, before: str, after: str) -> tuple[str, ...]:
    def names(entry: Entry | None) -> set[str]:
        content = objects.read(entry.id) if entry and entry.mode != SUBMODULE else b""
        return set(secrets.names_in(content.decode(errors="replace")))

    return tuple(
        f"{name} in {path}"
        for path, old, new in objects.differences(before, after)
        if (found := names(new))
        for name in sorted(found - names(old))
    )


def _marked(objects: Objects, tree: str, paths: tuple[str, ...]) -> list[str]:
    return [path for path in paths if _CONFLICT_MARKER.search(objects.file(tree, path) or b"")]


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
    body = _wrapped(state.account_of(task) or task.task.instructions)
    trailers = Trailers(state.session, task.id, state.seq, state.hash, Trailers.testing_of(landed))
    paragraphs = (styled(task.task.title, subjects, paths), body, str(trailers))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _wrapped(text: str) -> str:
    lines = clip(printable(text).strip(), 4000).split("\n")
    wrapper = textwrap.TextWrapper(72, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, lines))
