"""Merging text that is written for people: documents, docstrings and comments."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from operator import eq

from workbench.regions.parse.outline import indentation, split_lines
from workbench.regions.three_way import Hunk, Texts, equal_items, hunks

Lines = Sequence[bytes]

_UNDERLINE = re.compile(rb"\s*([=~^-])\1{2,}\s*")
_HEADING = re.compile(rb"#+(?= )")
_LABEL = re.compile(
    rb"[\s*/#!]*(?:- )?("
    rb":(?:param|type|returns?|rtype)\b[^:]*:|@param (?:\{.*?\} )?\S+|@returns?\b|<param [^>]*>"
    rb"|\[[^]]+\]:|\|[^|]*\w[^|]*\||`+[^`]+`+(?=:| -)|[a-z_]\w*(?=(?: \(.*\))? ?:\s))"
)
"""The label of an entry, such as `:param x:`. Two entries may not have the same label."""
_DIRECTIVE = re.compile(
    rb"(?i)#\s*(\[|pragma)|(//|/\*|#).*(ignore|disable|no-?lint|noinspection|suppress|@ts-)"
)
"""A line that tells a tool how to treat the line below it."""


def merge_prose(texts: Texts, *, is_document: bool = False) -> Texts:
    """Merge by lines. Lines that both sides insert at one spot are all kept."""
    if (simple := texts.simplified()).is_merged:
        return simple
    base, ours, theirs = map(split_lines, texts)
    parts: list[Texts] = []
    for hunk in hunks(base, ours, theirs, equal_items):
        part = Texts(*map(b"".join, hunk)).simplified()
        if not part.is_merged and (both := _combine_insertions(hunk, is_document=is_document)):
            part = Texts.merged(b"".join(both))
        parts += [part, Texts.merged(hunk.after[0] if hunk.after else b"")]
    merged = Texts.joined(parts)
    return texts if merged.is_merged and repeats(texts, merged.ours) else merged


def merge_docstring(texts: Texts) -> Texts:
    """Merge as prose. Both sides may have moved the closing quotes to a line of their own."""
    ours, theirs = (re.search(rb"\n\s*(\S{3})\Z", side) for side in texts[1:])
    if ours and theirs and b"\n" not in texts.base and texts.base.endswith(ours[1]):
        closing = texts.ours[texts.ours.rindex(b"\n") :]
        merged = merge_prose(texts._replace(base=texts.base[:-3] + closing))
        return merged if merged.is_merged else texts
    return merge_prose(texts)


def merge_comments(texts: Texts) -> Texts:
    """Merge the white space and the comments between two elements. A new directive stays last."""
    if (simple := texts.simplified()).is_merged:
        return simple
    base, ours, theirs = (text.split() for text in texts)
    if base == ours == theirs:
        return Texts.merged(max(texts.ours, texts.theirs, key=len))
    if theirs in (base, ours) or ours == base:
        return Texts.merged(texts.theirs if ours == base else texts.ours)
    lowest = {_last_line(side) for side in texts[1:]}
    directives = set(filter(_DIRECTIVE.search, lowest - {_last_line(texts.base)}))
    if directives == {_last_line(texts.ours)}:
        merged = merge_prose(Texts(texts.base, texts.theirs, texts.ours))
    else:
        merged = merge_prose(texts)
    return merged if merged.is_merged and directives <= {_last_line(merged.ours)} else texts


def _last_line(text: bytes) -> bytes:
    return text.rstrip().rpartition(b"\n")[2]


def _combine_insertions(hunk: Hunk[bytes], *, is_document: bool) -> Lines | None:
    """Return the lines of two insertions at one spot, or None if no order of them is right."""
    if hunk.base or not all(side[-1].endswith(b"\n") for side in (hunk.ours, hunk.theirs)):
        return None
    shared = _shared_opening(hunk.ours, hunk.theirs)
    above = shared[-1] if shared else hunk.before[0] if hunk.before else b""
    ours, theirs = hunk.ours[len(shared) :], hunk.theirs[len(shared) :]
    closing = _shared_closing(ours, theirs, is_document=is_document)
    sides = (side[: len(side) - len(closing)] for side in (ours, theirs))
    endings, rests = zip(*(_split_ending(above, side) for side in sides), strict=True)
    first, second = sorted(
        rests, key=lambda lines: _insertion_order(lines, is_document=is_document)
    )
    if opened := {level for _, level in _headings(first, is_document=is_document)}:
        row, level = next(_headings(second, is_document=is_document), (len(second), b""))
        if not all(map(_is_blank, second[:row])) or (level and level not in opened):
            return None  # it would come under the other side's heading
    deepest_first = sorted(filter(None, endings), key=lambda lines: -indentation(lines[0]))
    return [line for lines in (shared, *deepest_first, first, second, closing) for line in lines]


def _shared_opening(ours: Lines, theirs: Lines) -> Lines:
    """Return the whole entries, or the heading of a list, with which both insertions begin."""
    length, is_code = 0, False
    for count, (mine, other) in enumerate(zip(ours, theirs, strict=False), 1):
        if mine != other:
            break
        below = [side[count] for side in (ours, theirs) if count < len(side)]
        is_continued = any(not _is_blank(b) and indentation(b) > indentation(mine) for b in below)
        is_title = mine.rstrip().endswith(b":") and not mine.rstrip().endswith(b"::")
        is_whole = is_title if is_continued else not mine.lstrip().startswith(b"..")
        is_code ^= _is_fence(mine)
        opens_a_list = len(below) == 2 and all(map(_LABEL.match, below))
        if not is_code and (opens_a_list if _is_blank(mine) else is_whole):
            length = count
    return ours[:length]


def _shared_closing(ours: Lines, theirs: Lines, *, is_document: bool) -> Lines:
    """Return the whole entries with which both insertions end."""
    length = sum(takewhile(bool, map(eq, reversed(ours), reversed(theirs))))
    closing = ours[len(ours) - length :]
    own = [line for side in (ours, theirs) for line in side[: len(side) - length]]
    if any(map(_is_fence, own)) or any(_headings([*ours, *theirs], is_document=is_document)):
        return ()
    first = next((line for line in closing if not _is_blank(line)), None)
    is_entry = first and all(indentation(first) <= indentation(x) for x in own if not _is_blank(x))
    return closing if is_entry else ()


def _split_ending(above: bytes, lines: Lines) -> tuple[Lines, Lines]:
    """Split an insertion into the lines that continue the paragraph above it, and the rest."""
    if _is_blank(above):
        return (), lines
    is_code = False
    for row, line in enumerate(lines):
        is_code ^= _is_fence(line)
        if _is_blank(line) and not is_code:
            below = next((other for other in lines[row:] if not _is_blank(other)), b"")
            if not row or indentation(below) <= indentation(lines[0]):
                return lines[:row], lines[row:]
    return lines, ()


def _insertion_order(lines: Lines, *, is_document: bool) -> tuple[bool, int, bool]:
    """Return a sort key that keeps each insertion next to the text that it belongs with."""
    has_heading = any(_headings(lines, is_document=is_document))
    first = next((line for line in lines if not _is_blank(line)), b"")
    joins_text_below = bool(lines) and not _is_blank(lines[-1])
    return has_heading, -indentation(first), joins_text_below


def _headings(lines: Lines, *, is_document: bool) -> Iterator[tuple[int, bytes]]:
    """Yield the row of each heading, with the characters that give its level."""
    is_code = False
    for row, line in enumerate(lines):
        is_code ^= _is_fence(line)
        if is_code:
            continue
        if is_document and (hashes := _HEADING.match(line)):
            yield row, hashes[0]
        elif row and not _is_blank(lines[row - 1]) and (underline := _UNDERLINE.fullmatch(line)):
            yield row - 1, underline[1]


def repeats(texts: Texts, merged: bytes) -> bool:
    """Return whether `merged` repeats, within a section, an entry that both sides added."""
    base, ours, theirs, result = (
        Counter(_entries_by_heading(split_lines(t))) for t in (*texts, merged)
    )
    return any(result[new] > max(ours[new], theirs[new]) for new in (ours - base) & (theirs - base))


def _entries_by_heading(lines: Lines) -> Iterator[tuple[bytes, bytes]]:
    """Yield the heading and the text of each entry."""
    starts = [row for row, _ in _headings(lines, is_document=False)]
    for start, end in pairwise([0, *starts, len(lines)]):
        yield from ((lines[start] if start else b"", e) for e in _entries(lines[start:end]))


def _entries(lines: Lines) -> Iterator[bytes]:
    """Yield each paragraph, and each entry of a list with the lines that continue it."""
    yield from (label[1] for line in lines if (label := _LABEL.match(line)))
    entry: list[bytes] = []
    is_code = False
    for line in [*lines, b""]:
        is_inside = entry and (indentation(line) > indentation(entry[0]) or is_code)
        is_code ^= _is_fence(line)
        if entry and (not line or not (is_inside or _is_blank(line))):
            if re.search(rb"\w", (text := b"".join(entry).strip()).rpartition(b":")[2]):
                yield text
            entry = []
        # The first line of a docstring is not indented, but the others do not continue it.
        if entry or not (_is_blank(line) or line.lstrip().startswith((b'"', b"'", b"/*"))):
            entry.append(line)


def _is_blank(line: bytes) -> bool:
    return line.strip() in (b"", b"*", b"#", b"//", b"///", b"//!")


def _is_fence(line: bytes) -> bool:
    return line.count(b"```") % 2 == 1
