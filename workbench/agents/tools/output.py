"""Bounds on what the reading tools return. A bounded result says what it left out."""

from __future__ import annotations

import json
from collections.abc import Sequence

from workbench.text import counted
from workbench.workspace.secrets import Secrets

MAX_RESULT = 40_000
MAX_LINE = 1000
MAX_FILES_SHOWN = 100


def bounded(
    rows: Sequence[str], secrets: Secrets, advice: str = "", limit: int = MAX_RESULT
) -> str:
    """Mask and join `rows`, leaving out those past `limit` characters."""
    shown: list[str] = []
    for row in rows:
        shown.append(secrets.clip(row, MAX_LINE).replace("\n", " "))
        limit -= len(shown[-1]) + 1
        if limit < 0 and len(shown) < len(rows):
            rest = counted(len(rows) - len(shown), "more line")
            note = f"[{rest} left out. {advice}.]" if advice else f"[{rest} left out.]"
            return "\n".join([*shown, note])
    return "\n".join(shown)


def noted(text: str, notes: Sequence[str]) -> str:
    """Return `text` followed by each of `notes`, in brackets on a separate line."""
    return "\n".join(filter(None, [text, *(f"[{note}]" for note in dict.fromkeys(notes))]))


def excerpt(line: str, secrets: Secrets, width: int, offset: int = 0) -> str:
    """Mask `line`, and shorten it to about `width` characters around the byte at `offset`."""
    masked = secrets.mask(line)
    if len(masked) <= width:
        return masked
    before = secrets.mask(line.encode(errors="replace")[:offset].decode(errors="ignore"))
    start = max(min(len(before) - width // 3, len(masked) - width), 0)
    end = start + width
    return f"{'…' if start else ''}{masked[start:end]}{'…' if end < len(masked) else ''}"


def file_name(path: str) -> str:
    """Return `path` for one line of output. If it has a control character, it is quoted as JSON."""
    return path if path.isprintable() else json.dumps(path)
