"""Merging two versions of a data file by key. A result that fails verification is refused."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeVar

from workbench.regions.data.document import Document, Encoding, read
from workbench.regions.data.entries import Entry, Identity
from workbench.regions.data.order import Members, merged_order
from workbench.regions.data.values import KeyPath, lookup, name_of
from workbench.regions.data.verify import verify
from workbench.regions.merge.conflict import MergeConflict
from workbench.regions.three_way import LineMerge

_T = TypeVar("_T")


def merge_keys(path: str, base: bytes, ours: bytes, theirs: bytes, by_lines: LineMerge) -> bytes:
    """Return the file with both sides' changes, or raise `MergeConflict` naming the keys.

    `by_lines` is git's line merge. An empty `base` means that both sides added the file.
    """
    if theirs in (base, ours) or ours == base:
        return theirs if ours == base else ours
    was, mine, other = read(path, base) if base else None, read(path, ours), read(path, theirs)
    if not (mine and other and (was or not base)):
        raise MergeConflict("both sides changed it, and it cannot be parsed for a merge by key")

    def verified(merged: bytes) -> bytes:
        verify(was, mine, other, read(path, merged))
        return merged

    encoding = Encoding(*map(_changed, (was or mine).encoding, mine.encoding, other.encoding))
    try:
        root = _Merger(mine, other, by_lines).entry(
            was.root if was else None, mine.root, other.root
        )
        return verified(encoding.apply(root.text))
    except MergeConflict as conflict:
        # Git can merge some changes of layout that the merge by key cannot.
        if (merged := by_lines(base, ours, theirs)) is None:
            raise
        try:
            return verified(merged)
        except MergeConflict:
            raise conflict from None


@dataclass(frozen=True)
class _Merger:
    ours: Document
    theirs: Document
    by_lines: LineMerge

    def entry(self, base: Entry | None, ours: Entry, theirs: Entry) -> Entry:
        """Merge an entry that both sides have. `base` is None if both added it."""
        if ours.text == theirs.text or (base and base.text == theirs.text):
            return ours
        if base and base.text == ours.text:
            return theirs
        if any(entry and entry.members is None for entry in (base, ours, theirs)):
            merged = self._single_value(base, ours, theirs)
        else:
            merged = self._mapping(base, ours, theirs)
        return replace(merged, lead=self._part("lead", base, ours, theirs))

    def _single_value(self, base: Entry | None, ours: Entry, theirs: Entry) -> Entry:
        body = None
        if base:
            body = self._lines(base.body, ours.body, theirs.body)
        elif lookup(self.ours.data, ours.path) == lookup(self.theirs.data, ours.path):
            # Of two spellings of one value, the longer is more likely to have all the comments.
            body = max(ours.body, theirs.body, key=lambda text: (len(text), text))
        if body is None:
            raise _conflict("both sides changed it", ours.path)
        tail = self._part("tail", base, ours, theirs)
        return Entry(ours.path, body, tail=tail, is_section=ours.is_section)

    def _mapping(self, base: Entry | None, ours: Entry, theirs: Entry) -> Entry:
        members = self._members(base, ours, theirs)
        if members:
            ours, theirs = _layout_source(ours, base, theirs), _layout_source(theirs, base, ours)
            if not _can_mix(ours, theirs):
                raise _conflict("the two sides format it differently", ours.path)
        head, foot, tail = (self._part(n, base, ours, theirs) for n in ("head", "foot", "tail"))
        if not members and head.rstrip().endswith(b"{") and foot.strip() == b"}":
            head, foot = head.rstrip(), b"}"
        commas = (entry.has_trailing_comma for entry in (base or ours, ours, theirs))
        return replace(
            ours,
            head=head,
            members=members,
            foot=foot,
            tail=tail,
            has_trailing_comma=_changed(*commas),
        )

    def _members(self, base: Entry | None, ours: Entry, theirs: Entry) -> tuple[Entry, ...]:
        was, mine, other = (
            base.by_identity() if base else {},
            ours.by_identity(),
            theirs.by_identity(),
        )
        _refuse_split_arrays(was, mine, other)
        if (order := merged_order(was, mine, other)) is None:
            raise _conflict("both sides reordered it", ours.path)
        usual_gap = _usual_gap(ours, theirs)
        members: list[Entry] = []
        conflicts: list[MergeConflict] = []
        for key in order:
            try:
                if member := self._member(was.get(key), mine.get(key), other.get(key)):
                    gap = _gap(key, was, mine, other)
                    members.append(replace(member, gap=usual_gap if gap is None else gap))
            except MergeConflict as conflict:
                conflicts.append(conflict)
        if conflicts:
            raise MergeConflict(
                conflicts[0].why, *(n for found in conflicts for n in found.regions)
            )
        return tuple(members)

    def _member(self, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> Entry | None:
        if ours and theirs:
            return self.entry(base, ours, theirs)
        only = ours or theirs
        if base and only and base.text != only.text:
            raise _conflict("one side removed it and the other changed it", base.path)
        return None if base else only

    def _part(self, name: str, base: Entry | None, ours: Entry, theirs: Entry) -> bytes:
        """Merge one of the parts of an entry that hold its comments and layout."""
        mine: bytes = getattr(ours, name)
        other: bytes = getattr(theirs, name)
        if base:
            merged = self._lines(getattr(base, name), mine, other)
        else:  # One side may have a comment where the other has none.
            shorter, longer = sorted((mine, other), key=len)
            merged = longer if shorter.strip() in longer else None
        if merged is None and mine.split() != other.split():
            raise _conflict("both sides changed its comments or layout", ours.path)
        return mine if merged is None else merged

    def _lines(self, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        if theirs in (base, ours) or ours == base:
            return _changed(base, ours, theirs)
        if b"\n" not in base.strip():
            return None
        merged = self.by_lines(base + b"\n", ours + b"\n", theirs + b"\n")
        return None if merged is None else merged.removesuffix(b"\n")


def _changed(base: _T, ours: _T, theirs: _T) -> _T:
    """Return the version that differs from the base, which is ours if both do."""
    return theirs if ours == base else ours


def _conflict(why: str, path: KeyPath) -> MergeConflict:
    return MergeConflict(why, name_of(path))


def _can_mix(*mappings: Entry) -> bool:
    """Return whether the members of the mappings have the same style and indentation."""
    firsts = [mapping.members[0].head for mapping in mappings if mapping.members]
    indents = {head.removesuffix(head.lstrip()) for head in firsts}
    styles = {(mapping.has_braces, mapping.is_inline) for mapping in mappings}
    return len(indents) <= 1 and len(styles) == 1


def _layout_source(side: Entry, base: Entry | None, other: Entry) -> Entry:
    """Return `side`, or `other` in its place if `side` is empty and has no comments to keep."""
    is_plain = side.bare_frame in (other.bare_frame, base and base.bare_frame)
    return other if is_plain and not side.members else side


def _gap(key: Identity, *versions: Members) -> bytes | None:
    """Return the merged gap of a member, or None if it is the first on each side that has it."""
    base, ours, theirs = (members[key].gap if key in members else None for members in versions)
    if ours is None or theirs is None:
        return theirs if ours is None else ours
    return _changed(base, ours, theirs)


def _usual_gap(ours: Entry, theirs: Entry) -> bytes:
    """Return the gap for a member that was first, and now follows another."""
    members = [*(ours.members or ()), *(theirs.members or ())]
    gap = next((member.gap for member in members if member.gap is not None), None)
    if gap is not None:
        return gap
    if (ours.is_inline and ours.members) or (theirs.is_inline and theirs.members):
        return b", " if b" " in members[0].body else b","
    return b"\n" if any(member.is_section for member in members) else b""


def _refuse_split_arrays(*versions: Members) -> None:
    """Refuse an array of tables that both sides changed, if it is written in several places.

    Its pieces have no names, so they cannot be matched between versions.
    """
    pieces: dict[KeyPath, list[list[bytes]]] = {
        key.path: [[], [], []] for members in versions for key in members if key.occurrence
    }
    for number, members in enumerate(versions):
        for member in members.values():
            if member.path in pieces:
                pieces[member.path][number].append(member.text)
    for path, (base, ours, theirs) in pieces.items():
        if base != ours != theirs != base:
            raise _conflict("both sides changed it", path)
