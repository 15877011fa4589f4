"""The results, as JSON and as a table. Only samples that both sides finished are compared."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import comb, sqrt
from statistics import NormalDist, fmean, median

from pydantic import BaseModel
from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.evaluation.output import Output, Settings
from benchmarks.evaluation.runs import RUNBOOKS, Result


class Totals(BaseModel):
    samples: int
    passed: int
    pass_rate: float
    interval: tuple[float, float]
    features: int
    features_passed: int
    passed_alone: int
    """The samples that this side passed and the other failed."""
    median_seconds: float
    mean_cost_usd: float
    cost_usd: float


class Report(BaseModel):
    settings: Settings
    budget_usd: float
    spent_usd: float
    sides: dict[str, Totals]
    p_value: float | None
    samples: dict[str, dict[str, Result]]
    unfinished: list[str]
    left_out: dict[str, str]


def build_report(
    output: Output,
    settings: Settings,
    chosen: Sequence[str],
    left_out: Mapping[str, str],
    *,
    budget: float,
) -> Report:
    samples = {
        sample: {side: result for side in RUNBOOKS if (result := output.run(sample, side).result())}
        for sample in chosen
    }
    unfinished = [sample for sample, results in samples.items() if len(results) < len(RUNBOOKS)]
    compared = [results for sample, results in samples.items() if sample not in unfinished]
    sides = {side: _totals(side, compared) for side in RUNBOOKS} if compared else {}
    return Report(
        settings=settings,
        budget_usd=budget,
        spent_usd=round(sum(run.spending().usd for run in output.runs()), 6),
        sides=sides,
        p_value=mcnemar(*(totals.passed_alone for totals in sides.values())) if sides else None,
        samples=samples,
        unfinished=unfinished,
        left_out=dict(left_out),
    )


def wilson_interval(passed: int, size: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval of a proportion."""
    z = NormalDist().inv_cdf(0.975)
    centre = (passed + z**2 / 2) / (size + z**2)
    margin = z * sqrt(passed * (size - passed) / size + z**2 / 4) / (size + z**2)
    return round(abs(centre - margin), 4), round(centre + margin, 4)


def mcnemar(first_alone: int, second_alone: int) -> float:
    """Return the two-sided p-value of McNemar's exact test."""
    size = first_alone + second_alone
    tail = sum(comb(size, count) for count in range(min(first_alone, second_alone) + 1))
    return min(1.0, 2 * tail / (1 << size))


def print_report(report: Report, console: Console) -> None:
    for sample, reason in report.left_out.items():
        console.print(f"Left out {sample}. {reason}")
    if report.sides:
        console.print(_table(report.sides))
        console.print(f"McNemar's exact test of the difference: p = {report.p_value:.3f}.")
    else:
        console.print("No sample has been finished by both sides.")
    if report.unfinished:
        counts = f"{len(report.unfinished)} of {len(report.samples)}"
        console.print(f"Samples that are not finished, and not compared: {counts}.")
    console.print(f"Spent ${report.spent_usd:.2f} of ${report.budget_usd:.2f}.")
    if report.settings.scripted:
        console.print("The replies were scripted. Nothing was paid, and no model was measured.")


def _totals(side: str, compared: Sequence[Mapping[str, Result]]) -> Totals:
    own = [results[side] for results in compared]
    passed = sum(result.passed for result in own)
    features = [feature for result in own for feature in result.features.values()]
    winners = ([name for name in results if results[name].passed] for results in compared)
    return Totals(
        samples=len(own),
        passed=passed,
        pass_rate=round(passed / len(own), 4),
        interval=wilson_interval(passed, len(own)),
        features=len(features),
        features_passed=sum(feature.passed for feature in features),
        passed_alone=sum(names == [side] for names in winners),
        median_seconds=round(median(result.seconds for result in own), 3),
        mean_cost_usd=round(fmean(result.spending.usd for result in own), 6),
        cost_usd=round(sum(result.spending.usd for result in own), 6),
    )


def _table(sides: Mapping[str, Totals]) -> Table:
    columns = [
        {
            "Samples passed": f"{totals.passed} of {totals.samples}",
            "Pass rate": f"{totals.pass_rate:.0%}",
            "95% interval": "{:.0%} to {:.0%}".format(*totals.interval),
            "Passed by this side alone": str(totals.passed_alone),
            "Features passed": f"{totals.features_passed} of {totals.features}",
            "Median time": f"{totals.median_seconds:.0f} s",
            "Mean cost": f"${totals.mean_cost_usd:.3f}",
            "Total cost": f"${totals.cost_usd:.2f}",
        }
        for totals in sides.values()
    ]
    table = Table("", box=box.SIMPLE_HEAD)
    for side in sides:
        table.add_column(side, justify="right")
    for title in columns[0]:
        table.add_row(title, *(column[title] for column in columns))
    return table
