"""A syntax node as a sequence of elements, each with its comments, and how two versions match.

The grammars use similar names for their nodes, so one set of rules covers all languages.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile, zip_longest

from tree_sitter import Node

from workbench.regions.three_way import Matches, equal_items, unmatched

_BLOCK = re.compile(r"(^|_)(block|body)$|^(compound|body)_statement$|^(statement_list|then|else)$")
_DECLARATIONS = ("declaration_list", "field_declaration_list")
_DIRECTIVES = ("attribute_item", "preproc_call", "preproc_pragma")
"""The types of the nodes that belong to the element below them, as a comment does."""
_CASE = re.compile(r"(^|_)case(_clause|_statement)?$|^switch_(default|section|block_s|rule)")
_BRANCH = re.compile(r"_arm$|^(when|in_clause|elsif|rescue|(elif|except|catch)_clause)$")
_KEY_FIELDS = ("key", "name", "field", "designator", "left")
_KEYED = re.compile(r"pair|keyword_argument|keyed_element|field_initializer|^argument$")
_KEYED_IN = {"assignment_expression": "initializer_expression", "property_signature": "object_type"}
_SHORTHAND = re.compile(r"shorthand_|object_assignment_pattern|^method_definition$")
_MAX_COMPARISONS = 2500
_MIN_LIKENESS = 0.4


@dataclass(frozen=True)
class Element:
    node: Node
    lead: bytes
    """The white space and the comments between the previous element and this one."""
    separator: bytes = b""
    tail: bytes = b""
    """The comment on the rest of its last line."""

    @cached_property
    def text(self) -> bytes:
        return self.node.text or b""

    @property
    def whole(self) -> bytes:
        return self.lead + self.text + self.separator + self.tail

    @cached_property
    def tokens(self) -> tuple[bytes, ...]:
        return tuple(re.findall(rb"\w+|\S", self.text))

    @cached_property
    def words(self) -> frozenset[bytes]:
        return frozenset(re.findall(rb"\w+", self.text)) - {b"_"}

    @property
    def indent(self) -> bytes | None:
        """The white space before it, or None if it does not start its line."""
        _, newline, indent = self.lead.rpartition(b"\n")
        return indent if newline or len(indent) == self.node.start_point[1] else None

    @cached_property
    def key(self) -> bytes | None:
        return key_of(self.node)


Three = tuple[Element, Element, Element]
"""One element in the base, in our version and in theirs."""


@dataclass(frozen=True)
class Elements:
    items: Sequence[Element]
    rest: bytes
    """What follows the last element."""

    @classmethod
    def of(cls, node: Node) -> Elements:
        return cls.read(_children(node), node.text or b"", node.start_byte)

    @classmethod
    def read(cls, nodes: Iterable[Node], text: bytes, offset: int) -> Elements:
        items: list[Element] = []
        end = 0
        for node in nodes:
            start, stop = node.start_byte - offset, node.end_byte - offset
            last, gap = items[-1] if items else None, text[end:start]
            if node.type in _DIRECTIVES:
                continue
            if node.type.endswith("comment"):
                if not last or b"\n" in gap:
                    continue
                stop = start + len(text[start:stop].rstrip(b"\r\n"))
                items[-1] = Element(
                    last.node, last.lead, last.separator, last.tail + text[end:stop]
                )
            elif last and node.type in (",", ";") and not (last.separator or last.tail):
                items[-1] = Element(last.node, last.lead, text[end:stop])
            elif text[start:stop].strip():
                items.append(Element(node, gap))
            else:
                continue
            end = stop
        return cls(items, text[end:])


def written(items: Iterable[Element]) -> bytes:
    """Return the source text of `items`, with their comments and separators."""
    return b"".join(item.whole for item in items)


def changed_alone(kept: Iterable[Three], side: int) -> list[Element]:
    """Return the elements of the base that only `side` has changed."""
    return [t[0] for t in kept if t[side].tokens != t[0].tokens == t[3 - side].tokens]


def is_block(node: Node) -> bool:
    is_named_so = node.type in _DECLARATIONS or bool(_BLOCK.search(node.type))
    return is_named_so and node.is_named and not is_text(node)


def has_statements(node: Node) -> bool:
    """Return whether `node` is a block, or something that has one, such as a loop or a function."""
    is_case = node.is_named and bool(_CASE.search(node.type))
    return is_case or is_block(node) or any(map(is_block, node.children))


def is_text(node: Node) -> bool:
    return bool(re.search("string|heredoc", node.type)) and node.type != "concatenated_string"


def is_docstring(node: Node) -> bool:
    statement = node.parent if is_text(node) else node
    if not statement or statement.type != "expression_statement":
        return False
    return statement.named_child_count == 1 and is_text(statement.named_children[0])


def key_of(node: Node) -> bytes | None:
    """Return the name of a keyword argument or the key of an entry, or None if it has none."""
    is_short = _SHORTHAND.search(node.type) or node.type == "jsx_attribute"
    holder = _KEYED_IN.get(node.type)
    is_member = holder and node.parent and node.parent.type == holder
    if not (is_short or is_member or _KEYED.search(node.type)):
        return None
    if named := next(filter(None, map(node.child_by_field_name, _KEY_FIELDS)), None):
        return (named.text or b"").strip(b"\"':")
    return (node.text or b"").partition(b"=")[0] if is_short else None


def labels(node: Node) -> Iterator[bytes]:
    """Yield what distinguishes `node` from its siblings: its key, or the values of its case."""
    if key := key_of(node):
        yield key
    elif node.is_named and (_CASE.search(node.type) or _BRANCH.search(node.type)):
        ends = (":", "=>", "->")
        parts = takewhile(lambda n: n.type not in ends and not is_block(n), node.children)
        header = b" ".join(part.text or b"" for part in parts if part.is_named)
        for value in re.split(rb",\s|\s\|\s", header.removeprefix(b"case ")):
            yield b"case " + value.strip().replace(b"'", b'"')


def is_same_code(first: Node, second: Node) -> bool:
    """Return whether two nodes differ only in layout."""
    return all(mine == other for mine, other in zip_longest(_shape(first), _shape(second)))


def _shape(root: Node) -> Iterator[object]:
    """Yield the node types and tokens of a syntax tree, without its layout."""
    todo = [root]
    while todo:
        node = todo.pop()
        if is_text(node) or not node.child_count or node.type.endswith("comment"):
            yield node.text if is_text(node) else (node.text or b"").strip()
            continue
        children = [child for child in node.children if child.type != "\n"]
        # A comma before a closing bracket is layout, unless it makes a tuple or a hole.
        last = [child.type for child in children[-3:-1]]
        if last[1:] == [","] and last[0] != "," and node.type != "subscript":
            del children[-2 : -2 if children[-1].is_named else -1]
        yield node.type, len(children)
        todo += reversed(children)


def match(old: Sequence[Element], new: Sequence[Element]) -> Matches:
    """Match the elements that are equal or have one key, and then those that are most alike."""
    found = equal_items(*([item.key or item.tokens for item in side] for side in (old, new)))
    for olds, news in unmatched(found, len(old), len(new)):
        if len(olds) * len(news) <= _MAX_COMPARISONS:
            found |= _most_alike(old, new, olds, news)
    for olds, news in unmatched(found, len(old), len(new)):
        if len(olds) == len(news) and not any(old[index].key for index in olds):
            found |= zip(olds, news, strict=True)
    return found


def are_alike(old: Element, new: Element) -> bool:
    return _likeness(old, new) >= _MIN_LIKENESS


def _most_alike(
    old: Sequence[Element], new: Sequence[Element], olds: range, news: range
) -> Matches:
    scores = ((_likeness(old[i], new[j]), i, j) for i in olds for j in news)
    score, i, j = max(scores, default=(0, 0, 0))
    if score < _MIN_LIKENESS:
        return {}
    above = _most_alike(old, new, range(olds.start, i), range(news.start, j))
    return above | {i: j} | _most_alike(old, new, range(i + 1, olds.stop), range(j + 1, news.stop))


def _likeness(old: Element, new: Element) -> float:
    if old.node.type != new.node.type or old.key or new.key:
        return 0
    before, after = old.words, new.words
    common = len(before & after)
    return (common / (len(before) or 1) + common / (len(after) or 1)) / 2 if common else 0


def _children(node: Node) -> Iterator[Node]:
    """Yield the children of `node`. A block without brackets is replaced by its statements."""
    for child in node.children:
        if _is_bare(child):
            yield from _children(child)
        else:
            yield child


def _is_bare(node: Node) -> bool:
    return is_block(node) and node.child_count > 0 and node.children[0].is_named


def nodes_within(node: Node, start: int, end: int) -> Iterator[Node]:
    """Yield the largest nodes between two offsets."""
    child = node.first_child_for_byte(start)
    while child and child.start_byte < end:
        if start <= child.start_byte and child.end_byte <= end and not _is_bare(child):
            yield child
        else:
            yield from nodes_within(child, start, end)
        child = child.next_sibling
