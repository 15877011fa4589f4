"""The uses of tree-sitter that the readers share."""

from __future__ import annotations

from tree_sitter import Language, Node, Parser

from workbench.regions.parse.nodes import walk


def parse(language: object, text: bytes) -> Node:
    root = Parser(Language(language)).parse(text).root_node
    if root.has_error:
        raise ValueError("the grammar does not accept it")
    return root


def comments_in(root: Node) -> list[tuple[int, int]]:
    return [node.byte_range for node in walk(root) if node.type == "comment"]
