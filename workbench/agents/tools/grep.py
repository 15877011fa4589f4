"""Matching a pattern against a selection of files, with `git grep`.

A pattern sees a file's text as `read_file` shows it: decoded, and without a byte order mark or
carriage returns. git first picks out the files that may match. Those are then decoded and matched
again, a batch at a time and only for as long as the caller wants more.
"""

from __future__ import annotations

import hashlib
import os
import re
import sys
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench.agents.tools.base import ToolError
from workbench.agents.tools.selection import Selection
from workbench.workspace.file_text import FileText
from workbench.workspace.git import Git
from workbench.workspace.temporary_index import temporary_index

MAX_SEARCHED_BYTES = 32 * 1024 * 1024
_SNIFFED_BYTES = 8000
_BATCH = 50
_ROW = re.compile(rb"^(\d+)\0(\d+)\0(\d+)\0", re.MULTILINE)
_UTF_8 = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
_BYTE_ORDER_MARK = b"^(\xff\xfe|\xfe\xff|\xef\xbb\xbf)"
_NOT_UTF_8 = b"(^|[\t -~])[\x80-\xbf]|[\xc0-\xff]([\t -\x7f\xc0-\xff]|\r?$)"
_TOKEN = re.compile(r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]])*\]|\$")
"""A `$` anchor, or a part of a regular expression in which a `$` is an ordinary character."""


@dataclass(frozen=True)
class FileMatches:
    path: str
    data: bytes = b""
    text: str = ""
    rows: Mapping[int, int] = field(default_factory=dict)
    """The rows that match, counted from 0, each with the byte offset of its first match."""
    problem: str | None = None
    """Why the lines cannot be shown, as a plural noun such as "binary files", or None."""

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n")


class Grep:
    """Searches in one selection. Links are not followed."""

    def __init__(self, selection: Selection) -> None:
        self._selection, self._git = selection, selection.worktree.git
        self.has_pcre = True
        """Whether git was built with PCRE. If not, patterns are POSIX extended expressions."""

    def files(self, pattern: str, among: Iterable[str]) -> list[str]:
        """Return those of the files `among` whose bytes match `pattern`."""
        with self._indexed(among) as indexes:
            return sorted(self._listed(indexes, _for_either_ending(pattern)))

    def matching_files(self, pattern: str) -> list[str]:
        """Return the selection's files that match `pattern`, whatever their encoding."""
        if "\0" in pattern or "\n" in pattern:
            raise ToolError("A pattern matches within one line, and cannot hold a newline or NUL.")
        encoded = _BYTE_ORDER_MARK if pattern.isascii() else _BYTE_ORDER_MARK + b"|" + _NOT_UTF_8
        with self._indexed(self._selection.files) as indexes:
            found = self._listed(indexes, _for_either_ending(pattern))
            unsure = self._listed(indexes, os.fsdecode(encoded), locale="C") - found
        decoded = (file.path for file in self.matches(pattern, sorted(unsure)) if file.rows)
        return sorted([*found, *decoded])

    def matches(self, pattern: str, paths: Sequence[str]) -> Iterator[FileMatches]:
        """Yield the matches in each of `paths`, in order. A file may turn out to have none."""
        for files in _batches(map(self._read, paths)):
            with TemporaryDirectory(prefix="workbench-") as folder:
                for number, file in enumerate(files):
                    Path(folder, str(number)).write_bytes(file.text.encode(errors="replace"))
                flags = ["--no-index", "--line-number", "--column"]
                output = self._run(Git(Path(folder)), flags, pattern, {"LC_ALL": _UTF_8})
            rows: dict[int, dict[int, int]] = defaultdict(dict)
            for found in _ROW.finditer(output):
                rows[int(found[1])][int(found[2]) - 1] = int(found[3]) - 1
            yield from (replace(file, rows=rows[number]) for number, file in enumerate(files))

    def _read(self, path: str) -> FileMatches:
        try:
            with (self._selection.files[path] / path).open("rb") as stream:
                data = stream.read(_SNIFFED_BYTES)
                if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or b"\0" not in data:
                    data += stream.read(MAX_SEARCHED_BYTES)
        except OSError:
            return FileMatches(path, problem="files that cannot be read")
        if len(data) > MAX_SEARCHED_BYTES:
            return FileMatches(path, problem="files too large for this tool")
        if not (text := FileText.decode(data)):
            return FileMatches(path, problem="binary files")
        return FileMatches(path, data, text.content.replace("\r\n", "\n"))

    @contextmanager
    def _indexed(self, paths: Iterable[str]) -> Iterator[list[dict[str, str]]]:
        """Yield git's variables for an index of `paths`, one for each root that they are under."""
        by_root: dict[Path, list[str]] = defaultdict(list)
        for path in paths:
            by_root[self._selection.files[path]].append(path)
        # git greps the files on disk that an index names, ignored or not, and never reads the ids.
        any_id = hashlib.new(self._selection.worktree.repository.object_format).hexdigest()
        with ExitStack() as stack:
            yield [
                stack.enter_context(temporary_index(self._git, dict.fromkeys(names, any_id)))
                | {"GIT_WORK_TREE": str(root)}
                for root, names in by_root.items()
            ]

    def _listed(
        self, indexes: list[dict[str, str]], pattern: str, locale: str = _UTF_8
    ) -> set[str]:
        outputs = (
            self._run(self._git, ["-l"], pattern, index | {"LC_ALL": locale}) for index in indexes
        )
        return {name for output in outputs for name in os.fsdecode(output).split("\0") if name}

    def _run(self, git: Git, flags: list[str], pattern: str, variables: dict[str, str]) -> bytes:
        syntax = "-P" if self.has_pcre else "-E"
        # Without `--text`, git would skip each file that an attribute such as `-diff` applies to.
        reply = git.attempt("grep", "-z", "--text", *flags, syntax, "-e", pattern, env=variables)
        if reply.status in (0, 1):
            return reply.output
        if self.has_pcre and "Perl-compatible" in reply.errors:
            self.has_pcre = False
            return self._run(git, flags, pattern, variables)
        raise ToolError(f"That is not a valid search: {reply.errors}")


def _batches(files: Iterable[FileMatches]) -> Iterator[list[FileMatches]]:
    """Yield `files` in lists that are limited both in length and in bytes."""
    batch: list[FileMatches] = []
    for file in files:
        batch.append(file)
        if len(batch) == _BATCH or sum(len(each.data) for each in batch) > MAX_SEARCHED_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch


def _for_either_ending(pattern: str) -> str:
    """Return `pattern` with each `$` changed so that it also matches before a carriage return."""
    return _TOKEN.sub(lambda found: "\r?$" if found[0] == "$" else found[0], pattern)
