"""Building a file's outline from its syntax tree and its language's query."""

from __future__ import annotations

import codecs
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple

from tree_sitter import Node

from workbench.regions.parse.attachments import with_attachments
from workbench.regions.parse.captures import Captures, Heading
from workbench.regions.parse.grammars import Grammar, grammar_for, load, syntax_tree
from workbench.regions.parse.items import items_of
from workbench.regions.parse.nodes import error_rows, position, rows_of, text_of
from workbench.regions.parse.outline import (
    Attachment,
    Outline,
    Rank,
    Region,
    RegionKind,
    split_lines,
)

MAX_BYTES = 1024 * 1024
"""A file larger than this is treated as a single region."""
_LICENCE = re.compile(r"(?im)^\W*(copyright\b|SPDX-|@?licensed?\b)")
_SCOPES = (RegionKind.CLASS, RegionKind.FUNCTION)


def outline(path: str, source: bytes) -> Outline | None:
    """Return the file's outline, or None if the whole file is a single region.

    The outline omits a byte order mark.
    """
    grammar = grammar_for(path)
    if not grammar or len(source) > MAX_BYTES or b"\0" in source:
        return None
    return _outline(grammar, source.removeprefix(codecs.BOM_UTF8))


@lru_cache(maxsize=128)
def _outline(grammar: Grammar, source: bytes) -> Outline | None:
    _, query = load(grammar)
    root = syntax_tree(grammar, source)
    try:
        return _Reader(source, root, Captures(root, query)).read()
    except RecursionError:
        return None


def _scopes(root: Region) -> dict[int, Region]:
    """Map each row to the innermost class that contains it, or else to its top-level symbol."""
    classes = (region for region in root.walk() if region.kind is RegionKind.CLASS)
    regions = (*(member for member in root.members if member.is_symbol), *classes)
    return {row: region for region in regions for row in range(region.start, region.end)}


class _Candidate(NamedTuple):
    """A definition's node with and without its wrappers, and its context and block."""

    outer: Node
    inner: Node
    context: str
    block: int | None


