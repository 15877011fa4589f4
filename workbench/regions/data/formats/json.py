"""Reading JSON, which may have comments and trailing commas."""

from __future__ import annotations

import json
import re
from functools import partial

import tree_sitter_json
from tree_sitter import Node

from workbench.regions.data.entries import Span, Syntax
from workbench.regions.data.formats.syntax import parse
from workbench.regions.data.values import KeyPath, Scalar, Value, from_python, without_duplicates

MAX_BYTES = 1024 * 1024

_STRING = rb'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(_STRING + rb"|(//[^\r\n]*|/\*(?s:.*?)\*/)|/\*(?s:.*)")
_TRAILING_COMMA = re.compile(_STRING + rb"|[\[{]\s*+,|(,)(?=\s*+[\]}])")


def load(text: bytes) -> Value:
    number = partial(Scalar, "number")
    strict = _strict(text).decode()
    return from_python(
        json.loads(
            strict, object_pairs_hook=without_duplicates, parse_int=number, parse_float=number
        )
    )


def scan(text: bytes) -> Syntax:
    def span(key: KeyPath, start: int, value: Node) -> Span:
        if value.type != "object":
            return Span(key, start, value.end_byte)
        members = [
            span((json.loads(text[name.start_byte : name.end_byte]),), name.start_byte, member)
            for name, member in (pair.named_children for pair in value.named_children)
        ]
        return Span(key, start, value.end_byte, members, has_braces=True)

    strict = _strict(text)
    # The grammar does not know the plus sign of an exponent.
    (root,) = parse(tree_sitter_json.language(), strict.replace(b"+", b"-")).named_children
    comments = [found.span() for found in _COMMENT.finditer(text) if found[1]]
    return Syntax(span((), root.start_byte, root), comments, is_strict=strict == text)


def _strict(text: bytes) -> bytes:
    """Return the text with spaces in place of its comments and trailing commas."""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda found: b" " * len(found[0]) if found[1] else found[0], text)
    return text
