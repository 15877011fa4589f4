"""The trees and the sizes by which candidates are compared."""

from __future__ import annotations

from workbench.changes.existing_tests import old_tests_for
from workbench.events import CandidateMeasured
from workbench.events.plans import Task
from workbench.events.settings import Settings
from workbench.workspace.objects import Difference, Objects

Work = tuple[str, str]
"""A base commit, and the tree that was made from it."""


def measure(objects: Objects, settings: Settings, task: Task, work: Work) -> CandidateMeasured:
    """Return a candidate's size and test changes, which need no command to be run."""
    base, tree = work
    tests = _changed_tests(objects, settings, work)
    code = objects.with_entries(tree, {change.path: change.before for change in tests})
    return CandidateMeasured(
        lines=sum(objects.line_counts([(base, code)])),
        has_tests=any(change.after for change in tests),
        old_tests=old_tests_for(objects, settings, task, objects.commit(base).tree, tree),
    )


def with_tests_of(objects: Objects, settings: Settings, work: Work, other: Work) -> str:
    """Return the code of `work`, with the tests of `other` in place of those that it changed."""
    undone = {change.path: change.before for change in _changed_tests(objects, settings, work)}
    theirs = {change.path: change.after for change in _changed_tests(objects, settings, other)}
    return objects.with_entries(work[1], undone | theirs)


def _changed_tests(objects: Objects, settings: Settings, work: Work) -> list[Difference]:
    return [change for change in objects.differences(*work) if settings.is_test_file(change.path)]