class _Reader:
    def __init__(self, source: bytes, root: Node, found: Captures) -> None:
        self.source, self.root, self.found, self.lines = source, root, found, split_lines(source)
        self.quoted = frozenset(row for node in found["string"] for row in rows_of(node)[1:])
        self.effects = frozenset(node.start_point[0] for node in found["effect"])
        self.scopes = {node for node, what in found.definitions.items() if what.kind in _SCOPES}
        self.scope_starts = sorted(map(position, self.scopes))
        self.ranks = self._ranks()
        self.declared: list[str] = []
        self.comments: dict[int, list[Node]] = defaultdict(list)
        for comment in sorted(found["comment"], key=position):
            self.comments[comment.start_point[0]].append(comment)
        self.leading = {
            rows_of(node)[-1]: node
            for node in (found["comment"] | found["attribute"]) - found["trailer"]
            if self._stands_alone(node) and node.start_point[0] not in self.ranks
        }
        spans = (rows_of(node) for node in sorted(found["comment"] | found["string"], key=position))
        self.multiline_ends = {rows.start: rows.stop for rows in spans if len(rows) > 1}
        self.attachments = self._attachments()

    def read(self) -> Outline:
        file = Region(RegionKind.FILE, "", 0, len(self.lines))
        if headings := [h for h in self.found.headings if self._starts_line(h.node)]:
            root = self._with_sections(file, headings, 0)
        else:
            root = self._with_members(file, self.root, 0)
        scopes = _scopes(root) if self.found["declared"] or self.found["assigned"] else {}

        def qualified(capture: str) -> Iterator[str]:
            for node in self.found[capture]:
                yield scopes.get(node.start_point[0], root).member(text_of(node).strip(":'\""))

        return Outline(
            self.source,
            self.lines,
            root,
            errors=tuple(error_rows(self.root)),
            quoted=self.quoted,
            exported=tuple(map(text_of, self.found["exported"])),
            unbound=tuple(map(text_of, self.found["unbound"])),
            declared=(*self.declared, *qualified("declared")),
            assigned=(*qualified("assigned"), *map(text_of, self.found["global"])),
            effects=self.effects,
        )

    def _ranks(self) -> dict[int, Rank]:
        preamble = (*self._header(), *self.found["preamble"])
        epilogue = (*self._closing_statements(), *self.found["epilogue"])
        ranks = {row: Rank.PREAMBLE for node in preamble for row in rows_of(node)}
        return ranks | {row: Rank.EPILOGUE for node in epilogue for row in rows_of(node)}

    def _header(self) -> list[Node]:
        """Return the directives and comments that open the file, except those on its first code."""
        preamble = self.found["preamble"]
        opening = preamble | self.found["comment"]
        nodes = list(takewhile(opening.__contains__, self.root.named_children))
        last: list[Node] = []
        while nodes and nodes[-1] not in preamble and self._leads(nodes[-1]):
            last.insert(0, nodes.pop())
        return nodes + last if any(_LICENCE.search(text_of(node)) for node in last) else nodes

    def _leads(self, comment: Node) -> bool:
        """Return whether a comment near the top of the file belongs to what is below it."""
        rows = rows_of(comment)
        is_directive = bool(rows.start) and comment in self.found["directive"]
        return is_directive or comment in self.found["attribute"] or not self._is_blank(rows.stop)

    def _is_blank(self, row: int) -> bool:
        return row >= len(self.lines) or not self.lines[row].strip()

    def _closing_statements(self) -> Iterator[Node]:
        """Yield the statements that run code below the file's last function, class and import."""
        for node in reversed(self.root.named_children if self.effects else ()):
            inner = (found.inner for found in self._candidates([node], "", None))
            if any(self.found.definitions[n].kind in (*_SCOPES, RegionKind.IMPORT) for n in inner):
                return
            if node not in self.found["trailer"] and not self.effects.isdisjoint(rows_of(node)):
                yield node

    def _attachments(self) -> dict[int, Attachment]:
        """Map rows to the neighbour that they belong to, where the syntax tells."""
        found: dict[int, Attachment] = {}
        for last, node in sorted(self.leading.items(), reverse=True):
            below = last + 1
            is_above_code = below in found or (
                not self._is_blank(below)
                and not any(map(self._starts_line, self.comments.get(below, ())))
            )
            if is_above_code or node in self.found["attribute"]:
                found |= dict.fromkeys(rows_of(node), Attachment.BELOW)
        for capture, attachment in (("directive", Attachment.BELOW), ("trailer", Attachment.ABOVE)):
            for node in self.found[capture]:
                if node not in self.found["comment"] or self._starts_line(node):
                    found |= dict.fromkeys(rows_of(node), attachment)
        return found

    def _with_members(self, parent: Region, node: Node, body_row: int) -> Region:
        """Return `parent` with a region for each definition in `node`, and for each other line."""
        if parent.kind is RegionKind.FUNCTION and not self._has_inner_scope(node):
            return parent
        members: list[Region] = []
        order: list[str] = []
        for candidate in self._candidates(node.named_children, "", None):
            definition = self.found.definitions[candidate.inner]
            if parent.kind is RegionKind.FUNCTION and definition.kind not in _SCOPES:
                continue
            if definition.kind is RegionKind.FIELD:
                order += definition.names
            min_row = (
                members[-1].end if members else parent.row + (parent.kind is not RegionKind.FILE)
            )
            first = self._first_on_line(candidate.outer)
            if self._stands_alone(candidate.outer) and first.start_point[0] >= min_row:
                members.append(self._region(candidate, parent, min_row))
            elif definition.kind is not RegionKind.IMPORT:
                self.declared += map(parent.member, definition.names)
            self.declared += map(parent.member, self._unscoped_names(candidate.inner))
        if not members and parent.kind is RegionKind.FUNCTION:
            return parent
        return replace(
            parent, members=self._with_line_regions(members, parent, body_row), order=tuple(order)
        )

    def _has_inner_scope(self, node: Node) -> bool:
        """Return whether a class or a function is defined inside `node`."""
        first, last = (bisect_left(self.scope_starts, at) for at in node.byte_range)
        return last - first > (node in self.scopes)

    def _with_sections(self, parent: Region, headings: Sequence[Heading], body_row: int) -> Region:
        """Return `parent` with its sections, which end at a heading of equal or higher level."""
        firsts: list[int] = []
        for index, heading in enumerate(headings):
            if not firsts or heading.level <= headings[firsts[-1]].level:
                firsts.append(index)
        starts = [self._with_leading(headings[i].node.start_point[0], body_row) for i in firsts]
        members: list[Region] = []
        for (index, stop), (start, end) in zip(
            pairwise([*firsts, len(headings)]), pairwise([*starts, parent.end]), strict=True
        ):
            name, title = parent.member(headings[index].name), rows_of(headings[index].node)
            section = Region(RegionKind.CLASS, name, start, self._trimmed(end), row=title[0])
            members.append(self._with_sections(section, headings[index + 1 : stop], title.stop))
        return replace(parent, members=self._with_line_regions(members, parent, body_row))

    def _candidates(
        self, nodes: Sequence[Node], branches: str, block: int | None
    ) -> Iterator[_Candidate]:
        """Yield the definitions among `nodes`, including those inside conditions and namespaces."""
        context = branches
        outside: list[tuple[str, str]] = []
        for child in nodes:
            if child in self.found["begin"]:
                outside.append((branches, context))
                branches = context = context + self._first_line(child)
            elif child in self.found["end"] and outside:
                branches, context = outside.pop()
            elif child in self.found["label"]:
                context = branches + self._first_line(child)
            elif inner := self._unwrapped(child):
                yield _Candidate(child, inner, context, block)
            elif child in self.found["epilogue"]:
                continue
            elif child in self.found["branch"]:
                inside = child.start_point[0] if child in self.found["block"] else block
                condition = context + self._first_line(child)
                yield from self._candidates(child.named_children, condition, inside)
            elif child in self.found["open"] or child.is_error:
                yield from self._candidates(child.named_children, context, block)

    def _unscoped_names(self, definition: Node) -> list[str]:
        """Return the names of the members that also belong to the scope around `definition`."""
        if not self.found["unscoped"]:
            return []
        types = (definition, definition.child_by_field_name("type"))
        bodies = (n.child_by_field_name("body") for n in types if n and n in self.found["unscoped"])
        members = (member for body in bodies if body for member in body.named_children)
        return [text_of(name) for node in members if (name := node.child_by_field_name("name"))]

    def _unwrapped(self, node: Node) -> Node | None:
        if node in self.found.definitions:
            return node
        if node not in self.found["wrapper"]:
            return None
        inside = [inner for child in node.named_children if (inner := self._unwrapped(child))]
        return inside[0] if len(inside) == 1 else None

    def _region(self, candidate: _Candidate, parent: Region, min_row: int) -> Region:
        outer, inner, context, block = candidate
        definition = self.found.definitions[inner]
        kind, row = definition.kind, definition.row
        start, end = self._first_on_line(outer).start_point[0], self._trimmed(rows_of(outer).stop)
        end = min(self.multiline_ends.get(end - 1, end), parent.end)
        rank = self.ranks.get(start, Rank.IMPORT if kind is RegionKind.IMPORT else Rank.ORDINARY)
        if kind is RegionKind.IMPORT:
            start = self._with_attributes(start, min_row)
            # The same import under another condition, or with other attributes, counts as a
            # different import.
            line, column = outer.start_point
            above = b"".join((*self.lines[start:line], self.lines[line][:column]))
            words = f"{context} {above.decode(errors='replace')} {definition.names[0]}".split()
            names = [" ".join(words)]
        else:
            start = self._with_leading(start, min_row)
            names = [parent.member(name) for name in dict.fromkeys(definition.names)]
        name, aliases = names[0], tuple(names[1:])
        region = Region(
            kind, name, start, end, rank, row=row, aliases=aliases, context=context, block=block
        )
        if region.is_listing:
            return self._listing(region, inner, parent)
        if kind not in _SCOPES:
            return region
        body_row = max(row + 1, self._body_row(inner))
        return self._with_members(region, definition.body or inner, body_row)

    def _listing(self, region: Region, node: Node, parent: Region) -> Region:
        comments = (c for row in range(region.start, region.end) for c in self.comments[row])
        return replace(
            region,
            items=tuple(items_of(node, region, parent, self.found)),
            remarks=tuple((comment.text or b"").strip() for comment in comments),
            ordered=node in self.found["ordered"],
        )

    def _with_leading(self, start: int, min_row: int) -> int:
        """Return the row `start`, moved up over the comments and attributes that belong to it."""
        row = start - 1
        while row >= min_row:
            above = self.leading.get(row)
            if above and (row == start - 1 or above in self.found["attribute"]):
                if above.start_point[0] < min_row:
                    break
                start = row = above.start_point[0]
            elif self.lines[row].strip():
                break
            row -= 1
        return start

    def _with_attributes(self, start: int, min_row: int) -> int:
        """Return an import's first row, extended upwards only if there are attributes above it.

        A plain comment alone is left out, because it may describe a whole group of imports.
        """
        top = self._with_leading(start, min_row)
        above = (self.leading.get(row) for row in range(top, start))
        return top if any(node in self.found["attribute"] for node in above) else start

    def _trimmed(self, end: int) -> int:
        """Return `end`, moved up past any trailing blank lines."""
        while end > 1 and not self.lines[end - 1].strip() and end - 1 not in self.quoted:
            end -= 1
        return end

    def _body_row(self, node: Node) -> int:
        opened = (child for child in node.children if child in self.found["open"])
        if not (body := self.found.definitions[node].body or next(opened, None)):
            return 0
        return (body.named_children or body.children or [body])[0].start_point[0]

    def _with_line_regions(
        self, members: list[Region], parent: Region, body_row: int
    ) -> tuple[Region, ...]:
        """Return `members`, plus a region for each line of `parent` that is in none of them."""
        taken = {row for member in members for row in range(member.start, member.end)}
        lines = [
            Region(
                RegionKind.LINE,
                "",
                row,
                row + 1,
                Rank.HEADER if row < body_row else self._rank(row),
            )
            for row in range(parent.start, parent.end)
            if row not in taken and (self.lines[row].strip() or row in self.quoted)
        ]
        in_order = sorted([*members, *lines], key=lambda member: member.start)
        return tuple(with_attachments(in_order, self.lines, self.attachments))

    def _rank(self, row: int) -> Rank:
        return self.ranks.get(row, Rank.ORDINARY)

    def _first_line(self, node: Node) -> str:
        """Return the first line of `node`, with the rest of its condition if that is longer."""
        first, condition = node.start_point[0], node.child_by_field_name("condition")
        rows = self.lines[first : rows_of(condition).stop if condition else first + 1]
        return " ".join(line.decode(errors="replace").strip() for line in rows) + " "

    def _starts_line(self, node: Node) -> bool:
        return not self.source[node.start_byte - node.start_point[1] : node.start_byte].strip()

    def _first_on_line(self, node: Node) -> Node:
        """Return the first of the attributes before `node` on its line, or else `node` itself."""
        while not self._starts_line(node):
            if not (before := node.prev_sibling) or before not in self.found["attribute"]:
                break
            node = before
        return node

    def _stands_alone(self, node: Node) -> bool:
        """Return whether no other code shares the node's first or last line."""
        if not self._starts_line(self._first_on_line(node)):
            return False
        row, column = node.end_point
        if column == 0:
            return True
        rest = self.lines[row][column:].lstrip(b";, \t\r\n")
        for comment in self.comments[row]:
            if comment.start_byte >= node.end_byte:
                rest = rest.removeprefix((comment.text or b"").partition(b"\n")[0]).lstrip()
        return not rest
