"""Checking a merged file against its three sources, independently of how it was merged."""

from __future__ import annotations

import codecs
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from workbench.events.intents import ORDER
from workbench.regions.align import moved_symbols
from workbench.regions.diff import listed_items
from workbench.regions.insertions import with_final_newline
from workbench.regions.merge.attachments import verify_attachments
from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.merge.imports import wanted_items
from workbench.regions.merge.names import clashing, defined, labels, repeated
from workbench.regions.merge.order import verify_order
from workbench.regions.parse.grammars import grammar_for
from workbench.regions.parse.outline import IMPORTS, Outline, Region, RegionKind, split_lines
from workbench.regions.parse.reader import outline
from workbench.regions.sections import Section, sections

_OTHER_CONTEXT = "the merge would put it under another condition, namespace or access label"
_WORD = re.compile(rb"\w+")
_VERSION = re.compile(rb"\d+(\.\d+)+[\w.+-]*")


def verify(path: str, base: Outline, ours: Outline, theirs: Outline, merged: Outline) -> None:
    """Raise `MergeConflict` unless `merged` parses and has each side's changes exactly once."""
    _verify_valid(path, ours, theirs, merged)
    versions = (base, ours, theirs, merged)
    _verify_three_ways(map(_contents, versions), "the merge would lose it or repeat it")
    _verify_three_ways(map(_contexts, versions), _OTHER_CONTEXT)
    _verify_listings(*versions)
    _verify_shared_lines(*versions)
    _verify_places(path, *versions)


def verify_inside(
    path: str, base: Outline, ours: Outline, theirs: Outline, merged: Outline
) -> None:
    """Make the checks of `verify` that still apply when regions were merged inside."""
    _verify_valid(path, ours, theirs, merged)
    if twice := repeated(defined, ours, theirs, merged):
        raise MergeConflict("the merge would define it twice", *twice)
    _verify_three_ways(map(_contexts, (base, ours, theirs, merged)), _OTHER_CONTEXT)
    _verify_listings(base, ours, theirs, merged)
    _verify_places(path, base, ours, theirs, merged)


def _verify_places(
    path: str, base: Outline, ours: Outline, theirs: Outline, merged: Outline
) -> None:
    versions = (base, ours, theirs, merged)
    for side, other in ((ours, theirs), (theirs, ours)):
        if (disordered := moved_symbols(side, merged)) and not moved_symbols(base, other):
            raise MergeConflict("the merge would change its position", *sorted(disordered))
        verify_attachments(base, side, merged)
    verify_order(path, *versions)
    if twice := clashing(*versions):
        raise MergeConflict("the merge would define it twice", *twice)
    _verify_labels(path, ours.source, theirs.source, merged.source)


def verify_insertions(path: str, ours: bytes, theirs: bytes, merged: bytes) -> None:
    """Raise `MergeConflict` if merging a shared file's insertions has changed their meaning.

    Inserted lines commute, but code must still parse, no name may be defined or exported twice, and
    an entry must stay under its headings.
    """
    if not _is_code(path):
        _verify_labels(path, ours, theirs, merged)
        _verify_sections(ours, theirs, merged)
        return
    mine, other, result = (outline(path, source) for source in (ours, theirs, merged))
    if mine and other and result:
        _verify_valid(path, mine, other, result)
        if twice := repeated(defined, mine, other, result):
            raise MergeConflict("the merge would define it twice", *twice)


def defines_twice(path: str, merged: bytes, ours: bytes, theirs: bytes) -> bool:
    """Return whether `merged` has more definitions of some name than either side."""
    if not _is_code(path) and repeated(labels, ours, theirs, merged):
        return True
    mine, other, result = (outline(path, source) for source in (ours, theirs, merged))
    return bool(mine and other and result and repeated(defined, mine, other, result))


def _is_code(path: str) -> bool:
    grammar = grammar_for(path)
    return bool(grammar and not grammar.is_prose)


def _verify_valid(path: str, ours: Outline, theirs: Outline, merged: Outline) -> None:
    allowed = max(len(ours.errors), len(theirs.errors))
    if len(merged.errors) > allowed or _python_rejects(path, merged, ours, theirs):
        raise MergeConflict("the merged file does not parse")
    if twice := repeated(lambda version: version.exported, ours, theirs, merged):
        raise MergeConflict("the merge would export it twice", *twice)


def _verify_labels(path: str, ours: bytes, theirs: bytes, merged: bytes) -> None:
    if not _is_code(path) and (twice := repeated(labels, ours, theirs, merged)):
        raise MergeConflict(f"the merge would define {', '.join(twice)} twice")


