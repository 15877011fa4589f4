"""Checking that a merge keeps code below what it depends on, and in the block it was put in."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache

from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.parse.grammars import grammar_for
from workbench.regions.parse.mentions import mentions
from workbench.regions.parse.outline import Outline, Rank, Region, RegionKind, unqualified

_Use = tuple[bytes, str]
"""A line, and an identifier that it depends on."""
_Member = tuple[str, str]
"""A name, and how or where it is bound."""
_MODULE = re.compile(r"[./@]*[\w/-]+")


def verify_order(path: str, base: Outline, ours: Outline, theirs: Outline, merged: Outline) -> None:
    """Raise `MergeConflict` if the merge puts a definition or an import where it may not work."""
    for side in (ours, theirs):
        if names := sorted(set(_misordered_imports(base, side, merged))):
            raise MergeConflict("the merge would change its position", *names)
    if names := sorted(set(_below_epilogue(ours, theirs, merged))):
        raise MergeConflict(
            "the merge would put it below the file's top-level statements, which may need it",
            *names,
        )
    if names := sorted(set(_in_other_blocks(base, ours, theirs, merged))):
        raise MergeConflict(
            "the merge would move it to another block, such as another `try`", *names
        )
    if not (early := _uses(path, merged).early()):
        return
    sides = _uses(path, ours), _uses(path, theirs)
    early -= sides[0].early() | sides[1].early()
    if words := {word for line, word in early if any(side.has(line, word) for side in sides)}:
        names = sorted({name for name, word, _ in bindings(merged) if word in words})
        raise MergeConflict("the merge would use it before it is defined", *names)


def bindings(outline: Outline) -> Iterator[tuple[str, str, Region]]:
    """Yield (name, identifier, region) for each name that the file defines or imports."""
    for scope in outline.root.walk():
        for member in scope.members:
            if member.is_symbol:
                yield from ((name, unqualified(name), member) for name in member.names)
            for item in member.items if member.kind is RegionKind.IMPORT else ():
                yield item.name, item.name.removeprefix(scope.member("")).partition(".")[0], member


def bodies(outline: Outline) -> dict[int, Region]:
    """Map each row of a function body to the outermost function that contains it.

    These rows run only when that function is called.
    """
    functions = [region for region in outline.symbols() if region.kind is RegionKind.FUNCTION]
    return {row: found for found in functions[::-1] for row in range(found.row + 1, found.end)}


class _Uses:
    """The uses of a file's own names by code that runs while the file is loaded."""

    def __init__(self, path: str, outline: Outline) -> None:
        grammar = grammar_for(path)
        deferred = {} if grammar and grammar.declares_first else bodies(outline)
        self._first: dict[str, int] = {}
        declarations = set()
        for _, word, region in bindings(outline):
            self._first[word] = min(region.start, self._first.get(word, region.start))
            declarations.add((word, region.row))
        self._calls: dict[str, set[str]] = defaultdict(set)
        self._by_line: dict[bytes, dict[str, int]] = defaultdict(dict)
        for word, row, _ in mentions(path, outline.source):
            if word not in self._first or (word, row) in declarations:
                continue
            if row in deferred:
                self._calls[unqualified(deferred[row].name)].add(word)
            else:
                self._by_line[outline.lines[row]].setdefault(word, row)

    def has(self, line: bytes, needed: str) -> bool:
        return needed in _reached(self._by_line.get(line, ()), self._calls)

    def early(self) -> set[_Use]:
        """Return the uses that are above the definition."""
        ready = self._ready_rows()
        return {
            (line, needed)
            for line, words in self._by_line.items()
            for word, row in words.items()
            if row < ready[word]
            for needed in _reached([word], self._calls)
            if row < self._first[needed]
        }

    def _ready_rows(self) -> dict[str, int]:
        """Map each identifier to the row of the last definition that using it requires."""
        callers: dict[str, set[str]] = defaultdict(set)
        for caller, words in self._calls.items():
            for word in words:
                callers[word].add(caller)
        ready: dict[str, int] = {}
        for word in sorted(self._first, key=self._first.__getitem__, reverse=True):
            for caller in _reached([word], callers):
                ready.setdefault(caller, self._first[word])
                callers.pop(caller, None)
        return ready


_uses = lru_cache(maxsize=4)(_Uses)


def _reached(words: Iterable[str], links: dict[str, set[str]]) -> set[str]:
    """Return `words` and every identifier that they link to, directly or through others."""
    reached = set(words)
    todo = list(reached)
    while todo:
        fresh = links.get(todo.pop(), set()) - reached
        reached |= fresh
        todo += fresh
    return reached


