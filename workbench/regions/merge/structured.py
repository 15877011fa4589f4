"""Applying one side's changes to the other side's file, member by member.

This module only proposes a result, which is not trusted until `verify` has accepted it.
"""

from __future__ import annotations

from dataclasses import dataclass

from workbench.regions.align import Piece, align
from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.parse.outline import Rank, RegionKind, indentation


class _Side:
    """One side's version of a scope."""

    def __init__(self, scope: Piece, base: list[Piece]) -> None:
        self.scope = scope
        self.members = scope.members
        alignment = align(base, self.members)
        self.origins, self.moved = alignment.origins, alignment.moved
        self.index_of = {origin: index for index, origin in self.origins.items()}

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
        self.slots = [slot for slot in kept if slot]
        self._add_guest_members()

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

    def _add_guest_members(self) -> None:
        by_origin = {slot.origin: slot for slot in self.slots}
        previous: _Slot | None = None
        for index, part in enumerate(self.guest.members):
            origin = self.guest.origins.get(index)
            slot = by_origin.get(origin) if origin is not None else None
            if slot and index not in self.guest.moved:
                previous = slot if slot.unmoved else previous
                continue
            if slot:
                self.slots.remove(slot)
            elif origin is not None and part.content == self.originals[origin].content:
                continue  # the host removed it
            elif origin is not None and part.region.kind is not RegionKind.IMPORT:
                raise MergeConflict("one side removed what the other changed", self._name(part))
            slot = slot or _Slot(part, part.text, None, {self.guest: index})
            previous = self._place(slot, self.slots.index(previous) + 1 if previous else 0)

    def _place(self, slot: _Slot, position: int) -> _Slot:
        """Insert `slot` among the host's own additions that start at `position`."""
        end = position
        while end < len(self.slots) and not self.slots[end].unmoved:
            if _can_combine(self.slots[end], slot) and self.guest not in self.slots[end].at:
                self.slots[end].at |= slot.at
                return self.slots[end]
            end += 1
        follows_own = position and self.host not in self.slots[position - 1].at
        continues = (
            follows_own and slot.part.region.rank is self.slots[position - 1].part.region.rank
        )
        if not continues or slot.part.region.kind is RegionKind.IMPORT:
            while position < end and _order(self.slots[position].part) <= _order(slot.part):
                position += 1
        self.slots.insert(position, slot)
        return slot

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


def _can_combine(ours: _Slot, theirs: _Slot) -> bool:
    """Return whether both slots are the same addition, or imports that can share one list."""
    mine, other = ours.part.region, theirs.part.region
    if ours.origin is not None or theirs.origin is not None:
        return False
    if (mine.kind, mine.name) != (other.kind, other.name):
        return False
    holders = {item.holder for item in (*mine.items, *other.items)}
    joinable = mine.kind is RegionKind.IMPORT and len(holders) == 1 and None not in holders
    return ours.part.content == theirs.part.content or (joinable and not other.remarks)


def _order(part: Piece) -> tuple[bool, int, Rank, bool, bytes]:
    """Return the sort key for additions at the same position.

    Headers come first, then lines that continue a more deeply indented block, then the rest by
    rank. Imports are sorted by their text.
    """
    region, first_line = part.region, part.outline.lines[part.region.start]
    if region.rank is Rank.HEADER:
        return False, 0, region.rank, False, b""
    is_import = region.kind is RegionKind.IMPORT
    has_source = is_import and bool(region.name)
    spelling = first_line if is_import else b""
    return True, -indentation(first_line), region.rank, has_source, spelling
