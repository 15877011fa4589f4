"""A scripted model that applies the published patches, to check a set-up at no cost."""

from __future__ import annotations

import shlex
from base64 import b64encode
from dataclasses import dataclass, field
from gzip import compress

from benchmarks.evaluation.base import Base
from benchmarks.evaluation.dataset import Sample
from benchmarks.evaluation.evaluation import Evaluation
from benchmarks.evaluation.report import Report
from benchmarks.model import Reply, Request, call
from workbench import Failed

PRICE = {"input": 50.0, "output": 500.0}
"""An invented price, at which each scripted reply costs one cent."""


@dataclass(frozen=True)
class Work:
    """The command that the coder runs for a goal, and the files that it changes."""

    goal: str
    paths: list[str]
    command: str
    repair: str = "true"
    """The command that it runs if the project's own tests then fail."""


@dataclass
class Script:
    """Replies for both sides. They depend on the request alone, so a session can be resumed."""

    work: list[Work] = field(default_factory=list)

    def __call__(self, request: Request) -> Reply | None:
        role, made = request.agent.partition(":")[0], [each.tool for each in request.calls]
        if role == "tester":
            return call("finish", summary="The tests were run.")
        if not (work := next((work for work in self.work if work.goal in request.text), None)):
            return None
        if role == "planner" and "submit_plan" not in made:
            task = {"id": "apply", "title": "Apply the patch", "instructions": "As the goal says."}
            return call("submit_plan", tasks=[{**task, "writes": work.paths}])
        done = call("finish", summary="Applied the patch.")
        replies = [call("run", command=work.command), done, call("run", command=work.repair), done]
        if role == "coder" and (position := made.count("run") + made.count("finish")) < len(
            replies
        ):
            return replies[position]
        return call("finish", summary="The patch was refused, and there is no other.", passed=False)


def work_for(evaluation: Evaluation, *, is_right: bool) -> list[Work]:
    """Return the work for each sample.

    Wrong work has only the first feature. Where that is enough to pass, it changes nothing.
    """
    work = []
    for sample, verified in evaluation.chosen.items():
        scorer, tree = evaluation.scorer(sample.task), verified.solution
        if not is_right:
            tree = scorer.published(sample.features[0] / "feature.patch")
            if tree and scorer.passes(sample, verified.expected, tree):
                tree = None
        work.append(_work(sample, scorer.base, tree or scorer.base.commit))
    return work


def require_expected(report: Report, *, is_right: bool) -> None:
    """Raise unless every right patch passed, or every wrong patch failed."""
    for sample, results in report.samples.items():
        for side, result in results.items():
            if result.passed != is_right:
                raise Failed(
                    f"{sample} {side} should have {'passed' if is_right else 'failed'}.",
                    f"Its session and result are in runs/{sample}/{side} in the output folder.",
                )


def _work(sample: Sample, base: Base, tree: str) -> Work:
    patch = base.git.run("diff-tree", "--patch", "--binary", base.commit, tree).output
    # The patch is encoded, so that no part of it is taken for a secret and masked.
    encoded = b64encode(compress(patch, mtime=0)).decode()
    command = f"echo {encoded} | base64 -d | gunzip | git apply --allow-empty --whitespace=nowarn"
    # A feature may outdate the tests that its held-out tests replace, and could then not land.
    trees = (base.patched(base.commit, feature / "tests.patch") for feature in sample.features)
    old = {path for tests in trees if tests for path in base.changed(tests, "--diff-filter=MD")}
    repair = f"rm -f -- {shlex.join(sorted(old))}"
    return Work(sample.goal, base.changed(tree), command, repair)
