"""A file as a tree of regions, each made of whole lines."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, IntEnum

TOP = "(top)"
"""The region of a file's lines that are in no symbol."""
BODY = "(body)"
"""The region of a class's lines that are in no member."""
IMPORTS = "(imports)"
"""The region of the order and layout of import statements."""


class RegionKind(Enum):
    FILE = "file"
    CLASS = "class"
    FUNCTION = "function"
    VALUE = "value"
    FIELD = "field"
    IMPORT = "import"
    EXPORT = "export"
    LINE = "line"


class Rank(IntEnum):
    """Which comes first, of two additions at one spot."""

    HEADER = 0
    PREAMBLE = 1
    IMPORT = 2
    ORDINARY = 3
    EPILOGUE = 4


@dataclass(frozen=True)
class Item:
    """One entry of an import or an export list. `start` and `end` are byte offsets."""

    name: str
    signature: str
    """The same for two items exactly when one can stand for both."""
    start: int
    end: int
    holder: str | None
    """The sort of list that it is in, where more can be added to that."""
    commas: bool


@dataclass(frozen=True)
class Region:
    """Rows `start` up to `end`. Where it has members, they hold all of its lines but blank ones."""

    kind: RegionKind
    name: str
    """The dotted name of a symbol, the source of an import, or nothing."""
    start: int
    end: int
    rank: Rank = Rank.ORDINARY
    members: tuple[Region, ...] = ()
    items: tuple[Item, ...] = ()
    remarks: tuple[bytes, ...] = ()
    """The comments within an import or an export list."""
    row: int = 0
    """Where its name is."""
    aliases: tuple[str, ...] = ()
    """The further names that the same statement declares."""
    context: str = ""
    """The conditions, namespaces and label that it stands under, within its parent."""
    order: tuple[str, ...] = ()
    """The names of its fields, including those that share a line and so are no members."""
    ordered: bool = False
    """An import that takes effect where it stands, as an `#include` does."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *self.aliases

    @property
    def is_listing(self) -> bool:
        return self.kind in (RegionKind.IMPORT, RegionKind.EXPORT)

    @property
    def is_symbol(self) -> bool:
        return self.kind not in (RegionKind.FILE, RegionKind.IMPORT, RegionKind.LINE)

    @property
    def own(self) -> str:
        """The name of the region that its lines in no member form."""
        if self.kind is RegionKind.FILE:
            return TOP
        return self.member(BODY) if self.kind is RegionKind.CLASS else self.name

    def member(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name

    def walk(self) -> Iterator[Region]:
        yield self
        for member in self.members:
            yield from member.walk()


@dataclass(frozen=True, eq=False)
class Outline:
    source: bytes
    lines: tuple[bytes, ...]
    root: Region
    errors: tuple[int, ...]
    """The rows with syntax errors."""
    quoted: frozenset[int]
    """The rows inside strings, where a blank line is content."""
    exported: tuple[str, ...]
    """The names that it exports, in a language that allows each only once."""
    unbound: tuple[str, ...]
    """The names that a statement takes away again, as `del` and `#undef` do."""

    def text(self, region: Region) -> bytes:
        return b"".join(self.lines[region.start : region.end])

    def content(self, region: Region) -> tuple[bytes, ...]:
        """The lines of `region` that count: all but the blank ones."""
        rows = range(region.start, region.end)
        kept = (self.lines[row] for row in rows if self.lines[row].strip() or row in self.quoted)
        return tuple(line.removesuffix(b"\n") for line in kept)

    def own_content(self, region: Region) -> tuple[bytes, ...]:
        """The content of `region.own`. In a function, that includes where the nested ones stand."""
        if not region.members:
            return self.content(region)
        own: list[bytes] = []
        for member in region.members:
            if member.kind is RegionKind.LINE:
                own += self.content(member)
            elif region.kind is RegionKind.FUNCTION:
                own.append(b"\0" + member.name.encode())
        return tuple(own)

    def symbols(self) -> Iterator[Region]:
        return (region for region in self.root.walk() if region.is_symbol)

    def around(self, row: int) -> Region:
        """The innermost symbol that holds `row`, or the file."""
        holding = (region for region in self.symbols() if region.start <= row < region.end)
        return [self.root, *holding][-1]


def split_lines(source: bytes) -> tuple[bytes, ...]:
    """Lines as git and tree-sitter count them: only a line feed ends one."""
    *whole, rest = source.split(b"\n")
    return (*(line + b"\n" for line in whole), *([rest] if rest else []))


def indentation(line: bytes) -> int:
    return len(line) - len(line.lstrip(b" \t"))
