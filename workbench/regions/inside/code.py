"""Merging code along its syntax tree.

Statements merge one by one. Within a statement, only entries with a name merge: keyword arguments,
keys and optional parameters. Other changes merge only if an unchanged line lies between them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from workbench.regions.inside import parameters
from workbench.regions.inside.elements import (
    Element,
    Elements,
    are_alike,
    has_statements,
    is_text,
    match,
    shape,
)
from workbench.regions.inside.prose import merge_prose
from workbench.regions.inside.statements import Uses
from workbench.regions.inside.three_way import Hunk, Matches, Texts, equal_items, hunks
from workbench.regions.parse.nodes import walk
from workbench.regions.parse.outline import split_lines

Three = tuple[Element, Element, Element]
Key = Callable[[Element], bytes | None]

_CLAUSE = re.compile(r"clause|case|_arm$|^(when|elsif|rescue|decorator|switch_)|enum")
"""The types of the nodes among which the first that applies wins, or that count their place."""


@dataclass(frozen=True)
class CodeMerge:
    calls: parameters.NewCalls

    def statements(self, base: Elements, ours: Elements, theirs: Elements) -> Texts:
        versions = (base, ours, theirs)
        found = list(hunks(base.items, ours.items, theirs.items, match))
        kept = [hunk.after for hunk in found if hunk.after]
        is_reindented = any(len({item.indent for item in three} - {None}) > 1 for three in kept)
        if is_reindented or _share_a_line(kept) or _add_the_same_apart(found):
            return Texts(*(_written(side.items) + side.rest for side in versions))
        parts = [
            part for hunk in found for part in (_statement_hunk(hunk), *self._element(hunk.after))
        ]
        return Texts.joined([*parts, _comments(Texts(*(side.rest for side in versions)))])

    def _element(self, three: Three | None, separator: bytes | None = None) -> Iterator[Texts]:
        if three:
            separators = Texts(*(item.separator for item in three)).simplified()
            yield _comments(Texts(*(item.lead for item in three)))
            yield self._node(*(item.node for item in three))
            yield separators if separator is None else Texts.merged(separator)
            yield _comments(Texts(*(item.tail for item in three)))

    def _node(self, base: Node, ours: Node, theirs: Node) -> Texts:
        nodes = (base, ours, theirs)
        texts = Texts(*(node.text or b"" for node in nodes))
        if (merged := texts.simplified()).is_merged:
            return merged
        if base.type == ours.type == theirs.type and base.children:
            merged = self._by_kind(base, texts, *map(Elements.of, nodes)) or texts
        if merged.is_merged:
            return merged
        before, mine, other = (list(shape(node)) for node in nodes)
        if other in (before, mine):
            return Texts.merged(texts.ours)
        return Texts.merged(texts.theirs) if mine == before else merged

    def _by_kind(
        self, node: Node, texts: Texts, base: Elements, ours: Elements, theirs: Elements
    ) -> Texts | None:
        if is_text(node):
            return merge_prose(texts) if _is_docstring(node) else _far_apart(texts)
        if has_statements(node):
            return self.statements(base, ours, theirs)
        if parameters.is_parameter_list(node):
            old, *sides = (side.items[1:-1] for side in (base, ours, theirs))
            if not (node.parent and parameters.may_extend(node.parent, old, sides, self.calls)):
                return None
            return self._entries(parameters.name_of, base, ours, theirs)
        has_keys = any(item.key for item in (*ours.items, *theirs.items))
        if has_keys and (merged := self._entries(lambda item: item.key, base, ours, theirs)):
            return merged
        if len(base.items) == len(ours.items) == len(theirs.items):
            kept = list(zip(base.items, ours.items, theirs.items, strict=True))
            if sum(len({item.text for item in three}) > 1 for three in kept) == 1:
                rest = _comments(Texts(base.rest, ours.rest, theirs.rest))
                return Texts.joined([*(p for three in kept for p in self._element(three)), rest])
        return None if "argument" in node.type else _far_apart(texts)

    def _entries(self, key: Key, *versions: Elements) -> Texts | None:
        """Merge a list in brackets, in which only the entries that have a key may change."""
        if any(side.items[0].node.is_named or side.items[-1].node.is_named for side in versions):
            return None
        base, ours, theirs = (side.items[1:-1] for side in versions)
        if not (entries := _combined(key, base, ours, theirs)):
            return None
        # The side that has more lines gives the layout.
        host = max(versions[1:], key=lambda side: sum(b"\n" in e.lead for e in side.items))
        model = host.items[1:-1]
        parts = list(
            self._element((versions[0].items[0], versions[1].items[0], versions[2].items[0]))
        )
        for index, three in enumerate(entries):
            is_last = index == len(entries) - 1
            separator = (model[-1].separator if model else b"") if is_last else b","
            lead, *rest = self._element(three, separator)
            if not any(item.lead.strip() for item in three):
                own = next((item for item in three if any(item is m for m in model[1:])), None)
                lead = Texts.merged(own.lead if own and index else _spacing(model, index))
            parts += [lead, *rest]
        closing = _comments(Texts(*(side.items[-1].whole for side in versions)))
        return Texts.joined([*parts, closing])


def _combined(
    key: Key, base: Sequence[Element], ours: Sequence[Element], theirs: Sequence[Element]
) -> list[Three] | None:
    """Return the versions of each entry of the merged list, or None if the lists conflict.

    Entries with a key may be added. Only one side may change the others.
    """

    def by_key(old: Sequence[Element], new: Sequence[Element]) -> Matches:
        return equal_items(*([key(item) for item in side] for side in (old, new)))

    if len({sum(not key(item) for item in side) for side in (base, ours, theirs)}) > 1:
        return None
    entries: list[Three] = []
    added: dict[bytes | None, Element] = {}
    for hunk in hunks(base, ours, theirs, by_key):
        if hunk.base or not all(map(key, (*hunk.ours, *hunk.theirs))):
            return None
        for item in (*hunk.ours, *hunk.theirs):
            if (first := added.setdefault(key(item), item)) is item:
                entries.append((item, item, item))
            elif first.tokens != item.tokens:
                return None
        entries += [hunk.after] if hunk.after else []
    return None if _changed_alone(entries, 1) and _changed_alone(entries, 2) else entries


def _changed_alone(kept: Sequence[Three], side: int) -> list[Element]:
    """Return the elements of the base that only `side` has changed."""
    return [t[0] for t in kept if t[side].tokens != t[0].tokens == t[3 - side].tokens]


def _spacing(model: Sequence[Element], index: int) -> bytes:
    """Return the white space before entry `index` of a list that is laid out like `model`."""
    if not model or (index and len(model) == 1 and b"\n" not in model[0].lead):
        return b" " if index else b""
    lead = model[-1 if index else 0].lead
    return (
        lead[max(lead.rfind(b"\r\n"), 0) :] if b"\r" in lead else lead[max(lead.rfind(b"\n"), 0) :]
    )


def _statement_hunk(hunk: Hunk[Element]) -> Texts:
    """Merge what the sides have between two statements that both have kept."""
    texts = Texts(*map(_written, hunk))
    old, mine, other = ([item.tokens for item in side] for side in hunk)
    if mine == other:
        simple = texts.simplified()
        return simple if simple.is_merged else _same_statements(hunk, texts)
    if old:
        return texts.simplified()
    if mine and other:
        return Texts.merged(texts.ours + texts.theirs) if _both_fit(hunk) else texts
    inserted, edits = (hunk.ours, _edits(hunk, 2)) if mine else (hunk.theirs, _edits(hunk, 1))
    below = hunk.after[0] if hunk.after else None
    fits = all(_fits_beside(inserted, old, new, above=old is below) for old, new in edits)
    return texts.simplified() if fits else texts


def _same_statements(hunk: Hunk[Element], texts: Texts) -> Texts:
    """Keep once what both sides have added, if they differ only in comments or layout."""
    if any(mine.indent != other.indent for mine, other in zip(hunk.ours, hunk.theirs, strict=True)):
        return texts
    return Texts.merged(max(texts.ours, texts.theirs, key=len))


def _both_fit(hunk: Hunk[Element]) -> bool:
    """Return whether two insertions at one spot do the same in either order."""
    inserted = (*hunk.ours, *hunk.theirs)
    indents = {item.indent for item in inserted}
    if len(indents) > 1 or None in indents or not all(map(_is_statement, inserted)):
        return False
    if {item.tokens for item in hunk.ours} & {item.tokens for item in hunk.theirs}:
        return False
    if not all(_only_adds(*edit) for side in (1, 2) for edit in _edits(hunk, side)):
        return False
    mine, other = (Uses.of(item.node for item in side) for side in (hunk.ours, hunk.theirs))
    return mine.commute_with(other)


def _fits_beside(inserted: Sequence[Element], old: Element, new: Element, *, above: bool) -> bool:
    """Return whether statements can stand next to one that the other side has changed.

    It must have been adjusted and not replaced, in a way that does not concern them. If it was put
    under a condition, they can only stand `above` it.
    """
    before, after = Uses.of([old.node]), Uses.of([new.node])
    is_adjusted = are_alike(old, new) and (before.writes, before.calls) == (
        after.writes,
        after.calls,
    )
    is_wrapped = above and has_statements(new.node) and old.text in new.text
    uses = Uses.of(item.node for item in inserted)
    changed = Uses(reads=before.reads ^ after.reads)
    return (is_adjusted or is_wrapped) and not uses.affect(changed)


def _edits(hunk: Hunk[Element], side: int) -> Iterator[tuple[Element, Element]]:
    """Yield the simple statements next to the hunk that `side` has changed, before and after."""
    for three in filter(None, (hunk.before, hunk.after)):
        old, new = three[0], three[side]
        is_compound = old.node.type == new.node.type and any(map(has_statements, walk(old.node)))
        is_header = parameters.is_parameter_list(old.node) or _is_docstring(old.node)
        if old.tokens != new.tokens and not (is_compound or is_header):
            yield old, new


def _only_adds(old: Element, new: Element) -> bool:
    remaining = iter(new.tokens)
    return old.node.type == new.node.type and all(token in remaining for token in old.tokens)


def _is_statement(item: Element) -> bool:
    return item.node.is_named and not (_CLAUSE.search(item.node.type) or _is_docstring(item.node))


def _share_a_line(kept: Sequence[Three]) -> bool:
    """Return whether the sides change different parts of a line, as of a loop's header."""
    mine, other = (
        {e.node.start_point[0] for e in _changed_alone(kept, side) if not has_statements(e.node)}
        for side in (1, 2)
    )
    return not mine.isdisjoint(other)


