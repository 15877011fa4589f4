"""The second opinion on a definition that both sides changed.

Each version is read as a tree of parts, so that layout does not count. A part is a statement, a
parameter, an argument, an element of a literal, or a line of prose.
"""

from __future__ import annotations

import ast
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import takewhile


@dataclass(frozen=True)
class Part:
    text: str
    """Indented by its depth, so that a statement differs from the same one in a deeper block."""
    children: tuple[Part, ...] = ()
    is_prose: bool = False
    context: str = ""
    """Tells apart equal lines that the sides added for different purposes."""


Parts = Sequence[Part]


def faults(base: Parts, ours: Parts, theirs: Parts, merged: Parts) -> Iterator[str]:
    """Each way in which `merged` is not `base` with the changes of both sides."""
    before, mine, other, result = (_texts(_walk(parts)) for parts in (base, ours, theirs, merged))
    my_edits, other_edits = _replacements(before, mine), _replacements(before, other)
    edited = Counter(before[row] for row in my_edits | other_edits)
    if miscounted := list(_miscounted(base, ours, theirs, merged, edited)):
        yield from miscounted
        return
    for row in sorted(my_edits.keys() & other_edits.keys()):
        first, second = my_edits[row], other_edits[row]
        if first and second and first.isdisjoint(second):
            yield f"has two replacements for `{before[row].strip()}`"
    for side, texts, edits in ((ours, mine, other_edits), (theirs, other, my_edits)):
        displaced = {before[row] for row in edits}
        remaining = iter(result)
        if late := next((t for t in texts if t not in displaced and t not in remaining), None):
            yield f"has `{late.strip()}` reordered"
        for parent, child in sorted(_nesting(side) - _nesting(merged)):
            if displaced.isdisjoint((parent, child)):
                yield f"has `{child.strip()}` moved out of `{parent.strip()}`"


def _miscounted(
    base: Parts, ours: Parts, theirs: Parts, merged: Parts, edited: Counter[str]
) -> Iterator[str]:
    before, mine, other, result = (Counter(_texts(_walk(p))) for p in (base, ours, theirs, merged))
    # Where a text stands twice, the sides may have removed the same one, or one each.
    removed = (before - mine) | (before - other) | (edited & ((before - mine) + (before - other)))
    common = (mine - before) & (other - before)
    identical = Counter(_texts(_added_by_both(base, ours, theirs))) & common
    most = before + (mine - before) + (other - before) - identical - removed
    # Two additions to prose may share a line, such as a heading, or each keep their own.
    prose = Counter(_texts(part for part in _walk(ours) if part.is_prose))
    least = most - ((common - identical) & prose)
    yield from (f"has lost `{text.strip()}`" for text in least - result)
    for text in result - most:
        yield f"has `{text.strip()}` {'doubled' if most[text] else 'in excess'}"


def _added_by_both(base: Parts, ours: Parts, theirs: Parts) -> Iterator[Part]:
    """The parts that both sides added to the same block, with the same contents."""
    before, mine, other = map(Counter, (base, ours, theirs))
    same = (mine - before) & (other - before)
    yield from _walk(same.elements())
    for text in {part.text for part in base if part.children}:
        yield from _added_by_both(
            *(
                [child for part in parts.elements() if part.text == text for child in part.children]
                for parts in (before, mine - same, other - same)
            )
        )


def _replacements(base: list[str], side: list[str]) -> dict[int, set[str]]:
    """Each row of `base` that `side` does not keep in place, with what stands there instead."""
    edits = SequenceMatcher(None, base, side, autojunk=False).get_opcodes()
    return {
        row: set(side[start:end])
        for kind, first, last, start, end in edits
        if kind != "equal"
        for row in range(first, last)
    }


def _nesting(parts: Parts) -> set[tuple[str, str]]:
    return {(part.text, child.text) for part in _walk(parts) for child in part.children}


def _walk(parts: Iterable[Part]) -> Iterator[Part]:
    for part in parts:
        yield part
        yield from _walk(part.children)


