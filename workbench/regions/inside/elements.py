"""A syntax node as a sequence of elements, each with its comments, and how two versions match.

The grammars use similar names for their nodes, so one set of rules covers all languages.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from workbench.regions.inside.three_way import Matches, equal_items, unmatched

_BLOCK = re.compile(r"(^|_)(block|body)$|^(compound|body)_statement$|^(statement_list|then|else)$")
_DECLARATIONS = ("declaration_list", "field_declaration_list")
_ANNOTATIONS = ("comment", "attribute_item")
_KEY_FIELDS = ("key", "name", "field", "designator", "left")
_KEYED = re.compile(r"pair|keyword_argument|keyed_element|field_initializer|^argument$")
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

    @property
    def indent(self) -> bytes | None:
        """The white space before it, or None if it does not start its line."""
        _, newline, indent = self.lead.rpartition(b"\n")
        return indent if newline or len(indent) == self.node.start_point[1] else None

    @cached_property
    def key(self) -> bytes | None:
        """The name of a keyword argument or the key of an entry, or None if it has none."""
        if not (_KEYED.search(self.node.type) or _SHORTHAND.search(self.node.type)):
            return None
        named = next(filter(None, map(self.node.child_by_field_name, _KEY_FIELDS)), None)
        named = named or (self.node if _SHORTHAND.search(self.node.type) else None)
        return (named.text or b"").strip(b"\"':") if named else None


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
            if node.type.endswith(_ANNOTATIONS):
                if not last or b"\n" in gap or node.type == "attribute_item":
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


def is_block(node: Node) -> bool:
    return node.is_named and (node.type in _DECLARATIONS or bool(_BLOCK.search(node.type)))


def has_statements(node: Node) -> bool:
    """Return whether `node` is a block, or something that has one, such as a loop or a function."""
    return is_block(node) or any(map(is_block, node.children)) or node.type.endswith("_case")


def is_text(node: Node) -> bool:
    return "string" in node.type and node.type != "concatenated_string"


def shape(node: Node) -> Iterator[object]:
    """Yield all of a node but its layout, which includes a comma before a closing bracket."""
    if is_text(node) or not node.children or node.type.endswith("comment"):
        yield (node.text or b"").strip()
        return
    yield node.type
    for child in node.children:
        if child.type != "," and (child.text or b"").strip():
            yield from shape(child)
    yield None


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
    before, after = ({token for token in e.tokens if token[:1].isalnum()} for e in (old, new))
    common = len(before & after)
    return (common / (len(before) or 1) + common / (len(after) or 1)) / 2 if common else 0


def _children(node: Node) -> Iterator[Node]:
    """Yield the children of `node`. A block without brackets is replaced by its statements."""
    for child in node.children:
        if is_block(child) and child.children and child.children[0].is_named:
            yield from _children(child)
        else:
            yield child


def nodes_within(node: Node, start: int, end: int) -> Iterator[Node]:
    """Yield the largest nodes between two offsets."""
    child = node.first_child_for_byte(start)
    while child and child.start_byte < end:
        is_bare = is_block(child) and child.children and child.children[0].is_named
        if start <= child.start_byte and child.end_byte <= end and not is_bare:
            yield child
        else:
            yield from nodes_within(child, start, end)
        child = child.next_sibling
