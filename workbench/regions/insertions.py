"""Merging files such as changelogs, in which inserted lines commute."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from heapq import merge

from workbench.regions.matching import gaps, matches
from workbench.regions.parse.outline import indentation, split_lines
from workbench.regions.sections import BULLET, Section, sections

_Insertions = dict[int, Sequence[bytes]]
_Title = tuple[bytes, int]
"""A section's title, and how many of its earlier siblings have the same one."""


def only_inserts(before: bytes, after: bytes) -> bool:
    return b"\0" not in after and _insertions(_lines(before), _lines(after)) is not None


def merge_insertions(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Return `base` with both sides' inserted lines, or None if either made any other change.

    A section that both sides add is kept once, with the entries of both.
    """
    versions = [_lines(source) for source in (base, ours, theirs)]
    if (by_rows := _merge_rows(*versions)) is None:
        return None
    by_sections = _merge_sections(*map(sections, versions))
    return b"".join(by_sections.lines() if by_sections else by_rows)


def merge_removal(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Merge a side that only removes lines, as a revert does, with a side that only inserts.

    Return None if the changes are of any other kind, or if a removed line may still be needed.
    """
    lines = _lines(base)
    for removing, inserting in ((ours, theirs), (theirs, ours)):
        removals, new = _insertions(_lines(removing), lines), _insertions(lines, _lines(inserting))
        if removals is None or new is None:
            continue
        rows: set[int] = set()
        for row, removed in sorted(removals.items()):
            rows.update(range(start := row + len(rows), start + len(removed)))
        # Removing a blank line suggests that a heading was removed too, and an inserted line that
        # is indented needs the entry above it.
        is_needed = any(not lines[row].strip() for row in rows) or any(
            row - 1 in rows and indentation(added[0]) for row, added in new.items()
        )
        kept = (b"" if row in rows else line for row, line in enumerate([*lines, b""]))
        merged = b"".join(b"".join(new.get(row, ())) + line for row, line in enumerate(kept))
        return None if is_needed else merged
    return None


def _merge_sections(base: Section, ours: Section, theirs: Section) -> Section | None:
    """Merge three versions of a section, or return None if a new heading has split an old one."""
    body = _merge_rows(base.body, ours.body, theirs.body)
    before, mine, other = (_by_title(section.children) for section in (base, ours, theirs))
    if body is None or not before.keys() <= mine.keys() & other.keys():
        return None
    children = []
    for title in _titles_in_order(mine, other):
        if title not in mine or title not in other:
            children.append(mine.get(title) or other[title])
        elif child := _merge_sections(before.get(title, Section()), mine[title], other[title]):
            children.append(child)
        else:
            return None
    gap = theirs.gap if ours.gap == base.gap and base.heading else ours.gap
    spare = ours.gap_below_text and theirs.gap_below_text
    return replace(ours, gap=gap, gap_below_text=spare, body=body, children=children)


def _by_title(siblings: Sequence[Section]) -> dict[_Title, Section]:
    seen: Counter[bytes] = Counter()
    found = {}
    for section in siblings:
        found[section.title, seen[section.title]] = section
        seen[section.title] += 1
    return found


def _titles_in_order(ours: dict[_Title, Section], theirs: dict[_Title, Section]) -> list[_Title]:
    """Return both sides' titles. At one spot, deeper and unreleased sections come first."""
    either, mine, other = theirs | ours, list(ours), list(theirs)
    pairs = matches(mine, other)
    titles: list[_Title] = []
    for index, (left, right) in enumerate(gaps(pairs, range(len(mine)), range(len(other)))):
        runs = [mine[i] for i in left], [other[j] for j in right if other[j] not in ours]
        titles += merge(*runs, key=lambda t: (-either[t].level, b"unreleased" not in t[0]))
        titles += (mine[i] for i, _ in pairs[index : index + 1])
    return titles


def _merge_rows(
    base: Sequence[bytes], ours: Sequence[bytes], theirs: Sequence[bytes]
) -> list[bytes] | None:
    first, second = _insertions(base, ours), _insertions(base, theirs)
    if first is None or second is None:
        return None
    merged: list[bytes] = []
    for row in range(len(base) + 1):
        merged += _combine(first.get(row, ()), second.get(row, ()), opens_list=not row)
        merged += base[row : row + 1]
    return merged


def _combine(ours: Sequence[bytes], theirs: Sequence[bytes], opens_list: bool) -> Sequence[bytes]:
    """Combine two insertions at the same row.

    Whole paragraphs and entries that both start with are kept only once. So is the blank line above
    the first entry of a list.
    """
    if ours == theirs or not (ours and theirs):
        return ours or theirs
    ours, theirs = sorted((ours, theirs), key=_insertion_order)
    opening, has_text = 0, False
    for count, (mine, other) in enumerate(zip(ours, theirs, strict=False), 1):
        if mine != other:
            break
        has_text |= bool(mine.strip())
        following = (*ours[count : count + 1], *theirs[count : count + 1])
        entries_follow = all(map(BULLET.match, following))
        if (has_text and not mine.strip()) or (entries_follow and (has_text or opens_list)):
            opening = count
    if opening and not ours[-1].strip() and not theirs[-1].strip() and len(ours) > opening:
        ours = ours[:-1]
    return [*ours, *theirs[opening:]]


def _insertion_order(inserted: Sequence[bytes]) -> tuple[bool, bool, int]:
    """Return a sort key that puts a continuation of the text above first, and a heading last."""
    return bool(sections(inserted).children), not inserted[0].strip(), -indentation(inserted[0])


def _insertions(before: Sequence[bytes], after: Sequence[bytes]) -> _Insertions | None:
    """Return the lines inserted before each row of `before`, or None if anything else changed."""
    if before == after:
        return {}
    if len(pairs := matches(before, after)) == len(before):
        between = gaps(pairs, range(len(before)), range(len(after)))
        return {old.start: after[new.start : new.stop] for old, new in between if new}
    # A diff prefers the longest matching runs, so it may report a line as replaced although the
    # line is still present and in order.
    found: dict[int, list[bytes]] = {}
    row = 0
    for line in after:
        if row < len(before) and line == before[row]:
            row += 1
        else:
            found.setdefault(row, []).append(line)
    return dict(found) if row == len(before) else None


def _lines(source: bytes) -> Sequence[bytes]:
    return split_lines(with_final_newline(source))


def with_final_newline(source: bytes) -> bytes:
    if not source or source.endswith(b"\n"):
        return source
    return source + (b"\r\n" if b"\r\n" in source else b"\n")
