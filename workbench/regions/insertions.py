"""Merging files such as changelogs, in which inserted lines commute."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher

from workbench.regions.parse.outline import indentation, split_lines

_Insertions = dict[int, Sequence[bytes]]


def only_inserts(before: bytes, after: bytes) -> bool:
    return b"\0" not in after and _insertions(_lines(before), _lines(after)) is not None


def merge_insertions(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Return `base` with both sides' inserted lines, or None if either made any other change."""
    lines = _lines(base)
    first, second = _insertions(lines, _lines(ours)), _insertions(lines, _lines(theirs))
    if first is None or second is None:
        return None
    merged: list[bytes] = []
    for row, line in enumerate([*lines, b""]):
        merged += [*_combine(first.get(row, ()), second.get(row, ())), line]
    return b"".join(merged)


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


def _combine(ours: Sequence[bytes], theirs: Sequence[bytes]) -> Sequence[bytes]:
    """Combine two insertions at the same row.

    Whole paragraphs that both start with, such as a heading, are kept only once.
    """
    if ours == theirs:
        return ours
    ours, theirs = sorted((ours, theirs), key=_insertion_order)
    opening = 0
    for count, (mine, other) in enumerate(zip(ours, theirs, strict=False), 1):
        if mine != other:
            break
        if not mine.strip() and any(line.strip() for line in ours[:count]):
            opening = count
    if opening and not ours[-1].strip() and not theirs[-1].strip() and len(ours) > opening:
        ours = ours[:-1]
    return [*ours, *theirs[opening:]]


def _insertion_order(inserted: Sequence[bytes]) -> tuple[bool, int]:
    """Return a sort key that puts a continuation of the text above, such as an indent, first."""
    return (not inserted[0].strip(), -indentation(inserted[0])) if inserted else (False, 0)


def _insertions(before: Sequence[bytes], after: Sequence[bytes]) -> _Insertions | None:
    """Return the lines inserted before each row of `before`, or None if anything else changed."""
    changes = [
        code for code in SequenceMatcher(None, before, after).get_opcodes() if code[0] != "equal"
    ]
    if all(tag == "insert" for tag, *_ in changes):
        return {row: after[start:end] for _, row, _, start, end in changes}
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
