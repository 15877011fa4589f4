"""Running checks. What a check writes is never part of a task's change."""

from __future__ import annotations

from asyncio import to_thread
from dataclasses import dataclass, replace

from workbench import events
from workbench.agents.tools.base import ToolError
from workbench.agents.tools.paths import readable
from workbench.engine.runtime.commands import execute, job_for
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.errors import Blocked
from workbench.events import CheckFinished, Purpose, TaskScope
from workbench.runbooks.model import Contains, Exists
from workbench.sessions.scheduler.effects import CheckFile, RunCheck
from workbench.sessions.scheduler.merge_queue import fails_as_on_head
from workbench.sessions.state.session import State
from workbench.text import clip, counted
from workbench.workspace.file_text import FileText
from workbench.workspace.process import Exit
from workbench.workspace.sandbox import Command
from workbench.workspace.worktree import Worktree


@dataclass(frozen=True)
class _Attempt:
    exit: Exit
    failures: tuple[str, ...] | None = None


async def run_check(context: Context, effect: RunCheck) -> Outcome:
    finished = await check(context, effect)
    if effect.purpose is Purpose.BASELINE and not finished.passed:
        return [finished, events.Noted(text=_failing_base(finished))]
    return [finished]


async def check(context: Context, effect: RunCheck) -> CheckFinished:
    """Run a check. A failed test run is repeated once on the same tree, since it may be flaky."""
    state = context.state
    is_test = effect.command in (state.settings.test, state.test_for(state.run(effect.scope)))
    first = await _attempt(context, effect)
    if first.exit.could_not_start and _is_the_users(state, effect):
        raise Blocked(
            f"`{effect.command}` could not start: {clip(first.exit.output, 1000)}",
            "Install what it needs, or give another command with `resume --test`.",
        )
    finished = _judged(state, effect, first)
    ran = first.exit.status is not None and not first.exit.could_not_start
    if finished.accepted or effect.must_fail or not (is_test and ran):
        return finished
    again = _judged(state, effect, await _attempt(context, effect))
    seconds = round(finished.seconds + again.seconds, 3)
    # After a pass on retry, it is the first output that shows which test is flaky.
    output = finished.output if again.passed else again.output
    return again.model_copy(update={"retried": True, "seconds": seconds, "output": output})


async def _attempt(context: Context, effect: RunCheck) -> _Attempt:
    command = Command(effect.command, context.state.settings.test_timeout)
    job = job_for(context, effect.scope, effect.commit, effect.tree, command)
    job = replace(job, is_check=True, needs_setup=True, clean=effect.clean)
    done = await execute(context, effect.scope, job)
    ended, report = done.ending, done.report
    # A report in which nothing passed, as after an import error, says nothing of single tests.
    if ended.status is None or not (report and report.passed and report.is_complete):
        return _Attempt(ended)
    # These are compared with the baseline's in the log, so they are masked as those were.
    failures = map(context.secrets.mask, report.failed)
    return _Attempt(ended, tuple(failures))


def _judged(state: State, effect: RunCheck, attempt: _Attempt) -> CheckFinished:
    done, failures = attempt.exit, attempt.failures
    is_old = (
        isinstance(effect.scope, TaskScope)
        and done.status != 0
        and fails_as_on_head(state, effect.command, failures)
    )
    if done.status == 0 or (is_old and state.baseline and state.baseline.failures is None):
        failures = None
    if effect.must_fail:
        passed = (
            bool(done.status) and not done.could_not_start and not (is_old and failures is not None)
        )
    else:
        passed = done.status == 0
    return CheckFinished(
        purpose=effect.purpose,
        command=effect.command,
        tree=effect.tree,
        commit=effect.commit,
        clean=effect.clean,
        must_fail=effect.must_fail,
        status=done.status,
        passed=passed,
        excused=is_old and not effect.must_fail,
        failures=failures,
        output=done.output,
        seconds=done.seconds,
        peak_mb=done.peak_mb,
    )


def _is_the_users(state: State, effect: RunCheck) -> bool:
    """Return whether a command that cannot start is the set-up's problem, and not a task's."""
    is_lint = effect.purpose is Purpose.LANDING and effect.command in state.settings.checks
    return is_lint or (
        effect.command == state.settings.test and not isinstance(effect.scope, TaskScope)
    )


def _failing_base(check: CheckFinished) -> str:
    if check.failures is None:
        return (
            f"`{check.command}` already fails at the base, with no report of single tests. Until "
            "it passes, only a task's own test gates its landing, and a task with none is not "
            "tested."
        )
    return (
        f"`{check.command}` already fails at the base ({counted(len(check.failures), 'test')}). "
        "A task lands if its own test passes and no other test fails."
    )


async def check_file(context: Context, effect: CheckFile) -> Outcome:
    worktree = await context.worktrees.of(effect.scope)
    problem = await to_thread(_problem, worktree, effect.check)
    return [events.VerdictReached.of(not problem, problem)]


def _problem(worktree: Worktree, wanted: Exists | Contains) -> str:
    name = wanted.path
    try:
        path = readable(worktree, name)
    except ToolError as error:
        return str(error)
    if not path.exists():
        return f"{name} must exist, and does not."
    if isinstance(wanted, Exists):
        return ""
    text = FileText.decode(path.read_bytes()) if path.is_file() else None
    if text and wanted.contains.text in text.content.replace("\r\n", "\n"):
        return ""
    return f"{name} must contain this, and does not:\n{wanted.contains.text}"
