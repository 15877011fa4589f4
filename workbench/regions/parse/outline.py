"""A file as a tree of regions, each made of whole lines."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, IntEnum, StrEnum
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

TOP = "(top)"
"""The region of a file's lines that are in no symbol."""
BODY = "(body)"
"""The region of a class's lines that are in no member."""
IMPORTS = "(imports)"
"""The region of the order and layout of import statements."""


class RegionKind(StrEnum):
    FILE = "file"
    CLASS = "class"
    FUNCTION = "function"
    VALUE = "value"
    FIELD = "field"
    IMPORT = "import"
    EXPORT = "export"
    LINE = "line"


class Rank(IntEnum):
    """The sort order of two additions at the same position."""

    HEADER = 0
    PREAMBLE = 1
    IMPORT = 2
    ORDINARY = 3
    EPILOGUE = 4


class Attachment(Enum):
    """The neighbour that a line in no symbol belongs to."""

    ABOVE = "above"
    BELOW = "below"


class Item(NamedTuple):
    """One entry of an import or an export list. `start` and `end` are byte offsets."""

    name: str
    signature: str
    """Equal for two items if and only if they are interchangeable."""
    start: int
    end: int
    holder: str | None
    """The kind of list that contains the item, or None if no items can be added to it."""
    commas: bool


@dataclass(frozen=True)
class Region:
    """The rows of a file from `start` up to, but not including, `end`.

    If the region has members, they cover all of its non-blank lines.
    """

    kind: RegionKind
    name: str
    """The dotted name of a symbol, the source of an import, or an empty string."""
    start: int
    end: int
    rank: Rank = Rank.ORDINARY
    members: tuple[Region, ...] = ()
    items: tuple[Item, ...] = ()
    remarks: tuple[bytes, ...] = ()
    """The comments within an import or an export list."""
    row: int = 0
    """The row that contains the region's name."""
    aliases: tuple[str, ...] = ()
    """The other names that the same statement declares."""
    context: str = ""
    """The conditions, namespaces and label that apply to the region within its parent."""
    order: tuple[str, ...] = ()
    """The names of the region's fields, including those that share a line and are not members."""
    ordered: bool = False
    """Whether this is an import whose position matters, such as an `#include`."""
    attachment: Attachment | None = None
    block: int | None = None
    """The first row of the innermost block, such as a `try`, whose statements fail together."""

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
        """Return the region name for the lines of this region that are in no member."""
        if self.kind is RegionKind.FILE:
            return TOP
        return self.member(BODY) if self.kind is RegionKind.CLASS else self.name

    def member(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name

    def walk(self) -> Iterator[Region]:
        """Yield this region and every region inside it, from the top of the file down."""
        todo = [self]
        while todo:
            yield (region := todo.pop())
            todo += region.members[::-1]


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
    """The names that the file exports, in languages that allow each to be exported only once."""
    unbound: tuple[str, ...]
    """The names that a statement such as `del` or `#undef` unbinds."""
    declared: tuple[str, ...] = ()
    """The dotted names that are defined without a region of their own."""
    assigned: tuple[str, ...] = ()
    """The dotted name of the attribute or global variable in each assignment to one."""
    effects: frozenset[int] = frozenset()
    """The first rows of the statements that do more than define a name."""

    @cached_property
    def offsets(self) -> list[int]:
        """Return the byte offset at which each row starts."""
        return list(accumulate(map(len, self.lines), initial=0))

    def text(self, region: Region) -> bytes:
        return b"".join(self.lines[region.start : region.end])

    def spelling(self, item: Item) -> str:
        return self.source[item.start : item.end].decode(errors="replace")

    def content(self, region: Region) -> tuple[bytes, ...]:
        """Return the lines of `region`, without blank lines that are outside strings."""
        rows = enumerate(self.lines[region.start : region.end], region.start)
        return tuple(
            line.removesuffix(b"\n") for row, line in rows if line.strip() or row in self.quoted
        )

    def own_content(self, region: Region) -> tuple[bytes, ...]:
        """Return the content of `region.own`.

        For a function, this includes a placeholder at the position of each nested definition.
        """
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
        """Return the innermost symbol that contains `row`, or else the root region."""
        region = self.root
        while inner := [m for m in region.members if m.start <= row < m.end and m.is_symbol]:
            region = inner[-1]
        return region


def unqualified(name: str) -> str:
    """Return the last part of a dotted name, such as `push` for `Stack.push`."""
    return name.rpartition(".")[2]


def split_lines(source: bytes) -> tuple[bytes, ...]:
    """Split `source` into lines as git and tree-sitter do: only a line feed ends a line."""
    *whole, rest = source.split(b"\n")
    return (*(line + b"\n" for line in whole), *([rest] if rest else []))


def indentation(line: bytes) -> int:
    return len(line) - len(line.lstrip(b" \t"))