def _texts(parts: Iterable[Part]) -> list[str]:
    return [part.text for part in parts]


def of_prose(text: str) -> tuple[Part, ...]:
    """The lines of a text, nested by indentation. A line's context is how its paragraph opens."""
    paragraphs = (paragraph.splitlines() for paragraph in re.split(r"\n\s*\n", text))
    return _nested(
        Part(line.rstrip(), is_prose=True, context="\n".join(lines[:2]))
        for lines in paragraphs
        for line in filter(str.strip, lines)
    )


def of_go(lines: Iterable[str]) -> tuple[Part, ...]:
    """Lines as gofmt indents them, without its alignment. A closing bracket is in its block."""
    unaligned = (re.sub(r"(?<=\S)\s+", " ", line) for line in lines)
    return _nested(Part(re.sub(r"^(?=\s*[})]+,?$)", "\t", line)) for line in unaligned)


def _nested(lines: Iterable[Part]) -> tuple[Part, ...]:
    def indentation(part: Part) -> int:
        return len(part.text) - len(part.text.lstrip())

    def block(outer: int) -> Iterator[Part]:
        while queue and indentation(queue[0]) > outer:
            line = queue.popleft()
            yield replace(line, children=tuple(block(indentation(line))))

    queue = deque(lines)
    return tuple(block(-1))


def of_python(statement: ast.stmt, comments: Iterable[tuple[int, str]]) -> Part:
    """Take `statement` apart, which empties it. `comments` has the row and text of those in it."""
    return _PythonReader(deque(comments)).part(statement, "")


@dataclass
class _PythonReader:
    comments: deque[tuple[int, str]]

    def part(self, node: ast.AST, indent: str) -> Part:
        """Take the lists out of `node` as its children. What is left of the node is the text."""
        row, deeper = getattr(node, "lineno", 0), indent + " "
        above = list(takewhile(lambda comment: comment[0] <= row, self.comments))
        children = [Part(self.comments.popleft()[1], is_prose=True) for _ in above]
        match node:
            case ast.Expr(ast.Constant(str(text))):
                return Part(f'{indent}"""', (*children, *of_prose(text)))
        children += self._take_lists(node, deeper)
        return Part(indent + " ".join(ast.unparse(node).split("\n")), tuple(children))

    def _take_lists(self, node: ast.AST, indent: str) -> Iterator[Part]:
        if isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                yield self.part(ast.keyword(ast.unparse(key) if key else None, value), indent)
            node.keys, node.values = [], []
        for name, value in ast.iter_fields(node):
            if isinstance(value, ast.arguments):
                yield from (Part(indent + parameter) for parameter in _parameters(value))
                setattr(node, name, ast.arguments([], [], None, [], [], None, []))
            elif isinstance(value, ast.AST):
                yield from self._take_lists(value, indent)
            elif name in ("orelse", "finalbody") and value:
                setattr(node, name, [])
                yield Part(indent + name, tuple(self.part(item, indent + " ") for item in value))
            elif name in _LISTS:
                setattr(node, name, [])
                yield from (self.part(item, indent) for item in value)
            elif isinstance(value, list):
                for item in value:
                    if isinstance(item, ast.AST):
                        yield from self._take_lists(item, indent)


_LISTS = ("body", "handlers", "cases", "decorator_list", "args", "keywords", "elts")


def _parameters(arguments: ast.arguments) -> Iterator[str]:
    """Each parameter with its default, and with a mark unless it can be passed in both ways."""
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    marks = ["/ "] * len(arguments.posonlyargs) + [""] * len(arguments.args)
    for mark, parameter, default in (
        *zip(marks, positional, defaults, strict=True),
        ("*", arguments.vararg, None),
        *(("* ", *pair) for pair in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)),
        ("**", arguments.kwarg, None),
    ):
        if parameter:
            yield mark + ast.unparse(parameter) + (f" = {ast.unparse(default)}" if default else "")
