"""Finding the names that a merge would define twice, although no two regions share a name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from workbench.regions.parse.outline import Outline

_Version = TypeVar("_Version")
_Name = TypeVar("_Name", str, tuple[bytes, ...])
_CODE = re.compile(r"(?ms)^[ \t]*(```|~~~).*?^[ \t]*\1|`[^`\n]+`")
_LINK_TARGET = re.compile(r"(?m)^(?: {0,3}\[([^\]\n]+)\]|\.\. _([^:\n]+)):\s*(.*)")
_ANCHOR = re.compile(r"""(?:<a\s+(?:id|name)=["']|\{#)([\w.:-]+)["'}]""")


def repeated(
    names: Callable[[_Version], Iterable[_Name]], ours: _Version, theirs: _Version, merged: _Version
) -> list[_Name]:
    """Return the names that occur more often in `merged` than in either side."""
    mine, other, result = (Counter(names(version)) for version in (ours, theirs, merged))
    return sorted(result - (mine | other))


def defined(outline: Outline) -> Iterator[str]:
    """Yield a name for each definition. All assignments to one attribute count as one."""
    yield from (name for region in outline.symbols() for name in region.names)
    yield from outline.declared
    yield from set(outline.assigned)


def clashing(base: Outline, ours: Outline, theirs: Outline, merged: Outline) -> list[str]:
    """Return the names that both sides introduce, where at least one does so outside a region."""
    outside = {*merged.declared, *merged.assigned}
    twice = outside.intersection(repeated(defined, ours, theirs, merged))
    assigned = repeated(lambda version: version.assigned, ours, theirs, merged)
    return sorted(twice | (set(assigned) - set(defined(base))))


def labels(source: bytes) -> Iterator[str]:
    """Yield the link labels, footnotes and anchors of a document.

    A label that is repeated with the same target does no harm, so it counts once.
    """
    text = _CODE.sub("", source.decode(errors="replace"))
    targets = {
        (" ".join((label or reference).casefold().split()), target.strip())
        for label, reference, target in _LINK_TARGET.findall(text)
    }
    yield from (f"[{label}]" for label, _ in targets if label not in ("//", "comment"))
    yield from (f"#{anchor}" for anchor in _ANCHOR.findall(text))
