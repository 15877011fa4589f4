"""Merging code along its syntax tree.

Statements merge one by one. Within a statement, only entries with a name merge: keyword arguments,
keys and optional parameters. Other changes merge only if an unchanged line lies between them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from workbench.regions.inside import entries, parameters, statements
from workbench.regions.inside.elements import (
    Elements,
    Three,
    are_alike,
    changed_alone,
    has_statements,
    is_docstring,
    is_same_code,
    is_text,
    match,
    written,
)
from workbench.regions.inside.prose import merge_comments, merge_docstring
from workbench.regions.parse.nodes import walk
from workbench.regions.parse.outline import split_lines
from workbench.regions.three_way import Texts, equal_items, hunks


@dataclass(frozen=True)
class CodeMerge:
    calls: parameters.NewCalls

    def statements(self, *versions: Elements) -> Texts:
        """Merge three versions of a list of statements: the base, ours and theirs."""
        base, ours, theirs = (side.items for side in versions)
        found = list(hunks(base, ours, theirs, match))
        if statements.interfere(found):
            return Texts(*(written(side.items) + side.rest for side in versions))
        parts = [p for h in found for p in (statements.merge_hunk(h), *self._element(h.after))]
        return Texts.joined([*parts, merge_comments(Texts(*(side.rest for side in versions)))])

    def _element(self, three: Three | None, separator: bytes | None = None) -> Iterator[Texts]:
        """Yield the merged lead, and then the other parts of an element."""
        if not three:
            return
        if _orphans_a_comment(three):
            yield Texts(*(item.whole for item in three))
            return
        separators = Texts(*(item.separator for item in three)).simplified()
        yield merge_comments(Texts(*(item.lead for item in three)))
        yield self._node(*(item.node for item in three))
        yield separators if separator is None else Texts.merged(separator)
        yield merge_comments(Texts(*(item.tail for item in three)))

    def _node(self, *nodes: Node) -> Texts:
        base, ours, theirs = nodes
        texts = Texts(*(node.text or b"" for node in nodes))
        if (merged := texts.simplified()).is_merged:
            return merged
        if (merged := self._by_kind(texts, nodes) or texts).is_merged:
            return merged
        if is_same_code(theirs, base) or is_same_code(theirs, ours):
            return Texts.merged(texts.ours)
        return Texts.merged(texts.theirs) if is_same_code(ours, base) else merged

    def _by_kind(self, texts: Texts, nodes: Sequence[Node]) -> Texts | None:
        base = nodes[0]
        if len({node.type for node in nodes}) > 1:
            return self._wrapped(nodes)
        if is_text(base) or not base.child_count:
            return merge_docstring(texts) if is_docstring(base) else _merge_by_lines(texts, nodes)
        if any(_first_line_moved_down(texts.base, side) for side in texts[1:]):
            return _merge_by_lines(texts, nodes)
        versions = [Elements.of(node) for node in nodes]
        if has_statements(base):
            return self.statements(*versions)
        if parameters.is_parameter_list(base):
            old, *sides = (side.items[1:-1] for side in versions)
            if not (base.parent and parameters.may_extend(base.parent, old, sides, self.calls)):
                return None
            merged = self._entries(parameters.name_of, versions)
        else:
            merged = self._entries(lambda item: item.key, versions)
        if merged or len({len(side.items) for side in versions}) > 1:
            return merged or _merge_by_lines(texts, nodes)
        return self._parts(texts, versions)

    def _wrapped(self, nodes: Sequence[Node]) -> Texts | None:
        """Merge a definition that only some versions decorate or export."""
        fields = ("definition", "declaration")
        inner = [next(filter(None, map(node.child_by_field_name, fields)), node) for node in nodes]
        pairs = list(zip(nodes, inner, strict=True))
        if len({node.type for node in inner}) > 1 or any(a.end_byte > b.end_byte for a, b in pairs):
            return None
        above = Texts(*((a.text or b"")[: b.start_byte - a.start_byte] for a, b in pairs))
        return Texts.joined([above.simplified(), self._node(*inner)])

    def _parts(self, texts: Texts, versions: Sequence[Elements]) -> Texts | None:
        """Merge the parts of an expression or a simple statement one by one."""
        kept = list(zip(*(side.items for side in versions), strict=True))
        if (changed_alone(kept, 1) or changed_alone(kept, 2)) and not _merge_by_lines(texts, ()):
            return None
        rest = merge_comments(Texts(*(side.rest for side in versions)))
        return Texts.joined([*(part for three in kept for part in self._element(three)), rest])

    def _entries(self, key: entries.Key, versions: Sequence[Elements]) -> Texts | None:
        """Merge a list in brackets, to which entries that have a key may be added."""
        if any(side.items[0].node.is_named or side.items[-1].node.is_named for side in versions):
            return None
        lists = [side.items[1:-1] for side in versions]
        if not any(map(key, lists[1])) and not any(map(key, lists[2])):
            return None
        if not (combined := entries.combined(key, *lists)):
            return None
        # The side that has more lines gives the layout.
        host = max(versions[1:], key=lambda side: sum(b"\n" in e.lead for e in side.items))
        model = host.items[1:-1]
        spaced = {id(item) for item in model[1:]}
        separators = [entries.separator(lists)] * len(combined)
        separators[-1] = model[-1].separator if model else b""
        opening, mine, other = (side.items[0] for side in versions)
        parts = list(self._element((opening, mine, other)))
        for index, three in enumerate(combined):
            lead, *rest = self._element(three, separators[index])
            if rest and not any(item.lead.strip() for item in three):
                own = next((item for item in three if index and id(item) in spaced), None)
                lead = Texts.merged(own.lead if own else entries.spacing(model, index))
            parts += [lead, *rest]
        closing = merge_comments(Texts(*(side.items[-1].whole for side in versions)))
        return Texts.joined([*parts, closing])


def _orphans_a_comment(three: Three) -> bool:
    """Return whether one side comments on an element, which the other replaces or wraps."""
    base = three[0]
    for side, other in (three[1:], three[:0:-1]):
        if side.text == other.text or other.text == base.text:
            continue
        has_lead = side.lead.split() not in (base.lead.split(), other.lead.split())
        has_tail = side.tail.strip() not in (base.tail.strip(), other.tail.strip())
        is_definition = any(map(has_statements, walk(base.node)))
        if (has_lead or has_tail) and not (is_definition or base.key or are_alike(base, other)):
            return True
        if has_tail and other.text.count(b"\n") > side.text.count(b"\n") == 0:
            return True
    return False


def _first_line_moved_down(base: bytes, side: bytes) -> bool:
    """Return whether the first line is now further down, as when a branch precedes an `if`."""
    first, newline, rest = base.partition(b"\n")
    top, _, below = side.partition(b"\n")
    is_header = bool(newline) and len(first.split()) > 1
    return is_header and top != first and below.count(first) > rest.count(first)


def _merge_by_lines(texts: Texts, nodes: Sequence[Node]) -> Texts | None:
    """Merge by lines as git does, which needs an unchanged line between any two changes.

    The sides must not change one list of arguments or parameters, in which positions matter.
    """
    if nodes:
        old, mine, other = (Counter(_positional_lists(node)) for node in nodes)
        if (old - mine) & (old - other):
            return None
    base, ours, theirs = map(split_lines, texts)
    parts: list[Texts] = []
    for hunk in hunks(base, ours, theirs, equal_items):
        parts.append(Texts(*map(b"".join, hunk)).simplified())
        parts.append(Texts.merged(hunk.after[0] if hunk.after else b""))
    merged = Texts.joined(parts)
    return merged if merged.is_merged else None


def _positional_lists(root: Node) -> Iterator[bytes | None]:
    kinds = ("arguments", "argument_list", "parameters", "parameter_list", "tuple")
    return (node.text for node in walk(root) if node.type.endswith(kinds))
