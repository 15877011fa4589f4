"""Reading a hand-written file, and reporting its problems by line and column.

Runbooks, edited plans and `config.toml` all use this module. It imports no parser.
"""

from __future__ import annotations

import codecs
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from workbench.errors import WorkbenchError
from workbench.text import counted

MAX_BYTES = 256 * 1024
TOO_BIG = f"The file is over {MAX_BYTES // 1024} KB. Make it smaller."
_MAX_SHOWN = 50

Place = tuple[int, int]
"""A line and a column, counted from 1."""


class Problem(NamedTuple):
    line: int
    column: int
    message: str

    def at(self, file: object) -> str:
        return f"{file}:{self.line}:{self.column}: {self.message}"


class Unreadable(Exception):
    def __init__(self, message: str, place: Place = (1, 1)) -> None:
        super().__init__(message)
        self.problem = Problem(*place, message)


def read_text(path: Path) -> str:
    """Return the text of a UTF-8 or UTF-16 file, with its line endings normalised."""
    try:
        with path.open("rb") as file:
            return _decode(file.read(MAX_BYTES + 1))
    except OSError as error:
        cause = f"Could not read {path}: {error.strerror}."
        raise WorkbenchError(cause, "Check the path and its permissions.") from error
    except Unreadable as error:
        raise invalid(path, [error.problem]) from error


def invalid(path: Path, problems: list[Problem]) -> WorkbenchError:
    shown, rest = problems[:_MAX_SHOWN], len(problems) - _MAX_SHOWN
    hint = f"Fix these to see {counted(rest, 'more problem')}." if rest > 0 else ""
    return WorkbenchError("\n".join(problem.at(path) for problem in shown), hint)


def place_at(text: str, index: int) -> Place:
    return text.count("\n", 0, index) + 1, index - text.rfind("\n", 0, index)


def normalize_name(name: str) -> str:
    """Normalise a name, so that an accent matches whether it is one character or two."""
    return unicodedata.normalize("NFC", name)


def _decode(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise Unreadable(TOO_BIG)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8-sig"
    try:
        return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        place = (before.count(b"\n") + 1, len(before) - before.rfind(b"\n"))
        raise Unreadable("This is not UTF-8 text. Save the file as UTF-8.", place) from error


CURLY_QUOTES = "Curly quotes do not count as quotes. Use straight quotes."
ODD_SPACE = "This line has a no-break or wide space. Use plain spaces."
KEY_AND_ODD_SPACE = re.compile(r"\s*[\w-]+:[\u00a0\u2007\u202f\u3000]")
"""A key followed by a special space. YAML reads it as the start of a multi-line string."""

_TYPOS = {
    r"^\s*```": "This line is a Markdown fence. Remove the opening and closing fences.",
    r"^(<{7}|={7}|>{7})": "This line is a merge conflict marker. Resolve the conflict.",
    r"[\u00a0\u2007\u202f\u3000]": ODD_SPACE,
    r"[:=\[,-]\s*[\u201c\u201e\u2018]": CURLY_QUOTES,
}


def explain_typo(line: str) -> str | None:
    """Return the likely reason why `line` did not parse, if it has a common mistake."""
    return next((advice for pattern, advice in _TYPOS.items() if re.search(pattern, line)), None)
