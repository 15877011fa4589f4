"""The files that the user has seen and the comments not yet sent, which outlast the app."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from workbench.text import counted


class Comment(BaseModel):
    model_config = ConfigDict(frozen=True)

    path: str
    number: int
    sign: str
    code: str
    """The text of the line, by which the comment follows it when it moves."""
    task: str | None
    """The task whose diff was showing, if any."""
    commit: str
    added: int | None
    """The number in `commit` of the nearest added line, whose author is to get the comment."""
    text: str = ""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.number}"


class _Saved(BaseModel):
    seen: set[str] = set()
    comments: list[Comment] = []


class Review:
    def __init__(self, file: Path | None) -> None:
        """With no `file`, as for a bundle, nothing is kept."""
        self._file, self._saved = file, _Saved()
        self._read()

    @property
    def seen(self) -> set[str]:
        """The versions of files that are marked as seen."""
        return self._saved.seen

    @property
    def comments(self) -> list[Comment]:
        return self._saved.comments

    def mark(self, version: str, *, is_seen: bool) -> None:
        with self._changing() as saved:
            saved.seen = saved.seen | {version} if is_seen else saved.seen - {version}

    def write(self, comment: Comment, text: str) -> None:
        """Give a comment this text. An empty text deletes it."""
        with self._changing() as saved:
            written = [comment.model_copy(update={"text": text})] if text else []
            comments = [*(other for other in saved.comments if other != comment), *written]
            saved.comments = sorted(comments, key=lambda one: (one.path, one.number))

    def remove(self, comments: Iterable[Comment]) -> None:
        gone = set(comments)
        with self._changing() as saved:
            saved.comments = [comment for comment in saved.comments if comment not in gone]

    def _read(self) -> None:
        with suppress(OSError, ValueError):
            if self._file:
                self._saved = _Saved.model_validate_json(self._file.read_bytes())

    @contextmanager
    def _changing(self) -> Iterator[_Saved]:
        """Read the file first, since another terminal may have changed it, and save it after."""
        self._read()
        yield self._saved
        if self._file:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            draft = self._file.with_suffix(f".{os.getpid()}")
            draft.write_text(self._saved.model_dump_json(), "utf-8")
            draft.replace(self._file)


def as_message(comments: list[Comment]) -> str:
    """Return the one message in which a coder gets its comments."""
    parts = [f"I have reviewed your change, and have {counted(len(comments), 'comment')}."]
    for comment in comments:
        removed = ", which you removed" * (comment.sign == "-")
        parts.append(f"On {comment.place} (`{comment.code.strip()}`{removed}): {comment.text}")
    return "\n\n".join(parts)
