"""Running checks. What a check writes is never part of a task's change."""

from __future__ import annotations

from asyncio import to_thread
from collections.abc import Mapping
from dataclasses import replace

from workbench import events
from workbench.agents.tools.base import ToolError
from workbench.agents.tools.paths import readable
from workbench.changes.existing_tests import with_new_tests
from workbench.engine.handlers.tracing import with_values
from workbench.engine.runtime.commands import MAX_OUTPUT, execute, job_for
from workbench.engine.runtime.context import Context
from workbench.engine.runtime.gate import Outcome
from workbench.errors import Blocked
from workbench.events import CheckFinished, Purpose, TaskScope
from workbench.events.reports import Report
from workbench.runbooks.model import Contains, Exists
from workbench.sessions.scheduler.effects import CheckFile, CheckNewTests, RunCheck
from workbench.sessions.scheduler.judging import (
    COULD_NOT_START,
    is_test_command,
    judge,
    rewritten_by_task,
)
from workbench.sessions.state.runs import Candidate, TaskRun
from workbench.sessions.state.session import State
from workbench.sessions.state.wording import describe_set_up_problem
from workbench.text import clip, counted, printable
from workbench.workspace.file_text import FileText
from workbench.workspace.sandbox import Command
from workbench.workspace.sandbox.failures import likely_cause
from workbench.workspace.worktree import Worktree


class _NoBaseline(Exception):
    """The run on the head was cancelled, so an early check cannot be judged."""


async def run_check(context: Context, effect: RunCheck) -> Outcome:
    """Run a check. Add runtime values to a task's failure, or a notice to the head's result."""
    if effect.purpose is not Purpose.BASELINE:
        try:
            finished = await check(context, effect)
        except _NoBaseline:
            return []
        if task := _to_trace(context.state, finished):
            finished = await with_values(context, task, finished)
        return [finished]
    async with context.baseline_run:
        finished = await check(context, effect)
    return [finished, *context.new_notices(filter(None, [_baseline_notice(finished)]))]


def _to_trace(state: State, done: CheckFinished) -> TaskRun | None:
    """Return the task that a failed test run is about to be sent back to, if there is one."""
    task = state.run(done.scope)
    if done.accepted or done.must_fail or done.objection or done.status in COULD_NOT_START:
        return None
    if not isinstance(task, TaskRun) or isinstance(task, Candidate):
        return None
    is_first = done.purpose is Purpose.LANDING and state.batch[:1] == [task]
    is_test = is_test_command(state, done.scope, done.command)
    return task if is_test and (is_first or done.purpose is Purpose.STAGE) else None


async def check(context: Context, effect: RunCheck) -> CheckFinished:
    """Run and judge a check. A failed test run is repeated once, since it may be flaky."""
    first = await judged_run(context, effect)
    has_run = first.status is not None and first.status not in COULD_NOT_START
    is_test = is_test_command(context.state, effect.scope, effect.command)
    if first.accepted or first.objection or effect.must_fail or not (is_test and has_run):
        return first
    again = await judged_run(context, effect)
    seconds = round(first.seconds + again.seconds, 3)
    # After a pass on retry, keep the first output, which shows the flaky test.
    output = first.output if again.passed else again.output
    return again.model_copy(update={"retried": True, "seconds": seconds, "output": output})


async def judged_run(context: Context, effect: RunCheck) -> CheckFinished:
    """Run a check once and judge it. Raise `Blocked` if it cannot start, whatever the task did."""
    state = context.state
    done, patches = await _run(context, effect)
    if effect.is_early:
        async with context.baseline_run:
            if not state.knows_baseline:
                raise _NoBaseline
    if done.status in COULD_NOT_START and await _is_setup_problem(context, effect):
        is_suite = effect.command == state.settings.test
        raise Blocked(
            f"`{effect.command}` could not start: {clip(done.output, 1000)}",
            "Install what the command needs, then resume."
            + (" To use another test command, run `resume --test`." if is_suite else ""),
        )
    if effect.purpose in (Purpose.STAGE, Purpose.LANDING) and rewritten_by_task(state, done):
        await _reference(context, effect)
        diff = "".join(patches.get(path, "") for path in rewritten_by_task(state, done))
        output = f"{done.output}\n\n{context.secrets.clip(printable(diff), MAX_OUTPUT)}".strip()
        done = done.model_copy(update={"output": output})
    done = judge(state, done)
    if context.sandbox.confines and not done.passed and effect.command == state.settings.test:
        return done.model_copy(update={"sandbox_cause": likely_cause(done.output, state.settings)})
    return done


