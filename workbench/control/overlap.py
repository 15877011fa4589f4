"""Finding which branches change the same resources, for `workbench overlap`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from workbench.changes.merging import Fallback, merge_trees
from workbench.changes.pairs import compare
from workbench.config.resolve import merge_settings
from workbench.errors import WorkbenchError
from workbench.events.settings import Settings
from workbench.events.value import Value
from workbench.text import listed
from workbench.workspace.repository import Repository


class Pair(Value):
    refs: tuple[str, str]
    parallel: bool
    contested: list[str]
    tree: str | None
    shared_tree: str | None


class Overlap(Value):
    base: str
    pairs: list[Pair]


def overlap(repository: Repository, base: str, refs: Sequence[str]) -> Overlap:
    """Compare each pair of `refs`, and report the resources that both of them change."""
    if len(set(refs)) < 2:
        raise WorkbenchError(
            "At least two refs are needed.", "Give two or more different refs after --base REF."
        )
    commit = repository.resolve(base)
    settings = merge_settings(repository, commit)
    trees = {ref: _rebased_tree(repository, settings, commit, ref) for ref in refs}
    pairs = []
    for first, second in combinations(trees, 2):
        found = compare(repository.objects, settings, commit, trees[first], trees[second])
        contested = [str(resource) for resource in found.contested]
        pairs.append(
            Pair(
                refs=(first, second),
                parallel=not contested,
                contested=contested,
                tree=found.tree,
                shared_tree=found.shared_tree,
            )
        )
    return Overlap(base=commit, pairs=pairs)


def _rebased_tree(repository: Repository, settings: Settings, base: str, ref: str) -> str:
    """Return the tree of `base` with a ref's own change applied, wherever the ref branched off."""
    objects, commit = repository.objects, repository.resolve(ref)
    if not (fork := repository.merge_base(base, commit)):
        raise WorkbenchError(f"'{ref}' shares no history with the base.", "Leave that ref out.")
    ours, theirs = objects.commit(base).tree, objects.commit(commit).tree
    merged = merge_trees(objects, settings, fork, ours, theirs, Fallback.LINES)
    if merged.conflicts:
        cause = f"'{ref}' conflicts with the base itself: {listed(merged.conflicts)}."
        raise WorkbenchError(cause, "Rebase it, or give an earlier --base.")
    return merged.tree
