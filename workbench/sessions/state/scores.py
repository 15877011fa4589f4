"""The score of each candidate, from what its checks have shown."""

from __future__ import annotations

from dataclasses import replace

from workbench.events import CheckFinished
from workbench.events.candidates import Score
from workbench.sessions.state.runs import Candidate
from workbench.sessions.state.session import State

BASE_TESTS = 0
"""The value of `tests_of` for the tests that a candidate started with."""


def suite_for(state: State, candidate: Candidate) -> str | None:
    """Return the session's test command, or the task's if the former cannot show a new failure."""
    suite = state.settings.test
    on_base = state.result_at(candidate.work[0], suite) or state.baseline
    if on_base and not on_base.passed and on_base.failures is None:
        return candidate.task.test or suite
    return suite or candidate.task.test


def scores(state: State, candidates: list[Candidate]) -> tuple[Score, ...]:
    return tuple(_score(state, candidate) for candidate in candidates)


def _score(state: State, candidate: Candidate) -> Score:
    if not (candidate.has_finished and (measured := candidate.measured)):
        return Score(candidate=candidate.number, finished=candidate.has_finished)
    own, failed = _own_run(state, candidate), _failed_comparisons(state, candidate)
    others = [
        state.candidates[replace(candidate.scope, candidate=n)] for n in failed if n != BASE_TESTS
    ]
    if BASE_TESTS not in failed:
        # Ignore the tests of candidates that fail the base's tests, if this candidate passes those.
        # Otherwise a candidate could win by changing the tests to fit its own mistake.
        others = [each for each in others if BASE_TESTS not in _failed_comparisons(state, each)]
    return Score(
        candidate=candidate.number,
        finished=True,
        passes_suite=candidate.has_passed,
        has_changes=has_changes(state, candidate),
        fails_tests_of=tuple(other.number for other in others),
        is_flagged=BASE_TESTS in failed or bool(measured.secrets) or _skips_tests(state, own),
        old_failures=len(own.failures or ()) or 1 if own and own.excused else 0,
        lines=measured.lines,
    )


def has_changes(state: State, candidate: Candidate) -> bool:
    base, tree = candidate.work
    return tree != state.trees.get(base)


def _own_run(state: State, candidate: Candidate) -> CheckFinished | None:
    command = suite_for(state, candidate) or ""
    return candidate.last_check or state.results.get((candidate.work[1], command))


def _failed_comparisons(state: State, candidate: Candidate) -> list[int]:
    own = _own_run(state, candidate)
    return sorted(n for n, check in candidate.comparisons.items() if _fails_more(check, own))


def _fails_more(check: CheckFinished, own: CheckFinished | None) -> bool:
    """Return whether other tests fail in a way that the candidate's own tests did not."""
    if check.passed or not own or own.passed:
        return not check.passed
    return check.failures is None or not set(check.failures) <= set(own.failures or ())


def _skips_tests(state: State, own: CheckFinished | None) -> bool:
    before = state.baseline.report if state.baseline else None
    if not (before and own and own.report):
        return False
    return not set(own.report.skipped).isdisjoint(before.passed)
