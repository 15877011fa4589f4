"""Changing one value in the text of a TOML file, keeping its comments and its layout."""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping, Sequence
from itertools import takewhile
from typing import Any

import tomlkit
from tomlkit.items import AoT, Comment, InlineTable, Item, Key, Table, Whitespace


def with_value(text: str, keys: Sequence[str], value: object) -> str:
    """Return `text` with the value at a path of keys set, or removed if `value` is None.

    Only a table can be added below the top level.
    """
    text += "\n" * bool(text and not text.endswith("\n"))
    document = tomlkit.parse(text)
    table: Any = document
    for key in keys[:-1]:
        table = table.get(key, {})
    if keys[-1] in table or value is None or isinstance(table, InlineTable):
        _set(table, keys[-1], value)
        return tomlkit.dumps(document)
    nested: Any = value
    for key in reversed(keys):
        nested = {key: nested}
    addition = tomlkit.dumps(nested)
    if isinstance(value, Mapping):
        return text + "\n" * bool(text) + addition
    return _with_new_line(document, addition)


def _set(table: MutableMapping[str, Any], key: str, value: object) -> None:
    if value is None:
        table.pop(key, None)
    elif isinstance(value, Mapping) and key in table:
        for name in dict.fromkeys([*table[key], *value]):
            _set(table[key], name, value.get(name))
    elif table.get(key) != (plain := list(value) if isinstance(value, tuple) else value):
        table[key] = plain


def _with_new_line(document: tomlkit.TOMLDocument, line: str) -> str:
    """Add a line above the first table. tomlkit would put it between that table and its comment."""
    text, top = tomlkit.dumps(document), list(takewhile(_is_above_tables, document.body))
    if len(top) == len(document.body):
        return text + line
    for kind in (Comment, Whitespace):
        while top and isinstance(top[-1][1], kind):
            top.pop()
    above = tomlkit.document()
    above.body.extend(top)
    start = tomlkit.dumps(above)
    rest = text.removeprefix(start)
    return start + line + ("" if rest.startswith("\n") else "\n") + rest


def _is_above_tables(entry: tuple[Key | None, Item]) -> bool:
    key, item = entry
    return not (isinstance(item, Table | AoT) and key and not key.is_dotted())
