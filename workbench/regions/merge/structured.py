"""Applying one side's changes to the other side's file, member by member.

This module only proposes a result, which is not trusted until `verify` has accepted it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from workbench.regions.align import Piece, align
from workbench.regions.merge.attachments import tied_indexes
from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.parse.outline import Attachment, Rank, RegionKind, indentation


class _Placement(IntEnum):
    """Where an addition has to go among the other side's additions at the same position."""

    HEADER = 0
    FIRST = 1
    NONE = 2
    LAST = 3


class _Order(NamedTuple):
    """The sort key for additions at the same position."""

    placement: _Placement
    outdent: int = 0
    rank: Rank = Rank.HEADER
    has_source: bool = False
    spelling: bytes = b""


class _Side:
    """One side's version of a scope."""

    def __init__(self, scope: Piece, base: tuple[Piece, ...]) -> None:
        self.scope = scope
        self.members = scope.members
        alignment = align(base, self.members)
        self.origins, self.moved = alignment.origins, alignment.moved
        self.index_of = {origin: index for index, origin in self.origins.items()}
        self.orders = list(self._orders())

    def _orders(self) -> Iterator[_Order]:
        """Yield each member's sort key. Members that are tied together sort as one."""
        tied, count = set(tied_indexes(self.members, self.origins)), len(self.members)
        for start, end in pairwise(index for index in range(count + 1) if index not in tied):
            group = self.members[start:end]
            old = next((index for index in range(start, end) if index in self.origins), None)
            if old is None or len(group) == 1:
                main = (part for part in group if part.region.attachment is not Attachment.BELOW)
                yield from [_order(next(main, group[0]))] * len(group)
            else:
                yield from [_Order(_Placement.LAST)] * (old - start)
                yield from [_Order(_Placement.FIRST)] * (end - old)

    def gap(self, index: int) -> bytes:
        """Return the blank lines before member `index`, or at the end of the scope."""
        region, members = self.scope.region, self.members
        start = members[index - 1].region.end if index else region.start
        end = members[index].region.start if index < len(members) else region.end
        return b"".join(self.scope.outline.lines[start:end])


@dataclass(eq=False)
class _Slot:
    """A member of the merged scope, with its index on each side that has it."""

    part: Piece
    text: bytes
    origin: int | None
    at: dict[_Side, int]
    unmoved: bool = False
    """Whether the member is in the base and neither side has moved it."""

    @property
    def order(self) -> _Order:
        side, index = next(iter(self.at.items()))
        return side.orders[index]


def merge_structured(base: Piece, host: Piece, guest: Piece) -> bytes:
    """Return the text of the scope `host`, with the changes from `base` to `guest` applied.

    Import and export lists may still lack items, which `reconcile` adds.
    """
    return _ScopeMerge(base, host, guest).text()


