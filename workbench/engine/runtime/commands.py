"""Running a command for a goal or a task, with its variables and the `setup` command."""

from __future__ import annotations

from asyncio import to_thread
from dataclasses import replace

from workbench import events
from workbench.engine.runtime.context import Context
from workbench.errors import Blocked
from workbench.events import Scope
from workbench.runbooks.model import input_variable
from workbench.sessions.state.runs import TaskRun
from workbench.sessions.state.session import State
from workbench.sessions.state.wording import describe_exit
from workbench.text import clip, printable
from workbench.workspace.dependencies import declared, setup_command
from workbench.workspace.jobs import (
    Job,
    JobEvent,
    JobListener,
    JobResult,
    Printed,
    SetupDone,
    Starting,
)
from workbench.workspace.process import Exit
from workbench.workspace.sandbox import Command

MAX_OUTPUT = 16_000
SETUP_SECONDS = 1800
_MAX_VALUE = 30_000
"""The most characters in a variable. Linux refuses to start a program with one over 128 KB."""


def values_for(state: State, scope: Scope) -> dict[str, str]:
    """Return a command's variables. Outside text reaches it this way, never in its own text."""
    run = state.run(scope)
    goal = state.goal_of(run)
    values = {
        "WORKBENCH_GOAL": goal.text if goal else "",
        "WORKBENCH_TASK": run.id if isinstance(run, TaskRun) else "",
        "WORKBENCH_ITEM": (run.task.item or "") if isinstance(run, TaskRun) else "",
        "WORKBENCH_TEST": state.test_for(run) or "",
        **{input_variable(name): value for name, value in state.settings.inputs.items()},
    }
    return {name: value.replace("\0", "")[:_MAX_VALUE] for name, value in values.items()}


def job_for(context: Context, scope: Scope, commit: str, tree: str, command: Command) -> Job:
    state, settings = context.state, context.state.settings
    values = values_for(state, scope)
    command = replace(command, withheld=settings.key_variables)
    if context.is_trusted and settings.executor == "local":
        command = replace(command, ports=settings.ports, passed=settings.pass_env)
    setup = Command(
        "",
        SETUP_SECONDS,
        values,
        context.is_trusted,
        passed=command.passed,
        withheld=command.withheld,
    )
    detects = context.is_trusted and state.options.trust and not settings.setup
    return Job(
        commit=commit,
        tree=tree,
        command=replace(command, values=values | dict(command.values)),
        setup=replace(setup, text=settings.setup, borrow_environments=False)
        if settings.setup
        else None,
        needs_setup=tree == state.head_tree,
        memory_mb=settings.memory_limit,
        detected_setup=setup if detects else None,
        installed=context.installed if detects else {},
        caches=settings.caches,
        head_tree=state.head_tree if context.keeps_caches else None,
    )


async def execute(
    context: Context,
    scope: Scope,
    job: Job,
    started: events.Event | None = None,
    slot: Scope | None = None,
) -> JobResult:
    """Run a job. The event `started` is recorded just before the command itself runs."""
    if not (job.setup or job.detected_setup):
        await _note_skipped_setup(context, job.tree)
    listener = job_listener(context, slot or scope, started)
    done = await context.executor.run(scope, job, listener)
    failed_setup = setup_failure(context, job, done.failed_setup)
    return replace(done, exit=done.exit and _clipped(context, done.exit), failed_setup=failed_setup)


async def _note_skipped_setup(context: Context, tree: str) -> None:
    """Tell the user, once, if a detected `setup` would have run with their trust."""

    def command() -> str | None:
        wanted = declared(context.objects, tree)
        changed = [found for found in wanted if wanted[found] != context.installed.get(found)]
        return (
            setup_command(context.objects, tree, changed, context.repository.root)
            if changed
            else None
        )

    if text := await to_thread(command):
        context.notify_once(
            f"The declared dependencies differ from those that are installed, but `{text}` is "
            "skipped, because it needs the network. To allow the command, pass --trust."
        )


def job_listener(
    context: Context, scope: Scope, started: events.Event | None = None
) -> JobListener:
    """Return a listener that streams a job's output, and records its start and its setup."""

    def notify(update: JobEvent) -> None:
        match update:
            case Printed(data):
                context.streams.add(scope, data.decode(errors="replace"))
            case Starting() if started:
                context.gate.record(scope, started)
            case SetupDone(command, ended):
                finished = events.SetupFinished(
                    command=command,
                    status=ended.status,
                    output=_clipped(context, ended).output,
                    seconds=ended.seconds,
                    peak_mb=ended.peak_mb,
                )
                context.gate.record(scope, finished)

    return notify


def setup_failure(context: Context, job: Job, failed: SetupDone | None) -> SetupDone | None:
    """Return a failed setup with its message for the task. Raise `Blocked` if the head fails."""
    if not failed:
        return None
    ended, output = failed.exit, _clipped(context, failed.exit).output
    failure = f"The setup command `{failed.command}` {describe_exit(ended.status, ended.seconds)}."
    if job.needs_setup and job.tree == context.state.head_tree:
        raise Blocked(f"{failure}\n{clip(output, 2000)}", "Fix the setup command, then resume.")
    return replace(failed, exit=replace(ended, output=f"{failure}\n{output}"))


def _clipped(context: Context, ended: Exit) -> Exit:
    output = context.secrets.clip(printable(ended.output), MAX_OUTPUT).rstrip()
    return replace(ended, output=output)
