"""Utility functions for the nodes of a syntax tree."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def position(node: Node) -> int:
    return node.start_byte


def rows_of(node: Node) -> range:
    (first, _), (last, column) = node.start_point, node.end_point
    return range(first, last + 1 if column or last == first else last)


def walk(root: Node) -> Iterator[Node]:
    """Yield `root` and every named node below it, in source order."""
    todo = [root]
    while todo:
        yield (node := todo.pop())
        todo += reversed(node.named_children)


def parts(node: Node) -> list[Node]:
    """Return the named children of `node`, without its comments."""
    return [child for child in node.named_children if child.type != "comment"]


def error_rows(node: Node) -> Iterator[int]:
    with_errors = [child for child in node.children if child.has_error]
    if node.is_error or (node.has_error and not with_errors):
        yield node.start_point[0]
    for child in with_errors:
        yield from error_rows(child)


def declared(node: Node) -> Node:
    """Return the name inside a declarator such as `(*handlers[4])(int)`, or else `node` itself."""
    while node.type.endswith("declarator"):
        names = ("declarator", "identifier", "name")
        inside = (child for child in node.named_children if child.type.endswith(names))
        if not (inner := node.child_by_field_name("declarator") or next(inside, None)):
            break
        node = inner
    return node
