"""Git's rules for what a commit may hold, applied to trees that are built without `git add`.

A change is normalized when it is made, so that the tree which is tested is the tree that lands.
What cannot be normalized is refused. No filter is ever run, because it would run outside the
sandbox, on content that an agent chose.
"""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from workbench.errors import WorkbenchError
from workbench.text import counted
from workbench.workspace.attributes import ATTRIBUTES_FILE, Conversion, conversions
from workbench.workspace.objects import FOLDER, Difference, Entry
from workbench.workspace.repository import Repository

_CRLF = re.compile(rb"(?<!\r)\r+\n")
_LONE_CR = re.compile(rb"\r(?!\n)")
_EXPANDED_ID = re.compile(rb"\$Id:[^$\n]*\$")
_UNPRINTABLE = bytes({*range(32), 127} - set(b"\b\t\n\f\r\x1b"))
_MAX_REASONS = 5


class RuleViolation(WorkbenchError):
    """Raised when a change breaks one of git's rules, and cannot be normalized."""


def conformed(repository: Repository, before: str, after: str, *accepted: str) -> str:
    """Return `after` with the files that differ from `before` as git would store them.

    Whatever `before` or an `accepted` tree holds already is left as it is. Raise `RuleViolation`
    if the result would break a rule.
    """
    comparison = _Comparison(repository, after, (before, *accepted))
    if (tree := comparison.normalized()) != after:
        comparison = _Comparison(repository, tree, (before, *accepted))
    if reason := _summary(comparison.violations()):
        raise RuleViolation(reason)
    return tree


def violation(repository: Repository, before: str, after: str, *accepted: str) -> str | None:
    """Return why `after` may not follow `before`, or None if it may.

    Whatever `before` or an `accepted` tree holds already is not a violation.
    """
    return _summary(_Comparison(repository, after, (before, *accepted)).violations())


def _summary(violations: Iterable[str]) -> str | None:
    reasons = list(violations)
    rest = len(reasons) - _MAX_REASONS
    more = [f"Such rules also reject {counted(rest, 'more path')}."] if rest > 0 else []
    return " ".join([*reasons[:_MAX_REASONS], *more]) or None


def stored_forms(content: bytes) -> set[bytes]:
    """Return every form in which `content` could be stored, whatever the attributes are."""
    forms = {content, _CRLF.sub(b"\n", content)}
    return forms | {_EXPANDED_ID.sub(b"$Id$", form) for form in forms}


def composed(name: str) -> str:
    """Return `name` in Unicode's composed form (NFC), for comparing names."""
    return unicodedata.normalize("NFC", name)


