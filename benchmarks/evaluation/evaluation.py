"""Choosing the samples, and running both sides on each within the budget."""

from __future__ import annotations

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from rich.progress import Progress

import workbench
from benchmarks.evaluation.base import Base
from benchmarks.evaluation.dataset import Sample, Task
from benchmarks.evaluation.output import Output, save
from benchmarks.evaluation.runs import (
    RUNBOOKS,
    Result,
    Run,
    Stopped,
    drive,
    has_reached_call_limit,
    running_seconds,
)
from benchmarks.evaluation.scoring import Scorer, Verification


class Evaluation:
    def __init__(
        self, output: Output, clones: Path | None, progress: Progress, *, needs_solutions: bool
    ) -> None:
        self.chosen: dict[Sample, Verification] = {}
        self.left_out: dict[str, str] = {}
        self._output, self._clones, self._progress = output, clones, progress
        self._needs_solutions = needs_solutions
        self._scorers: dict[Task, Scorer] = {}
        self._spending = {run: run.spending() for run in output.runs()}

    @property
    def spent(self) -> float:
        """The dollars of every session in the folder, including those that are not finished."""
        return round(sum(spending.usd for spending in self._spending.values()), 6)

    def scorer(self, task: Task) -> Scorer:
        if task not in self._scorers:
            self._scorers[task] = Scorer(Base(task, self._output.base(task.id), self._clones))
        return self._scorers[task]

    def choose(self, candidates: Sequence[Sample], count: int, skipped: Collection[str]) -> None:
        """Take the first `count` candidates that the held-out tests can judge."""
        bar = self._progress.add_task("Verifying", total=min(count, len(candidates)), note="")
        for sample in candidates:
            if len(self.chosen) == count:
                break
            self._progress.update(bar, completed=len(self.chosen), note=sample.id)
            if sample.id in skipped:
                self.left_out[sample.id] = "It was named with --skip."
            elif (verified := self._verified(sample)).problem:
                self.left_out[sample.id] = verified.problem
            else:
                self.chosen[sample] = verified
        self._progress.update(bar, completed=len(self.chosen), total=len(self.chosen), note="")

    def run(self, flags: workbench.RunFlags, budget: float) -> None:
        """Finish every run that has no result. Raise `Stopped` if one cannot go on."""
        runs = [
            (sample, side, self._output.run(sample.id, side))
            for position, sample in enumerate(self.chosen)
            # The sides take turns to go first, so that neither gains from the provider's cache.
            for side in sorted(RUNBOOKS, reverse=bool(position % 2))
        ]
        waiting = [each for each in runs if not each[2].result()]
        finished = len(runs) - len(waiting)
        self._bar = self._progress.add_task("Running", total=len(runs), completed=finished, note="")
        for sample, side, run in waiting:
            self._progress.update(self._bar, description=f"{sample.id} {side}")
            base = self.scorer(sample.task).base
            own: workbench.RunFlags = {"runbook": RUNBOOKS[side], "test": base.recipe.suite}
            session = run.session() or run.start(base, sample, flags | own)
            ending = self._finish(sample, run, session, budget)
            result = self._score(sample, run, session, ending)
            self._progress.advance(self._bar)
            verdict = "passed" if result.passed else "failed"
            self._progress.console.print(f"{sample.id} {side}: {verdict}")
        self._progress.update(self._bar, description="Running")

    def _verified(self, sample: Sample) -> Verification:
        if (file := self._output.verification(sample.id)).exists():
            verified = Verification.model_validate_json(file.read_bytes())
            # The cause of a problem may have been fixed. Once sessions exist, the draw must stay.
            if self._spending or not verified.problem:
                return verified
        verified = self.scorer(sample.task).verify(sample, needs_solution=self._needs_solutions)
        save(file, verified)
        return verified

    def _finish(self, sample: Sample, run: Run, session: workbench.Session, budget: float) -> str:
        """Run a session to its end, and return how it ended."""
        spending = self._spending[run] = run.spending()

        def require_price() -> None:
            if spending.unpriced_calls:
                has_paid = any(each.priced_calls for each in self._spending.values())
                raise Stopped(
                    f"A reply in {sample.id} has no known cost, so the budget cannot be enforced.",
                    f"Give --skip {sample.id}, or start again with --price and another --output."
                    if has_paid
                    else "Give --price INPUT OUTPUT, in dollars for a million tokens. "
                    "For a model that is free, give --price 0 0.",
                )

        def on_event(event: workbench.LogEntry) -> None:
            spending.add(event)
            self._progress.update(self._bar, note=f"${self.spent:.2f} of ${budget:.2f}")
            require_price()

        require_price()
        summary = session.summary()
        if summary.status == "paused" and not has_reached_call_limit(summary):
            # A new session does not know what a call costs, and would always make its first one.
            highest = max(each.highest_call_usd for each in self._spending.values())
            is_new = not spending.priced_calls
            if self.spent >= budget or (is_new and self.spent + highest > budget):
                raise self._out_of_budget(budget)
            try:
                summary = drive(session, {"budget": spending.usd + budget - self.spent}, on_event)
            finally:
                self._spending[run] = run.spending()
        if summary.status in ("done", "failed"):
            return str(summary.status)
        if has_reached_call_limit(summary):
            return "call limit"
        if summary.reason == "budget":
            raise self._out_of_budget(budget)
        raise Stopped(
            f"The session of {sample.id} paused ({summary.reason}): {summary.detail}\n",
            f"Fix the cause and run the same command again, or add --skip {sample.id}.",
        )

    def _score(self, sample: Sample, run: Run, session: workbench.Session, ending: str) -> Result:
        scorer = self.scorer(sample.task)
        run.patch.write_bytes(session.diff())
        features = scorer.score(sample, self.chosen[sample], run.patch)
        result = Result(
            session=session.id,
            ending=ending,
            passed=all(feature.passed for feature in features.values()),
            features=features,
            seconds=running_seconds(session.events()),
            spending=self._spending[run],
        )
        save(run.result_file, result)
        workbench.Project.open(run.repository).gc()
        if name := scorer.base.recipe.dependencies:
            shutil.rmtree(run.repository / name, ignore_errors=True)
        return result

    def _out_of_budget(self, budget: float) -> Stopped:
        return Stopped(
            f"${self.spent:.2f} is spent, and the next call could pass ${budget:.2f}.",
            "To continue, run the same command with a larger --budget.",
        )
