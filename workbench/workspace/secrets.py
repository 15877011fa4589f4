"""Keeping secrets away from commands, models and logs."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from workbench.text import clip, printable
from workbench.workspace.dotenv_files import dotenv_assignments
from workbench.workspace.file_text import FileText
from workbench.workspace.git import environment_without_repository
from workbench.workspace.likely_secrets import (
    is_password_name,
    is_secret_name,
    is_stock_password,
    is_switch,
    is_word,
    looks_generated,
    secrets_in,
)
from workbench.workspace.objects import SUBMODULE, Entry
from workbench.workspace.repository import Repository

_MIN_LENGTH = 7
_MIN_PIECE = 4
"""The shortest part of a secret that is masked next to an elision."""
_ELISION = re.compile(r"(\s?\[…[^\]\n]{0,40}\]\s?|…)")
"""The marks that `clip`, `one_line` and a command's output leave where they cut a text."""
_PEM_BOUNDARY = re.compile(r"-----(BEGIN|END) [A-Z ]+-----")
_NEEDED_BY_BUILDS = re.compile(
    r".*(PROXY|INDEX|INDEX_URL|FIND_LINKS|REGISTRY|MIRROR|_OPTS|_OPTIONS|FLAGS)"
    r"|GIT_CONFIG_(KEY_\d+|VALUE_\d+|PARAMETERS)",
    re.IGNORECASE,
)
"""The variables that commands get even if they contain a password, which is still masked."""


def environment_without_keys() -> dict[str, str]:
    """Return the environment for a command: this process's, without the secret variables."""
    inherited = environment_without_repository()
    return {name: value for name, value in inherited.items() if not _is_withheld(name, value)}


@lru_cache(maxsize=1024)
def _is_withheld(name: str, value: str) -> bool:
    if is_secret_name(name):
        return not is_switch(value) and not is_stock_password(name, value)
    return not _NEEDED_BY_BUILDS.fullmatch(name) and any(secrets_in(name, value))


class _Secret(NamedTuple):
    name: str
    """The variable that it was found in."""
    value: str
    """One line, so that masking never changes the line numbers of a text."""

    @property
    def mask(self) -> str:
        return f"[secret {self.name}]"

    @property
    def is_distinctive(self) -> bool:
        """Whether it is masked everywhere. If not, it is masked only where it is assigned."""
        return len(self.value) >= _MIN_LENGTH and not is_word(self.value)

    def spellings(self) -> Iterator[tuple[str, str]]:
        """Yield each text that gives the secret away, with the text that replaces it."""
        if self.is_distinctive:
            yield from ((spelling, self.mask) for spelling in _spellings(self.value))
            return
        yield f":{self.value}@", f":{self.mask}@"
        if is_password_name(self.name):
            for sign in ("=", '="', "='", ": "):
                yield f"{self.name}{sign}{self.value}", f"{self.name}{sign}{self.mask}"


