"""Running a log's checks again, to see whether their results are the same."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from workbench import events
from workbench.audit.evidence import has_first_rules
from workbench.audit.report import Finding, ReplayReport
from workbench.control.dry_run import dry_run
from workbench.control.threads import run_coroutine
from workbench.engine.handlers.checks import check
from workbench.engine.runtime.context import Context
from workbench.errors import Blocked, WorkbenchError
from workbench.events.records import Record
from workbench.sessions.log.journal import history
from workbench.sessions.scheduler.effects import RunCheck
from workbench.sessions.scheduler.judging import varies_by_task
from workbench.text import one_line
from workbench.workspace.repository import Repository
from workbench.workspace.sandbox import choose_sandbox, sandbox_problem


def rerun_checks(
    repository: Repository, lines: Iterable[str], report: ReplayReport, *, trusted: bool
) -> None:
    """Run each distinct check of a log again, and add any differences to `report`.

    Unless `trusted` is set, the commands run in a sandbox with no network, whatever the log's
    settings are.
    """
    if (problem := sandbox_problem()) and not trusted:
        raise WorkbenchError(
            f"--rerun needs the sandbox, but {problem}.", "Add --trust to run without a sandbox."
        )
    steps = history(lines)
    _, state = next(steps)  # `history` updates this one object as it goes
    with dry_run(repository, state, choose_sandbox("auto")) as context:
        records = (record for record, _ in steps)
        run_coroutine(
            _rerun(replace(context, is_trusted=trusted, keeps_caches=False), records, report)
        )


async def _rerun(context: Context, records: Iterable[Record], report: ReplayReport) -> None:
    results: dict[tuple[object, ...], events.CheckFinished] = {}
    for record in records:
        if isinstance(then := record.event, events.CheckFinished) and then.clean:
            owner = then.scope if varies_by_task(then.command) else None
            if (key := (then.tree, then.command, then.must_fail, owner)) not in results:
                results[key] = await _rerun_check(context, then)
            _compare(report, record.seq, then, results[key])
    report.checks_rerun = len(results)
    report.flags.sort(key=lambda flag: flag.seq)


async def _rerun_check(context: Context, then: events.CheckFinished) -> events.CheckFinished:
    effect = RunCheck(
        then.scope, then.purpose, then.command, then.commit, then.tree, must_fail=then.must_fail
    )
    try:
        now = await check(context, effect)
    except Blocked as error:
        failure = {"passed": False, "excused": False, "failures": None, "output": error.cause}
        return then.model_copy(update=failure)
    return _by_first_rules(then, now) if has_first_rules(context.state) else now


def _by_first_rules(then: events.CheckFinished, now: events.CheckFinished) -> events.CheckFinished:
    """Judge a check of an old log by exit status and failure count, as its test ids differ."""
    has_no_more = then.failures is None or (
        now.report is not None and len(now.report.failed) <= len(then.failures)
    )
    passed = bool(now.status) if now.must_fail else now.status == 0
    return now.model_copy(update={"passed": passed, "excused": then.excused and has_no_more})


def _compare(
    report: ReplayReport, seq: int, then: events.CheckFinished, now: events.CheckFinished
) -> None:
    def note(findings: list[Finding], difference: str) -> None:
        what = f"`{one_line(then.command)}` on tree {then.tree[:8]}"
        findings.append(Finding(seq=seq, message=f"{what} {difference}"))

    output = one_line(now.output[-300:], 300) or "it printed nothing."
    if then.passed and not now.passed:
        note(report.problems, f"passed then, and fails now: {output}")
    elif then.excused and not now.accepted:
        note(report.problems, f"had only the head's own failures then, and has more now: {output}")
    elif now.passed and not then.passed:
        note(report.flags, "failed then, and passes now.")
    elif now.passed and now.retried:
        note(report.flags, "now passes only on retry.")
