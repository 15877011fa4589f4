"""Run the team and one agent on features from CooperBench, and score both with held-out tests.

CHECKOUT is a clone of github.com/cooperbench/CooperBench, which is only read. To continue after
an interruption, run the same command again. See docs/guides/evaluation.md.
"""

from __future__ import annotations

import math
import re
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click
import tomlkit
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

import workbench
from benchmarks.evaluation import dataset, isolation, scripted
from benchmarks.evaluation.evaluation import Evaluation
from benchmarks.evaluation.output import Output, Settings, save
from benchmarks.evaluation.projects import RECIPES, require_programs
from benchmarks.evaluation.report import build_report, print_report
from benchmarks.model import serving
from workbench import WorkbenchError
from workbench.config.files import user_profiles

_PROFILE = "evaluated"
_INTERRUPTED = 130
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
_COUNT = click.IntRange(min=1)


@dataclass(frozen=True)
class Options:
    checkout: Path
    model: str | None
    api_base: str | None
    price: tuple[float, float] | None
    scripted: str | None
    budget: float | None
    max_calls: int
    samples: int
    features: int
    projects: tuple[str, ...]
    seed: int
    only: tuple[str, ...]
    skip: tuple[str, ...]
    clones: Path | None
    hide: tuple[Path, ...]
    output: Path | None


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("checkout", type=_FOLDER)
@click.option("--model", metavar="M", help="A litellm name, or one of your profiles.")
@click.option("--api-base", metavar="URL", help="The address of the model's server.")
@click.option(
    "--price",
    type=click.FloatRange(min=0),
    nargs=2,
    metavar="INPUT OUTPUT",
    help="Dollars for a million tokens, for a model whose price is not known.",
)
@click.option(
    "--scripted",
    type=click.Choice(["right", "wrong"]),
    help="Check the set-up at no cost, with replies that must pass or must fail.",
)
@click.option(
    "--budget",
    type=click.FloatRange(min=0, min_open=True),
    metavar="USD",
    help="The total for the whole evaluation, with what it has already spent.",
)
@click.option("--max-calls", type=_COUNT, default=100, help="Model calls for each agent.")
@click.option("--samples", type=_COUNT, default=20, help="The number of samples.")
@click.option("--features", type=_COUNT, default=2, help="The number of features in each sample.")
@click.option(
    "--project",
    "projects",
    type=click.Choice(list(RECIPES)),
    multiple=True,
    help="Draw samples from this project. It may repeat.  [default: all]",
)
@click.option("--seed", default=0, help="The seed of the order in which samples are drawn.")
@click.option("--only", metavar="SAMPLE", multiple=True, help="Run this sample. It may repeat.")
@click.option("--skip", metavar="SAMPLE", multiple=True, help="Leave this out. It may repeat.")
@click.option("--clones", type=_FOLDER, help="A folder of clones, each named as its project is.")
@click.option("--hide", type=_FOLDER, multiple=True, help="Hide this folder from the agents too.")
@click.option(
    "--output",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="The folder for sessions and results.  [default: build/evaluation/MODEL]",
)
def main(**given: Any) -> None:
    try:
        _evaluate(Options(**given))
    except WorkbenchError as error:
        click.echo(f"Error: {error.cause.strip()}\n{error.hint}", err=True)
        raise SystemExit(error.exit_status) from error
    except KeyboardInterrupt:
        click.echo("Interrupted. To continue, run the same command again.", err=True)
        raise SystemExit(_INTERRUPTED) from None


def _evaluate(options: Options) -> None:
    profile, budget = _profile(options), _budget(options)
    candidates = _candidates(options)
    settings = _settings(options, profile, candidates)
    require_programs({project: RECIPES[project] for project in settings.projects})
    isolation.require_sandbox()
    output = _output(options)
    clones = [options.clones / name for name in RECIPES] if options.clones else []
    hidden = isolation.folders_to_hide(
        [options.checkout, options.checkout / "dataset", *clones, *options.hide, *output.siblings()]
    )
    flags: workbench.RunFlags = {
        "model": _PROFILE,
        "api_base": options.api_base,
        "max_calls": options.max_calls,
        "sandbox": "require",
    }
    with output.locked(), isolation.isolated(output.folder, hidden), ExitStack() as stack:
        output.adopt(settings)
        script = scripted.Script()
        if options.scripted:
            profile = profile | {"api_base": stack.enter_context(serving(script)).url}
        config = tomlkit.dumps({"profiles": {_PROFILE: profile}})
        (output.folder / "config.toml").write_text(config, "utf-8")
        _check_model(output, flags)
        isolation.verify_hidden(output.folder, hidden)

        progress = stack.enter_context(_progress())
        is_right = options.scripted == "right"
        evaluation = Evaluation(output, options.clones, progress, needs_solutions=is_right)
        evaluation.choose(candidates, len(options.only) or options.samples, options.skip)
        if options.scripted:
            script.work = scripted.work_for(evaluation, is_right=is_right)
        try:
            evaluation.run(flags, budget)
        finally:
            progress.stop()
            chosen = [sample.id for sample in evaluation.chosen]
            report = build_report(output, settings, chosen, evaluation.left_out, budget=budget)
            save(output.results_file, report)
            print_report(report, console := _console(stderr=False))
            console.print(f"The results are in {output.results_file}.")
    if not chosen:
        raise workbench.Failed(
            "Every sample was left out.",
            f"The tests' output is in {output.folder}/verified. Fix the cause, and run again.",
        )
    if options.scripted:
        scripted.require_expected(report, is_right=is_right)


