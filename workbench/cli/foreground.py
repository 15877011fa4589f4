"""Driving a session in this terminal, and reporting how it ended."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout

from workbench.cli.output import print_json
from workbench.cli.progress import Progress
from workbench.config.resolve import Flags
from workbench.control.project import Project
from workbench.control.run import drive
from workbench.events import Reason, RunOptions
from workbench.sessions.log.journal import Journal, read
from workbench.sessions.state.session import Status


def drive_here(
    project: Project,
    journal: Journal,
    how: RunOptions,
    *,
    as_json: bool,
    flags: Flags | None = None,
    since: int | None = None,
) -> int:
    """Returns the exit status. The events after `since` are shown first."""
    attended = sys.stdin.isatty() and sys.stderr.isatty() and not how.step
    progress = Progress(project, journal, attended=attended, verbose=how.step)
    if since is not None:
        for record in read(project.store.lines(journal.session)):
            if record.seq > since:
                progress.recorded(record, journal.state)
    # A library that prints must not spoil the JSON.
    with progress, redirect_stdout(sys.stderr):
        drive(project, journal, how.model_copy(update={"attended": attended}), progress, flags)
    return report(project, journal, as_json=as_json)


def report(project: Project, journal: Journal, *, as_json: bool) -> int:
    summary = project.summary(journal)
    if as_json:
        print_json(summary)
    if not as_json or summary.status is not Status.DONE:
        from workbench.cli.report import print_summary

        print_summary(project, journal.state, summary, to_errors=as_json)
    if summary.reason is Reason.INTERRUPTED:
        return 130
    return {Status.DONE: 0, Status.FAILED: 1}.get(summary.status, 3)
