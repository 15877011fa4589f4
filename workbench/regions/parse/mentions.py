"""Finding the names that a file's code refers to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from tree_sitter import Node

from workbench.regions.parse.grammars import grammar_for, syntax_tree
from workbench.regions.parse.nodes import text_of, walk

_WORD = re.compile(r"#?[\w$]+[?!]?")
_HOLDS_NAMES = ("identifier", "constant", "preproc_arg", "simple_symbol")
"""Suffixes of the node types that hold names. The last two are macro bodies and Ruby's `:name`."""

# The grammars use similar names for these nodes, so one set of rules covers all languages.
_ACCESS = (".", "?.", "->", "::", "&.", "optional_chain")
_LABELS = ("property_identifier", "field_identifier", "simple_symbol")
_LIST_OF_NAMES = re.compile(r"param|pattern|dotted_name")
_BINDER = re.compile(r"assignment|decla|defin|spec$|for_|range|keyword_arg|aliased")
_BOUND_FIELDS = ("left", "name", "pattern", "declarator", "parameter", "alias")


class MentionKind(Enum):
    USE = auto()
    MEMBER = auto()
    """The name is a member of something else, as `b` is in `a.b`."""
    BINDING = auto()
    """The name is being declared or assigned to."""
    QUOTED = auto()
    """The word is in a string within a type, so it may be a name or just a literal."""


class Mention(NamedTuple):
    word: str
    row: int
    node: Node

    @property
    def role(self) -> MentionKind:
        return MentionKind.QUOTED if self.node.type == "string_content" else _role(self.node)


def mentions(path: str, source: bytes) -> Iterator[Mention]:
    """Yield each name in the code, skipping comments and any string that is not in a type."""
    if not (grammar := grammar_for(path)):
        return
    for node in walk(syntax_tree(grammar, source)):
        if not node.child_count and node.type.endswith(_HOLDS_NAMES):
            yield from _mentions_in(node)
        elif node.type == "type":
            for quoted in (inner for inner in walk(node) if inner.type == "string_content"):
                yield from _mentions_in(quoted)


def _mentions_in(node: Node) -> list[Mention]:
    return [Mention(word, node.start_point[0], node) for word in _WORD.findall(text_of(node))]


def _role(node: Node) -> MentionKind:
    if node.type in _LABELS or (node.prev_sibling and node.prev_sibling.type in _ACCESS):
        return MentionKind.MEMBER
    if node.parent and node.parent.type == "expression_list":  # Go's `a, b := f()`
        node = node.parent
    if not (parent := node.parent):
        return MentionKind.USE
    if _BINDER.search(parent.type) or _LIST_OF_NAMES.search(parent.type):
        field = parent.field_name_for_child(parent.children.index(node))
        if field in _BOUND_FIELDS or (field is None and _LIST_OF_NAMES.search(parent.type)):
            return MentionKind.BINDING
    return MentionKind.USE
