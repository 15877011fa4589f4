"""Checking that both sides can add parameters to a function without misbinding an argument."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import inf

from tree_sitter import Node

from workbench.regions.inside.elements import Element, Elements
from workbench.regions.inside.uses import callee_of, names
from workbench.regions.parse.grammars import grammar_for, syntax_tree
from workbench.regions.parse.nodes import text_of, walk

FileChange = tuple[str, bytes, bytes]
"""A path, with the file's content before and after."""
_Call = tuple[str, tuple[bytes, ...]]

_CONSTRUCTORS = ("__init__", "__new__", "constructor", "initialize")
_FORWARDERS = ("partial", "partialmethod", "submit", "to_thread")
"""The functions that call their first argument with the others."""
_SPREAD = re.compile(rb"\*\w|\.\.\.|params ")
_ENDS_POSITIONAL = re.compile(r"splat|keyword_separator|keyword_parameter|block_parameter")


@dataclass(frozen=True)
class NewCalls:
    """The calls that either side has written, in any file."""

    changes: Callable[[], Iterable[FileChange]]

    def pass_more_than(self, count: int, callees: Iterable[str]) -> bool:
        """Return whether a call to one of `callees` passes over `count` arguments by position."""
        return any(
            change.most_arguments.get(callee, 0) > count
            for callee in callees
            for change in self._changes
            if callee in change.words
        )

    @cached_property
    def _changes(self) -> list[_Change]:
        return [_Change(*change) for change in self.changes()]


@dataclass(frozen=True)
class _Change:
    path: str
    before: bytes
    after: bytes

    @cached_property
    def words(self) -> set[str]:
        return {"new", *re.findall(r"\w+", self.after.decode(errors="replace"))}

    @cached_property
    def most_arguments(self) -> dict[str, float]:
        """Map each name to the most arguments that a new call passes to it by position."""
        new = _distinct_calls(self.path, self.after) - _distinct_calls(self.path, self.before)
        most: dict[str, float] = {}
        for callee, passed in new:
            count = inf if any(map(_SPREAD.match, passed)) else len(passed)
            most[callee] = max(count, most.get(callee, 0))
        for original, alias in _aliases(self.after.decode(errors="replace")):
            most[original] = max(most.get(original, 0), most.get(alias, 0))
        return most


def is_parameter_list(node: Node) -> bool:
    return bool(re.fullmatch(r"(formal_|method_)?parameters|parameter_list", node.type))


def name_of(parameter: Element) -> bytes:
    node = parameter.node
    if parameter.text.startswith(b"{"):
        return b"{}"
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
    takes_the_rest = any(_SPREAD.match(item.text) for item in base)
    if takes_the_rest or sum(place < len(positional) for place in places) > 1:
        return False  # an existing call would bind its arguments differently from both sides
    is_method = bool(base and re.match(rb"(self|cls|this)\b", base[0].text))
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
    """Return the names by which `function` is called. A constructor also has its class's name."""
    around = list(_names_around(function))
    if around[:1] and (around[0] in _CONSTRUCTORS or around[:1] == around[1:2]):
        return {*around[:2], "super", "base", "this", "cls", "new"}
    return set(around[:1])


def _names_around(node: Node | None) -> Iterator[str]:
    while node:
        fields = map(node.child_by_field_name, ("name", "declarator", "key", "left", "property"))
        if named := next(filter(None, fields), None):
            yield re.split(r"\W", text_of(named).partition("(")[0])[-1]
        node = node.parent


@lru_cache(maxsize=16)
def _distinct_calls(path: str, source: bytes) -> frozenset[_Call]:
    return frozenset(_calls(path, source))


def _calls(path: str, source: bytes) -> Iterator[_Call]:
    """Yield the name in each call, with the arguments that it passes by position."""
    if not (grammar := grammar_for(path)):
        return
    for node in walk(syntax_tree(grammar, source)):
        if node.type not in ("argument_list", "arguments") or not node.parent:
            continue
        items = (item for item in Elements.of(node).items if item.node.is_named)
        passed = tuple(item.text for item in items if not (item.key or item.text.startswith(b"**")))
        callee = callee_of(node.parent) or [node.prev_sibling or node]
        words = re.findall(r"\w+", re.sub(r"<.*>", "", text_of(callee[-1]))) or [""]
        yield words[-1], passed
        if words[-1] in ("call", "bind") and words[:-1]:
            yield words[-2], passed[1:]
        elif words[-1] in _FORWARDERS and passed:
            yield passed[0].decode(errors="replace").rpartition(".")[2], passed[1:]
        elif node.parent.type == "init_declarator":  # C++ calls a constructor as `Name x(1, 2)`
            yield "new", passed


def _aliases(source: str) -> Iterator[tuple[str, str]]:
    """Yield the names that are imported under another name or have a subclass, with that name."""
    yield from re.findall(r"\b(\w+) as (\w+)", source)
    for name, header in re.findall(r"\bclass (\w+)(.*)", source):
        yield from ((parent, name) for parent in re.findall(r"\w+", header))
