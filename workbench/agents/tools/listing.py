"""Showing the numbered lines of a file or a symbol, and knowing which lines were shown."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from workbench.agents.seen import Span, joined
from workbench.agents.tools.base import ToolError
from workbench.agents.tools.output import MAX_LINE, MAX_RESULT
from workbench.events.agents import Excerpt
from workbench.regions.parse.outline import IMPORTS, Outline, RegionKind
from workbench.regions.parse.reader import outline
from workbench.text import clip, counted, listed, one_line
from workbench.workspace.file_text import FileText, has_unknown_encoding
from workbench.workspace.secrets import Secrets

LINE_NUMBER = re.compile(r"^ *(\d{1,8})\t", re.MULTILINE)
"""What a listing has before each line."""


@dataclass(frozen=True)
class Listing:
    """The text that a model is given for a file, and the part of the file that it covers."""

    text: str
    shown: tuple[Span, ...] = ()
    shortened: tuple[int, ...] = ()
    """The lines among `shown` that were too long, so that their middle was left out."""
    stopped_early: bool = False
    """Whether the text ends before the last line that was asked for."""
    total: int = 0
    """How many lines the file has."""

    def excerpt(self, path: str, blob: str) -> Excerpt | None:
        """Return the record of the lines that were shown in full, or None if none were listed."""
        if not self.shown:
            return None
        cut = set(self.shortened)
        numbers = (n for first, last in self.shown for n in range(first, last + 1) if n not in cut)
        lines = joined((number, number) for number in numbers)
        return Excerpt(path=path, blob=blob, lines=lines, total=self.total)


def numbered_lines(
    path: str,
    data: bytes,
    secrets: Secrets,
    *,
    symbol: str | None = None,
    start: int | None = None,
    end: int | None = None,
    size: int | None = None,
    limit: int = MAX_RESULT,
) -> Listing:
    """Return about `limit` characters of numbered lines from `data`, the content of `path`.

    `symbol`, `start` and `end` each narrow the lines. Give the file's `size` if `data` may be only
    its beginning. Raise `ToolError` if `symbol` does not name one symbol of the file.
    """
    size = size or len(data)
    if not (text := FileText.decode(data)):
        return Listing(f"{path} is a binary file of {size:,} bytes.")
    lines = text.lines
    whole = [(1, len(lines))] if symbol is None else symbol_spans(path, data, symbol)
    first, last = max(start or 1, 1), end if end and end > 0 else len(lines)
    if wanted := joined([(max(low, first), min(high, last)) for low, high in whole]):
        line_limit = limit if start and start == end else MAX_LINE
        found = replace(_numbered(lines, wanted, secrets, limit, line_limit), total=len(lines))
    elif symbol is None:
        found = Listing(f"It has {counted(len(lines), 'line')}.")
    else:
        found = Listing(f"It is on lines {listed(f'{low}-{high}' for low, high in whole)}.")
    if size > len(data):
        note = f"[Only the first {len(data):,} of its {size:,} bytes can be read this way.]"
        stopped_early = found.stopped_early or last >= len(lines)
        return replace(found, text=f"{found.text}\n{note}", stopped_early=stopped_early)
    if has_unknown_encoding(data):
        note = "[The file is not UTF-8, so only its ASCII is sure to be shown correctly.]"
        return replace(found, text=f"{found.text}\n{note}")
    return found


def _numbered(
    lines: Sequence[str], wanted: Sequence[Span], secrets: Secrets, limit: int, line_limit: int
) -> Listing:
    rows: list[str] = []
    shortened: list[int] = []
    for number in (number for low, high in wanted for number in range(low, high + 1)):
        if limit < 0:
            rest = counted(sum(high - low + 1 for low, high in wanted) - len(rows), "more line")
            rows.append(f"[{rest} left out. Give start={number} to read on.]")
            shown = joined([(low, min(high, number - 1)) for low, high in wanted])
            return Listing("\n".join(rows), shown, tuple(shortened), stopped_early=True)
        line = secrets.mask(lines[number - 1].rstrip("\r\n"))
        if len(line) > line_limit:
            line = clip(line, line_limit).replace("\n", " ")
            shortened.append(number)
        rows.append(f"{number}\t{line}")
        limit -= len(rows[-1]) + 1
    return Listing("\n".join(rows), tuple(wanted), tuple(shortened))


def symbol_spans(path: str, data: bytes, symbol: str) -> Sequence[Span]:
    """Return the lines of every definition of `symbol`, which may be the end of a dotted name."""
    if found := find_symbol(path, data, symbol):
        return found
    if not (spans := _spans_by_name(path, data)):
        raise ToolError(f"{path} has no symbols. Read it by its path alone.")
    if names := _matching_names(symbol, spans):
        raise ToolError(f"{path} has several symbols of that name. Give one of: {listed(names)}.")
    missing = f"{path} has no symbol '{one_line(symbol)}'."
    if close := _close_names(symbol.replace("::", "."), list(spans)):
        raise ToolError(f"{missing} The closest are: {listed(close)}.")
    regions = parsed.symbols() if (parsed := outline(path, data)) else ()
    known = listed(dict.fromkeys(region.name for region in regions), 20)
    raise ToolError(f"{missing} It has: {known or listed(spans)}.")


def find_symbol(path: str, data: bytes, symbol: str) -> Sequence[Span]:
    """Return the lines of `symbol`, or no lines if it does not name exactly one symbol."""
    spans = _spans_by_name(path, data)
    names = _matching_names(symbol, spans)
    return joined(spans[names[0]]) if len(names) == 1 else ()


def _matching_names(symbol: str, names: Collection[str]) -> list[str]:
    dotted = symbol if symbol in names else symbol.replace("::", ".")
    return [dotted] if dotted in names else [name for name in names if name.endswith(f".{dotted}")]


def _spans_by_name(path: str, data: bytes) -> dict[str, list[Span]]:
    from workbench.regions.data import is_data, keys

    spans: dict[str, list[Span]] = {}
    if found := outline(path, data):
        for name, span in _named_spans(found):
            spans.setdefault(name, []).append(span)
    for key in (keys(path, data) if is_data(path) else None) or ():
        spans[key.name] = [(key.start + 1, key.end)]
    return spans


def _named_spans(found: Outline) -> Iterator[tuple[str, Span]]:
    """Yield the lines of each region that a claim can name, such as `Stack.push` or `(top)`."""
    for region in found.root.walk():
        if region.is_symbol:
            yield from ((name, (region.start + 1, region.end)) for name in region.names)
        for member in region.members:
            if member.kind is RegionKind.IMPORT:
                yield region.member(IMPORTS), (member.start + 1, member.end)
            elif member.kind is RegionKind.LINE:
                yield region.own, (member.start + 1, member.end)


def _close_names(wrong: str, names: Sequence[str]) -> list[str]:
    """Return the names that resemble `wrong`, as a whole or in their last part."""
    last_parts = {name: name.rpartition(".")[2] for name in names}
    close_parts = get_close_matches(wrong.rpartition(".")[2], set(last_parts.values()))
    by_last_part = [name for name in names if last_parts[name] in close_parts]
    return list(dict.fromkeys([*get_close_matches(wrong, names), *by_last_part]))
