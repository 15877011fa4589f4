"""Steps that change a task's files. Each ends in a proposal, on which the gate rules."""

from __future__ import annotations

from asyncio import gather, to_thread
from collections.abc import Iterator
from dataclasses import replace

from workbench import events
from workbench.agents.tools.base import ToolResult
from workbench.changes.footprint import footprint
from workbench.changes.merging import Fallback, merge_trees
from workbench.engine.runtime.commands import MAX_OUTPUT, execute, job_for
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome, Proposal
from workbench.events import GoalScope, Scope, TaskScope, Verdict
from workbench.events.intents import Change
from workbench.sessions.scheduler.effects import ApplyUserEdit, RunCommand
from workbench.sessions.state.wording import describe_exit
from workbench.text import listed
from workbench.workspace.jobs import Job, JobResult
from workbench.workspace.sandbox import Command
from workbench.workspace.storage_rules import RuleViolation, conformed


async def run_command(
    context: Context,
    scope: GoalScope | TaskScope,
    agent: str | None,
    command: Command,
    *,
    background: bool = False,
) -> ToolResult:
    """Run a command in the scope's worktree, and return its output with what it changed."""
    state = context.state
    number = state.run(scope).processes + 1 if background else None
    job = replace(job_for(context, scope, *state.files(scope), command), background=number)
    had_run_commands = isinstance(scope, TaskScope) and state.run(scope).has_run_commands
    started = events.CommandStarted(
        agent=agent, command=command.text, network=command.network, process=number
    )
    done = await _conformed(context, job, await execute(context, scope, job, started))
    ended, change = done.ending, None
    lines = [ended.output, f"[The command {describe_exit(ended.status, ended.seconds)}.]"]
    if number and done.exit:
        lines = [f"It runs in the background as process {number}. `process` gives its output."]
    if done.is_fresh and had_run_commands:
        lines.append("The worktree was rebuilt, so ignored files from earlier commands are gone.")
    lines += _remarks(done)
    if done.snapshot and done.snapshot.tree != job.tree:
        if not isinstance(scope, TaskScope):
            lines.append("Only a task can change files, so the command's changes are undone.")
        elif agent and state.agents[agent].writes == "nothing":
            lines.append("In this stage you change no files, so the command's changes are undone.")
        else:
            change = await pin_change(context, scope, done.snapshot.tree)
    context.worktrees.mark_recorded(scope)
    return ToolResult(
        "\n".join(filter(None, lines)),
        ok=ended.status == 0 and not done.unstorable,
        change=change,
        seconds=ended.seconds,
        peak_mb=ended.peak_mb,
    )


async def _conformed(context: Context, job: Job, done: JobResult) -> JobResult:
    """Return `done` with its files as git would store them, or with the reason why it cannot."""
    if not done.snapshot or done.snapshot.tree == job.tree:
        return done
    trees = (job.tree, done.snapshot.tree, job.commit)
    try:
        tree = await to_thread(conformed, context.repository, *trees)
    except RuleViolation as error:
        return replace(done, snapshot=None, unstorable=str(error))
    return replace(done, snapshot=replace(done.snapshot, tree=tree))


def _remarks(done: JobResult) -> Iterator[str]:
    """Yield a line for the agent about each part of a command's result that was not kept."""
    if done.exit and done.failed_setup:
        yield done.failed_setup.exit.output
    if done.unstorable:
        yield f"{done.unstorable} All that the command changed is undone."
    if done.snapshot and (unnested := done.snapshot.unnested):
        yield f"{listed(unnested)} cannot be a repository: its .git is removed."
    if done.snapshot and (reverted := done.snapshot.reverted):
        yield f"Changes inside the submodule {listed(reverted)} are undone."
    if done.snapshot and (dropped := done.snapshot.dropped):
        yield (
            f"This deletes {listed(dropped)}. A file that was moved to a name which git ignores "
            "does not land, unless you run `git add -f` on its new name."
        )


async def run_stage_command(context: Context, effect: RunCommand) -> Outcome:
    command = Command(effect.command, context.state.settings.test_timeout)
    result = await run_command(context, effect.scope, None, command)
    verdict = Verdict(passed=result.ok, note=f"$ {effect.command}\n{result.text}")
    finished = events.CommandFinished(
        command=effect.command,
        verdict=verdict,
        change=result.change,
        seconds=result.seconds or 0,
        peak_mb=result.peak_mb,
    )
    if not result.change:
        return [finished]
    change, objection = result.change, await objection_to(context, effect.scope, result.change)
    return Proposal(finished, change.claims, change, output=result.text, objection=objection)


async def apply_user_edit(context: Context, effect: ApplyUserEdit) -> Outcome:
    """Merge the user's edit into the task, which may have changed since their shell opened."""
    state, objects = context.state, context.objects
    task = state.run(effect.scope)
    (before, after), tree = task.edits[0], task.work[1]
    merged = await to_thread(
        merge_trees, objects, state.settings, before, tree, after, Fallback.LINES
    )
    if merged.conflicts:
        text = (
            f"Your edit to task {task.id} does not merge: {listed(merged.conflicts)}. `git diff "
            f"{before} {after}` shows the edit."
        )
        return [events.Noted(text=text), events.EditFinished()]
    try:
        edited = await to_thread(conformed, context.repository, tree, merged.tree, task.work[0])
    except RuleViolation as error:
        text = (
            f"Your edit to task {task.id} is refused. {error} `git diff {before} {after}` shows "
            "the edit."
        )
        return [events.Noted(text=text), events.EditFinished()]
    change = await pin_change(context, effect.scope, edited)
    told: list[events.Event] = []
    if name := task.agent or state.repair_agent(task):
        diff = context.secrets.clip(await to_thread(objects.patch, tree, edited), MAX_OUTPUT)
        told.append(
            events.AgentTold(agent=name, text=f"The user changed your files by hand:\n\n{diff}")
        )
    return Proposal(events.EditFinished(change=change), change.claims, change, then=tuple(told))


async def objection_to(context: Context, scope: Scope, change: Change | None) -> str | None:
    """Return why the gate must refuse a change that writes a mask into a file, if this one does."""
    if not (change and isinstance(scope, TaskScope)):
        return None
    before = context.state.files(scope)[1]
    if not (added := await to_thread(context.secrets.masks_added, before, change.tree)):
        return None
    masks = sorted({mask for found in added.values() for mask in found})
    return (
        f"{listed(masks)} only stands in for a secret value, so it cannot be written to "
        f"{listed(added)}. Leave such lines as they are, or read the value from the environment."
    )


async def pin_change(context: Context, scope: TaskScope, tree: str) -> Change:
    """Pin `tree`, so that it is kept even if refused, and return it as a change with its claims."""
    task, settings = context.state.run(scope), context.state.settings
    (base, before), last_parsed = task.work, dict(task.last_parsed)
    # The pin mostly waits for the disk, so the files are parsed meanwhile.
    _, change = await gather(
        to_thread(context.pin.keep_tree, tree),
        to_thread(
            footprint, context.objects, settings, base, tree, before=before, last_parsed=last_parsed
        ),
    )
    return change