def _profile(options: Options) -> dict[str, Any]:
    """Return the one profile that every agent uses. The user's other settings do not apply."""
    if bool(options.model) == bool(options.scripted):
        raise WorkbenchError(
            "Give either --model or --scripted.", "`--scripted right` checks your set-up for free."
        )
    profile: dict[str, Any] = {"model": "openai/scripted", "price": scripted.PRICE}
    if options.model:
        own = user_profiles().get(options.model)
        profile = own.model_dump(exclude_defaults=True) if own else {"model": options.model}
    if profile["model"].startswith("acp:"):
        raise WorkbenchError(
            "A hosted agent has the network, so it could fetch the held-out tests.",
            "Give a model, such as anthropic/claude-sonnet-5-5.",
        )
    if options.price:
        profile["price"] = dict(zip(("input", "output"), options.price, strict=True))
    return profile


def _budget(options: Options) -> float:
    if options.budget is None and options.scripted:
        return max(options.samples, len(options.only))  # a scripted sample costs a few cents
    if options.budget is None or not math.isfinite(options.budget):
        raise WorkbenchError(
            "A model needs a budget.", "Give the total in dollars, as --budget 20."
        )
    return options.budget


def _candidates(options: Options) -> list[dataset.Sample]:
    named = [name for name in RECIPES if any(id.startswith(f"{name}-") for id in options.only)]
    projects = sorted(set(options.projects or named or RECIPES))
    for project in projects:
        if options.clones and not (options.clones / project).is_dir():
            raise WorkbenchError(
                f"{options.clones} has no clone named {project}.",
                "Clone it there, name the other projects with --project, or leave out --clones.",
            )
    tasks = [
        dataset.Task(project, folder)
        for project in projects
        for folder in dataset.task_folders(options.checkout, project)
    ]
    samples = dataset.shuffled_samples(tasks, options.features, options.seed)
    if not samples:
        raise WorkbenchError(f"No task has {options.features} features.", "Give fewer --features.")
    if unknown := {*options.only, *options.skip} - {sample.id for sample in samples}:
        raise WorkbenchError(
            f"There is no sample {min(unknown)} with --features {options.features}.",
            f"A name has the project, the task and the features, as in {samples[0].id}.",
        )
    return [sample for sample in samples if not options.only or sample.id in options.only]


def _settings(
    options: Options, profile: dict[str, Any], candidates: list[dataset.Sample]
) -> Settings:
    tasks = sorted({sample.task for sample in candidates}, key=lambda task: task.id)
    return Settings(
        profile=profile,
        api_base=options.api_base,
        scripted=options.scripted,
        max_calls=options.max_calls,
        projects=sorted({task.project for task in tasks}),
        only=sorted(set(options.only)),
        features=options.features,
        seed=options.seed,
        dataset=dataset.digest(tasks),
        workbench=version("agent-workbench"),
    )


def _output(options: Options) -> Output:
    name = re.sub(r"[^\w-]+", "-", options.model or f"scripted-{options.scripted}")
    return Output(options.output or Path("build/evaluation", name).resolve())


def _check_model(output: Output, flags: workbench.RunFlags) -> None:
    """Raise for a missing key or an unknown provider, without calling the model."""
    with isolation.empty_project(output.folder) as root:
        findings = workbench.doctor(root, quick=True, **flags).findings
    for finding in findings:
        if finding.status == "problem":
            raise WorkbenchError(finding.message, finding.fix or "")


def _console(*, stderr: bool) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def _progress() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=_console(stderr=True),
    )


if __name__ == "__main__":
    main()
