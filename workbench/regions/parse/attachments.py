"""Deciding which of the lines that are in no symbol belong to a neighbour."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from workbench.regions.parse.outline import Attachment, Rank, Region, RegionKind, unqualified


def with_attachments(
    members: Sequence[Region], lines: Sequence[bytes], known: Mapping[int, Attachment]
) -> Iterator[Region]:
    """Yield `members`, with each loose line attached as `known` says, or else by its layout."""
    start = 0
    while start < len(members):
        if not _is_loose(members[start]):
            yield members[start]
            start += 1
            continue
        end = start + 1
        while end < len(members) and _is_loose(members[end]) and _is_adjacent(members, end):
            end += 1
        by_layout = _by_layout(members, start, end, lines)
        for line in members[start:end]:
            attachment = known.get(line.start, by_layout)
            yield replace(line, attachment=attachment) if attachment else line
        start = end


def _by_layout(
    members: Sequence[Region], start: int, end: int, lines: Sequence[bytes]
) -> Attachment | None:
    """Return the neighbour that the paragraph of loose lines `members[start:end]` belongs to.

    That is the only definition that it touches, or else the one above if its first line names it.
    """
    above = members[start - 1] if start and members[start - 1].is_symbol else None
    touches_above = bool(above) and _is_adjacent(members, start)
    touches_below = (
        end < len(members)
        and members[end].kind is not RegionKind.LINE
        and _is_adjacent(members, end)
    )
    if touches_above != touches_below:
        return Attachment.ABOVE if touches_above else Attachment.BELOW
    words = re.findall(r"[\w$]+[?!]?", lines[members[start].start].decode(errors="replace"))
    return Attachment.ABOVE if above and unqualified(above.name) in words else None


def _is_loose(member: Region) -> bool:
    return member.kind is RegionKind.LINE and member.rank is Rank.ORDINARY


def _is_adjacent(members: Sequence[Region], index: int) -> bool:
    """Return whether no blank line separates the member at `index` from the one above."""
    return members[index - 1].end == members[index].start
