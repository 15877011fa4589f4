"""Scoring a patch with the held-out tests, and verifying first that those tests can judge it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from pathspec import GitIgnoreSpec
from pydantic import BaseModel

from benchmarks.evaluation.base import Base
from benchmarks.evaluation.dataset import Sample
from benchmarks.evaluation.isolation import run_confined
from benchmarks.feature_tests import PASSED, broken
from workbench import Blocked

TIME_LIMIT = 300
"""Seconds for one feature's tests, as in CooperBench's own runners."""


class FeatureScore(BaseModel):
    passed: bool
    tests: int
    failures: dict[str, str]


class Expectation(BaseModel):
    """What a feature's tests must show."""

    required: list[str]
    """The tests that must run and pass."""
    excused: list[str]
    """The only tests that may fail."""

    def judge(self, outcomes: dict[str, str]) -> FeatureScore:
        failures = {test: outcomes[test] for test in sorted(_failing(outcomes) - {*self.excused})}
        failures |= broken(dict.fromkeys(self.required, PASSED), outcomes)
        return FeatureScore(passed=not failures, tests=len(self.required), failures=failures)


class Verification(BaseModel):
    problem: str | None = None
    """Why the sample must be left out, if it must."""
    output: str = ""
    """The end of what the tests printed, if that explains the problem."""
    expected: dict[str, Expectation] = {}
    """By the name of each feature."""
    solution: str | None = None
    """A tree, made from the published patches, that meets every expectation, if one was needed."""


class _Unusable(Exception):
    """The held-out tests cannot judge a sample, for the reason in the message."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.output = output


class Scorer:
    def __init__(self, base: Base) -> None:
        self.base = base
        self._sources = GitIgnoreSpec.from_lines(base.recipe.sources)
        self._run, self._expected = cache(self._run_tests), cache(self._expectation)

    def verify(self, sample: Sample, *, needs_solution: bool) -> Verification:
        """Verify each feature alone. Only a scripted run needs a solution to all of them."""
        try:
            expected = {feature.name: self._expected(feature) for feature in sample.features}
        except _Unusable as reason:
            return Verification(problem=str(reason), output=reason.output)
        if not needs_solution:
            return Verification(expected=expected)
        for tree in self._published_solutions(sample):
            if self.passes(sample, expected, tree):
                return Verification(expected=expected, solution=tree)
        return Verification(problem="No published patch, or merge of them, passes every feature.")

    def score(self, sample: Sample, verified: Verification, patch: Path) -> dict[str, FeatureScore]:
        if not (tree := self.base.patched(self.base.commit, patch)):
            raise Blocked(f"{patch} does not apply to its base.", f"Give --skip {sample.id}.")
        return self._score(sample, verified.expected, self._only_sources(tree))

    def passes(self, sample: Sample, expected: dict[str, Expectation], tree: str) -> bool:
        return all(score.passed for score in self._score(sample, expected, tree).values())

    def published(self, patch: Path) -> str | None:
        """Return the tree with a published patch's changes to the source, if the patch applies."""
        tree = self.base.patched(self.base.commit, patch) if patch.exists() else None
        return tree and self._only_sources(tree)

    def _score(
        self, sample: Sample, expected: dict[str, Expectation], tree: str
    ) -> dict[str, FeatureScore]:
        return {
            feature.name: expected[feature.name].judge(self._run(feature, tree)[0])
            for feature in sample.features
        }

    def _expectation(self, feature: Path) -> Expectation:
        """Return what the feature's own patch achieves, if its tests can judge the feature."""
        base, name = self.base.commit, feature.name
        if not (tree := self.published(feature / "feature.patch")):
            raise _Unusable(f"The published patch of {name} does not apply.")
        # Two runs find the tests whose names change each time, as with a random parameter.
        (first, output), (second, _) = self._run(feature, tree), self._run_tests(feature, tree)
        if not (required := [test for test in first if first[test] == second.get(test) == PASSED]):
            raise _Unusable(f"No test of {name} passes with its published patch.", output)
        failing = _failing(first) | _failing(second)
        # A test that the untouched project fails too says nothing about the feature.
        if failing and (new := failing - _failing(self._run(feature, base, held_out=False)[0])):
            raise _Unusable(f"The published patch of {name} fails {min(new)}.", output)
        expectation = Expectation(required=required, excused=sorted(failing))
        if expectation.judge(self._run(feature, base)[0]).passed:
            raise _Unusable(f"The tests of {name} pass without the feature.")
        return expectation

    def _published_solutions(self, sample: Sample) -> Iterator[str]:
        merged, *others = (self.published(each / "feature.patch") for each in sample.features)
        for tree in others:
            merged = merged and tree and self.base.merged(merged, tree)
        yield from filter(None, (merged, self.published(sample.task.folder / "combined.patch")))

    def _only_sources(self, tree: str) -> str:
        """Undo every change to tests, to their configuration, and to all else but the source."""
        others = [path for path in self.base.changed(tree) if not self._sources.match_file(path)]
        return self.base.restored(tree, others)

    def _run_tests(
        self, feature: Path, tree: str, held_out: bool = True
    ) -> tuple[dict[str, str], str]:
        """Return the outcomes and the output of a feature's tests, or of their earlier version."""
        base, recipe, patch = self.base, self.base.recipe, feature / "tests.patch"
        if not (tests := base.patched(base.commit, patch)):
            return {}, "Its tests.patch does not apply."
        files = base.changed(tests, "--diff-filter=d" if held_out else "--diff-filter=M")
        tested = base.patched(base.restored(tree, base.changed(tests)), patch) if held_out else tree
        if not (files and tested):
            return {}, "There are no tests to run."
        with TemporaryDirectory() as name:
            scratch, report = Path(name), Path("/tmp/report")
            base.write_files(tested, scratch / "tree")
            (scratch / "tmp").mkdir()
            # The tree takes the checkout's place, where the dependencies were installed.
            mounts = {
                Path("/tmp"): ("--bind", scratch / "tmp"),
                Path("/tmp/cache"): ("--bind", base.cache),
                base.checkout: ("--bind", scratch / "tree"),
            }
            if recipe.dependencies:
                installed = base.checkout / recipe.dependencies
                mounts[installed] = ("--ro-bind", installed)
                if (installed / ".cache").is_dir():
                    mounts[installed / ".cache"] = ("--bind", scratch / "tmp")
            command = recipe.command(base.checkout, files, patch.read_text("utf-8"), report)
            output = run_confined(command, base.checkout, mounts, TIME_LIMIT)
            written = scratch / "tmp" / report.name
            text = written.read_text("utf-8", "replace") if written.is_file() else ""
            return recipe.outcomes(text), output


def _failing(outcomes: dict[str, str]) -> set[str]:
    return {test for test, outcome in outcomes.items() if outcome.startswith(("failure", "error"))}