def prepares(outline: Outline, region: Region) -> bool:
    """Return whether a top-level member has an effect that the imports below it may need."""
    is_statement = region.kind in (RegionKind.LINE, RegionKind.VALUE)
    return is_statement and max(region.start, region.row) in outline.effects


def _misordered_imports(base: Outline, side: Outline, merged: Outline) -> Iterator[str]:
    """Yield the imports of `side` that the merge put above something that may prepare them.

    A new import stays below statements with effects, and below new imports whose position matters.
    If its own position matters, it also stays below values and every earlier addition. A module is
    not imported above a statement that `side` added above the module's first import.
    """
    known = {key for key, _ in _statements(base)}
    rows = {key: region.start for key, region in reversed(list(_statements(merged)))}
    first_imports = {
        module: region.start
        for region in reversed(merged.root.members)
        for module in _modules(merged, region)
    }
    imported: set[str] = set()
    below_any = below_ordered = below_module = 0
    for key, region in _statements(side):
        if key not in rows:
            continue
        row, is_new, has_effect = rows[key], key not in known, prepares(side, region)
        modules = _modules(side, region) - imported
        if region.kind is RegionKind.IMPORT and (
            (is_new and row < (below_ordered if region.ordered else below_any))
            or any(first_imports.get(module, row) < below_module for module in modules)
        ):
            yield from (item.name for item in region.items)
        known.add(key)
        imported |= modules
        if is_new and has_effect:
            below_module = max(below_module, row)
        if has_effect or (is_new and region.ordered):
            below_any = max(below_any, row)
        if has_effect or is_new or region.kind is RegionKind.VALUE:
            below_ordered = max(below_ordered, row)


def _modules(outline: Outline, region: Region) -> set[str]:
    """Return the top-level names of the modules that an unconditional import loads."""
    if region.kind is not RegionKind.IMPORT or region.context:
        return set()
    items = (i.name[1:] if i.name.startswith("<") else outline.spelling(i) for i in region.items)
    sources = [region.name] if region.name else items
    return {found[0] for source in sources if (found := _MODULE.match(source))}


def _below_epilogue(ours: Outline, theirs: Outline, merged: Outline) -> Iterator[str]:
    """Yield the definitions that only the merge has below a side's last closing statement."""
    for side, other in ((ours, theirs), (theirs, ours)):
        closing = [member for member in side.root.members if member.rank is Rank.EPILOGUE]
        statements = [member for member in closing if prepares(side, member)] or closing
        if statements:
            last = side.text(statements[-1])
            yield from _below(merged, last) - _below(side, last) - _below(other, last)


def _below(outline: Outline, statement: bytes) -> set[str]:
    """Return the names of the definitions below the last top-level member with that text."""
    names: set[str] = set()
    for member in reversed(outline.root.members):
        if outline.text(member) == statement:
            return names
        if member.is_symbol and member.rank is not Rank.EPILOGUE:
            names.add(member.name)
    return set()


def _in_other_blocks(
    base: Outline, ours: Outline, theirs: Outline, merged: Outline
) -> Iterator[str]:
    """Yield the additions that the merge takes out of their block, or puts in the other side's.

    Blocks such as `try` all start alike, so a block is recognized by its members.
    """
    before, mine, other, result = map(_blocks, (base, ours, theirs, merged))
    known = {member for block in before for member in block}
    blocks_of: dict[_Member, set[int]] = defaultdict(set)
    for index, block in enumerate(result):
        for member in block:
            blocks_of[member].add(index)
    whole = set()
    for block in (*mine, *other):
        if not (kept := [blocks_of[member] for member in block if member in blocks_of]):
            continue
        if not (shared := set.intersection(*kept)):
            yield from (name for name, _ in block - known)
        whole |= {index for index in shared if result[index] <= block or block & known}
    for index in set(range(len(result))) - whole:
        yield from (name for name, _ in result[index] - known)


def _blocks(outline: Outline) -> list[set[_Member]]:
    blocks: dict[int, set[_Member]] = defaultdict(set)
    for region in outline.root.walk():
        if region.block is not None:
            items = {(item.name, item.signature) for item in region.items}
            blocks[region.block] |= items or {(region.name, region.context)}
    return list(blocks.values())


def _statements(outline: Outline) -> Iterator[tuple[Hashable, Region]]:
    for region in outline.root.members:
        yield from ((item.signature, region) for item in region.items)
        if not region.items:
            yield region.name or outline.text(region), region
