"""Keeping keys away from commands, models and logs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from workbench.workspace.git import environment_without_repository
from workbench.workspace.repository import Repository

MIN_LENGTH = 8
_MIN_PIECE = 4
"""The shortest part of a secret that is masked next to an elision."""
_ELISION = re.compile(r"(\s?\[…[^\]\n]{0,40}\]\s?|…)")
"""The marks that `clip`, `one_line` and a command's output leave where they cut a text."""
_KEY_NAME = re.compile(
    r".*_(API_KEY|API_TOKEN|AUTH_TOKEN|OAUTH_TOKEN|AD_TOKEN|ACCESS_TOKEN|CLIENT_SECRET)"
    r"|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_\w+)"
    r"|(HF|GH|GITHUB|GITLAB|NPM)_TOKEN|VERTEXAI_CREDENTIALS"
)
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?([\w.]+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(.*?)(?:[ \t]#.*)?$)""",
    re.MULTILINE,
)


def environment_without_keys() -> dict[str, str]:
    inherited = environment_without_repository()
    return {name: value for name, value in inherited.items() if not _KEY_NAME.fullmatch(name)}


class Secrets:
    """Provider keys, and the values in the checkout's ignored `.env` files."""

    def __init__(self, repository: Repository) -> None:
        found = [(name, value) for name, value in os.environ.items() if _KEY_NAME.fullmatch(name)]
        files = (repository.root / p for p in repository.ignored if Path(p).name.startswith(".env"))
        assigned = [pair for file in files if file.is_file() for pair in _assignments(file)]
        public = _committed(
            repository, [value for _, value in assigned if len(value) >= MIN_LENGTH]
        )
        found += [(name, value) for name, value in assigned if value not in public]
        self._names = {value: name for name, value in found if len(value) >= MIN_LENGTH}
        longest_first = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def mask(self, text: str) -> str:
        """Return `text` with a placeholder for each secret, even one that was cut in two."""
        text = self._pattern.sub(lambda found: _mark(self._names[found[0]]), text)
        if not self._names or "…" not in text:
            return text
        pieces = _ELISION.split(text)
        for index in range(1, len(pieces), 2):
            pieces[index - 1] = self._mask_end(pieces[index - 1])
            pieces[index + 1] = self._mask_start(pieces[index + 1])
        return "".join(pieces)

    def _mask_end(self, text: str) -> str:
        for secret, name in self._names.items():
            start = text.find(secret[:_MIN_PIECE], -len(secret))
            while start >= 0 and not secret.startswith(text[start:]):
                start = text.find(secret[:_MIN_PIECE], start + 1)
            if start >= 0:
                return text[:start] + _mark(name)
        return text

    def _mask_start(self, text: str) -> str:
        for secret, name in self._names.items():
            last = text.rfind(secret[-_MIN_PIECE:], 0, len(secret))
            while last >= 0 and not secret.endswith(text[: last + _MIN_PIECE]):
                last = text.rfind(secret[-_MIN_PIECE:], 0, last + _MIN_PIECE - 1)
            if last >= 0:
                return _mark(name) + text[last + _MIN_PIECE :]
        return text

    def names_in(self, text: str) -> list[str]:
        """Return the name of each secret whose value is in `text`."""
        return sorted({self._names[value] for value in self._pattern.findall(text)})

    def marks_in(self, text: str) -> list[str]:
        return [mark for mark in map(_mark, self._names.values()) if mark in text]


def _mark(name: str) -> str:
    return f"[secret {name}]"


def _committed(repository: Repository, values: list[str]) -> set[str]:
    """A value such as `development` is no secret, and masking it would spoil the code."""
    if not values:
        return set()
    feed = "\n".join(values).encode()
    return set(
        repository.git.attempt("grep", "-IhoF", "-f", "-", "HEAD", feed=feed).text.split("\n")
    )


def _assignments(path: Path) -> Iterator[tuple[str, str]]:
    for name, *values in _ASSIGNMENT.findall(path.read_text("utf-8-sig", errors="replace")):
        for line in "".join(values).splitlines():
            yield name, line.strip()
