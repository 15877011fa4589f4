"""The source code that a briefing shows, so that an agent need not spend a call on reading it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from workbench.agents.seen import SeenFiles, Span, View, joined
from workbench.agents.tools.listing import find_symbol, numbered_lines
from workbench.events.agents import Excerpt
from workbench.events.resources import Resource, ResourceKind
from workbench.text import listed
from workbench.workspace.file_text import FileText
from workbench.workspace.objects import Objects
from workbench.workspace.secrets import Secrets

MAX_SOURCE = 24_000
_MAX_FILE_BYTES = 1 << 20


class Source(NamedTuple):
    text: str = ""
    shown: tuple[Excerpt, ...] = ()
    """The files that `text` shows whole."""
    outdated: tuple[str, ...] = ()
    """The other files that have changed since the agent last saw them."""


def unseen_source(
    objects: Objects,
    secrets: Secrets,
    tree: str,
    resources: Iterable[Resource],
    seen: SeenFiles,
    limit: int = MAX_SOURCE,
) -> Source:
    """Return the current text of those `resources` that the agent has not seen as they are now."""
    symbols: dict[str, list[str]] = defaultdict(list)
    for resource in resources:
        if resource.kind is ResourceKind.FILE:
            symbols[resource.path].append(resource.symbol)
    passages, shown, too_long = [], [], []
    for path, names in symbols.items():
        entry = objects.leaf(tree, path)
        if not (entry and entry.is_file and objects.size(entry.id) <= _MAX_FILE_BYTES):
            continue
        data = objects.read(entry.id)
        for first, last in _unseen_spans(objects, path, data, names, seen.in_context(path)):
            found = numbered_lines(path, data, secrets, start=first, end=last, limit=limit)
            if found.stopped_early or len(found.text) > limit:
                too_long.append(path)
                continue
            limit -= len(found.text)
            passages.append(f"## {path}\n\n{found.text}")
            if (excerpt := found.excerpt(path, entry.id)) and excerpt.lines == ((1, found.total),):
                shown.append(excerpt)
    if too_long:
        passages.append(f"Read what you need of these: {listed(dict.fromkeys(too_long), 30)}.")
    current = {excerpt.path for excerpt in shown}
    outdated = (
        path
        for path, view in seen.latest()
        if path not in current and (not (now := objects.leaf(tree, path)) or now.id != view.blob)
    )
    return Source("\n\n".join(passages), tuple(shown), tuple(outdated))


def _unseen_spans(
    objects: Objects, path: str, data: bytes, symbols: Sequence[str], views: Sequence[View]
) -> list[Span]:
    """Return the lines to show for `symbols`, in which an empty name stands for the whole file."""
    lines = _lines(data)
    wanted: list[Span] = []
    for symbol in symbols:
        spans = find_symbol(path, data, symbol) if symbol else ()
        # For a symbol that does not exist yet, show the whole file unless the agent has read some.
        wanted += spans or ([] if symbol and views else [(1, len(lines))])
    known = [
        "".join(_lines(objects.read(view.blob))[first - 1 : last])
        for view in views
        for first, last in view.lines
    ]

    def is_known(span: Span) -> bool:
        text = "".join(lines[span[0] - 1 : span[1]])
        if span == (1, len(lines)):
            return text in known
        return any(text in passage for passage in known)

    return list(joined(span for span in wanted if not is_known(span)))


def _lines(data: bytes) -> Sequence[str]:
    return text.lines if (text := FileText.decode(data)) else ()
