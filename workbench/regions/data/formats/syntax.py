"""What a reader finds in the text of a file. Every position is a byte offset."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from workbench.regions.data.values import KeyPath

if TYPE_CHECKING:
    from tree_sitter import Node


@dataclass(frozen=True)
class Span:
    """A key with its value."""

    key: KeyPath
    """The path from the enclosing mapping, which has several parts for a dotted key in TOML."""
    start: int
    end: int
    members: Sequence[Span] | None = None
    """None unless the value is a mapping."""
    has_braces: bool = False
    is_section: bool = False
    """Whether this is a TOML table, which takes in every key that is written after it."""


@dataclass(frozen=True)
class Syntax:
    root: Span
    comments: Sequence[tuple[int, int]]
    is_strict: bool = False
    """Whether this is JSON with no comments and no trailing commas."""


def parse(language: object, text: bytes) -> Node:
    from tree_sitter import Language, Parser

    root = Parser(Language(language)).parse(text).root_node
    if root.has_error:
        raise ValueError("the grammar does not accept it")
    return root


def parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def comments_in(root: Node) -> list[tuple[int, int]]:
    from workbench.regions.parse.nodes import walk

    return [node.byte_range for node in walk(root) if node.type == "comment"]
