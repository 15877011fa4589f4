"""Resources: the things that a task can claim."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import takewhile
from typing import Any

from pydantic_core import CoreSchema, core_schema

from workbench.events import globs

_PLAIN_PATH = re.compile(r"((?:\\.|(?!::)[^\\])*)(?:::(.*))?", re.DOTALL)
_WILDCARD = re.compile(r"[*?]")
_DATA_FORMATS = {"json": "json", "jsonc": "json", "toml": "toml", "yaml": "yaml", "yml": "yaml"}
_UNNAMED = {
    "(top)": "the top-level statements of",
    "(body)": "the lines between the members of",
    "(imports)": "the imports of",
    "(order)": "the order of the fields of",
    "(spacing)": "the blank lines of",
}


class ResourceKind(StrEnum):
    DIRECTORY = "directory"
    GLOB = "glob"
    FILE = "file"
    LOCK = "lock"


@dataclass(frozen=True, order=True)
class Resource:
    """A directory, a glob, a named lock, a file, or a symbol (a dotted name) within a file.

    In a data file the symbol is a path of keys, with a backslash before a key's own dots and
    backslashes.
    """

    path: str
    symbol: str = ""
    kind: ResourceKind = ResourceKind.FILE

    @classmethod
    def parse(cls, text: str) -> Resource:
        """Parse a resource as it is written in a plan. A backslash escapes the next character."""
        if text.startswith("lock:"):
            if not (name := text.removeprefix("lock:").strip()):
                raise ValueError(f"'{text}' has no lock name; write it as lock:NAME")
            return cls(name, kind=ResourceKind.LOCK)
        if not (parts := _PLAIN_PATH.fullmatch(text)):
            raise ValueError(f"'{text}' ends in a backslash")
        written = parts[1]
        path = inside_repository(re.sub(r"\\(.)", r"\1", written, flags=re.DOTALL))
        symbol = read_symbol(path, parts[2] or "")
        is_folder = written.endswith("/") or not path
        is_glob = _WILDCARD.search(re.sub(r"\\.", "", written))
        if parts[2] is not None and (is_folder or is_glob or not symbol):
            raise ValueError(f"'{text}' must be written as FILE::NAME, with one file and a name")
        if is_glob:
            return cls(f"{path}/**" if is_folder else path, kind=ResourceKind.GLOB)
        return cls(path, symbol, ResourceKind.DIRECTORY if is_folder else ResourceKind.FILE)

    @property
    def as_path(self) -> str:
        """The path for matching against gitignore patterns, in which a folder ends in a slash."""
        return f"{self.path}/" if self.kind is ResourceKind.DIRECTORY else self.path

    def __str__(self) -> str:
        if self.kind is ResourceKind.LOCK:
            return f"lock:{self.path}"
        if self.kind is ResourceKind.GLOB:
            return re.sub(r"[\\:]", r"\\\g<0>", self.path)
        path = re.sub(r"[\\*?]|:(?=:|$)|(?<=^lock):", r"\\\g<0>", self.path)
        if self.kind is ResourceKind.DIRECTORY:
            return f"{path or '.'}/"
        symbol = re.sub(r":(?=:)", r"\\:", self.symbol) if data_format(self.path) else self.symbol
        return f"{path}::{symbol}" if symbol else path

    @property
    def names(self) -> tuple[str, ...]:
        """The parts of the symbol, outermost first, with no escapes."""
        if not self.symbol:
            return ()
        return _split_keys(self.symbol) if data_format(self.path) else tuple(self.symbol.split("."))

    @property
    def in_words(self) -> str:
        """The resource for a message, in which a region that has no name is described."""
        parent, _, last = self.symbol.rpartition(".")
        if last not in _UNNAMED or last != self.names[-1]:
            return str(self)
        return f"{_UNNAMED[last]} {Resource(self.path, parent)}"

    @cached_property
    def key(self) -> tuple[str, ...]:
        """The resource's path in a single tree of folders, files and symbols.

        A glob's key is the part before its first wildcard. Two resources can overlap only if the
        key of one is a prefix of the key of the other.
        """
        if self.kind is ResourceKind.LOCK:
            return ("/lock", self.path)
        names = [name for name in self.path.split("/") if name]
        if self.kind is ResourceKind.GLOB:
            return tuple(takewhile(lambda name: not _WILDCARD.search(name), names))
        return (*names, *(f"/{member}" for member in self.names))

    def overlaps(self, other: Resource) -> bool:
        """Return whether the two resources could have anything in common."""
        if ResourceKind.LOCK in (self.kind, other.kind):
            return self == other
        if self.key[: len(other.key)] != other.key[: len(self.key)]:
            return False
        outer, inner = sorted(
            (self, other), key=lambda r: (len(r.key), r.kind is ResourceKind.GLOB)
        )
        return outer.kind is not ResourceKind.GLOB or globs.intersect(
            outer._pattern, inner._pattern
        )

    def contains(self, other: Resource) -> bool:
        """Return whether all of `other` is certain to lie within this resource."""
        if self == other or ResourceKind.LOCK in (self.kind, other.kind):
            return self == other
        if self.kind is ResourceKind.GLOB:
            return other.kind is ResourceKind.FILE and globs.matches(self.path, other.path)
        if self.kind is ResourceKind.FILE and (other.kind, other.path) != (
            ResourceKind.FILE,
            self.path,
        ):
            return False
        return other.key[: len(self.key)] == self.key

    @property
    def _pattern(self) -> globs.Pattern:
        if self.kind is ResourceKind.GLOB:
            return globs.pattern(self.path)
        below = (globs.Wild.MANY,) if self.kind is ResourceKind.DIRECTORY else ()
        return (*globs.literal(self.path), *below)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        def read(value: object) -> Resource:
            if isinstance(value, Resource):
                return value
            if not isinstance(value, str):
                raise ValueError("a resource is written as text")
            return cls.parse(value)

        return core_schema.no_info_plain_validator_function(
            read,
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(str),
        )


def data_format(path: str) -> str | None:
    """Return "json", "toml" or "yaml" for a file whose symbols are keys, and None for any other."""
    _, dot, suffix = path.rpartition(".")
    return _DATA_FORMATS.get(suffix.lower()) if dot else None


def read_symbol(path: str, written: str) -> str:
    """Return the symbol that is written after `path::`, in which `::` may stand for a dot."""
    return (
        join_keys(_split_keys(written, "::")) if data_format(path) else written.replace("::", ".")
    )


def join_keys(keys: Iterable[str]) -> str:
    """Return the symbol for a path of keys in a data file."""
    return ".".join(key.replace("\\", "\\\\").replace(".", "\\.") for key in keys)


def _split_keys(symbol: str, separator: str = ".") -> tuple[str, ...]:
    """Split a symbol at each dot or `separator` that is not escaped, and remove the escapes."""
    keys = [""]
    for token in re.findall(rf"\\.|{re.escape(separator)}|.", symbol, re.DOTALL):
        if token in (".", separator):
            keys.append("")
        else:
            keys[-1] += token[-1]
    return tuple(keys)


def inside_repository(path: str) -> str:
    """Return `path` normalised, or raise `ValueError` if it is not within the repository.

    The root is the empty string. Paths inside `.git` are refused too.
    """
    if not path or "\0" in path:
        raise ValueError(f"{path!r} is not a path")
    short = posixpath.normpath(path)
    if short.startswith("/") or short.split("/")[0] == "..":
        raise ValueError(f"'{path}' is outside the repository; give a path from its root")
    if ".git" in short.lower().split("/"):
        raise ValueError(f"'{path}' is inside .git, which belongs to git")
    return "" if short == "." else short
