"""The parts of files that a coder needs in order to reconcile its work with that of other tasks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import unified_diff

from workbench.events.resources import Resource
from workbench.regions import markers
from workbench.regions.parse.outline import RegionKind, split_lines
from workbench.regions.parse.reader import outline
from workbench.workspace.objects import Objects

_CONTEXT = 4
_MAX_FUNCTION = 200
"""A function with more lines than this is shown only around its changes."""


def region_diff(objects: Objects, before: str, after: str, resource: Resource) -> str:
    """Return the change to one region as a diff, which shows the whole of a function."""
    (old, _), (new, is_function) = (_region(objects, tree, resource) for tree in (before, after))
    context = _MAX_FUNCTION if is_function and len(new) <= _MAX_FUNCTION else _CONTEXT
    lines = list(unified_diff(old, new, n=context))[2:]
    return "".join(line for line in lines if not (context > _CONTEXT and line.startswith("@@")))


def conflict_excerpts(path: str, content: bytes) -> Iterator[str]:
    """Yield each part of a file that has conflict markers, with the whole function around it."""
    found, lines = outline(path, markers.task_side(content, keep_rows=True)), split_lines(content)
    spans: list[range] = []
    for conflict in markers.conflicts(content):
        first, last = (content.count(b"\n", 0, at) for at in (conflict.start, conflict.end))
        start, end = max(first - _CONTEXT, 0), last + _CONTEXT
        region = found.around(last - 1 if conflict.task else first) if found else None
        if (
            region
            and region.kind is RegionKind.FUNCTION
            and region.end - region.start <= _MAX_FUNCTION
        ):
            start, end = min(region.start, first), max(region.end, last)
        if spans and start <= spans[-1].stop:
            start, end = spans[-1].start, max(end, spans.pop().stop)
        spans.append(range(start, end))
    for rows in spans:
        text = "".join(_text(lines[rows.start : rows.stop]))
        yield f"{path}, from line {rows.start + 1}:\n\n{text}"


def _region(objects: Objects, tree: str, resource: Resource) -> tuple[list[str], bool]:
    """Return a region's lines, or else the file's, and whether they are those of a function."""
    content = objects.file(tree, resource.path) or b""
    found = outline(resource.path, content)
    regions = [r for r in found.symbols() if r.name == resource.symbol] if found else []
    if not (found and regions):
        return _text(split_lines(content)), False
    lines = [line for region in regions for line in found.lines[region.start : region.end]]
    return _text(lines), regions[0].kind is RegionKind.FUNCTION


def _text(lines: Sequence[bytes]) -> list[str]:
    return [line.decode(errors="replace").rstrip("\r\n") + "\n" for line in lines]
