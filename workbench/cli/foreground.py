"""Running a session in this terminal, and reporting how it ended."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from workbench import Session, Summary
from workbench.cli.output import print_json
from workbench.cli.progress import Progress
from workbench.config.options import RunFlags
from workbench.events import Reason, RunOptions
from workbench.sessions.state.session import Status


def run_here(
    session: Session,
    options: RunOptions,
    *,
    as_json: bool,
    flags: RunFlags | None = None,
    is_new: bool = False,
) -> int:
    """Run a session, report how it ended, and return the exit status."""
    summary = run_with_progress(session, options, flags=flags, is_new=is_new)
    return report(session, summary, as_json=as_json)


def run_with_progress(
    session: Session,
    options: RunOptions,
    *,
    flags: RunFlags | None = None,
    is_new: bool = False,
    shows_questions: bool = False,
) -> Summary:
    """Run a session until it ends or pauses. A new session's first events are shown too."""
    attended = sys.stdin.isatty() and sys.stderr.isatty() and not options.step
    progress = Progress(
        session, attended=attended, verbose=options.step, shows_questions=shows_questions
    )
    for record in session.records() if is_new else ():
        progress.on_event(record, session.state())
    try:
        # Redirect stdout, so that a library that prints cannot corrupt the JSON output.
        with _pausing_on_signals(), progress, redirect_stdout(sys.stderr):
            summary = session.run_with(
                options.model_copy(update={"attended": attended}), flags, progress
            )
    except KeyboardInterrupt:
        if (summary := session.summary()).reason is not Reason.INTERRUPTED:
            raise
    return summary


def report(session: Session, summary: Summary, *, as_json: bool) -> int:
    """Print a summary, and return the exit status for the session's state."""
    if as_json:
        print_json(summary)
    if not as_json or summary.status is not Status.DONE:
        from workbench.cli.report import print_summary

        print_summary(session, session.state(), summary, to_errors=as_json)
    if summary.reason is Reason.INTERRUPTED:
        return 130
    return {Status.DONE: 0, Status.FAILED: 1}.get(summary.status, 3)


@contextmanager
def _pausing_on_signals() -> Iterator[None]:
    """Make SIGINT and SIGTERM raise `KeyboardInterrupt`, on which a run pauses its session."""
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
