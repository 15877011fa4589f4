"""Checking that a merge does not change the meaning of the names that one side newly uses."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from workbench.regions.align import moved_symbols
from workbench.regions.diff import listed_items
from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.merge.order import bindings, bodies
from workbench.regions.parse.mentions import Mention, MentionKind, mentions
from workbench.regions.parse.outline import Outline, Region, RegionKind, unqualified


def verify_uses(path: str, base: Outline, changer: Outline, user: Outline) -> None:
    """Raise `MergeConflict` if `user` newly uses a name whose meaning `changer` has changed.

    That is a name that `changer` removes, moves, or newly defines for the whole file.
    """
    removed, moved = set(_removed(base, changer)), moved_symbols(base, changer)
    taken = _file_wide(changer) - _file_wide(base) - _file_wide(user)
    if not (removed or moved or taken):
        return
    everywhere = list(mentions(path, user.source))
    rows = _new_rows(base, user)
    fresh = [mention for mention in everywhere if mention.row in rows]
    exported = {unqualified(name) for name, _ in listed_items(user) - listed_items(base)}
    # A function body runs later, when all definitions exist regardless of their order.
    deferred = bodies(user)
    immediate = {mention.word for mention in fresh if mention.row not in deferred}
    anywhere = exported | {mention.word for mention in fresh}
    inside = {(m.word, deferred[m.row].row) for m in fresh if m.row in deferred}

    def is_used(word: str, region: Region) -> bool:
        """Return whether a new line uses `word`. A function's local names count only inside it."""
        if function := deferred.get(region.row):
            return (word, function.row) in inside
        return word in anywhere

    gone = {name for name, word, at in bindings(user) if name in removed and is_used(word, at)}
    if names := gone | {name for name in moved if unqualified(name) in immediate}:
        raise MergeConflict(
            "one side removes or moves a name that the other newly uses", *sorted(names)
        )
    if names := taken.intersection(_not_local(user, fresh, everywhere)):
        raise MergeConflict(
            "one side defines a name that the other uses for something else", *sorted(names)
        )


def _removed(base: Outline, side: Outline) -> Iterator[str]:
    """Yield the names that `side` has removed or now binds differently.

    For example, a name may now be imported from another module, or defined only under a condition.
    """
    kept = _binding_forms(side)
    yield from (
        name for name, forms in _binding_forms(base).items() if forms.isdisjoint(kept.get(name, ()))
    )
    yield from Counter(side.unbound) - Counter(base.unbound)


def _binding_forms(outline: Outline) -> dict[str, set[str]]:
    forms: dict[str, set[str]] = defaultdict(set)
    for name, _, region in bindings(outline):
        signatures = {item.signature for item in region.items if item.name == name}
        forms[name] |= signatures or {region.context}
    return forms


def _file_wide(outline: Outline) -> set[str]:
    """Return the identifiers that the file defines or imports at the top level."""
    return {word for name, word, _ in bindings(outline) if name.partition(".")[0] == word}


def _new_rows(base: Outline, side: Outline) -> set[int]:
    """Return the rows that are new to their symbol, even if the same line exists elsewhere."""
    placed = _placed_lines(side)
    new = Counter(placed) - Counter(_placed_lines(base))
    imports = (region for region in side.root.walk() if region.kind is RegionKind.IMPORT)
    imported = {row for region in imports for row in range(region.start, region.end)}
    return {row for row, line in enumerate(placed) if line in new} - imported


def _placed_lines(outline: Outline) -> list[tuple[str, bytes]]:
    owners = {row: s.name for s in outline.symbols() for row in range(s.start, s.end)}
    return [(owners.get(row, ""), line) for row, line in enumerate(outline.lines)]


def _not_local(outline: Outline, fresh: list[Mention], everywhere: list[Mention]) -> Iterator[str]:
    """Yield the identifiers in `fresh` that a top-level definition would capture or clash with."""
    scopes = {
        row: member
        for member in outline.root.members
        if member.is_symbol
        for row in range(member.start, member.end)
    }
    local = {
        (scopes[mention.row].start, mention.word)
        for mention in everywhere
        if mention.row in scopes and mention.role is MentionKind.BINDING
    }
    for mention in fresh:
        is_local = mention.row in scopes and (scopes[mention.row].start, mention.word) in local
        if mention.role in (MentionKind.USE, MentionKind.BINDING) and not is_local:
            yield mention.word
