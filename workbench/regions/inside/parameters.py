"""Whether both sides can add parameters to one function without binding an argument wrongly."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node, Parser

from workbench.regions.inside.elements import Element, Elements
from workbench.regions.inside.statements import callee_of, names
from workbench.regions.parse.grammars import grammar_for, load
from workbench.regions.parse.nodes import text_of, walk

FileChange = tuple[str, bytes, bytes]
"""A path, with the file's content before and after."""

_CONSTRUCTORS = ("__init__", "__new__", "constructor", "initialize")
_ENDS_POSITIONAL = re.compile(r"splat|keyword_separator|keyword_parameter|block_parameter")


@dataclass(frozen=True)
class NewCalls:
    """The calls that either side has written, in any file."""

    changes: Callable[[], Iterable[FileChange]]

    def pass_more_than(self, count: int, callees: Collection[str]) -> bool:
        """Return whether a call to one of `callees` passes over `count` arguments by position."""
        for path, before, after in self.changes():
            if any(name.encode() in after for name in callees):
                new, old = (set(_long_calls(path, s, count, callees)) for s in (after, before))
                if new - old:
                    return True
        return False


def is_parameter_list(node: Node) -> bool:
    return bool(re.fullmatch(r"(formal_|method_)?parameters|parameter_list", node.type))


def name_of(parameter: Element) -> bytes:
    node = parameter.node
    named = next(filter(None, map(node.child_by_field_name, ("name", "declarator"))), node)
    return next(names([named]), text_of(node)).encode()


def parameter_names(nodes: Iterable[Node]) -> Iterator[str]:
    lists = (node for root in nodes for node in walk(root) if is_parameter_list(node))
    return (name_of(item).decode() for found in lists for item in Elements.of(found).items[1:-1])


def may_extend(
    function: Node, base: Sequence[Element], sides: Iterable[Sequence[Element]], calls: NewCalls
) -> bool:
    """Return whether each side only adds optional parameters, which no call passes by position."""
    known = list(map(name_of, base))
    positional = list(map(name_of, _positional(base)))
    places = []
    for side in sides:
        added = (item.node for item in side if name_of(item) not in known)
        now = list(map(name_of, _positional(side)))
        if not all(map(_is_optional, added)) or [n for n in now if n in known] != positional:
            return False
        places += [place for place, name in enumerate(now) if name not in known][:1]
    if not places:
        return True
    takes_the_rest = any(re.match(rb"\*\w|\.\.\.", item.text) for item in base)
    if takes_the_rest or sum(place < len(positional) for place in places) > 1:
        return False  # an existing call would be bound as on neither side
    is_method = positional[:1] in ([b"self"], [b"cls"], [b"this"])
    return not calls.pass_more_than(min(places) - is_method, _callees(function))


def _positional(parameters: Sequence[Element]) -> Iterator[Element]:
    for parameter in parameters:
        if parameter.text.startswith(b"*") or _ENDS_POSITIONAL.search(parameter.node.type):
            return
        if parameter.node.type != "positional_separator":
            yield parameter


def _is_optional(parameter: Node) -> bool:
    has_default = any(child.type in ("=", "?") for child in parameter.children)
    is_keyword = parameter.type == "keyword_parameter" and parameter.named_child_count > 1
    return has_default or is_keyword or text_of(parameter)[:2] in ("*", "**")


def _callees(function: Node) -> set[str]:
    """Return the names by which `function` is called. A constructor goes by its class's, too."""
    around = list(_names_around(function))
    is_constructor = around[:1] and around[0] in _CONSTRUCTORS
    return {*around[:2], "super", "cls", "new"} if is_constructor else set(around[:1])


def _names_around(node: Node | None) -> Iterator[str]:
    while node:
        fields = map(node.child_by_field_name, ("name", "declarator", "key", "left", "property"))
        if named := next(filter(None, fields), None):
            yield re.split(r"\W", text_of(named).partition("(")[0])[-1]
        node = node.parent


def _long_calls(path: str, source: bytes, count: int, callees: Collection[str]) -> Iterator[bytes]:
    if not (grammar := grammar_for(path)):
        return
    for node in walk(Parser(load(grammar)[0]).parse(source).root_node):
        if (arguments := node.child_by_field_name("arguments")) and (callee := callee_of(node)):
            items = (item for item in Elements.of(arguments).items if item.node.is_named)
            passed = [item.text for item in items if not (item.key or item.text.startswith(b"**"))]
            if len(passed) > count and re.split(r"\W", text_of(callee[-1]))[-1] in callees:
                yield b",".join(passed)
