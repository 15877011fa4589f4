"""Rebasing a task's work onto the head, and telling its agent what changed."""

from __future__ import annotations

from asyncio import to_thread
from collections.abc import Sequence

from workbench import events
from workbench.changes.merging import Fallback, FileConflict, merge_trees
from workbench.engine.handlers.sharing import describe_marked
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.events.intents import in_words
from workbench.events.resources import Resource
from workbench.events.roles import is_hosted
from workbench.sessions.scheduler.effects import Rebase
from workbench.sessions.state.runs import Candidate, TaskRun
from workbench.sessions.state.session import State
from workbench.text import listed
from workbench.workspace.objects import Objects
from workbench.workspace.secrets import Secrets

_MAX_DIFF = 20_000
_MAX_PATHS = 100


async def rebase(context: Context, effect: Rebase) -> Outcome:
    state, objects, secrets = context.state, context.objects, context.secrets
    task = state.run(effect.scope)
    (base, tree), head, head_tree = task.work, state.head, state.head_tree
    watched, fallback = _watched(state, task), _fallback(state, task)
    merged = await to_thread(merge_trees, objects, state.settings, base, head_tree, tree, fallback)
    await to_thread(context.pin.keep_tree, merged.tree)
    landed = await to_thread(_describe_landed, objects, secrets, base, head, watched)
    marked = [conflict for conflict in merged.conflicts if conflict.marked]
    displaced = [conflict for conflict in merged.conflicts if not conflict.marked]
    if task.task.chore and displaced:
        return [
            events.TaskFailed(reason=f"The change conflicts with the head, in {listed(displaced)}.")
        ]
    parts = [
        await to_thread(describe_marked, context, task, merged.tree, marked) if marked else "",
        await to_thread(_describe_displaced, objects, secrets, base, tree, displaced),
    ]
    conflicts = "\n\n".join(filter(None, parts))
    coder = task.agent if isinstance(task, Candidate) else state.repair_agent(task)
    # A coder that is working, or is already due for a repair, only needs a message.
    is_due = coder is not None and (task.agent == coder or bool(marked and task.rework_reason))
    rework_reason = conflicts if conflicts and not is_due else None
    retry = None if merged.conflicts else await _retry(context, task, head_tree)
    moved = events.TaskMoved(
        base=head,
        tree=merged.tree,
        displaced=tuple(conflict.path for conflict in merged.conflicts),
        rework_reason=rework_reason,
        retry=retry,
    )
    text = landed if rework_reason else f"{landed}\n\n{conflicts}".strip()
    # The rebase is recorded last, so a fork from between these events repeats it and its message.
    if retry:
        return [*([events.AgentTold(agent=task.agent, text=text)] if base != head else []), moved]
    return [*_notify_agent(state, task, task.agent or coder, text), moved]


async def _retry(context: Context, task: TaskRun, onto: str) -> str | None:
    """Return the tree with the change of a command that had to wait, if that still merges."""
    state, refused = context.state, task.unapplied
    if not (refused and refused.change and refused.agent and refused.succeeded is not None):
        return None
    is_declined = any(claim in task.declined for claim in refused.change.claims)
    if is_declined or is_hosted(state.model_name(state.agents[refused.agent])):
        return None
    tree = task.retry.tree if task.retry else refused.change.tree
    merged = await to_thread(merge_trees, context.objects, state.settings, task.work[0], onto, tree)
    if merged.conflicts:
        return None
    await to_thread(context.pin.keep_tree, merged.tree)
    return merged.tree


def _fallback(state: State, task: TaskRun) -> Fallback:
    """Return how to treat conflicts, which depends on whether an agent will see the result."""
    if state.runbook.repair_role and (task.task.chore or task.sharing.has_shared):
        return Fallback.MARKERS
    will_be_looked_at = task.agent or task.rework_reason or task.wanted
    return Fallback.LINES if will_be_looked_at or task.task.chore else Fallback.NONE


def _watched(state: State, task: TaskRun) -> list[Resource]:
    """Return the resources whose landed changes the task's agent is shown."""
    intent = state.plane.grants[task.id].intent
    wanted = task.unapplied.change.claims if task.unapplied and task.unapplied.change else ()
    return [*intent.reads, *(claim.resource for claim in (*intent.writes, *wanted))]


def _describe_landed(
    objects: Objects, secrets: Secrets, base: str, head: str, watched: Sequence[Resource]
) -> str:
    paths = [found.path for found in objects.differences(base, head)]
    if not paths:
        return "No other work has landed, so your files are as they were."
    relevant = [path for path in paths if any(Resource(path).overlaps(r) for r in watched)]
    text = (
        "Other work has landed, and your worktree has moved onto it. It changed "
        f"{listed(paths, 30)}."
    )
    if relevant:
        diff = secrets.clip(objects.patch(base, head, *relevant[:_MAX_PATHS]), _MAX_DIFF)
        text += f" This is what changed in the files that concern you:\n\n{diff}"
    return text


def _describe_displaced(
    objects: Objects, secrets: Secrets, base: str, tree: str, conflicts: Sequence[FileConflict]
) -> str:
    if not conflicts:
        return ""
    diff = objects.patch(base, tree, *(conflict.path for conflict in conflicts[:_MAX_PATHS]))
    return (
        f"Some of the task's changes did not merge: {listed(conflicts, 30)}. Those files are now "
        f"as on the head. Make these changes again:\n\n{secrets.clip(diff, _MAX_DIFF)}"
    )


def _notify_agent(state: State, task: TaskRun, name: str | None, text: str) -> list[events.Event]:
    """Deliver `text` as the result of the blocked call, or else as a message."""
    if name is None:
        return []
    refused = task.unapplied
    if not (refused and refused.agent == name and (pending := state.agents[name].pending)):
        return [events.AgentTold(agent=name, text=text)]
    claims, paths = (refused.change.claims, refused.change.paths) if refused.change else ((), ())
    declined = in_words(claim for claim in claims if claim in task.declined)
    advice = f"The user did not allow {declined}." if declined else "You can make it again now."
    parts = [f"This change was not applied. {refused.reason} {advice}", text]
    if refused.output is not None:
        parts[0] += f" All that the command changed is undone: {listed(paths, 30)}."
        parts.append(f"The command's output, from before that:\n\n{refused.output}")
    skipped = "Not run, because an earlier call in this reply was not applied."
    results = ["\n\n".join(filter(None, parts)), *[skipped] * (len(pending) - 1)]
    return [
        events.ToolFinished.of(name, call, result, ok=False)
        for call, result in zip(pending, results, strict=True)
    ]
