"""Finding the conversions that git applies to a file when it is added."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from workbench.workspace.repository import Repository
from workbench.workspace.temporary_index import temporary_index

ATTRIBUTES_FILE = ".gitattributes"
_NAMES = ("text", "crlf", "eol", "ident", "filter", "working-tree-encoding")
_MENTION = re.compile("|".join(_NAMES).encode())
_NO_VALUE = ("unspecified", "unset", "set", "")


class Conversion(NamedTuple):
    """How git converts one path between a checkout and its objects."""

    text: Literal["always", "auto"] | None = None
    """When line endings are normalized."""
    ident: bool = False
    filter: str | None = None
    """The name of the filter. If there is one, the other fields are not set."""
    encoding: str | None = None


def conversions(repository: Repository, tree: str, paths: Collection[str]) -> dict[str, Conversion]:
    """Return the conversion of each path, by the attributes in `tree` and those of the user.

    git itself matches the patterns. No process is started unless some file mentions a conversion.
    """
    if not paths:
        return {}
    if not (reader := _readers.get(repository)):
        reader = _readers[repository] = _Reader(repository)
    objects, personal = repository.objects, reader.personal_attributes()
    names = (posixpath.join(folder, ATTRIBUTES_FILE) for folder in sorted(_folders(paths)))
    entries = ((name, objects.leaf(tree, name)) for name in names)
    files = tuple((name, entry.id) for name, entry in entries if entry and entry.is_file)
    if not any(map(_MENTION.search, (personal, *(objects.read(id) for _, id in files)))):
        return dict.fromkeys(paths, Conversion(text="auto" if reader.autocrlf else None))
    return dict(zip(paths, reader.check(files, tuple(paths), personal), strict=True))


class _Reader:
    """Reads attributes from git for one repository, and caches the latest results."""

    def __init__(self, repository: Repository) -> None:
        self._git = git = repository.git
        self._personal = (
            repository.common / "info/attributes",
            repository.configured_file("core.attributesFile", "attributes"),
            Path("/etc/gitattributes"),
        )
        self.autocrlf = git.ask("config", "--type=bool-or-str", "core.autocrlf") in (
            "true",
            "input",
        )
        self.check = lru_cache(maxsize=64)(self._check)

    def personal_attributes(self) -> bytes:
        """Return the text of the attribute files that are not in any tree."""
        readable = (file for file in self._personal if os.access(file, os.R_OK) and file.is_file())
        return b"\0".join(file.read_bytes() for file in readable)

    def _check(
        self, files: tuple[tuple[str, str], ...], paths: tuple[str, ...], _personal: bytes
    ) -> list[Conversion]:
        """Run `git check-attr` on an index of just `files`. `_personal` is only a cache key."""
        asked = os.fsencode("".join(f"{path}\0" for path in paths))
        with temporary_index(self._git, dict(files)) as index:
            command = ("check-attr", "--cached", "-z", "--stdin", *_NAMES)
            reply = self._git.run(*command, feed=asked, env=index)
        values, count = os.fsdecode(reply.output).split("\0")[2::3], len(_NAMES)
        groups = (
            zip(_NAMES, values[at : at + count], strict=True) for at in range(0, len(values), count)
        )
        return [_conversion(dict(group), autocrlf=self.autocrlf) for group in groups]


_readers: WeakKeyDictionary[Repository, _Reader] = WeakKeyDictionary()


def _folders(paths: Collection[str]) -> set[str]:
    folders = {""}
    for path in paths:
        while (path := posixpath.dirname(path)) not in folders:
            folders.add(path)
    return folders


def _conversion(values: dict[str, str], *, autocrlf: bool) -> Conversion:
    """Interpret one path's attributes, as gitattributes(5) describes them."""
    if values["filter"] not in _NO_VALUE:
        return Conversion(filter=values["filter"])
    stated = values["crlf"] if values["text"] == "unspecified" else values["text"]
    text: Literal["always", "auto"] | None
    if stated == "unset":
        text = None
    elif stated == "auto":
        text = "auto"
    elif stated in ("set", "input") or values["eol"] in ("lf", "crlf"):
        text = "always"
    else:
        text = "auto" if autocrlf else None
    encoding = None if (name := values["working-tree-encoding"]) in _NO_VALUE else name
    return Conversion(text=text, ident=values["ident"] == "set", encoding=encoding)