async def _run(context: Context, effect: RunCheck) -> tuple[CheckFinished, Mapping[str, str]]:
    """Return the facts of one run, not yet judged, and a diff of each file that it rewrote."""
    command = Command(
        effect.command,
        context.state.settings.test_timeout,
        network=context.has_test_network,
    )
    job = job_for(context, effect.scope, effect.commit, effect.tree, command)
    as_commit = effect.clean and context.state.options.evidence > 1  # as the log's own rules did
    job = replace(job, is_check=True, needs_setup=True, clean=effect.clean, as_commit=as_commit)
    done = await execute(context, effect.scope, job, slot=effect.slot)
    finished = CheckFinished(
        purpose=effect.purpose,
        command=effect.command,
        tree=effect.tree,
        commit=effect.commit,
        clean=effect.clean,
        must_fail=effect.must_fail,
        status=done.ending.status,
        passed=False,
        report=done.report and _masked(context, done.report),
        rewrote=tuple(done.rewrote),
        output=done.ending.output,
        seconds=done.ending.seconds,
        peak_mb=done.ending.peak_mb,
    )
    return effect.scope.stamp(finished), done.rewrote


def _masked(context: Context, report: Report) -> Report:
    """Mask a report's ids before it is judged, since those that it is compared with are masked."""
    lists = ("passed", "failed", "skipped")
    masked = {name: map(context.secrets.mask, getattr(report, name)) for name in lists}
    return Report.model_validate(dict(report) | masked)


async def _reference(context: Context, effect: RunCheck) -> CheckFinished | None:
    """Return the result of a check without the task's change, running it if that is not known."""
    state = context.state
    known = state.result_at(effect.commit, effect.command)
    if known and known.status not in COULD_NOT_START:  # the user may have installed it since
        return known
    if not (tree := state.trees.get(effect.commit)):
        return None
    unchanged = RunCheck(effect.scope, Purpose.REFERENCE, effect.command, effect.commit, tree)
    done, _ = await _run(context, unchanged)
    context.gate.record(effect.scope, judged := judge(state, done))
    return judged


async def _is_setup_problem(context: Context, effect: RunCheck) -> bool:
    """Return whether a command that cannot start is the user's to fix, and not the task's."""
    state = context.state
    if effect.purpose is Purpose.LANDING and effect.command in state.settings.checks:
        on_head = await _reference(context, effect)
        return on_head is None or on_head.status in COULD_NOT_START
    return effect.command == state.settings.test and not isinstance(effect.scope, TaskScope)


def _baseline_notice(check: CheckFinished) -> str | None:
    """Return a notice for the user if the suite's result on the head weakens the evidence."""
    if check.sandbox_cause:
        return f"{describe_set_up_problem(check)} Until the suite passes, tasks land as not tested."
    if check.report and check.report.is_complete and not check.report.ran:
        return (
            f"`{check.command}` runs no tests at the base. Until the suite has tests, tasks land "
            "as not tested."
        )
    if check.passed:
        return None
    if check.failures is None:
        return (
            f"`{check.command}` already fails at the base, with no report of individual tests. "
            "Until the suite passes, a task only has to pass its own test. A task without its own "
            "test lands as not tested."
        )
    return (
        f"`{check.command}` already fails at the base ({counted(len(check.failures), 'test')}). "
        "A task lands if its own test passes and it adds no new failure."
    )


async def check_new_tests(context: Context, effect: CheckNewTests) -> Outcome:
    """Run the suite on a task's base with the task's tests, and find the new ones that pass."""
    state, passing = context.state, []
    before = state.result_at(effect.base, effect.command) or state.baseline
    tree = await to_thread(
        with_new_tests, context.objects, state.settings, effect.base, effect.tree
    )
    # If a task changes nothing but tests, there is no other change for them to show.
    if tree != effect.tree and before and before.report:
        await to_thread(context.pin.keep_tree, tree)
        run = RunCheck(effect.scope, Purpose.REFERENCE, effect.command, effect.base, tree)
        done, _ = await _run(context, run)
        known = before.report.ids
        passing = [
            test for test in (done.report.passed if done.report else ()) if test not in known
        ]
    return [
        events.NewTestsChecked(task=effect.task, tree=effect.tree, pass_either_way=tuple(passing))
    ]


async def check_file(context: Context, effect: CheckFile) -> Outcome:
    worktree = await context.worktrees.of(effect.scope)
    problem = await to_thread(_file_problem, worktree, effect.check)
    return [events.VerdictReached.of(not problem, problem)]


def _file_problem(worktree: Worktree, wanted: Exists | Contains) -> str:
    """Return why an `exists` or `contains` check fails, or an empty string if it passes."""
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
