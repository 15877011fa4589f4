"""Path patterns: which paths a pattern matches, and whether two could match the same path.

`*` and `?` stay within one folder, and `**` spans any number of them. Brackets are ordinary
characters, because web frameworks put them in file names. Braces are ordinary characters in a
pattern too: `expand_braces` removes them from a text before that is parsed.
"""

import re
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import TypeVar


class Wild(Enum):
    ONE = auto()
    MANY = auto()


Name = tuple[str | Wild, ...]
Pattern = tuple[Name | Wild, ...]
_Item = TypeVar("_Item")

_WILDCARDS = {"*": Wild.MANY, "?": Wild.ONE}
_MAX_EXPANSIONS = 256


def literal(path: str) -> Pattern:
    return tuple(tuple(name) for name in path.split("/") if name)


def pattern(glob: str) -> Pattern:
    return tuple(
        Wild.MANY if name == "**" else tuple(_WILDCARDS.get(char, char) for char in name)
        for name in glob.split("/")
    )


def expand_braces(text: str) -> list[str]:
    """Return the texts that `text` stands for, as a shell does: `*.{c,h}` is `*.c` and `*.h`.

    Braces that are escaped, or have no comma between them, stay as they are.
    """
    expanded, pending = [], [text]
    for _ in range(2 * _MAX_EXPANSIONS):
        current = pending.pop()
        if marks := _first_group(current):
            before, after = current[: marks[0]], current[marks[-1] + 1 :]
            choices = [current[start + 1 : end] for start, end in pairwise(marks)]
            pending += [before + choice + after for choice in reversed(choices)]
        else:
            expanded.append(current)
        if not pending:
            return list(dict.fromkeys(expanded))
    raise ValueError(f"'{text}' has too many alternatives in braces; use a wildcard")


def _first_group(text: str) -> list[int]:
    """Return the positions of the braces and commas of the first list of alternatives, if any."""
    opened: list[list[int]] = []
    groups = []
    for token in re.finditer(r"\\.|[{,}]", text, re.DOTALL):
        if token[0] == "{":
            opened.append([token.start()])
        elif token[0] == "," and opened:
            opened[-1].append(token.start())
        elif token[0] == "}" and opened and len(marks := opened.pop()) > 1:
            groups.append([*marks, token.start()])
    return min(groups, default=[])


def matches(glob: str, path: str) -> bool:
    """Return whether `glob` matches `path`. This is a fast form of `intersect` for one path."""
    return _compiled(glob).fullmatch(f"{path}/") is not None


@lru_cache(maxsize=1024)
def _compiled(glob: str) -> re.Pattern[str]:
    """Return a regular expression for the paths that `glob` matches, each with a final slash."""
    runs = [""]
    for name in glob.split("/"):
        if name == "**":
            runs.append("")
        else:
            pieces = ["[^/]".join(map(re.escape, piece.split("?"))) for piece in name.split("*")]
            runs[-1] += _with_gaps(pieces, "[^/]") + "/"
    return re.compile(_with_gaps(runs, "(?:[^/]+/)"))


def _with_gaps(pieces: Sequence[str], filler: str) -> str:
    """Join regular expressions so that `filler` may repeat between them.

    Each inner piece takes its first match and keeps it, so matching never takes exponential time.
    """
    if len(pieces) == 1:
        return pieces[0]
    first, *inner, last = pieces
    return first + "".join(f"(?>{filler}*?{piece})" for piece in inner) + f"{filler}*{last}"


def intersect(first: Pattern, second: Pattern) -> bool:
    return _sequences_intersect(first, second, _names_intersect)


def _names_intersect(first: Name | Wild, second: Name | Wild) -> bool:
    if isinstance(first, Wild) or isinstance(second, Wild) or first == second:
        return True
    return _sequences_intersect(first, second, lambda a, b: a == b or Wild.ONE in (a, b))


def _sequences_intersect(
    first: Sequence[_Item], second: Sequence[_Item], agree: Callable[[_Item, _Item], bool]
) -> bool:
    """Return whether some sequence matches both patterns, by searching over pairs of positions."""
    seen: set[tuple[int, int]] = set()
    todo = [(0, 0)]
    while todo:
        i, j = place = todo.pop()
        if place in seen or i > len(first) or j > len(second):
            continue
        seen.add(place)
        if Wild.MANY in (*first[i : i + 1], *second[j : j + 1]):
            todo += [(i + 1, j), (i, j + 1)]
        elif i < len(first) and j < len(second) and agree(first[i], second[j]):
            todo.append((i + 1, j + 1))
    return (len(first), len(second)) in seen
