"""The captures of a language's query in one syntax tree. `queries/README.md` lists them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import NamedTuple

from tree_sitter import Node, Query, QueryCursor

from workbench.regions.parse.nodes import declared, position, text_of
from workbench.regions.parse.outline import RegionKind

_DEFINITIONS = {
    kind.value: kind for kind in RegionKind if kind not in (RegionKind.FILE, RegionKind.LINE)
}
_NAMED = {*_DEFINITIONS, "item", "heading"}
_Settings = Mapping[str, str | None]


@dataclass(frozen=True)
class Definition:
    kind: RegionKind
    names: list[str]
    """Has several entries if the statement declares several names, as `int a, b;` does."""
    row: int
    body: Node | None
    pattern: int


class Heading(NamedTuple):
    node: Node
    name: str
    level: int


class Captures:
    def __init__(self, root: Node, query: Query) -> None:
        self._nodes: dict[str, set[Node]] = defaultdict(set)
        self.definitions: dict[Node, Definition] = {}
        self.items: dict[Node, str] = {}
        self.headings: list[Heading] = []
        for pattern, captures in sorted(QueryCursor(query).matches(root), key=itemgetter(0)):
            for capture, nodes in captures.items():
                self._nodes[capture].update(nodes)
            if not _NAMED.isdisjoint(captures):
                self._add_named(pattern, captures, query.pattern_settings(pattern))
        for group in self["sequence"]:
            for node in filter(self.definitions.__contains__, group.named_children):
                self.definitions[node] = replace(self.definitions[node], kind=RegionKind.FIELD)
        self.headings.sort(key=lambda heading: position(heading.node))

    def __getitem__(self, capture: str) -> set[Node]:
        return self._nodes[capture]

    def _add_named(
        self, pattern: int, captures: dict[str, list[Node]], settings: _Settings
    ) -> None:
        named = sorted(captures.get("name") or captures.get("source", []), key=position)
        parts = [declared(part) for part in (*captures.get("owner", []), *named)]
        name = ".".join(filter(None, (_name(part, settings) for part in parts)))
        name = (settings.get("name") or "{}").replace("{}", name)
        for capture, nodes in captures.items():
            node, kind = nodes[0], _DEFINITIONS.get(capture)
            if kind and (name or kind is RegionKind.IMPORT):
                known = self.definitions.get(node)
                if known and known.pattern == pattern:
                    known.names.append(name)
                else:
                    body = next(iter(captures.get("body", [])), None)
                    row = (parts or nodes)[0].start_point[0]
                    if body:  # the name of a `typedef` comes after its body
                        row = min(row, body.start_point[0])
                    self.definitions[node] = Definition(kind, [name], row, body, pattern)
            elif capture == "item" and name:
                self.items[node] = name
            elif capture == "heading" and name:
                marker = captures["level"][0].type
                self.headings.append(Heading(node, name, int(re.sub(r"\D", "", marker))))


def _name(node: Node, settings: _Settings) -> str:
    text = " ".join(text_of(node).split())
    if drop := settings.get("drop"):
        text = re.sub(drop, "", text)
    if (extract := settings.get("extract")) and (found := re.search(extract, text)):
        text = found[1]
    return text.strip("\"'`").replace("::", ".").strip()
