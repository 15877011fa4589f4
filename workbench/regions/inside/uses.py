"""Finding what statements read and write, and whether two of them can run in either order."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from workbench.regions.parse.nodes import declared, text_of, walk

Path = tuple[str, ...]
"""A variable, followed by the attributes or constant keys that lead into it."""

JUMP = re.compile(r"^(return|break|continue|raise|throw|yield|goto|next|redo|retry|co_\w+)(_|$)")

# These match the types of nodes.
_FUNCTION = re.compile(r"^(function|method|lambda|arrow|closure|func_literal|singleton_method)")
_NAME = re.compile(r"identifier|_variable$|^(this|self|super|constant)$")
_ACCESS = re.compile(r"^attribute$|^(member|selector|field)_(access_)?expression$|^field_access$")
_INDEX = re.compile(r"^subscript|^(index|element_access)_expression$|^array_access$|_reference$")
_CALL = re.compile(r"^(call|call_expression|(method|macro)_invocation|invocation_expression)$")
_BINDING = re.compile(r"assignment|decla|defin|_spec$|for_|range|named_exp|_item$|parameter$|^let_")
_CHANGE = re.compile(
    r"^(update_expression|(inc|dec|delete|send|global|nonlocal)_statement|as_pattern_target)$"
    r"|import|^use_declaration$"
)
_OPERATION = re.compile(r"unary|pointer|^(reference_expression|argument|binary)$")
_COMPREHENSION = re.compile(r"comprehension$|^generator_expression$")
_STATEMENT = re.compile(r"(?<!return_)statement$|^(then|else|do|block_body|program)$")

# These match the names of functions.
_EXITS = re.compile(
    r"(^|[.:])((_|Go)?[eE]xit!?|quit|abort|[pP]anic\w*|bail|ensure|raise|throw|[fF]ail(Now|Fast)?"
    r"|Fatal\w*|[sS]kip(f|Now)?|todo|unreachable|unimplemented|longjmp)$"
)
_CONSUMES = re.compile(
    r"(?i)(pop|shift|next|read|scan|take|poll|recv|dequeue|remove|delete|clear|close|free|drop"
    r"|sort|shuffle|splice|setdefault|setattr|mem(set|cpy)|strn?c(py|at))"
    r"(?-i:$|[_A-Z!]|left|line|item)"
)
"""The functions that change their object, or else their first argument, so that order matters."""
_REPORTS = re.compile(r"(?i)(print|log|debug|info|warn|error|trace)(f|ln|ing)?|writeline")
"""The methods that only report something, and so leave their object as it is."""

_TARGETS = ("left", "name", "pattern", "declarator")
_OPERATORS = ("&", "delete", "++", "--", "<-", "<<", "out", "ref")
_SELF = ("self", "this", "super", "cls")
_OWNERS = {
    "field_access": ("this", "super"),
    "member_access_expression": ("this", "base"),
    "field_expression": ("this",),
    "call": ("self",),
}
"""In Java, C#, C++ and Ruby, a bare name can mean a member of these objects, or of the class."""


@dataclass
class Uses:
    reads: Counter[Path] = field(default_factory=Counter)
    """How often each path is mentioned, even as the target of an assignment."""
    writes: set[Path] = field(default_factory=set)
    calls: set[Path] = field(default_factory=set)
    """The methods that are called for their effect, which may be to change their object."""
    jumps: bool = False

    @classmethod
    def of(cls, nodes: Iterable[Node]) -> Uses:
        uses = cls()
        for node in nodes:
            uses._visit(node, is_nested=False)
        uses.writes.discard(("_",))
        return uses

    def commute_with(self, other: Uses) -> bool:
        return not (self.jumps or other.jumps or self.affect(other) or other.affect(self))

    def affect(self, other: Uses) -> bool:
        """Return whether these statements may change something that `other` reads or writes."""
        # Two calls of one method, as in two registrations, are equally right in either order.
        objects = {call[:-1] for call in self.calls} - {("self",), ()}
        used = other.reads.keys() | other.writes
        return _overlap(self.writes, used) or _overlap(objects, used - self.calls)

    def mentions(self) -> Counter[Path]:
        """Count the mentions of each path and of what lies inside it."""
        found = self.reads.elements()
        return Counter(path[:length] for path in found for length in range(1, len(path) + 1))

    def _visit(self, node: Node, *, is_nested: bool) -> None:
        if path := _path(node):
            self.reads[path] += 1
            self.jumps |= path == ("raise",) and not is_nested
        elif _CALL.match(node.type):
            self._call(node, is_nested=is_nested)
        elif _COMPREHENSION.search(node.type):
            inner, own = Uses.of(node.named_children), _loop_variables(node)
            self.reads.update(path for path in inner.reads.elements() if path[0] not in own)
            self.writes.update(path for path in inner.writes if path[0] not in own)
        elif node.type == "token_tree":
            self._macro(node, is_nested=is_nested)
        else:
            is_jump = bool(JUMP.match(node.type)) or node.type == "try_expression"
            self.jumps |= is_jump and not is_nested
            self.writes.update(path for target in _written(node) for path in _paths(target))
            has_label = node.type in ("keyword_argument", "pair")
            for child in node.named_children:
                if not (has_label and _is_label(child, node)):
                    self._visit(child, is_nested=is_nested or bool(_FUNCTION.match(node.type)))

    def _call(self, node: Node, *, is_nested: bool) -> None:
        callee = callee_of(node)
        name = ".".join(map(text_of, callee))
        path = tuple(word for part in callee for word in _path(part) or ("",))
        if path[:1] == ("self",) and node.child_by_field_name("receiver"):
            path = path[1:]  # in Ruby, as in `_member`
        self.jumps |= not is_nested and bool(_EXITS.search(name))
        if is_plain := bool(path) and all(path):
            self.reads[path] += 1
            if _is_statement(node) and not _REPORTS.fullmatch(path[-1]):
                self.calls.add(path)
            if _CONSUMES.match(path[-1]) and not is_nested:
                arguments = node.child_by_field_name("arguments")
                first = arguments.named_children[:1] if arguments else []
                changed = [path[:-1]] if len(path) > 1 else [p for n in first for p in _paths(n)]
                self.writes.update(changed)
        for child in node.named_children:
            if not (is_plain and child in callee):
                self._visit(child, is_nested=is_nested)

    def _macro(self, node: Node, *, is_nested: bool) -> None:
        """Read the arguments of a Rust macro, which the grammar does not parse."""
        text = re.sub(r'"(\\.|[^"\\])*"', _placeholders, text_of(node))
        self.reads.update(tuple(path.split(".")) for path in re.findall(r"\w+(?:\.\w+)*", text))
        self.jumps |= not is_nested and bool(re.search(r"\?|\b(return|break|continue)\b", text))