def _add_the_same_apart(found: Sequence[Hunk[Element]]) -> bool:
    """Return whether both sides add one statement, each at a different spot."""
    mine: set[object] = set()
    other: set[object] = set()
    for hunk in found:
        old, ours, theirs = ({item.tokens for item in side} for side in hunk)
        mine |= ours - old - theirs
        other |= theirs - old - ours
    return not mine.isdisjoint(other)


def _far_apart(texts: Texts) -> Texts | None:
    """Merge by lines as git does, which needs an unchanged line between any two changes."""
    base, ours, theirs = map(split_lines, texts)
    parts: list[Texts] = []
    for hunk in hunks(base, ours, theirs, equal_items):
        parts.append(Texts(*map(b"".join, hunk)).simplified())
        parts.append(Texts.merged(hunk.after[0] if hunk.after else b""))
    merged = Texts.joined(parts)
    return merged if merged.is_merged else None


def _comments(texts: Texts) -> Texts:
    """Merge the white space and the comments between two elements."""
    if (simple := texts.simplified()).is_merged:
        return simple
    base, ours, theirs = (text.split() for text in texts)
    if base == ours == theirs:
        return Texts.merged(max(texts.ours, texts.theirs, key=len))
    if theirs in (base, ours):
        return Texts.merged(texts.ours)
    return Texts.merged(texts.theirs) if ours == base else merge_prose(texts)


def _is_docstring(node: Node) -> bool:
    statement = node.parent if is_text(node) else node
    if not statement or statement.type != "expression_statement":
        return False
    return statement.named_child_count == 1 and is_text(statement.named_children[0])


def _written(items: Sequence[Element]) -> bytes:
    return b"".join(item.whole for item in items)
