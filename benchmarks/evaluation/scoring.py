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


class Verification(BaseModel):
    problem: str | None = None
    """Why the sample must be left out, if it must."""
    required: dict[str, list[str]] = {}
    """For each feature, the tests that a solution must pass."""
    solution: str | None = None
    """A tree, made from the published patches, that passes all of them."""


class FeatureScore(BaseModel):
    passed: bool
    tests: int
    failures: dict[str, str]


class _Unusable(Exception):
    """The held-out tests cannot judge a sample, for the reason in the message."""


class Scorer:
    def __init__(self, base: Base) -> None:
        self.base = base
        self._sources = GitIgnoreSpec.from_lines(base.recipe.sources)
        self._run = cache(self._run_tests)

    def verify(self, sample: Sample) -> Verification:
        try:
            required = {feature.name: self._required(feature) for feature in sample.features}
        except _Unusable as reason:
            return Verification(problem=str(reason))
        for tree in self._published_solutions(sample):
            if all(score.passed for score in self._score(sample, required, tree).values()):
                return Verification(required=required, solution=tree)
        return Verification(problem="No published patch, or merge of them, passes every feature.")

    def score(self, sample: Sample, verified: Verification, patch: Path) -> dict[str, FeatureScore]:
        if not (tree := self.base.patched(self.base.commit, patch)):
            raise Blocked(f"{patch} does not apply to its base.", f"Give --skip {sample.id}.")
        return self._score(sample, verified.required, self._only_sources(tree))

    def published(self, patch: Path) -> str | None:
        """Return the tree with a published patch's changes to the source, if the patch applies."""
        tree = self.base.patched(self.base.commit, patch) if patch.exists() else None
        return tree and self._only_sources(tree)

    def _score(
        self, sample: Sample, required: dict[str, list[str]], tree: str
    ) -> dict[str, FeatureScore]:
        scores = {}
        for feature in sample.features:
            tests = dict.fromkeys(required[feature.name], PASSED)
            failures = broken(tests, self._run(feature, tree)[0])
            scores[feature.name] = FeatureScore(
                passed=not failures, tests=len(tests), failures=failures
            )
        return scores

    def _required(self, feature: Path) -> list[str]:
        """Return the tests that pass with the feature's own patch, if they can judge the feature."""
        base, name = self.base.commit, feature.name
        if not (tree := self.published(feature / "feature.patch")):
            raise _Unusable(f"The published patch of {name} does not apply.")
        outcomes, output = self._run(feature, tree)
        if not (required := [test for test, outcome in outcomes.items() if outcome == PASSED]):
            ending = " ".join(output.split())[-200:]
            raise _Unusable(f"No test of {name} passes with its published patch: {ending}")
        if failing := _failing(outcomes):
            # A test that the untouched project fails too says nothing about the feature.
            failing -= _failing(self._run(feature, base, held_out=False)[0])
        if failing:
            raise _Unusable(f"The published patch of {name} fails {min(failing)}.")
        if not broken(outcomes, self._run(feature, base)[0]):
            raise _Unusable(f"The tests of {name} pass without the feature.")
        return required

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
            command = recipe.command(base.checkout, files, patch.read_text("utf-8"), report)
            output = run_confined(command, base.checkout, mounts, TIME_LIMIT)
            written = scratch / "tmp" / report.name
            text = written.read_text("utf-8", "replace") if written.is_file() else ""
            return recipe.outcomes(text), output


def _failing(outcomes: dict[str, str]) -> set[str]:
    return {test for test, outcome in outcomes.items() if outcome.startswith(("failure", "error"))}
