"""Reading the items of an import or an export statement."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from workbench.regions.parse.captures import Captures
from workbench.regions.parse.nodes import text_of
from workbench.regions.parse.outline import Item, Region, RegionKind


def items_of(statement: Node, region: Region, parent: Region, found: Captures) -> Iterator[Item]:
    is_import = region.kind is RegionKind.IMPORT
    keywords = _keywords(statement)
    for node, path in _item_nodes(statement, "", found):
        words = [] if node == statement else [word for word in keywords if word != text_of(node)]
        qualifier = f"{' '.join(words)} {region.name if is_import else 'export'}"
        written = text_of(node).replace("'", '"').strip().removesuffix(";")
        around = node.parent or node
        commas = around in found["list"]
        yield Item(
            name=(parent if is_import else region).member(found.items[node]),
            signature=" ".join(f"{qualifier} {path}{written}".split()),
            start=node.start_byte,
            end=node.end_byte,
            holder=f"{qualifier} {path}{around.type}"
            if commas or around in found["lines"]
            else None,
            commas=commas,
        )


def _item_nodes(node: Node, path: str, found: Captures) -> Iterator[tuple[Node, str]]:
    """Yield each item's node, with the prefixes of the lists that it is nested in."""
    if node in found.items and node not in found["comment"]:
        yield node, path
        return
    path += "".join(f"{text_of(child)}::" for child in node.children if child in found["prefix"])
    for child in node.named_children:
        if child not in found["prefix"]:
            yield from _item_nodes(child, path, found)


def _keywords(statement: Node) -> list[str]:
    """Return the keywords that apply to all of a statement's items.

    They distinguish `import type` from `import`, and `pub use` from `use`.
    """
    words = [child.type for child in statement.children if not child.is_named]
    words += [text_of(child) for child in statement.children if child.type.endswith("modifier")]
    return [word for word in words if word[:1].isalpha()]
