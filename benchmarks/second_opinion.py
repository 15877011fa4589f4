"""Judging a merged file with none of the product's code, so that no fault is shared with it.

Python is read with `ast`, and Go by the layout that gofmt gives it. Every line is filed under the
definition that holds it. Any other file is only a list of lines. A definition that one side changed
must be as that side left it. `parts` judges one that both changed, and `bindings` judges calls.
"""

from __future__ import annotations

import ast
import io
import re
import tokenize
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile

from benchmarks import parts
from benchmarks.parts import Part

_GO_IMPORTS = re.compile(r"^import (?:\(\n(.*?)^\)|([^\n]*))$", re.MULTILINE | re.DOTALL)
_GO_DECLARATION = re.compile(r"(?:func|type|var|const) (?:\(\w+ \*?(\w+)\) )?(\w+)")
_LOOSE = "(no definition)"


@dataclass
class _Reading:
    lines: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The lines of each definition that are not blank, in the order of the file."""
    parts: dict[str, list[Part]] = field(default_factory=lambda: defaultdict(list))
    """The same definitions, without their layout."""
    listed: Counter[str] = field(default_factory=Counter)
    """The entries of import and export lists, whose layout is free."""
    comments: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Each loose line that stands directly above a definition, with that definition."""

    def file(self, lines: Iterable[tuple[str, str]]) -> None:
        """File each line under its owner. A loose line's context is the definition below it."""
        loose: list[str] = []
        for owner, line in lines:
            if owner == _LOOSE or not line.strip():
                loose.append(line)
                continue
            self.comments.update((text, owner) for text in takewhile(str.strip, reversed(loose)))
            self._file_loose(loose, owner)
            self.lines[owner].append(line)
            loose.clear()
        self._file_loose(loose, "")

    def _file_loose(self, lines: list[str], context: str) -> None:
        for line in filter(str.strip, lines):
            self.lines[_LOOSE].append(line)
            self.parts[_LOOSE].append(Part(line, context=context))


def faults(path: str, base: str, ours: str, theirs: str, merged: str) -> Iterator[str]:
    """Each way in which `merged` is not exactly `base` with the changes of both sides."""
    try:
        before, mine, other, result = (_read(path, s) for s in (base, ours, theirs, merged))
    except SyntaxError as error:
        yield f"it does not compile: {error.msg}"
        return
    added = (mine.listed - before.listed) | (other.listed - before.listed)
    removed = (before.listed - mine.listed) | (before.listed - other.listed)
    if result.listed != before.listed + added - removed:
        yield "its imports or exports are not those of both sides"
    versions = (before, mine, other, result)
    for name in sorted({name for version in versions for name in version.lines}):
        yield from (f"{name} {fault}" for fault in _definition_faults(name, *versions))
    for side, opposite in ((mine, other), (other, mine)):
        for text, name in side.comments - before.comments - result.comments:
            if name in result.lines:
                yield f"{name} is no longer below `{text.strip()}`"
        if _same_order(before, opposite) and not _same_order(side, result):
            yield "its definitions are in another order than on their own side"


def _definition_faults(name: str, *versions: _Reading) -> Iterator[str]:
    base, ours, theirs, merged = (version.lines.get(name, []) for version in versions)
    before, mine, other, result = (version.parts.get(name, []) for version in versions)
    is_named = not name.endswith(")")
    if base in (ours, theirs) or (is_named and ours == theirs):
        if merged != (theirs if ours == base else ours):
            yield "is not as the two sides left it"
    elif is_named and not base and mine != other:
        yield "was added by both sides, in different forms"
    elif is_named and [] in (mine, other) and before not in (mine, other):
        yield "was removed by one side and changed by the other"
    else:
        yield from parts.faults(before, mine, other, result)


def _same_order(first: _Reading, second: _Reading) -> bool:
    common = (first.lines.keys() & second.lines.keys()) - {_LOOSE}
    return [n for n in first.lines if n in common] == [n for n in second.lines if n in common]


@lru_cache(maxsize=64)
def _read(path: str, source: str) -> _Reading:
    if path.endswith(".py"):
        return _read_python(source)
    if path.endswith(".go"):
        return _read_go(source)
    lines = list(filter(str.strip, source.split("\n")))
    return _Reading({_LOOSE: lines}, {_LOOSE: list(parts.of_prose(source))})


def _read_python(source: str) -> _Reading:
    compile(source, "merged", "exec", dont_inherit=True)
    reading, lines = _Reading(), source.split("\n")
    owners: list[str | None] = [_LOOSE] * len(lines)
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = {token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT}
    for name, node in _statements(ast.parse(source).body, ""):
        entries = _entries(node)
        reading.listed.update(f"{name}: {entry}" for entry in entries or ())
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        rows = range(first, (node.end_lineno or first) + 1)
        is_class = isinstance(node, ast.ClassDef)
        for row in rows:
            is_loose = is_class and lines[row - 1].lstrip().startswith("#")
            owners[row - 1] = None if entries is not None else _LOOSE if is_loose else name
        if entries is None and not is_class:
            inside = ((row, comments[row]) for row in rows if row in comments)
            reading.parts[name].append(parts.of_python(node, inside))
    reading.file((owner, line) for owner, line in zip(owners, lines, strict=True) if owner)
    for name in reading.lines.keys() - reading.parts.keys():  # a class's lines in no statement
        reading.parts[name] = list(map(Part, reading.lines[name]))
    return reading


def _statements(body: list[ast.stmt], scope: str) -> Iterator[tuple[str, ast.stmt]]:
    """Each statement with the name that its lines are filed under, the outer ones first."""
    for node in body:
        match node:
            case ast.ClassDef(name):
                yield scope + name, node
                yield from _statements(node.body, f"{scope}{name}.")
            case ast.If():
                yield from _statements([*node.body, *node.orelse], scope)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                yield scope + name, node
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                yield scope + name, node
            case _:
                yield f"{scope}(statements at column {node.col_offset})", node


def _entries(node: ast.stmt) -> list[str] | None:
    match node:
        case ast.Import(names):
            return [ast.unparse(alias) for alias in names]
        case ast.ImportFrom(module, names, level):
            return [f"{ast.unparse(alias)} from {'.' * level}{module}" for alias in names]
        case ast.Assign([ast.Name("__all__")], ast.List(names) | ast.Tuple(names)):
            return [ast.unparse(name) for name in names]
    return None


def _read_go(source: str) -> _Reading:
    reading, owner, owned = _Reading(), _LOOSE, []
    for group, single in _GO_IMPORTS.findall(source):
        reading.listed.update(filter(None, map(str.strip, (group or single).split("\n"))))
    for line in _GO_IMPORTS.sub("", source).split("\n"):
        if declaration := _GO_DECLARATION.match(line):
            owner = ".".join(filter(None, declaration.groups()))
        elif line.startswith(("//", "var (", "const (", "type (")):
            owner = _LOOSE
        owned.append((owner, line))
    reading.file(owned)
    for name in reading.lines.keys() - {_LOOSE}:
        reading.parts[name] = list(parts.of_go(reading.lines[name]))
    return reading
