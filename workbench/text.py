"""Formatting text for display: shortening it, and removing terminal control characters."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Return `text` without escape sequences, and with U+FFFD for each control character."""
    text = _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROL.sub("\ufffd", text)


def one_line(text: str, limit: int = 100) -> str:
    """Return `text` on a single line of at most `limit` characters."""
    line = " ".join(printable(text[: limit * 20]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def clip(text: str, limit: int) -> str:
    """Return the start and the end of a long `text`, with a count of what is left out."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"


def last(text: str, limit: int) -> str:
    """Return the end of `text`, after an ellipsis if anything is left out."""
    return text if len(text) <= limit else "…" + text[1 - limit :]


def listed(items: Iterable[object], limit: int = 8) -> str:
    """Return the first `limit` items, separated by commas, and a count of the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def choices(valid: Iterable[str]) -> str:
    names = listed(valid, 30)
    return f"Choose from: {names}." if names else "There are none."


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """Return a hint for a name that is not in `valid`: the closest match, or all the choices."""
    valid = list(valid)
    close = get_close_matches(wrong, valid, n=1)
    return f"Did you mean '{close[0]}'?" if close else choices(valid)


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return f"${cost:.2f}" if cost >= 0.1 or not cost else f"${cost:.4f}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}"
    return f"{minutes}m{rest:02}" if minutes else f"{seconds:.1f}s"
