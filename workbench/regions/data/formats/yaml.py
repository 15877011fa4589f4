"""Reading YAML. No object is constructed from a tag, so every tag is accepted."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

import tree_sitter_yaml
from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.error import YAMLError
from tree_sitter import Node

from workbench.regions.data.entries import Span, Syntax
from workbench.regions.data.formats.syntax import comments_in, parse
from workbench.regions.data.values import BLANK, KeyPath, Scalar, Value, without_duplicates
from workbench.regions.parse.nodes import parts, text_of

MAX_BYTES = 128 * 1024
"""The parser is written in Python, and takes about two seconds for a dense file of this size."""

_MAX_VALUES = 200_000
"""The limit on values with every alias expanded, which can be far more than the file has bytes."""
_STANDARD = "tag:yaml.org,2002:"
_TAG_KEY = "\0tag"
"""The key under which the data of a mapping holds its tag."""


def load(text: bytes) -> Value:
    """Return the data, with aliases and merge keys expanded. Several documents make a list."""
    yaml = YAML(typ="safe", pure=True)
    yaml.composer.warn_double_anchors = False
    counter = count()
    try:
        documents = [_value(yaml, node, counter) for node in yaml.compose_all(text.decode())]
    except (YAMLError, AssertionError, OverflowError, KeyError) as error:
        raise ValueError(str(error)) from error
    return documents if len(documents) > 1 else documents[0] if documents else BLANK


def _value(yaml: YAML, node: object, counter: Iterator[int]) -> Value:
    if next(counter) > _MAX_VALUES:
        raise ValueError("its aliases expand to too many values")
    if isinstance(node, ScalarNode):
        # Quotes count, because a plain `on` or `1:30` is not a string to every parser.
        scalar = Scalar(f"{node.tag}{' quoted' if node.style else ''}", node.value)
        return BLANK if scalar == (f"{_STANDARD}null", "") else scalar
    if isinstance(node, SequenceNode):
        items = [_value(yaml, item, counter) for item in node.value]
        return items if node.tag == f"{_STANDARD}seq" else [Scalar("tag", str(node.tag)), *items]
    assert isinstance(node, MappingNode)
    names = [key for key, _ in node.value]
    if len({_identity(yaml, key) for key in names}) < len(names):
        raise ValueError("a key is repeated")
    mapping = without_duplicates(
        (key.value, _value(yaml, value, counter)) for key, value in node.value
    )
    if node.tag != f"{_STANDARD}map":
        mapping[_TAG_KEY] = Scalar("tag", str(node.tag))
    if any(key.tag == f"{_STANDARD}merge" for key in names):
        inherited = mapping.pop("<<")
        for parent in inherited if isinstance(inherited, list) else [inherited]:
            if not isinstance(parent, dict):
                raise ValueError("a merge key needs a mapping")
            mapping |= {key: value for key, value in parent.items() if key not in mapping}
    return mapping


def _identity(yaml: YAML, key: object) -> object:
    """Return a value that is equal for two spellings of one key, such as `16` and `0x10`."""
    if not isinstance(key, ScalarNode):
        raise ValueError("a key is not a scalar")
    if key.tag in (f"{_STANDARD}int", f"{_STANDARD}bool", f"{_STANDARD}null"):
        return key.tag, yaml.constructor.construct_object(key)
    return key.value


def scan(text: bytes) -> Syntax:
    root = parse(tree_sitter_yaml.language(), text)
    match parts(root):
        case []:
            span = Span((), 0, len(text), [])
        case [document] if parts(document):
            span = _span((), 0, parts(document)[-1])
        case _:
            span = Span((), 0, len(text))
    return Syntax(span, comments_in(root))


def _span(key: KeyPath, start: int, value: Node) -> Span:
    content = parts(value)[-1] if parts(value) else value  # An anchor or a tag may come first.
    if content.type in ("block_mapping", "flow_mapping"):
        pairs = [_pair(pair) for pair in parts(content)]
        if len(members := [pair for pair in pairs if pair]) == len(pairs):
            return Span(key, start, content.end_byte, members, content.type == "flow_mapping")
    return Span(key, start, value.end_byte)


def _pair(pair: Node) -> Span | None:
    """Return the span of a pair, or None if it is not written as `key: value`."""
    name, value = pair.child_by_field_name("key"), pair.child_by_field_name("value")
    if not name or name.start_byte != pair.start_byte or not (key := _key(name)):
        return None
    if value:
        return _span(key, pair.start_byte, value)
    return Span(key, *pair.byte_range, [] if pair.type == "block_mapping_pair" else None)


def _key(name: Node) -> KeyPath | None:
    scalar = parts(name)[-1]
    if scalar.type == "plain_scalar":
        return (text_of(scalar),)
    if not scalar.type.endswith("quote_scalar"):
        return None
    if "\\" not in (text := text_of(scalar)) and "''" not in text:
        return (text[1:-1],)
    return (YAML(typ="safe", pure=True).load(text),)