def callee_of(call: Node) -> list[Node]:
    """Return the nodes that name what is called: an expression, or an object and its method."""
    fields = ("function", "macro", "constructor", "type", "object", "receiver", "name", "method")
    return list(filter(None, map(call.child_by_field_name, fields)))


def names(nodes: Iterable[Node]) -> Iterator[str]:
    """Yield every identifier in `nodes`."""
    leaves = (leaf for node in nodes for leaf in walk(node) if not leaf.child_count)
    return (text_of(leaf) for leaf in leaves if _NAME.search(leaf.type))


def _placeholders(string: re.Match[str]) -> str:
    """Return the variables that a format string names."""
    return " ".join(re.findall(r"\{(\w+)", string[0]))


def _is_label(child: Node, parent: Node) -> bool:
    is_name = parent.type == "keyword_argument" or child.type == "property_identifier"
    return is_name and child == parent.named_children[0]


def _is_statement(call: Node) -> bool:
    parent = call.parent
    while parent and parent.type.startswith("await"):
        parent = parent.parent
    return bool(parent and _STATEMENT.search(parent.type))


def _loop_variables(comprehension: Node) -> set[str]:
    """Return the names that a comprehension binds, unless it also reads them from outside."""
    loops = [clause for clause in comprehension.children if clause.type == "for_in_clause"]
    outside = names(source for loop in loops[:1] for source in loop.children_by_field_name("right"))
    return set(names(target for loop in loops for target in _written(loop))) - set(outside)


def _written(node: Node) -> Iterator[Node]:
    if _CHANGE.search(node.type):
        yield from node.named_children
    elif _OPERATION.search(node.type) and not node.type.endswith("declarator"):
        is_shared_borrow = node.type == "reference_expression" and node.named_child_count == 1
        if not is_shared_borrow and any(child.type in _OPERATORS for child in node.children):
            yield node.named_children[0 if node.type == "binary" else -1]
    elif _BINDING.search(node.type):
        for name in _TARGETS:
            yield from map(declared, node.children_by_field_name(name))


def _paths(target: Node) -> Iterator[Path]:
    """Yield what an assignment to `target` changes."""
    is_setter = target.type == "call" and target.child_by_field_name("receiver")
    if path := _path(target) or (_member(target) if is_setter else None):
        yield path
        return
    is_inside = _ACCESS.match(target.type) or _INDEX.search(target.type)
    for child in target.named_children[: 1 if is_inside else None]:
        yield from _paths(child)


def _path(node: Node) -> Path | None:
    """Return the path that `node` spells, or None if it is any other expression."""
    if not node.named_child_count:
        if not _NAME.search(node.type):
            return None
        return ("self",) if (name := text_of(node)) in _SELF else (name.lstrip("@"),)
    if _INDEX.search(node.type):
        key = text_of(node.named_children[-1])
        return _member(node) if re.fullmatch(r":?\d+|:\w+|(['\"])[^'\"#]*\1", key) else None
    return _member(node) if _ACCESS.match(node.type) else None


def _member(node: Node) -> Path | None:
    owner, name = node.children[0], text_of(node.named_children[-1]).strip("'\":")
    is_own = owner.type in _OWNERS.get(node.type, ())
    is_static = node.type == "field_access" and text_of(owner).isidentifier()
    if is_own or (is_static and text_of(owner)[0].isupper()):
        return (name,)
    return (*start, name) if (start := _path(owner)) else None


def _overlap(first: Collection[Path], second: Collection[Path]) -> bool:
    """Return whether a path of one set is, or lies inside, a path of the other."""
    return any(
        path[:length] in others
        for paths, others in ((first, second), (second, first))
        for path in paths
        for length in range(1, len(path) + 1)
    )
