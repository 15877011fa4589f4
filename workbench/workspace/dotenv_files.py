"""Finding the checkout's dotenv files, and reading the variables that they assign."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from dotenv.parser import parse_stream

from workbench.workspace.file_text import FileText
from workbench.workspace.repository import Repository

_NAMES = (".env*", "*.env", "*.env.*", "env.*", ".flaskenv", ".dev.vars*", ".secrets", ".npmrc")
_SOURCE_SUFFIXES = {".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".rs", ".rb", ".c", ".h", ".md"}
_MAX_BYTES = 1024 * 1024

_OTHER_ASSIGNMENT = re.compile(
    r"^[# \t]*+(?:(?:export|set|setenv|declare -x) +)?([\w.-]+)[ \t]*[:=]", re.MULTILINE
)
"""The start of an assignment that is commented out, or written for Node, Ruby or a shell."""
_QUOTED = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])*+)\1""", re.DOTALL)


class Assignment(NamedTuple):
    name: str
    value: str


def dotenv_assignments(repository: Repository) -> list[Assignment]:
    """Return the assignments in all of the checkout's dotenv files that can be read."""
    found: list[Assignment] = []
    for path in sorted(set(_candidates(repository))):
        with suppress(OSError):
            if _is_dotenv(path):
                with path.open("rb") as file:
                    found += parse(file.read(_MAX_BYTES))
    return found


def parse(data: bytes) -> list[Assignment]:
    """Return each value in a dotenv file, both as a program reads it and as the file spells it.

    Dotenv dialects disagree, and a secret must be found in any of them. The file is therefore read
    twice: as it is, and with the syntax of the other dialects translated for python-dotenv.
    """
    if not (text := FileText.decode(data)):
        return []
    content = text.content.replace("\r\n", "\n").replace("\r", "\n")
    translated = _OTHER_ASSIGNMENT.sub(r"\1=", content).replace("`", "'")
    return list(dict.fromkeys([*_assignments(content), *_assignments(translated)]))


def _assignments(content: str) -> Iterator[Assignment]:
    for binding in parse_stream(io.StringIO(content)):
        name, _, written = (part.strip() for part in binding.original.string.partition("="))
        if binding.key and binding.value:
            yield Assignment(binding.key, binding.value)
            if quoted := _QUOTED.match(written):
                yield Assignment(binding.key, quoted[2])
        elif binding.error and re.fullmatch(r"[\w.-]+", name):  # such as an unclosed quote
            yield Assignment(name, written.strip("\"';"))


def _candidates(repository: Repository) -> Iterator[Path]:
    """Yield the paths that may be dotenv files. Ignored folders can be huge, so few are walked."""
    root, patterns = repository.root, [f":(glob)**/{name}" for name in _NAMES]
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns)
    yield from (root / name for name in repository.git.names(*listing))
    for name in {*repository.ignored, *repository.included} - {*repository.environments}:
        yield root / name
        with suppress(OSError):
            yield from (root / name).glob("**/*env*" if name in repository.included else "*env*")


def _is_dotenv(path: Path) -> bool:
    is_named = any(fnmatchcase(path.name.lower(), pattern) for pattern in _NAMES)
    return is_named and path.suffix not in _SOURCE_SUFFIXES and path.is_file()
