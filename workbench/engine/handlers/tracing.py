"""Runtime values, for the `trace` tool and for a failed check."""

from __future__ import annotations

from asyncio import to_thread
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from workbench.agents.tools.base import ToolResult
from workbench.agents.tools.listing import find_symbol
from workbench.changes.footprint import footprint
from workbench.engine.runtime.commands import execute, job_for
from workbench.engine.runtime.context import Context
from workbench.events import CheckFinished, Scope
from workbench.events.settings import Settings
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.wording import describe_exit
from workbench.text import printable
from workbench.workspace import tracing
from workbench.workspace.file_text import FileText
from workbench.workspace.jobs import Job, JobResult
from workbench.workspace.objects import Objects
from workbench.workspace.sandbox import Command
from workbench.workspace.tracing import Targets

_RERUN_SECONDS = 20
_QUICK_SECONDS = 5
"""A command that names no failing test is rerun whole, if it took no longer than this."""
_MAX_FILES = 50
_NOT_STARTED = (
    "There are no values, because the command started no Python of version 3.9 or later that could "
    "be traced. `python -S`, `-I` and `-E` cannot be."
)
_NOT_CALLED = "There are no values, because the command called none of those functions."


async def trace_command(
    context: Context, scope: Scope, command: Command, targets: Targets
) -> ToolResult:
    job = job_for(context, scope, *context.state.files(scope), command)
    done, values = await _traced(context, scope, job, targets)
    ended = done.ending
    values = values or (_NOT_CALLED if done.traces else _NOT_STARTED)
    output = context.secrets.clip(ended.output, 4000)
    text = f"{values}\n\n{output}\n[The command {describe_exit(ended.status, ended.seconds)}.]"
    return ToolResult(text, seconds=ended.seconds)


async def with_values(context: Context, task: TaskRun, check: CheckFinished) -> CheckFinished:
    """Return a failed check with the values from a traced rerun of its first new failure."""
    state = context.state
    known = state.baseline.report.failed if state.baseline and state.baseline.report else ()
    failed = check.report.failed if check.report else ()
    test = next((test for test in failed if test not in known), next(iter(failed), None))
    if not test and check.seconds > _QUICK_SECONDS:
        return check
    # Values are optional, so an error here must not change the check's verdict.
    with suppress(Exception):
        targets = await to_thread(_changed, context.objects, state.settings, task.work, check.tree)
        if targets:
            command = Command(check.command, _RERUN_SECONDS, network=context.has_test_network)
            job = job_for(context, check.scope, check.commit, check.tree, command)
            job = replace(job, clean=check.clean, as_commit=check.clean, head_tree=None)
            done, values = await _traced(context, check.scope, job, targets, test)
            if values:
                title = f"The values in the changed code, when {test or 'it'} ran again"
                if done.report and test in done.report.passed:
                    title += " by itself and passed, so its failure may depend on another test"
                return check.model_copy(update={"values": f"{title}:\n\n{values}"})
    return check


async def _traced(
    context: Context, scope: Scope, job: Job, targets: Targets, only: str | None = None
) -> tuple[JobResult, str]:
    def source(path: str) -> Sequence[str]:
        data = context.objects.file(job.tree, path) if path in targets else None
        return text.lines if (text := FileText.decode(data or b"")) else ()

    command = replace(
        job.command, values={**job.command.values, **tracing.variables(targets, only)}
    )
    done = await execute(context, scope, replace(job, command=command, is_check=True))
    return done, printable(await to_thread(tracing.listing, done.traces, source))


def _changed(objects: Objects, settings: Settings, work: tuple[str, str], tree: str) -> Targets:
    """Return the places in `tree` of the Python symbols that `work` changes outside tests."""
    targets: dict[str, list[tuple[int, int]]] = {}
    for resource in (claim.resource for claim in footprint(objects, settings, *work).claims):
        path, symbol = resource.path, resource.symbol
        is_code = path.endswith(".py") and not settings.is_test_file(path)
        if is_code and len(targets) < _MAX_FILES and (data := objects.file(tree, path)):
            spans = find_symbol(path, data, symbol) if symbol else [(1, len(data))]
            if spans:  # or else the symbol was deleted
                targets.setdefault(path, []).extend(spans)
    return targets
