"""Parsing YAML written by a user, keeping the line and column of every key and value."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, cast

from pydantic import JsonValue
from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from workbench.runbooks.source import (
    CURLY_QUOTES,
    KEY_AND_ODD_SPACE,
    MAX_BYTES,
    ODD_SPACE,
    TOO_BIG,
    Place,
    Problem,
    Unreadable,
    explain_typo,
    normalize_name,
    place_at,
)

KeyPath = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_IN_CURLY_QUOTES = re.compile("[\u201c\u201e\u2018].*[\u201c\u201d\u2019]", re.DOTALL)


class Document:
    """A parsed YAML document.

    Every scalar except null is read as a string, so `run: true` and a stage named `no` do not
    become booleans.
    """

    def __init__(self, text: str) -> None:
        if len(text) > MAX_BYTES:
            raise Unreadable(TOO_BIG)
        self.problems: list[Problem] = []
        self._text = text
        self._keys: dict[KeyPath, Place] = {}
        self._values: dict[KeyPath, Place] = {}
        self._count = self._characters = 0
        root = compose(text)
        if root is None:
            raise Unreadable("The file is empty.")
        self.data = self._read(root, ())

    def report(self, path: Sequence[str | int], message: str, *, key: bool = False) -> None:
        """Record a problem at the value nearest to `path`, or at its key if `key` is true."""
        known: KeyPath = ()
        for step in path:
            known = (*known, step) if (*known, step) in self._values else known
        place = self._keys.get(known) if key else None
        self.problems.append(Problem(*(place or self._values[known]), message))

    def _read(self, node: Node, path: KeyPath) -> JsonValue:
        self._count += 1
        check_limits(len(path), self._count, node)
        self._values[path] = place_of(node)
        if isinstance(node, MappingNode):
            return self._read_mapping(node, path)
        if isinstance(node, SequenceNode):
            return [self._read(item, (*path, index)) for index, item in enumerate(node.value)]
        if not node.value:  # the parser locates a missing value at the next token
            self._values[path] = self._keys.get(path, self._values[path])
        if problem := self._likely_mistake(node):
            self.report(path, problem)
        return None if str(node.tag).endswith(":null") else self._text_of(node)

    def _likely_mistake(self, node: Node) -> str | None:
        """Return an error message if the scalar is valid YAML but probably not what was meant."""
        start = self._text[node.start_mark.index : node.end_mark.index][:2]
        if start.startswith("!") and start != "!!":  # `! grep x` would be read as `grep x`
            return "YAML reads a leading '!' as a tag. Put the whole value in quotes."
        if not node.value.startswith(start):  # quoted or block text is taken as intended
            return None
        if _IN_CURLY_QUOTES.fullmatch(node.value):
            return CURLY_QUOTES
        return ODD_SPACE if KEY_AND_ODD_SPACE.match(node.value) else None

    def _text_of(self, node: Node) -> str:
        self._characters += len(node.value)
        if self._characters > MAX_BYTES:
            message = f"With its aliases expanded, the file is over {MAX_BYTES // 1024} KB."
            raise Unreadable(f"{message} Make it smaller.", place_of(node))
        # JSON escapes an emoji as a surrogate pair, which the parser does not recombine.
        return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _read_mapping(self, node: MappingNode, path: KeyPath) -> JsonValue:
        own: dict[str, JsonValue] = {}
        inherited: dict[str, JsonValue] = {}
        for key, value in node.value:
            name = self._read_key(key)
            if str(key.tag).endswith(":merge"):
                sources = self._read(value, (*path, name))
                for source in sources if isinstance(sources, list) else [sources]:
                    if not isinstance(source, dict):
                        raise Unreadable("Only a mapping can be merged with '<<'.", place_of(value))
                    inherited = source | inherited
            elif name in own:
                first = self._keys[*path, name][0]
                message = f"'{name}' is given twice, first on line {first}. Remove one of the two."
                self.problems.append(Problem(*place_of(key), message))
            else:
                self._keys[*path, name] = place_of(key)
                own[name] = self._read(value, (*path, name))
        return inherited | own

    def _read_key(self, key: Node) -> str:
        self._count += 1
        if not isinstance(key, ScalarNode):
            raise Unreadable("A key must be a word. Put the value in quotes.", place_of(key))
        name = normalize_name(self._text_of(key))
        # Fatal, because everything after it is misread too.
        if name != name.strip() and (typo := explain_typo(name)):
            raise Unreadable(typo, place_of(key))
        return name


MAX_DEPTH = 20
MAX_VALUES = 10_000
"""This limit includes keys, and everything that an alias expands to."""

_LEADING_STAR = "YAML reads a leading '*' as an alias. Put the whole value in quotes."
_ADVICE = {
    "'\\t'": "YAML does not allow a tab here. Use spaces.",
    "mapping values are not allowed": (
        "YAML reads this ': ' as a new key. Check the indentation, or quote the value."
    ),
    "undefined alias": _LEADING_STAR,
    "while scanning an alias": _LEADING_STAR,
    "escape": "Within double quotes, a backslash starts an escape. Use single quotes.",
    "quoted scalar": "A quote is not closed. Close it, or put the whole value in other quotes.",
    "while parsing a flow": (
        "A bracket is not closed, or a value within brackets has one of ,[]{} and needs quotes."
    ),
    "expected <block end>": (
        "YAML does not expect this text here. Check the indentation, or put the whole value in "
        "quotes."
    ),
}


def compose(text: str) -> Node | None:
    """Return the root node of the only document in `text`, or None if it is empty."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer = cast(Any, _BoundedComposer)
    try:
        documents = list(yaml.compose_all(text))
    except MarkedYAMLError as error:
        raise _explained(error, text) from error
    except YAMLError as error:
        place = place_at(text, getattr(error, "position", 0))
        raise Unreadable("YAML does not allow this character. Remove it.", place) from error
    except (AssertionError, ValueError, OverflowError) as error:  # these have no position
        suspect = re.search(r"%YAML|\\U", text)
        message = "This YAML version or escape is not valid. Remove it, or use single quotes."
        raise Unreadable(message, place_at(text, suspect.start() if suspect else 0)) from error
    non_empty = [node for node in documents if not isinstance(node, ScalarNode) or node.value]
    if len(non_empty) > 1:
        raise Unreadable("A second document starts here. Remove its '---'.", place_of(non_empty[1]))
    return non_empty[0] if non_empty else None


