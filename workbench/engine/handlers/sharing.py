"""Showing a coder what other tasks have done to the regions that its task shares."""

from __future__ import annotations

from asyncio import to_thread
from collections.abc import Iterable, Sequence

from workbench import events
from workbench.changes.excerpts import conflict_excerpts, region_diff
from workbench.changes.merging import FileConflict
from workbench.engine.handlers.prompt import leftover_results
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.events.intents import Claim, in_words
from workbench.events.resources import Resource
from workbench.runbooks.model import TESTS, Work
from workbench.sessions.scheduler.effects import ShowSharedChanges, StartReview
from workbench.sessions.scheduler.sharing import unshown_changes
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State
from workbench.text import listed, one_line

_MAX_TEXT = 24_000
_MAX_TASKS = 10


async def show_shared_changes(context: Context, effect: ShowSharedChanges) -> Outcome:
    state, task = context.state, context.state.run(effect.scope)
    changes = unshown_changes(state, task)
    since, head = task.sharing.shown or task.work[0], state.head
    diffs = await to_thread(_diffs, context, since, head, [change.resource for change in changes])
    text = (
        f"{_task_names(state, (change.holder for change in changes))} landed a change to what you "
        "share. It is not in your files, and will be merged with yours when you land. Make sure "
        f"that your change fits with it.\n\n{diffs}"
    )
    return [events.AgentTold(agent=effect.agent, text=text, head=head)]


async def start_review(context: Context, effect: StartReview) -> Outcome:
    """Start a coder's review of the merged code. Do nothing if the batch changes meanwhile."""
    state, task = context.state, context.state.run(effect.scope)
    if task not in state.batch:
        return []
    agent, tree = state.agents[effect.agent], task.merged_tree
    *ahead, _ = batch = state.batch[: state.batch.index(task) + 1]
    resources = tuple(dict.fromkeys(r for each in batch for r in each.sharing.unreviewed))
    claims = [Claim(resource=resource) for resource in resources]
    authors = [
        *(change.holder for change in state.plane.unseen(task.work[0], claims)),
        *(each.id for each in ahead if _changes_any(each, resources)),
    ]
    base = state.head
    if ahead:
        message = f"The work ahead of task {task.id}\n"
        base = await to_thread(context.objects.write_commit, ahead[-1].merged_tree, [base], message)
        await to_thread(context.pin.keep_commit, base)
    may_edit = not _has_other_gates(state)
    diffs = await to_thread(_diffs, context, task.work[0], tree, resources)
    advice = "fix it if that is simple, or else " if may_edit else ""
    text = (
        f"# Review the merge\n\n{_task_names(state, authors)} changed the same code as you, and "
        f"your files now hold the merge, which is being tested.\n\n{diffs}\n\nIf the changes work "
        f"together, `finish`. If one breaks another, {advice}`finish` with passed=false."
    )
    briefed = events.AgentBriefed(
        agent=agent.name,
        text=text,
        tools=agent.tools,
        offered=agent.offered,
        writes=agent.writes if may_edit else "nothing",
        model=agent.model,
    )
    started = events.ReviewStarted(base=base, resources=resources)
    return (
        [*leftover_results(state, agent), started, briefed]
        if task.landing and task.merged_tree == tree
        else []
    )


def describe_marked(
    context: Context, task: TaskRun, tree: str, conflicts: Sequence[FileConflict]
) -> str:
    """Return a message about the conflict markers in `tree`, and the tasks that caused them."""
    state, parts = context.state, []
    claims = [Claim(resource=resource) for conflict in conflicts for resource in conflict.resources]
    holders = dict.fromkeys(change.holder for change in state.plane.unseen(task.work[0], claims))
    for holder in [] if task.task.chore else list(holders)[-_MAX_TASKS:]:
        changed = in_words((c for c in state.plane.landed_by(holder) if not c.incidental), 20)
        parts.append(f"{_task_names(state, [holder])} has landed changes to {changed}.")
    for conflict in conflicts:
        content = context.objects.file(tree, conflict.path) or b""
        parts += list(conflict_excerpts(conflict.path, content)) or [
            f"{conflict.path} has no markers. It holds both sides' changes, so make it right."
        ]
    return (
        f"These did not merge: {listed(conflicts, 30)}. In each conflict, `head` is what has "
        "landed, and `task` is this task's. Keep what both meant. With `resolve_conflict`, name "
        "the sides to keep or give new text, and `finish` in the same reply.\n\n"
        + context.secrets.clip("\n\n".join(parts), _MAX_TEXT)
    )


def _has_other_gates(state: State) -> bool:
    """Return whether an edit in a review would bypass a check that landing does not repeat."""
    runbook = state.runbook
    required = (stage for stage in runbook.task_stages.values() if not stage.optional)
    repeated = (TESTS, Work(runbook.repair_role or ""))
    return any(part not in repeated for stage in required for part in stage.parts)


def _changes_any(task: TaskRun, resources: Sequence[Resource]) -> bool:
    claims = task.landing.claims if task.landing else ()
    return any(claim.resource.overlaps(resource) for claim in claims for resource in resources)


def _task_names(state: State, ids: Iterable[str]) -> str:
    """Return tasks with their titles, as the start of a sentence."""
    names = [f'{id} ("{one_line(state.tasks[id].task.title)}")' for id in dict.fromkeys(ids)]
    return (
        f"{'Task' if len(names) == 1 else 'Tasks'} {listed(names, _MAX_TASKS)}"
        if names
        else "Other tasks"
    )


def _diffs(context: Context, before: str, after: str, resources: Iterable[Resource]) -> str:
    diffs = {region_diff(context.objects, before, after, r): r for r in dict.fromkeys(resources)}
    parts = (f"{resource.in_words}:\n\n{diff}" for diff, resource in diffs.items() if diff)
    return context.secrets.clip("\n".join(parts).rstrip(), _MAX_TEXT)
