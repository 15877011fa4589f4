"""How many of CooperBench's pairs of features could run side by side, and how they merge.

    python -m benchmarks.cooperbench [--tests] CHECKOUT CLONES

CHECKOUT is a checkout of github.com/cooperbench/CooperBench. CLONES is a folder with full clones
named click, jinja, dirty-equals, outlines and chi. Both are only read. The intents come from the
finished patches, so the result is an upper bound on what a planner achieves.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import bindings, second_opinion
from benchmarks.evaluation.dataset import base_commit, task_folders
from benchmarks.feature_tests import PASSED, Runner, broken
from workbench.changes.merging import merge_trees
from workbench.changes.pairs import compare
from workbench.errors import WorkbenchError
from workbench.events.settings import Settings
from workbench.workspace.git import Git
from workbench.workspace.objects import Objects

# CooperBench's other repositories are left out, so that they stay a fair test of the rules.
PROJECTS = ("click", "jinja", "dirty-equals", "outlines", "chi")
TESTED_PROJECTS = ("click", "jinja")
MIN_ADMITTED = 0.30
MIN_ADMITTED_THAT_GIT_CANNOT_MERGE = 50
MIN_SHARED = 0.65
MIN_PASSING = 0.90

_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@dataclass(frozen=True)
class Feature:
    folder: Path
    commit: str


@dataclass(frozen=True)
class Pair:
    project: str
    features: tuple[Feature, Feature]
    shares_a_file: bool
    git_merges: bool
    admitted: bool
    shared_tree: str | None
    refusals: tuple[str, ...]
    """Why it does not merge, though it was admitted or merges in the other order."""
    faults: tuple[str, ...]
    """What is wrong with its merge, in either order."""
    failures: tuple[str, ...] | None = None
    """The tests that its merge breaks, or None if they were not run."""

    @property
    def name(self) -> str:
        first, second = (feature.folder for feature in self.features)
        return f"{self.project} {first.parent.name} {first.name} and {second.name}"


@click.command(help=__doc__)
@click.argument("checkout", type=_FOLDER)
@click.argument("clones", type=_FOLDER)
@click.option(
    "--tests",
    is_flag=True,
    help="Also run both features' tests on the click and jinja pairs that merge only by sharing. "
    "This installs pytest into a temporary environment.",
)
def main(checkout: Path, clones: Path, tests: bool) -> None:
    try:
        tasks = [(name, task) for name in PROJECTS for task in task_folders(checkout, name)]
    except WorkbenchError as error:
        raise click.UsageError(str(error)) from error
    with TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        runner = Runner.installed_in(Path(scratch)) if tests else None
        measured = pool.map(partial(_measure, clones, runner), *zip(*tasks, strict=True))
        pairs = [pair for group in measured for pair in group]
    _print_table(pairs)
    for pair in pairs:
        for problem in (*pair.refusals, *pair.faults, *(pair.failures or ())):
            print(f"{pair.name}: {problem}")
    if missed := list(_missed_targets(pairs)):
        raise click.ClickException(" ".join(missed))


def _measure(clones: Path, runner: Runner | None, project: str, task: Path) -> list[Pair]:
    try:
        with TemporaryDirectory() as scratch:
            git = Git(Path(scratch))
            git.run("clone", "--shared", "--no-checkout", str(clones / project), ".")
            with closing(Objects(git)) as objects:
                pairs = list(_pairs(objects, project, task))
            if runner and project in TESTED_PROJECTS:
                return list(_tested(git, runner, pairs))
            return pairs
    except WorkbenchError as error:
        raise click.UsageError(str(error)) from error


def _pairs(objects: Objects, project: str, task: Path) -> Iterator[Pair]:
    base = base_commit(task)
    patches = sorted(task.glob("feature*/feature.patch"))
    features = [Feature(patch.parent, _commit(objects, base, patch)) for patch in patches]
    for first, second in combinations(features, 2):
        yield _judge(objects, project, base, first, second)


def _commit(objects: Objects, base: str, patch: Path) -> str:
    objects.git.run("read-tree", base)
    objects.git.run("apply", "--cached", "--ignore-whitespace", str(patch))
    return objects.write_commit(objects.git.run("write-tree").text, [base], patch.parent.name)


def _judge(objects: Objects, project: str, base: str, first: Feature, second: Feature) -> Pair:
    git, settings, ours, theirs = objects.git, Settings(), first.commit, second.commit
    found = compare(objects, settings, base, ours, theirs)
    swapped = merge_trees(objects, settings, base, theirs, ours)
    trees = list(filter(None, (found.shared_tree, None if swapped.conflicts else swapped.tree)))
    refusals = [f"{resource} does not merge" for resource in found.contested if found.admitted]
    if found.shared_tree:
        refusals += (f"in the other order, {conflict}" for conflict in swapped.conflicts)
    elif trees:
        refusals.append("it merges only in the other order")
    faults = {fault for tree in set(trees) for fault in _faults(git, base, ours, theirs, tree)}
    return Pair(
        project,
        (first, second),
        shares_a_file=bool(_changed(git, base, ours) & _changed(git, base, theirs)),
        git_merges=git.ask("merge-tree", "--write-tree", ours, theirs) is not None,
        admitted=found.admitted,
        shared_tree=None if swapped.conflicts else found.shared_tree,
        refusals=tuple(refusals),
        faults=tuple(sorted(faults)),
    )


def _faults(git: Git, base: str, ours: str, theirs: str, merged: str) -> Iterator[str]:
    mine, other = _changed(git, base, ours), _changed(git, base, theirs)
    strays = (_changed(git, ours, merged) - other) | (_changed(git, theirs, merged) - mine)
    yield from (f"{path} is not as the two sides left it" for path in strays)
    versions = [
        {path: git.ask("show", f"{tree}:{path}") or "" for path in mine | other}
        for tree in (base, ours, theirs, merged)
    ]
    for path in mine & other:
        texts = (files[path] for files in versions)
        yield from (f"{path}: {fault}" for fault in second_opinion.faults(path, *texts))
    yield from bindings.faults(*versions[1:])


def _tested(git: Git, runner: Runner, pairs: Sequence[Pair]) -> Iterator[Pair]:
    """The same pairs, with the `failures` of those that merge only by sharing."""

    @cache
    def run(feature: Feature, tree: str) -> dict[str, str]:
        return runner.outcomes(git, tree, feature.folder / "tests.patch")

    def failures(pair: Pair, tree: str) -> Iterator[str]:
        for feature in pair.features:
            if PASSED not in (alone := run(feature, feature.commit)).values():
                raise WorkbenchError(f"No test of {feature.folder} passes on that feature alone.")
            if tests := broken(alone, run(feature, tree)):
                name, reason = next(iter(tests.items()))
                owner = feature.folder.name
                yield f"breaks {len(tests)} of {owner}'s tests, such as {name}: {reason}"

    for pair in pairs:
        if pair.shared_tree and not pair.admitted:
            yield replace(pair, failures=tuple(failures(pair, pair.shared_tree)))
        else:
            yield pair


def _changed(git: Git, before: str, after: str) -> set[str]:
    return set(git.names("diff-tree", "-r", "-z", "--name-only", before, after))


def _print_table(pairs: Sequence[Pair]) -> None:
    groups = {name: [pair for pair in pairs if pair.project == name] for name in PROJECTS}
    rows = {name: _counts(group) for name, group in (groups | {"all": list(pairs)}).items()}
    print(" " * 12, *rows["all"], sep="  ")
    for name, counts in rows.items():
        print(f"{name:12}", *(f"{n:{len(title)}}" for title, n in counts.items()), sep="  ")
    total = rows["all"]
    print(f"\nAdmitted side by side: {total['admitted'] / len(pairs):.1%} of the pairs.")
    print(f"Merged with shared claims: {total['shared tree'] / len(pairs):.1%} of the pairs.")
    if tested := total["tested"]:
        print(f"Pass both features' tests: {total['pass'] / tested:.1%} of those tested.")


def _counts(pairs: Sequence[Pair]) -> dict[str, int]:
    return {
        "pairs": len(pairs),
        "file locks allow": sum(not pair.shares_a_file for pair in pairs),
        "git merges": sum(pair.git_merges for pair in pairs),
        "admitted": sum(pair.admitted for pair in pairs),
        "of which git conflicts": sum(pair.admitted and not pair.git_merges for pair in pairs),
        "shared tree": sum(pair.shared_tree is not None for pair in pairs),
        "only by sharing": sum(bool(pair.shared_tree) and not pair.admitted for pair in pairs),
        "unmerged": sum(bool(pair.refusals) for pair in pairs),
        "wrong": sum(bool(pair.faults) for pair in pairs),
        "tested": sum(pair.failures is not None for pair in pairs),
        "pass": sum(pair.failures == () for pair in pairs),
    }


def _missed_targets(pairs: Sequence[Pair]) -> Iterator[str]:
    counts = _counts(pairs)
    if counts["admitted"] < MIN_ADMITTED * len(pairs):
        yield f"Fewer than {MIN_ADMITTED:.0%} of the pairs were admitted."
    if counts["of which git conflicts"] < MIN_ADMITTED_THAT_GIT_CANNOT_MERGE:
        yield f"Fewer than {MIN_ADMITTED_THAT_GIT_CANNOT_MERGE} admitted pairs conflict in git."
    if counts["shared tree"] < MIN_SHARED * len(pairs):
        yield f"Fewer than {MIN_SHARED:.0%} of the pairs merge with shared claims."
    if counts["pass"] < MIN_PASSING * counts["tested"]:
        yield f"Fewer than {MIN_PASSING:.0%} of the tested pairs pass both features' tests."
    if counts["unmerged"]:
        yield "A pair that was admitted, or that merges in one order, did not merge."
    if counts["wrong"]:
        yield "A pair merged wrong."


if __name__ == "__main__":
    main()