class _Comparison:
    """Compares a tree with `accepted[0]`. Content from any accepted tree is exempt."""

    def __init__(self, repository: Repository, tree: str, accepted: tuple[str, ...]) -> None:
        self._repository, self._objects = repository, repository.objects
        self._tree, self._accepted = tree, accepted
        self._changes = self._objects.differences(accepted[0], tree)

    def normalized(self) -> str:
        entries = {}
        written = {path: new for path, _, new in self._changes if new and new.is_file}
        for path, entry, conversion in self._new_files(written):
            if not (conversion.text or conversion.ident):
                continue
            content = self._objects.read(entry.id)
            is_text = conversion.text == "always" or (
                conversion.text == "auto" and self._is_auto_converted(path, content)
            )
            stored = _CRLF.sub(b"\n", content) if is_text else content
            stored = _EXPANDED_ID.sub(b"$Id$", stored) if conversion.ident else stored
            if stored != content:
                entries[path] = Entry(entry.mode, self._objects.write(stored))
        return self._objects.with_entries(self._tree, entries) if entries else self._tree

    def violations(self) -> Iterator[str]:
        yield from self._collisions()
        files = self._affected_files()
        earlier = conversions(self._repository, self._accepted[0], files)
        for path, entry, conversion in self._new_files(files):
            if name := conversion.filter or earlier[path].filter:
                yield self._filtered(path, entry, name)
            elif name := self._filter_of(entry):
                yield (
                    f"{path} holds a file as the git filter '{name}' stored it, "
                    "and that filter does not apply to its new path."
                )
            elif reason := self._unconverted(entry, conversion):
                yield f"{path} {reason}"

    def _affected_files(self) -> dict[str, Entry]:
        """Return the files that have changed, and all that a changed attributes file covers."""
        files = {path: new for path, _, new in self._changes if new}
        for folder, name in (posixpath.split(change.path) for change in self._changes):
            entry = self._objects.entry(self._tree, folder) if name == ATTRIBUTES_FILE else None
            if entry and entry.mode == FOLDER:
                files |= {posixpath.join(folder, p): e for p, e in self._objects.walk(entry.id)}
        return {path: entry for path, entry in files.items() if entry.is_file}

    def _new_files(self, files: Mapping[str, Entry]) -> Iterator[tuple[str, Entry, Conversion]]:
        """Yield the `files` that no accepted tree has with the same content and conversion."""
        now = conversions(self._repository, self._tree, files)
        new = dict(files)
        for tree in self._accepted:
            same = [
                path
                for path, entry in new.items()
                if (old := self._objects.leaf(tree, path)) and old.id == entry.id
            ]
            for path, conversion in conversions(self._repository, tree, same).items():
                if conversion == now[path]:
                    del new[path]
        for path, entry in new.items():
            if now[path] not in self._removed.get(entry.id, ()):
                yield path, entry, now[path]

    @cached_property
    def _removed(self) -> dict[str, list[Conversion]]:
        """Map the blob of each removed file to its conversions, so that a move is recognized."""
        removed = defaultdict(list)
        for tree in self._accepted:
            is_first = tree == self._accepted[0]
            changes = self._changes if is_first else self._objects.differences(tree, self._tree)
            blobs = {path: old.id for path, old, new in changes if old and old.is_file and not new}
            for path, conversion in conversions(self._repository, tree, blobs).items():
                removed[blobs[path]].append(conversion)
        return dict(removed)

    def _filter_of(self, entry: Entry) -> str | None:
        """Return the filter that produced this content for a file that has been removed."""
        name = next((c.filter for c in self._removed.get(entry.id, ()) if c.filter), None)
        return name if name and self._objects.size(entry.id) else None

    def _filtered(self, path: str, entry: Entry, name: str) -> str:
        if self._objects.leaf(self._accepted[0], path) == entry:
            return (
                f"The attributes of {path}, which involve the git filter '{name}', cannot change "
                "here, because git would have to store that file again."
            )
        return (
            f"{path} is protected by the git filter '{name}', which does not run in a session, "
            "so its content would be committed unfiltered. Leave that file to the user."
        )

    def _unconverted(self, entry: Entry, conversion: Conversion) -> str | None:
        """Return why git would show this file as modified after a checkout, if it would."""
        if not (conversion.text == "always" or conversion.ident or conversion.encoding):
            return None
        content = self._objects.read(entry.id)
        if conversion.encoding and not _is_encodable(content, conversion.encoding):
            return (
                f"has working-tree-encoding={conversion.encoding}, so here it must be UTF-8 text "
                "that git can convert to that encoding."
            )
        if conversion.text == "always" and b"\r\n" in content:
            return "has CRLF line endings, but git's attributes store it with LF. Convert it."
        if conversion.ident and _EXPANDED_ID.search(content):
            return "has an expanded $Id: …$, but git's attributes store it as $Id$. Shorten it."
        return None

    def _is_auto_converted(self, path: str, content: bytes) -> bool:
        """Return whether `text=auto` converts a file. It skips binary and stored CRLF files."""
        if b"\r\n" not in content or _is_binary(content):
            return False
        versions = (self._objects.file(tree, path) or b"" for tree in self._accepted)
        return not any(b"\r\n" in old and not _is_binary(old) for old in versions)

    def _collisions(self) -> Iterator[str]:
        for folder, added in _added_names(self._changes).items():
            added -= self._names(self._accepted[0], folder).keys()
            by_key = defaultdict(list)
            for name in self._names(self._tree, folder) if added else ():
                by_key[_folded(name)].append(name)
            for names in (by_key[key] for key in sorted(set(map(_folded, added)))):
                known = (self._names(tree, folder).keys() for tree in self._accepted)
                if len(names) > 1 and not any(set(names) <= others for others in known):
                    yield _describe_collision([posixpath.join(folder, name) for name in names])

    def _names(self, tree: str, folder: str) -> Mapping[str, Entry]:
        entry = self._objects.entry(tree, folder)
        return self._objects.folder(entry.id) if entry and entry.mode == FOLDER else {}


def _added_names(changes: list[Difference]) -> dict[str, set[str]]:
    """Map each folder on the way to an added file to the names in it that lead there."""
    names = defaultdict(set)
    for path in (change.path for change in changes if not change.before):
        while path:
            path, name = posixpath.split(path)
            names[path].add(name)
    return names


def _folded(name: str) -> str:
    return (
        name.lower() if name.isascii() else composed(unicodedata.normalize("NFD", name).casefold())
    )


def _describe_collision(paths: list[str]) -> str:
    if len(set(map(composed, paths))) == 1:
        names, difference = " and ".join(map(ascii, paths)), "Unicode form"
    else:
        names, difference = " and ".join(paths), "case"
    return (
        f"{names} differ only in {difference}, so a checkout on macOS or Windows may not be able "
        "to hold both. Use the existing name, rename it with `mv`, or choose another."
    )


def _is_binary(content: bytes) -> bool:
    """Return whether git's `text=auto` treats `content` as binary."""
    if b"\0" in content or _LONE_CR.search(content):
        return True
    body = content.removesuffix(b"\x1a").translate(None, b"\r\n")
    printable = len(body.translate(None, _UNPRINTABLE))
    return printable >> 7 < len(body) - printable


def _is_encodable(content: bytes, encoding: str) -> bool:
    try:
        text = content.decode()
        text.encode(encoding)
    except UnicodeError:
        return False
    except LookupError:
        pass  # git knows more names than Python, such as UTF-16LE-BOM
    return b"\0" not in content