class _ScopeMerge:
    def __init__(self, base: Piece, host: Piece, guest: Piece) -> None:
        self.originals = base.members
        self.base, self.host, self.guest = (_Side(s, self.originals) for s in (base, host, guest))
        kept = (self._host_slot(index) for index in range(len(self.host.members)))
        self.slots = self._with_guest_members([slot for slot in kept if slot])

    def text(self) -> bytes:
        before, after = [None, *self.slots], [*self.slots, None]
        return b"".join(
            self._gap(first, second) + (second.text if second else b"")
            for first, second in zip(before, after, strict=True)
        )

    def _host_slot(self, index: int) -> _Slot | None:
        """Return the slot for the host's member `index`, or None if the guest removed it."""
        part, origin = self.host.members[index], self.host.origins.get(index)
        if origin is None:
            return _Slot(part, part.text, None, {self.host: index})
        original, theirs = self.originals[origin], self.guest.index_of.get(origin)
        at = {self.host: index, self.base: origin}
        if theirs is None:
            if part.content == original.content:
                return None
            if part.region.kind is RegionKind.IMPORT:
                return _Slot(part, part.text, origin, at)
            raise MergeConflict("one side removed what the other changed", self._name(part))
        text = self._merged(original, part, self.guest.members[theirs])
        unmoved = index not in self.host.moved and theirs not in self.guest.moved
        return _Slot(part, text, origin, at | {self.guest: theirs}, unmoved)

    def _merged(self, original: Piece, ours: Piece, theirs: Piece) -> bytes:
        if theirs.text in (original.text, ours.text):
            return ours.text
        if ours.text == original.text:
            return theirs.text
        if original.region.members and ours.region.members and theirs.region.members:
            return merge_structured(original, ours, theirs)
        if theirs.content in (original.content, ours.content):
            return ours.text
        if ours.content == original.content:
            return theirs.text
        if ours.region.is_listing:
            # Missing items can be added afterwards, but a new layout cannot be restored.
            only_layout = theirs.signatures == original.signatures
            return theirs.text if only_layout else ours.text
        raise MergeConflict("both sides changed it", self._name(ours))

    def _with_guest_members(self, hosted: list[_Slot]) -> list[_Slot]:
        by_origin = {slot.origin: slot for slot in hosted}
        arrivals: dict[_Slot | None, list[_Slot]] = defaultdict(list)
        anchor: _Slot | None = None
        for index, part in enumerate(self.guest.members):
            origin = self.guest.origins.get(index)
            slot = by_origin.get(origin) if origin is not None else None
            if slot and index not in self.guest.moved:
                anchor = slot if slot.unmoved else anchor
            elif slot or origin is None:
                arrivals[anchor].append(slot or _Slot(part, part.text, None, {self.guest: index}))
            elif part.content == self.originals[origin].content:
                continue  # the host removed it
            elif part.region.kind is RegionKind.IMPORT:
                arrivals[anchor].append(_Slot(part, part.text, None, {self.guest: index}))
            else:
                raise MergeConflict("one side removed what the other changed", self._name(part))
        moved = {slot for slots in arrivals.values() for slot in slots}
        runs: dict[_Slot | None, list[_Slot]] = {None: []}
        anchor = None
        for slot in hosted:
            if slot.unmoved:
                runs[anchor := slot] = []
            elif slot not in moved:
                runs[anchor].append(slot)
        return [
            slot
            for anchor, run in runs.items()
            for slot in (anchor, *self._interleaved(run, arrivals.get(anchor, [])))
            if slot
        ]

    def _interleaved(self, hosted: list[_Slot], arrivals: list[_Slot]) -> list[_Slot]:
        """Return both sides' additions at one position, each side's in its own order."""
        if not (hosted and arrivals):
            return hosted or arrivals
        alike: dict[Hashable, list[int]] = defaultdict(list)
        for index, slot in enumerate(hosted):
            alike[_combining_key(slot)].append(index)
        merged: list[_Slot] = []
        position = 0
        for slot in arrivals:
            duplicates = (i for i in alike[_combining_key(slot)] if i >= position)
            duplicate = next((i for i in duplicates if _can_combine(hosted[i], slot)), None)
            if duplicate is not None:
                hosted[duplicate].at |= slot.at
                merged += hosted[position : duplicate + 1]
                position = duplicate + 1
                continue
            if not (merged and self._continues(merged[-1], slot)):
                while position < len(hosted) and hosted[position].order <= slot.order:
                    merged.append(hosted[position])
                    position += 1
            merged.append(slot)
        return merged + hosted[position:]

    def _continues(self, previous: _Slot, slot: _Slot) -> bool:
        """Return whether `slot` stays directly below the guest's previous addition."""
        if self.host in previous.at or slot.order.rank is Rank.IMPORT:
            return False
        return (previous.order.placement, previous.order.rank) == (
            slot.order.placement,
            slot.order.rank,
        )

    def _gap(self, first: _Slot | None, second: _Slot | None) -> bytes:
        ours, theirs, original = (
            self._gap_on(side, first, second) for side in (self.host, self.guest, self.base)
        )
        if theirs is not None and ours in (None, original):
            return theirs
        if ours is not None:
            return ours
        if not first or not second:
            return b""
        (before_first, after_first), (before, after) = _gaps(first), _gaps(second)
        kinds = {first.part.region.kind, second.part.region.kind}
        if kinds == {RegionKind.IMPORT} and before == before_first:
            return b""
        if not before and (
            kinds & {RegionKind.FUNCTION, RegionKind.CLASS} or 0 in second.at.values()
        ):
            return after_first or after
        return before

    @staticmethod
    def _gap_on(side: _Side, first: _Slot | None, second: _Slot | None) -> bytes | None:
        """Return the blank lines between two slots on `side`, or None if not adjacent there."""
        left = first.at.get(side) if first else -1
        right = second.at.get(side) if second else len(side.members)
        return side.gap(right) if left is not None and right == left + 1 else None

    def _name(self, part: Piece) -> str:
        return part.region.name if part.region.is_symbol else self.host.scope.region.own


def _gaps(slot: _Slot) -> tuple[bytes, bytes]:
    side, index = next(iter(slot.at.items()))
    return side.gap(index), side.gap(index + 1)


def _combining_key(slot: _Slot) -> Hashable:
    """Return a key that two slots share if they may be combined."""
    region = slot.part.region
    is_list = region.kind is RegionKind.IMPORT and any(item.holder for item in region.items)
    return region.kind, region.name, None if is_list else slot.part.content


def _can_combine(ours: _Slot, theirs: _Slot) -> bool:
    """Return whether two slots are the same addition, or imports that can share one list."""
    mine, other = ours.part.region, theirs.part.region
    if ours.origin is not None or theirs.origin is not None:
        return False
    holders = {item.holder for item in (*mine.items, *other.items)}
    joinable = len(holders) == 1 and None not in holders
    return ours.part.content == theirs.part.content or (joinable and not other.remarks)


def _order(part: Piece) -> _Order:
    """Return the sort key of an addition that is not tied to an existing member.

    Headers come first, then lines that continue a more deeply indented block, then the rest by
    rank. Imports are sorted by their text.
    """
    region, first_line = part.region, part.outline.lines[part.region.start]
    if region.rank is Rank.HEADER:
        return _Order(_Placement.HEADER)
    is_import = region.kind is RegionKind.IMPORT
    has_source = is_import and bool(region.name)
    spelling = first_line if is_import else b""
    return _Order(_Placement.NONE, -indentation(first_line), region.rank, has_source, spelling)
