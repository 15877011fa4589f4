"""The second opinion on calls: a merge must leave each argument with the parameter that it had.

Calls are matched to definitions by name alone, across all the Python files that are given. A call
is bound to every definition of its name.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

Files = Mapping[str, str]
"""The source of each file, by path."""


class _Argument(NamedTuple):
    caller: str
    callee: str
    text: str


@dataclass(frozen=True)
class _Signature:
    positional: list[str]
    named: list[str]
    other_positional: str = "no parameter"
    other_named: str = "no parameter"

    def bind(self, call: ast.Call) -> Iterator[tuple[ast.AST, str]]:
        parameters = iter(self.positional)
        for argument in call.args:
            yield argument, next(parameters, self.other_positional)
        for keyword in call.keywords:
            if keyword.arg:
                yield keyword, keyword.arg if keyword.arg in self.named else self.other_named


def faults(ours: Files, theirs: Files, merged: Files) -> Iterator[str]:
    """Each argument that the merge gives to a parameter that neither side gave it to."""
    mine, other, result = map(_bindings, (ours, theirs, merged))
    for argument, parameters in result.items():
        intended = mine[argument] | other[argument]
        if intended and (wrong := parameters - intended):
            yield (
                f"{argument.caller} passes `{argument.text}` to {' and '.join(sorted(wrong))} of "
                f"{argument.callee}, not to {' and '.join(sorted(intended))}"
            )


def _bindings(files: Files) -> dict[_Argument, set[str]]:
    nodes: list[tuple[str, ast.ClassDef | None, ast.AST]] = []
    for path, source in files.items():
        if path.endswith(".py"):
            with suppress(SyntaxError):  # `second_opinion` reports it
                nodes += _walk(ast.parse(source), f"{path}:", None)
    signatures: dict[str, dict[str, _Signature]] = defaultdict(dict)
    for scope, owner, node in nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            is_method = owner is not None and scope.endswith(f":{owner.name}")
            name = owner.name if owner and node.name == "__init__" else node.name
            signatures[name][f"{scope}:{node.name}"] = _of_function(node, is_method)
        elif isinstance(node, ast.ClassDef) and (fields := _fields(node)):
            # An `__init__` comes later in the walk, and replaces this.
            signatures[node.name][f"{scope}:{node.name}:__init__"] = _Signature(fields, fields)
    bindings: dict[_Argument, set[str]] = defaultdict(set)
    for scope, owner, node in nodes:
        if isinstance(node, ast.Call):
            for callee, signature in signatures[_called(node.func, owner)].items():
                for argument, parameter in signature.bind(node):
                    bindings[_Argument(scope, callee, ast.unparse(argument))].add(parameter)
    return bindings


def _walk(
    parent: ast.AST, scope: str, owner: ast.ClassDef | None
) -> Iterator[tuple[str, ast.ClassDef | None, ast.AST]]:
    """Each node, with the name of the definition around it and with the nearest class."""
    for node in ast.iter_child_nodes(parent):
        yield scope, owner, node
        match node:
            case ast.ClassDef(name):
                yield from _walk(node, f"{scope}:{name}", node)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                yield from _walk(node, f"{scope}:{name}", owner)
            case _:
                yield from _walk(node, scope, owner)


def _called(function: ast.expr, owner: ast.ClassDef | None) -> str:
    match function:
        case ast.Attribute(ast.Call(ast.Name("super")), "__init__") if owner and owner.bases:
            return _called(owner.bases[0], None)
        case ast.Name("cls") if owner:
            return owner.name
        case ast.Name(name) | ast.Attribute(_, name):
            return name
    return ""


def _of_function(node: ast.FunctionDef | ast.AsyncFunctionDef, is_method: bool) -> _Signature:
    arguments = node.args
    has_receiver = is_method and "staticmethod" not in map(ast.unparse, node.decorator_list)
    return _Signature(
        [parameter.arg for parameter in (*arguments.posonlyargs, *arguments.args)][has_receiver:],
        [parameter.arg for parameter in (*arguments.args, *arguments.kwonlyargs)],
        f"*{arguments.vararg.arg}" if arguments.vararg else _Signature.other_positional,
        f"**{arguments.kwarg.arg}" if arguments.kwarg else _Signature.other_named,
    )


def _fields(node: ast.ClassDef) -> list[str]:
    """The annotated names of a class, which a dataclass or named tuple takes as parameters."""
    return [ast.unparse(field.target) for field in node.body if isinstance(field, ast.AnnAssign)]
