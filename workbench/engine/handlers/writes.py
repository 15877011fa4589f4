"""Steps that change a task's files. Each ends in a proposal, which the gate rules on."""

from __future__ import annotations

from asyncio import to_thread
from collections.abc import Iterator
from dataclasses import dataclass

from workbench import events
from workbench.agents import tools
from workbench.agents.tools import ToolError
from workbench.agents.tools.editing import edited
from workbench.agents.tools.paths import writable
from workbench.agents.tools.reading import MAX_FILE_BYTES
from workbench.changes.footprint import footprint
from workbench.changes.merging import Fallback, merge_trees
from workbench.engine.runtime.commands import MAX_OUTPUT, execute, job_for
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome, Proposal
from workbench.events import Scope, Verdict
from workbench.events.intents import Change
from workbench.regions.diff import new_syntax_error
from workbench.sessions.scheduler.effects import ApplyUserEdit, RunCommand
from workbench.sessions.scheduler.stages import repairer
from workbench.sessions.state.wording import describe_exit
from workbench.text import clip, listed
from workbench.workspace.jobs import JobResult
from workbench.workspace.objects import FILE, Entry
from workbench.workspace.sandbox import Command
from workbench.workspace.worktree import Worktree


@dataclass(frozen=True)
class Written:
    report: str
    change: Change | None = None
    ok: bool = True
    seconds: float | None = None
    peak_mb: int | None = None


async def write_file(
    context: Context, scope: Scope, tool: tools.EditFile | tools.WriteFile
) -> Written:
    """Only a new tree is made. The worktree follows once the gate has let that through."""
    text = tool.new if isinstance(tool, tools.EditFile) else tool.content
    if marks := context.secrets.marks_in(text):
        raise ToolError(
            f"{listed(marks)} only stands in for a value. Leave those lines as they are."
        )
    worktree = await context.worktrees.of(scope)
    before = context.state.files(scope)[1]
    after, report = await to_thread(edited_tree, worktree, before, tool)
    if after == before:
        return Written("The file is like that already. Nothing changed.")
    return Written(report, await pin_change(context, scope, after))


def edited_tree(
    worktree: Worktree, tree: str, tool: tools.EditFile | tools.WriteFile
) -> tuple[str, str]:
    objects, path = worktree.repository.objects, writable(worktree, tree, tool.path)
    entry = objects.entry(tree, path)
    if entry and objects.size(entry.id) > MAX_FILE_BYTES:
        raise ToolError(f"{path} is over {MAX_FILE_BYTES >> 20} MB. Change it with a command.")
    old = objects.read(entry.id) if entry else None
    new = edited(tool, old)
    report = f"{'Changed' if entry else 'Created'} {path}."
    if line := new_syntax_error(path, old or b"", new):
        report += f" Warning: it now seems to have a syntax error near line {line}."
    written = Entry(entry.mode if entry else FILE, objects.write(new))
    return objects.with_entries(tree, {path: written}), report


async def run_command(
    context: Context, scope: Scope, agent: str | None, command: Command
) -> Written:
    state = context.state
    job = job_for(context, scope, *state.files(scope), command)
    had_run_commands = scope.task and state.tasks[scope.task].has_run_commands
    started = events.CommandStarted(agent=agent, command=command.text, network=command.network)
    done = await execute(context, scope, job, started)
    ended, tree, change = done.exit or done.failed_setup, job.tree, None
    assert ended
    lines = [ended.output, f"[The command {describe_exit(ended.status, ended.seconds)}.]"]
    if done.is_fresh and had_run_commands:
        lines.append("The worktree was rebuilt, so ignored files from earlier commands are gone.")
    lines += _remarks(done)
    if done.snapshot and (tree := done.snapshot.tree) != job.tree and not scope.task:
        lines.append("Only a task can change files, so the command's changes are undone.")
    elif tree != job.tree:
        change = await pin_change(context, scope, tree)
    context.worktrees.mark_recorded(scope)
    ok = ended.status == 0 and not done.unstorable
    return Written("\n".join(filter(None, lines)), change, ok, ended.seconds, ended.peak_mb)


def _remarks(done: JobResult) -> Iterator[str]:
    if done.exit and done.failed_setup:
        yield done.failed_setup.output
    if done.unstorable:
        yield f"{done.unstorable} All that the command changed is undone."
    if done.snapshot and (unnested := done.snapshot.unnested):
        yield f"{listed(unnested)} cannot be a repository: its .git is removed."
    if done.snapshot and (reverted := done.snapshot.reverted):
        yield f"Changes inside the submodule {listed(reverted)} are undone."


async def run_stage_command(context: Context, effect: RunCommand) -> Outcome:
    command = Command(effect.command, context.state.settings.test_timeout)
    written = await run_command(context, effect.scope, None, command)
    verdict = Verdict(passed=written.ok, note=f"$ {effect.command}\n{written.report}")
    finished = events.CommandFinished(
        command=effect.command,
        verdict=verdict,
        change=written.change,
        seconds=written.seconds or 0,
        peak_mb=written.peak_mb,
    )
    if not written.change:
        return [finished]
    return Proposal(finished, written.change.claims, written.change, output=written.report)


async def apply_user_edit(context: Context, effect: ApplyUserEdit) -> Outcome:
    """The task may have changed since the user's shell opened, so their change is merged in."""
    state, objects = context.state, context.objects
    task = state.tasks[effect.scope.task or ""]
    (before, after), tree = task.edits[0], task.work[1]
    merged = await to_thread(
        merge_trees, objects, state.settings, before, tree, after, Fallback.LINES
    )
    if merged.conflicts:
        text = (
            f"Your edit to task {task.id} does not merge: {listed(merged.conflicts)}. `git diff "
            f"{before} {after}` shows it."
        )
        return [events.Noted(text=text), events.EditFinished()]
    change = await pin_change(context, effect.scope, merged.tree)
    told: list[events.Event] = []
    if name := task.agent or repairer(state, task):
        diff = context.secrets.mask(
            clip(await to_thread(objects.patch, tree, merged.tree), MAX_OUTPUT)
        )
        told.append(
            events.AgentTold(agent=name, text=f"The user changed your files by hand:\n\n{diff}")
        )
    return Proposal(events.EditFinished(change=change), change.claims, change, then=tuple(told))


async def pin_change(context: Context, scope: Scope, tree: str) -> Change:
    """Pin `tree`, so that it outlives any refusal, and find the claims that it needs."""
    task, settings = context.state.tasks[scope.task or ""], context.state.settings
    (base, before), last_parsed = task.work, dict(task.last_parsed)
    await to_thread(context.pin.keep_tree, tree)
    return await to_thread(
        footprint, context.objects, settings, base, tree, before=before, last_parsed=last_parsed
    )