def _verify_sections(ours: bytes, theirs: bytes, merged: bytes) -> None:
    """Raise `MergeConflict` if the merge repeats a heading, or puts a line under another one."""

    def headings(root: Section) -> Iterator[tuple[bytes, ...]]:
        for titles, section in root.walk():
            version = _VERSION.search(section.title)
            yield *titles[:-1], version[0] if version else section.title

    def lines_by_heading(root: Section) -> set[tuple[bytes, ...]]:
        lines = set()
        for titles, section in root.walk():
            lines |= {(*titles[:-1], line) for line in section.heading}
            lines |= {(*titles, line) for line in section.body if line.strip()}
        return lines

    mine, other, result = (
        sections(split_lines(with_final_newline(source.removeprefix(codecs.BOM_UTF8))))
        for source in (ours, theirs, merged)
    )
    if twice := repeated(headings, mine, other, result):
        title = twice[0][-1].decode(errors="replace")
        raise MergeConflict(f"the merge would repeat the heading '{title}'")
    if lines_by_heading(result) - lines_by_heading(mine) - lines_by_heading(other):
        raise MergeConflict("the merge would put an entry under the other side's heading")


def _verify_three_ways(versions: Iterable[dict[str, list[object]]], message: str) -> None:
    """Raise `MergeConflict` unless each name has its three-way merged value in the result."""
    before, mine, other, result = versions
    for name in sorted({*before, *mine, *other, *result}):
        if mine[name] != before[name] and other[name] not in (before[name], mine[name]):
            raise MergeConflict("both sides changed it", name)
        if result[name] != (other[name] if mine[name] == before[name] else mine[name]):
            raise MergeConflict(message, name)


def _contexts(outline: Outline) -> dict[str, list[object]]:
    """Map each symbol's name to the contexts that it is defined in.

    An addition must not end up under the other side's `private` or `#ifdef`.
    """
    contexts: dict[str, list[object]] = defaultdict(list)
    for region in outline.symbols():
        contexts[region.name].append(region.context)
    return contexts


def _contents(outline: Outline) -> dict[str, list[object]]:
    """Map each region name to the contents of all regions with that name, in order."""
    contents: dict[str, list[object]] = defaultdict(list)
    for region in outline.root.walk():
        if region.kind is RegionKind.CLASS:
            contents[region.name].append(region.kind)
        if region.order:
            contents[region.member(ORDER)] += region.order
        if region.kind is RegionKind.EXPORT:
            contents[region.name].append(_export_keywords(outline, region))
        elif region.kind is RegionKind.IMPORT and not region.items:
            contents[IMPORTS].append(outline.content(region))
        elif region.kind not in (RegionKind.IMPORT, RegionKind.LINE):
            contents[region.own].append(outline.own_content(region))
    return contents


def _export_keywords(outline: Outline, region: Region) -> list[bytes]:
    """Return the words of an export statement that are neither items nor comments."""
    text = bytearray(outline.text(region))
    offset = outline.offsets[region.start]
    for item in region.items:
        text[item.start - offset : item.end - offset] = b" " * (item.end - item.start)
    comments = (word for remark in region.remarks for word in _WORD.findall(remark))
    return sorted((Counter(_WORD.findall(bytes(text))) - Counter(comments)).elements())


def _verify_listings(base: Outline, ours: Outline, theirs: Outline, merged: Outline) -> None:
    wanted, listed = wanted_items(base, ours, theirs), listed_items(merged)
    if wrong := (wanted - listed) + (listed - wanted):
        raise MergeConflict("the merge would lose it or repeat it", *(name for name, _ in wrong))
    before, mine, other, result = map(_listing_comments, (base, ours, theirs, merged))
    # If both sides add or remove a comment, that may be the same one or two that read alike.
    added, removed = (mine - before, other - before), (before - mine, before - other)
    if before + (added[0] | added[1]) - removed[0] - removed[1] - result:
        raise MergeConflict("the merge would lose a comment", IMPORTS)
    if result - (before + added[0] + added[1] - (removed[0] | removed[1])):
        raise MergeConflict("the merge would restore a removed comment", IMPORTS)


def _verify_shared_lines(base: Outline, ours: Outline, theirs: Outline, merged: Outline) -> None:
    """Raise `MergeConflict` if the merge duplicates a line whose count neither side changed.

    This happens when both sides add a definition directly below the same standalone comment, which
    then belongs to both definitions.
    """
    before, mine, other, result = (Counter(o.lines) for o in (base, ours, theirs, merged))
    for row, line in enumerate(merged.lines):
        if line.strip() and result[line] > before[line] == mine[line] == other[line] > 0:
            raise MergeConflict("the merge would repeat a line", merged.around(row).own)


def _listing_comments(outline: Outline) -> Counter[tuple[str, bytes]]:
    regions = outline.root.walk()
    return Counter((region.name, comment) for region in regions for comment in region.remarks)


def _python_rejects(path: str, merged: Outline, *sides: Outline) -> bool:
    """Return whether Python compiles both sides but not `merged`.

    tree-sitter accepts wrong indentation and a late `__future__` import, which Python rejects.
    """
    if not path.endswith((".py", ".pyi")):
        return False
    return not _compiles(merged.source) and all(_compiles(side.source) for side in sides)


def _compiles(source: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "merged", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True