def place_of(node: Node) -> Place:
    return node.start_mark.line + 1, node.start_mark.column + 1


def check_limits(depth: int, values: int, node: Node) -> None:
    if depth > MAX_DEPTH:
        message = f"This is nested over {MAX_DEPTH} levels deep. Check its brackets and aliases."
        raise Unreadable(message, place_of(node))
    if values > MAX_VALUES:
        message = f"With its aliases expanded, the file has over {MAX_VALUES:,} keys and values."
        raise Unreadable(f"{message} Make it smaller.", place_of(node))


class _BoundedComposer(Composer):
    """A composer that stops as soon as a limit is exceeded, because parsing is slow."""

    def __init__(self, loader: YAML) -> None:
        super().__init__(loader)
        self.warn_double_anchors = False  # YAML allows them
        self._depth = self._values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._values += 1
        check_limits(self._depth, self._values, self.parser.peek_event())
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


def _explained(error: MarkedYAMLError, text: str) -> Unreadable:
    description = f"{error.context} {error.problem}"
    # The parser detects these errors only after the position where they start.
    starts_earlier = "simple key" in description or "quoted scalar" in description
    mark = error.context_mark if starts_earlier else error.problem_mark or error.context_mark
    lines = text.splitlines()
    if 0 < mark.line <= len(lines) and (odd := KEY_AND_ODD_SPACE.match(lines[mark.line - 1])):
        return Unreadable(ODD_SPACE, (mark.line, odd.end()))
    line = lines[mark.line] if mark.line < len(lines) else ""
    if "\t" in line[: len(line) - len(line.lstrip())]:
        description = repr("\t")
    advice = explain_typo(line) or next(
        (text for fragment, text in _ADVICE.items() if fragment in description), None
    )
    fallback = f"This is not valid YAML: {error.problem}. Check the indentation and the quotes."
    return Unreadable(advice or fallback, (mark.line + 1, mark.column + 1))
