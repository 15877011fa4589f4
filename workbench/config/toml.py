"""Reading a TOML file within limits, so that no file can take long or use much memory."""

from __future__ import annotations

import re
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.runbooks.source import Problem, invalid, place_at, read_text

MAX_DEPTH = 20
"""The limit on the parts of a dotted key, and on nested brackets."""
MAX_WORD_LENGTH = 200
"""The limit on a key or a number that is not in quotes."""

_TOKEN = re.compile(
    r"""
      "{3} (?: \\. | [^\\] )*? (?: "{3,5} | \\?\Z )
    | '{3} .*? (?: '{3,5} | \Z )
    | " (?: \\. | [^"\\\n] )* "?
    | ' [^'\n]* '?
    | \# [^\n]*
    | [.,=\n\[\]{}]
    | (?P<word> [\w-]+ )
    """,
    re.VERBOSE | re.DOTALL,
)
"""A string, a comment, a punctuation mark or a word. An unclosed string is left to the parser."""


def read_toml_text(path: Path) -> str:
    """Return the text of a file that is safe to give to `tomllib`."""
    if path.exists() and not path.is_file():  # reading a pipe or a terminal would never end
        raise WorkbenchError(
            f"Could not read {path}: it is not a file.", "Replace it with a regular file."
        )
    text = read_text(path)
    if problem := _exceeded_limit(text):
        raise invalid(path, [problem])
    return text


def _exceeded_limit(text: str) -> Problem | None:
    """Return the first limit that the text exceeds, if any.

    The time and memory that `tomllib` uses grow with the square of the number of a key's parts.
    """
    parts, depth = 1, 0
    for token in _TOKEN.finditer(text):
        mark = token[0]
        parts = 1 if mark in (",", "=", "\n") else parts + (mark == ".")
        depth += (mark in ("[", "{")) - (mark in ("]", "}"))
        if parts > MAX_DEPTH:
            message = f"This key has over {MAX_DEPTH} parts. If it is text, put it in quotes."
        elif depth > MAX_DEPTH:
            message = f"The file is nested too deeply, over {MAX_DEPTH} levels. Check its brackets."
        elif len(token["word"] or "") > MAX_WORD_LENGTH:
            message = f"This key or number has over {MAX_WORD_LENGTH} characters. Shorten it."
        else:
            continue
        return Problem(*place_at(text, token.start()), message)
    return None
