"""Reading a data file, and listing its keys."""

from __future__ import annotations

import codecs
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from typing import NamedTuple

from workbench.events.resources import data_format
from workbench.regions.data.entries import Entry, divide
from workbench.regions.data.values import KeyPath, Value, name_of
from workbench.regions.lockfiles import is_lockfile


@dataclass(frozen=True)
class Key:
    """The region of a key, with its comments: the rows from `start` up to, but not `end`."""

    name: str
    start: int
    end: int


class Encoding(NamedTuple):
    """The properties of a file that are removed from its text before it is split into entries."""

    has_bom: bool
    has_crlf: bool
    """Whether every line ends in CRLF. Mixed line endings stay in the text."""
    has_final_newline: bool

    @classmethod
    def of(cls, source: bytes) -> Encoding:
        return cls(
            source.startswith(codecs.BOM_UTF8),
            0 < source.count(b"\n") == source.count(b"\r\n"),
            not source or source.endswith(b"\n"),
        )

    def remove(self, source: bytes) -> bytes:
        text = source.removeprefix(codecs.BOM_UTF8)
        text = text.replace(b"\r\n", b"\n") if self.has_crlf else text
        return text if self.has_final_newline else text + b"\n"

    def apply(self, text: bytes) -> bytes:
        if not self.has_final_newline:
            text = text.removesuffix(b"\n").removesuffix(b"\r")
        if self.has_crlf:
            text = text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        return codecs.BOM_UTF8 + text if self.has_bom else text


@dataclass(frozen=True)
class Document:
    encoding: Encoding
    root: Entry
    data: Value
    comments: tuple[bytes, ...]
    is_strict: bool


def is_data(path: str) -> bool:
    """Return whether a file of this name has regions by key."""
    return data_format(path) is not None and not is_lockfile(path)


def keys(path: str, source: bytes) -> list[Key] | None:
    """Return the keys in file order, or None if the file is not a mapping that can be read.

    A TOML table that is written in several places is one key, whose rows run from first to last.
    """
    document = read(path, source)
    if not document or document.root.members is None:
        return None
    rows: dict[KeyPath, range] = {}
    for entry in document.root.descendants():
        for length in range(1, len(entry.path) + 1):
            known = rows.get(entry.path[:length], entry.rows)
            rows[entry.path[:length]] = range(known.start, max(known.stop, entry.rows.stop))
    return [Key(name_of(key), span.start, span.stop) for key, span in rows.items()]


def read(path: str, source: bytes) -> Document | None:
    """Return the document, or None if it does not parse, repeats a key, or is too large."""
    format = data_format(path)
    return _read(format, source) if format and is_data(path) else None


@lru_cache(maxsize=32)
def _read(format: str, source: bytes) -> Document | None:
    reader = import_module(f"workbench.regions.data.formats.{format}")
    if len(source) > reader.MAX_BYTES:
        return None
    encoding = Encoding.of(source)
    text = encoding.remove(source)
    try:
        data = reader.load(source.removeprefix(codecs.BOM_UTF8))
        syntax = reader.scan(text)
        root = divide(text, syntax)
        for entry in root.descendants():
            entry.path[-1].encode()  # An escape can spell a lone surrogate, which no log can hold.
    except (ValueError, RecursionError):
        return None
    comments = tuple(b" ".join(text[start:end].split()) for start, end in syntax.comments)
    return Document(encoding, root, data, comments, syntax.is_strict)
