"""Keeping an addition next to what it belongs to, such as a pragma next to its function."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Hashable, Iterator, Sequence
from itertools import pairwise

from workbench.regions.align import Piece, align
from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.parse.outline import Attachment, Outline, RegionKind

_Neighbours = tuple[str, Hashable, Hashable]
"""The name of a scope, and the identities of two of its members that follow each other."""


def tied_indexes(members: Sequence[Piece], old: Container[int]) -> Iterator[int]:
    """Yield the index of each member that an addition ties to the member above it.

    `old` has the indexes of the members that are not additions. Overloads and accessors, which
    share a name, are tied to each other.
    """
    for index, (above, below) in enumerate(pairwise(part.region for part in members), 1):
        share_name = above.is_symbol and below.is_symbol and above.name == below.name
        if (index - 1 not in old and (share_name or above.attachment is Attachment.BELOW)) or (
            index not in old and (share_name or below.attachment is Attachment.ABOVE)
        ):
            yield index


def verify_attachments(base: Outline, side: Outline, merged: Outline) -> None:
    """Raise `MergeConflict` if the merge separates what `side` has tied together."""
    if not (tied := dict(_tied(Piece.whole(base), Piece.whole(side)))):
        return
    separated = _neighbours(side) - _neighbours(merged)
    if names := {name for pair, name in tied.items() if pair in separated}:
        raise MergeConflict(
            "the merge would separate it from a comment, directive or overload next to it",
            *sorted(names),
        )


def _tied(before: Piece, after: Piece) -> Iterator[tuple[_Neighbours, str]]:
    """Yield each pair of members that `after` ties together, with a region name to report."""
    if before.text == after.text:
        return
    olds, news, scope = before.members, after.members, after.region
    origins = align(olds, news).origins
    for index in tied_indexes(news, origins):
        pair = news[index - 1 : index + 1]
        name = next((part.region.name for part in pair if part.region.is_symbol), scope.own)
        yield (scope.name, _identity(pair[0]), _identity(pair[1])), name
    for index, origin in origins.items():
        yield from _tied(olds[origin], news[index])


def _neighbours(outline: Outline) -> Counter[_Neighbours]:
    return Counter(
        (scope.name, *pair)
        for scope in outline.root.walk()
        for pair in pairwise(map(_identity, Piece(outline, scope).members))
    )


def _identity(part: Piece) -> Hashable:
    """Return what identifies a member, even after the other side has changed it."""
    if part.region.kind is RegionKind.LINE:
        return part.text.strip()
    return part.region.name or tuple(part.signatures)
