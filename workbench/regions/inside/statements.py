"""What statements read and write, and whether two of them can run in either order."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from workbench.regions.parse.nodes import declared, text_of, walk

Path = tuple[str, ...]
"""A variable, followed by the attributes or constant keys that lead into it."""

_JUMP = re.compile(
    r"^(return|break|continue|raise|throw|yield|goto|next|redo|retry|co_return)(_|$)"
)
_EXITS = re.compile(r"(^|[.:])(_?[eE]xit|abort|panic|bail|ensure|raise|fail|Fatal\w*|todo)$")
_FUNCTION = re.compile(r"^(function|method|lambda|arrow|closure|func_literal|singleton_method)")
_NAME = re.compile(r"identifier|_variable$|^(this|self|super|constant)$")
_ACCESS = re.compile(r"^attribute$|^(member|selector|field)_(access_)?expression$|^field_access$")
_INDEX = re.compile(r"^subscript|^(index|element_access)_expression$|^array_access$|_reference$")
_CALL = re.compile(r"^(call|call_expression|(method|macro)_invocation|invocation_expression)$")
_BINDING = re.compile(r"assignment|decla|defin|_spec$|^for_|range|named_exp|_item$|parameter$")
_TARGETS = ("left", "name", "pattern", "declarator")
_CHANGE = re.compile(r"^(update_expression|(inc|dec|delete|send)_statement|as_pattern_target)$")
_COMPREHENSION = re.compile(r"comprehension$|^generator_expression$")
_OPERATORS = ("&", "delete", "++", "--")
_OWN = {("self",), ("this",), ("super",), ("cls",)}


@dataclass
class Uses:
    reads: set[Path] = field(default_factory=set)
    writes: set[Path] = field(default_factory=set)
    calls: set[Path] = field(default_factory=set)
    """The methods that are called for their effect, which may be to change their object."""
    jumps: bool = False

    @classmethod
    def of(cls, nodes: Iterable[Node]) -> Uses:
        uses = cls()
        for node in nodes:
            uses._visit(node, is_nested=False)
        return uses

    def commute_with(self, other: Uses) -> bool:
        return not (self.jumps or other.jumps or self.affect(other) or other.affect(self))

    def affect(self, other: Uses) -> bool:
        # Two calls of one method, as in two registrations, are equally right in either order.
        objects = {call[:-1] for call in self.calls} - _OWN - {()}
        used = (other.reads - _OWN) | other.writes
        return _overlap(self.writes, used) or _overlap(objects, used - self.calls)

    def _visit(self, node: Node, *, is_nested: bool) -> None:
        if _CALL.match(node.type):
            self._call(node, is_nested=is_nested)
            return
        if _COMPREHENSION.search(node.type):
            inner, own = Uses.of(node.named_children), set(_loop_variables(node))
            self.reads |= {path for path in inner.reads if path[0] not in own}
            self.writes |= {path for path in inner.writes if path[0] not in own}
            return
        if not is_nested and (_JUMP.match(node.type) or node.type == "try_expression"):
            self.jumps = True
        self.writes.update(path for target in _written(node) for path in _paths(target))
        if path := _path(node):
            self.reads.add(path)
            return
        if node.type == "string_content":  # Rust's format strings name variables
            self.reads.update((name,) for name in re.findall(r"\{(\w+)", text_of(node)))
        label = node.child_by_field_name("name") if node.type == "keyword_argument" else None
        for child in node.named_children:
            if child != label:
                self._visit(child, is_nested=is_nested or bool(_FUNCTION.match(node.type)))

    def _call(self, node: Node, *, is_nested: bool) -> None:
        callee = callee_of(node)
        path = tuple(name for part in callee for name in _path(part) or ("",))
        self.jumps |= not is_nested and bool(_EXITS.search(".".join(map(text_of, callee))))
        if is_plain := all(path):
            self.reads.add(path)
            if node.parent and re.search(r"statement$|^(then|else|program)$", node.parent.type):
                self.calls.add(path)
        for child in node.named_children:
            if not (is_plain and child in callee):
                self._visit(child, is_nested=is_nested)


def callee_of(call: Node) -> list[Node]:
    """Return the nodes that name what is called: an expression, or an object and its method."""
    fields = ("function", "macro", "constructor", "type", "object", "receiver", "name", "method")
    return list(filter(None, map(call.child_by_field_name, fields)))


def names(nodes: Iterable[Node]) -> Iterator[str]:
    """Yield every identifier in `nodes`."""
    leaves = (leaf for node in nodes for leaf in walk(node) if not leaf.child_count)
    return (text_of(leaf) for leaf in leaves if _NAME.search(leaf.type))


def _loop_variables(comprehension: Node) -> Iterator[str]:
    return names(target for clause in comprehension.children for target in _written(clause))


def _written(node: Node) -> Iterator[Node]:
    if _CHANGE.match(node.type) or "import" in node.type:
        yield from node.named_children
    elif re.search("unary|reference|pointer", node.type):
        is_mutable = node.type != "reference_expression" or node.named_child_count > 1
        if is_mutable and any(child.type in _OPERATORS for child in node.children):
            yield from node.named_children
    elif _BINDING.search(node.type):
        for name in _TARGETS:
            yield from map(declared, node.children_by_field_name(name))


def _paths(target: Node) -> Iterator[Path]:
    """Yield what an assignment to `target` changes."""
    if path := _path(target):
        yield path
        return
    is_inside = _ACCESS.match(target.type) or _INDEX.search(target.type)
    for child in target.named_children[: 1 if is_inside else None]:
        yield from _paths(child)


def _path(node: Node) -> Path | None:
    """Return the path that `node` spells, or None if it is any other expression."""
    if not node.named_child_count:
        return (text_of(node),) if _NAME.search(node.type) else None
    first, last = node.named_children[0], node.named_children[-1]
    is_key = _INDEX.search(node.type) and re.fullmatch(r"\d+|(['\"])[^'\"]*\1", text_of(last))
    if (is_key or _ACCESS.match(node.type)) and (
        start := _path(first) if first != last else ("this",)
    ):
        return *start, text_of(last).strip("'\"")
    return None


def _overlap(first: set[Path], second: set[Path]) -> bool:
    """Return whether a path of one set is, or lies inside, a path of the other."""
    return any(
        path[:length] in others
        for paths, others in ((first, second), (second, first))
        for path in paths
        for length in range(1, len(path) + 1)
    )
