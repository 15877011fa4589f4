"""The score of each candidate, from what its checks have shown."""

from __future__ import annotations

from workbench.events import CheckFinished
from workbench.events.candidates import Score
from workbench.sessions.state.runs import Candidate
from workbench.sessions.state.session import State

BASE_TESTS = 0
"""Stands in `tests_of` for the tests that a candidate started with."""


def suite_for(state: State, candidate: Candidate) -> str | None:
    return state.settings.test or candidate.task.test


def scores(state: State, candidates: list[Candidate]) -> tuple[Score, ...]:
    return tuple(_score(state, candidate) for candidate in candidates)


def _score(state: State, candidate: Candidate) -> Score:
    if not (candidate.has_finished and (measured := candidate.measured)):
        return Score(candidate=candidate.number, finished=candidate.has_finished)
    base, tree = candidate.work
    own = state.results.get((tree, suite_for(state, candidate) or ""))
    failed = sorted(n for n, check in candidate.comparisons.items() if _fails_more(check, own))
    return Score(
        candidate=candidate.number,
        finished=True,
        passes_suite=candidate.has_passed,
        has_changes=tree != state.trees.get(base),
        fails_tests_of=tuple(number for number in failed if number != BASE_TESTS),
        is_flagged=BASE_TESTS in failed or bool(measured.secrets) or _skips_tests(state, own),
        lines=measured.lines,
    )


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
