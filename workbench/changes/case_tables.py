"""Finding the tables of cases in a test file, in which a new row only adds a test."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from workbench.regions.parse.grammars import grammar_for, syntax_tree
from workbench.regions.parse.nodes import parts
from workbench.regions.parse.outline import Outline

_TABLES = ("list", "tuple", "dictionary", "array", "object", "literal_value")
_RECORDS = (*_TABLES, "pair", "literal_element", "keyed_element")
_PARAMETRISED = rb"(?:parametrize\(\s*(?:\"[^\"]*\"|'[^']*'|[(\[][^)\]]*[)\]])\s*,|\.each\()\s*"
_LOOPED = rb"(?m:^)[ \t]*for\b[^\n]*\b(?:in|of|range)\s+"
_ASSIGNED = re.compile(rb"(\w+)\s*(?::[^=\n]*)?=\s*\Z")
_CONTEXT_BYTES = 300


def without_cases(path: str, file: Outline) -> tuple[bytes, Counter[tuple[str, bytes]]]:
    """Return a file's source with its tables emptied, and each row with the symbol that has it."""
    source, rows = file.source, Counter[tuple[str, bytes]]()
    if not (grammar := grammar_for(path)):
        return source, rows
    root = syntax_tree(grammar, source)
    for table in reversed(list(_tables(root, source))):
        owner = file.around(table.start_point[0]).name
        rows.update((owner, b" ".join((row.text or b"").split())) for row in parts(table))
        brackets = b"{}" if table.type == "literal_value" else b"[]"
        source = source[: table.start_byte] + brackets + source[table.end_byte :]
    return source, rows


def _tables(root: Node, source: bytes) -> Iterator[Node]:
    """Yield the outermost tables of cases, in the order of the file."""
    todo = [root]
    while todo:
        node = todo.pop()
        if node.type in _TABLES and _holds_cases(node, source):
            yield node
        else:
            todo += reversed(node.named_children)


def _holds_cases(table: Node, source: bytes) -> bool:
    """Return whether `table` parametrises a test, or is a list of records that a loop reads."""
    keys = [row.children[0].text or b"" for row in parts(table) if row.type == "pair"]
    if len({key.strip(b"'\"") for key in keys}) < len(keys):
        return False  # a repeated key replaces the earlier row
    has_type = table.type == "literal_value"  # in Go, the table's type comes first
    start = (table.parent if has_type and table.parent else table).start_byte
    before = source[max(0, start - _CONTEXT_BYTES) : start]
    has_records = all(row.type in _RECORDS for row in parts(table))
    uses = b"|".join([_PARAMETRISED, _LOOPED] if has_records else [_PARAMETRISED])
    if assigned := _ASSIGNED.search(before):
        return bool(re.search(rb"(?:%s)%s\b" % (uses, assigned[1]), source))
    return bool(re.search(rb"(?:%s)\Z" % uses, before))
