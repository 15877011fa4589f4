"""Bounds on what the reading tools return. A bounded result says what it left out."""

from __future__ import annotations

from collections.abc import Sequence

from workbench.text import counted
from workbench.workspace.secrets import Secrets

MAX_RESULT = 40_000
MAX_LINE = 1000
MAX_FILES_SEARCHED = 100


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