class Secrets:
    """The likely secrets in the environment and in the checkout's dotenv files."""

    def __init__(self, repository: Repository, key_variables: Collection[str] = ()) -> None:
        """Find the secrets. `key_variables` hold keys, whatever their names and values are."""
        self._objects = repository.objects
        keys = (_Secret(name, os.environ.get(name, "").strip()) for name in key_variables)
        secrets = [*_find(repository), *(key for key in keys if key.is_distinctive)]
        self._masks = {secret.mask for secret in secrets}
        self._secrets = {text: secret for secret in secrets for text, _ in secret.spellings()}
        self._masked = dict(spelling for secret in secrets for spelling in secret.spellings())
        self._distinctive = {text: s for text, s in self._secrets.items() if s.is_distinctive}
        longest_first = sorted(self._masked, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def mask(self, text: str) -> str:
        """Return `text` with a mask in place of each secret.

        Some text is cut before it gets here, such as a stream, or a flood of output on a cluster
        node. The part of a secret that is left next to such a cut is masked too.
        """
        text = self._pattern.sub(lambda found: self._masked[found[0]], text)
        if not self._distinctive or "…" not in text:
            return text
        pieces = _ELISION.split(text)
        for index in range(1, len(pieces), 2):
            pieces[index - 1] = self._mask_end(pieces[index - 1])
            pieces[index + 1] = self._mask_start(pieces[index + 1])
        return "".join(pieces)

    def clip(self, text: str, limit: int) -> str:
        """Mask `text` and then clip it, so that no cut falls inside a secret."""
        return clip(self.mask(text), limit)

    def names_in(self, text: str) -> list[str]:
        """Return the name of each secret whose value is in `text`."""
        return sorted({self._secrets[found].name for found in self._pattern.findall(text)})

    def masks_added(self, before: str, after: str) -> dict[str, list[str]]:
        """Return the masks that the tree `after` has more of than the tree `before`, by path.

        A mask that was already in a file may stay there, or move to another file.
        """
        added: dict[str, Counter[str]] = {}
        removed: Counter[str] = Counter()
        for path, old, new in self._objects.differences(before, after) if self._masks else ():
            had, has = self._masks_in(old), self._masks_in(new)
            added[path] = has - had
            removed += had - has
        surplus = sum(added.values(), Counter[str]()) - removed
        return {path: sorted(masks & surplus) for path, masks in added.items() if masks & surplus}

    def _masks_in(self, entry: Entry | None) -> Counter[str]:
        data = self._objects.read(entry.id) if entry and entry.mode != SUBMODULE else b""
        text = FileText.decode(data) or FileText(data.decode(errors="replace"))
        found = re.findall(r"\[secret [^\]\n]{1,200}\]", text.content)
        return Counter(mask for mask in found if mask in self._masks)

    def _mask_end(self, text: str) -> str:
        """Mask the end of `text` if a secret starts with it, or if all of it is inside a secret."""
        for value, secret in self._distinctive.items():
            if text in value and looks_generated(text):
                return secret.mask
            start = text.find(value[:_MIN_PIECE], -len(value))
            while start >= 0 and not value.startswith(text[start:]):
                start = text.find(value[:_MIN_PIECE], start + 1)
            if start >= 0 and not is_word(text[start:]):
                return text[:start] + secret.mask
        return text

    def _mask_start(self, text: str) -> str:
        """Mask the start of `text` if a secret ends with it."""
        for value, secret in self._distinctive.items():
            last = text.rfind(value[-_MIN_PIECE:], 0, len(value))
            while last >= 0 and not value.endswith(text[: last + _MIN_PIECE]):
                last = text.rfind(value[-_MIN_PIECE:], 0, last + _MIN_PIECE - 1)
            if last >= 0 and not is_word(text[: last + _MIN_PIECE]):
                return secret.mask + text[last + _MIN_PIECE :]
        return text


def _find(repository: Repository) -> list[_Secret]:
    """Return the secrets, except committed values, since masking those would garble the code."""
    inherited = [
        _Secret(name, line)
        for name, value in os.environ.items()
        for line in _lines(secrets_in(name, value))
    ]
    assigned = [
        _Secret(name, line)
        for name, value in dotenv_assignments(repository)
        for line in _lines(secrets_in(name, value, under_any_name=True))
    ]
    # A real key in the environment stays masked even if it has been committed by mistake.
    certain = [secret for secret in inherited if looks_generated(secret.value)]
    doubtful = [secret for secret in (*assigned, *inherited) if secret not in certain]
    public = _committed(repository, {secret.value for secret in doubtful})
    return [*(secret for secret in doubtful if secret.value not in public), *certain]


def _lines(values: Iterator[str]) -> Iterator[str]:
    for value in values:
        lines = _PEM_BOUNDARY.sub("\n", value).replace("\0", "\n").splitlines()
        yield from filter(None, map(str.strip, lines))


def _spellings(value: str) -> set[str]:
    """Return `value` as it appears in plain text, JSON, Python and URLs."""
    found = {value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(value, "", errors="replace")}
    # Output is read as UTF-8, even when a command prints a dotenv file that is not.
    for encoding in ("utf-16-le", "latin-1"):
        with suppress(UnicodeEncodeError):
            found.add(printable(value.encode(encoding).decode(errors="replace")).strip("\ufffd"))
    return {spelling for spelling in found if len(spelling) >= _MIN_LENGTH}


def _committed(repository: Repository, values: Collection[str]) -> set[str]:
    """Return those of `values` that occur in a file of the checkout's HEAD."""
    if not values:
        return set()
    feed = "\n".join(values).encode(errors="surrogateescape")
    found = repository.git.attempt("grep", "-IhoF", "-f", "-", "HEAD", feed=feed).text
    return {value for value in values if value in found}
