"""Checking that a merge puts no code above a definition or an import that it depends on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator

from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.parse.grammars import grammar_for
from workbench.regions.parse.mentions import mentions
from workbench.regions.parse.outline import Outline, Region, RegionKind

_Use = tuple[bytes, str]
"""A line, and an identifier that it depends on."""


def verify_order(path: str, base: Outline, ours: Outline, theirs: Outline, merged: Outline) -> None:
    for side in (ours, theirs):
        if names := list(_misordered_imports(base, side, merged)):
            raise MergeConflict("the merge would change its place", *names)
    _, early = _uses(path, merged)
    if not early:
        return
    (our_late, our_early), (their_late, their_early) = _uses(path, ours), _uses(path, theirs)
    if broken := (early & (our_late | their_late)) - our_early - their_early:
        words = {word for _, word in broken}
        names = sorted({name for name, word, _ in bindings(merged) if word in words})
        raise MergeConflict("the merge would use it before it is defined", *names)


def bindings(outline: Outline) -> Iterator[tuple[str, str, Region]]:
    """Yield (name, identifier, region) for each name that the file defines or imports."""
    for scope in outline.root.walk():
        for member in scope.members:
            if member.is_symbol:
                yield from ((name, name.rpartition(".")[2], member) for name in member.names)
            for item in member.items if member.kind is RegionKind.IMPORT else ():
                yield item.name, item.name.removeprefix(scope.member("")).partition(".")[0], member


def bodies(outline: Outline) -> dict[int, Region]:
    """Map each row of a function body to the outermost function that contains it.

    These rows run only when that function is called.
    """
    functions = [region for region in outline.symbols() if region.kind is RegionKind.FUNCTION]
    return {row: found for found in functions[::-1] for row in range(found.row + 1, found.end)}


def _uses(path: str, outline: Outline) -> tuple[set[_Use], set[_Use]]:
    """Return the uses of the file's own names: those below the definition, then those above."""
    grammar = grammar_for(path)
    deferred = {} if grammar and grammar.declares_first else bodies(outline)
    first: dict[str, int] = {}
    declarations = set()
    for _, word, region in bindings(outline):
        first[word] = min(region.start, first.get(word, region.start))
        declarations.add((word, region.row))
    calls: dict[str, set[str]] = defaultdict(set)
    immediate: dict[str, list[int]] = defaultdict(list)
    for word, row, _ in mentions(path, outline.source):
        if word not in first or (word, row) in declarations:
            continue
        if row in deferred:
            calls[deferred[row].name.rpartition(".")[2]].add(word)
        else:
            immediate[word].append(row)
    late: set[_Use] = set()
    early: set[_Use] = set()
    for word, rows in immediate.items():
        for needed in _dependencies(word, calls):
            for row in rows:
                (early if row < first[needed] else late).add((outline.lines[row], needed))
    return late, early


def _dependencies(word: str, calls: dict[str, set[str]]) -> set[str]:
    """Return `word` and every identifier that it uses, directly or through other functions."""
    reached, todo = {word}, [word]
    while todo:
        fresh = calls.get(todo.pop(), set()) - reached
        reached |= fresh
        todo += fresh
    return reached


def _misordered_imports(base: Outline, side: Outline, merged: Outline) -> Iterator[str]:
    """Yield the ordered imports of `side` that the merge put above its earlier additions."""
    known = {key for key, _ in _statements(base)}
    rows = {key: region.start for key, region in reversed(list(_statements(merged)))}
    lowest = 0
    for key, region in _statements(side):
        if key not in known and key in rows:
            known.add(key)
            if region.ordered and rows[key] < lowest:
                yield from (item.name for item in region.items)
            lowest = max(lowest, rows[key])


def _statements(outline: Outline) -> Iterator[tuple[Hashable, Region]]:
    for region in outline.root.members:
        yield from ((item.signature, region) for item in region.items)
        if not region.items:
            yield region.name or outline.text(region), region
