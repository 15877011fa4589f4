"""Whether two path patterns could name the same file.

`*` and `?` stay within one folder, and `**` spans any number of them. Brackets are ordinary
characters, because web frameworks put them in file names.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import TypeVar


class Wild(Enum):
    ONE = auto()
    MANY = auto()


Name = tuple[str | Wild, ...]
Pattern = tuple[Name | Wild, ...]
_Item = TypeVar("_Item")

_WILDCARDS = {"*": Wild.MANY, "?": Wild.ONE}


def literal(path: str) -> Pattern:
    return tuple(tuple(name) for name in path.split("/") if name)


def pattern(glob: str) -> Pattern:
    return tuple(
        Wild.MANY if name == "**" else tuple(_WILDCARDS.get(char, char) for char in name)
        for name in glob.split("/")
    )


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
