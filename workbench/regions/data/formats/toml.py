"""Reading TOML."""

from __future__ import annotations

import re
import tomllib

import tree_sitter_toml
from tree_sitter import Node

from workbench.regions.data.entries import Span, Syntax
from workbench.regions.data.formats.syntax import comments_in, parse
from workbench.regions.data.values import KeyPath, Value, from_python
from workbench.regions.parse.nodes import parts, text_of

MAX_BYTES = 256 * 1024

# The time that tomllib takes for a dotted key is quadratic in its depth.
_DEEP_KEY = re.compile(rb"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){100}""")


def load(text: bytes) -> Value:
    if _DEEP_KEY.search(text):
        raise ValueError("a key has too many parts")
    return from_python(tomllib.loads(text.decode()))


def scan(text: bytes) -> Syntax:
    """Find the keys. Adjacent sections that belong to one array of tables become one span."""
    root = parse(tree_sitter_toml.language(), text)
    members: list[Span] = []
    arrays: set[KeyPath] = set()
    for node in parts(root):
        span = _span(node)
        if node.type == "table_array_element":
            arrays.add(span.key)
        prefixes = (span.key[: length + 1] for length in range(len(span.key)))
        if array := next((prefix for prefix in prefixes if prefix in arrays), None):
            first = members.pop() if members and members[-1].key == array else span
            span = Span(array, first.start, span.end, is_section=True)
        members.append(span)
    return Syntax(Span((), 0, len(text), members), comments_in(root))


def _span(node: Node) -> Span:
    name, *rest = parts(node)
    key, start = _key(name), node.start_byte
    if node.type != "pair":
        return Span(key, start, node.end_byte, [_span(pair) for pair in rest], is_section=True)
    (value,) = rest
    if value.type != "inline_table":
        return Span(key, start, value.end_byte)
    return Span(key, start, value.end_byte, [_span(pair) for pair in parts(value)], has_braces=True)


def _key(node: Node) -> KeyPath:
    if node.type == "dotted_key":
        return tuple(key for part in parts(node) for key in _key(part))
    if node.type == "quoted_key":
        return tuple(tomllib.loads(f"{text_of(node)} = 0"))
    return (text_of(node),)
