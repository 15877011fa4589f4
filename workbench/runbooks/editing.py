"""Editing one value in a runbook's text, preserving all other text and comments."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, cast

from pydantic import JsonValue
from ruamel.yaml import MappingNode, Node, ScalarNode, SequenceNode

from workbench.runbooks.parser import Document, compose
from workbench.runbooks.source import Unreadable, normalize_name

Item = str | dict[str, str]


class CannotEdit(ValueError):
    """Raised when an edit would also change something else, for example through an alias."""


def appended(text: str, path: Sequence[str], key: str, item: Item) -> str:
    """Return `text` with `item` appended to the list `key` in the mapping at `path`."""
    text = text if text.endswith("\n") else f"{text}\n"
    expected: Any = Document(text).data
    mapping_data, node = expected, compose(text)
    for name in path:
        mapping_data, node = mapping_data[name], _entry(node, name)[1]
    mapping_data[key] = [*(mapping_data.get(key) or ()), item]
    edited = _with_item(text, node, key, _as_yaml(item)) if isinstance(node, MappingNode) else text
    return _verified(edited, expected, key)


def renamed(text: str, name: str) -> str:
    expected: Any = Document(text).data
    expected["name"] = name
    if node := _entry(compose(text), "name")[1]:
        written = _as_yaml(name) if name.lower() == "null" else name
        end = len(text[: node.end_mark.index].rstrip())
        text = text[: node.start_mark.index] + written + text[end:]
    return _verified(text, expected, "name")


def _verified(text: str, expected: JsonValue, key: str) -> str:
    try:
        is_right = Document(text).data == expected
    except Unreadable:
        is_right = False
    if not is_right:
        raise CannotEdit(f"'{key}' is shared through an alias or a '<<', so it was not changed.")
    return text


def _as_yaml(item: Item) -> str:
    if isinstance(item, str):
        return json.dumps(item, ensure_ascii=False)
    return "{" + ", ".join(f"{key}: {_as_yaml(value)}" for key, value in item.items()) + "}"


def _with_item(text: str, mapping: MappingNode, key: str, item: str) -> str:
    name, items = _entry(mapping, key)
    if isinstance(items, SequenceNode) and items.flow_style:
        return _into_flow(text, items, item)
    if isinstance(items, SequenceNode):
        dash = text.rfind("-", 0, items.value[0].start_mark.index)
        indent = " " * (dash - text.rfind("\n", 0, dash) - 1)
        return _below(text, items, f"{indent}- {item}\n")
    if name and items:  # the key exists, but its value is missing or null
        start = text.index(":", name.end_mark.index) + 1
        return f"{text[:start]} [{item}]{text[_end(items) if items.value else start :]}"
    if mapping.flow_style:
        return _into_flow(text, mapping, f"{key}: [{item}]")
    indent = " " * mapping.value[0][0].start_mark.column
    return _below(text, mapping, f"{indent}{key}:\n{indent}  - {item}\n")


def _entry(mapping: Node | None, name: str) -> tuple[Node | None, Node | None]:
    pairs = mapping.value if isinstance(mapping, MappingNode) else ()
    return next((pair for pair in pairs if normalize_name(pair[0].value) == name), (None, None))


def _into_flow(text: str, node: Node, entry: str) -> str:
    at = _end(_last(node)) if node.value else _end(node) - 1
    return f"{text[:at]}{', ' if node.value else ''}{entry}{text[at:]}"


def _below(text: str, node: Node, lines: str) -> str:
    at = text.index("\n", len(text[: _end(node)].rstrip()) - 1) + 1
    return text[:at] + lines + text[at:]


def _last(node: Node) -> Node:
    """Return the node that is written last in a list or a mapping."""
    if not isinstance(node, MappingNode):
        return cast(Node, node.value[-1])
    key, last = cast(tuple[Node, Node], node.value[-1])
    # An alias has its anchor's position, and a missing value has the position of the next token.
    is_elsewhere = last.start_mark.index < key.start_mark.index
    is_missing = isinstance(last, ScalarNode) and not (last.value or last.style)
    return key if is_elsewhere or is_missing else last


def _end(node: Node) -> int:
    """Return the offset at which the node's own text ends.

    The end mark of a block cannot be used, because it includes the comments that follow the block.
    """
    is_closed = isinstance(node, ScalarNode) or getattr(node, "flow_style", False)
    return int(node.end_mark.index) if is_closed else _end(_last(node))
