"""Completion for the runbook editor. It works on text that is not yet valid."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from workbench.agents.roles import BUILT_IN_ROLES
from workbench.agents.tools.registry import TOOLS
from workbench.events.intents import Undeclared
from workbench.runbooks.model import CHECKS, DONE, TESTS, ListedTask, OwnRole, Runbook, Stage

_KEY = re.compile(r"""( *)(?:- +)?["']?([\w.-]+)["']?:""")
_CHECKS = (TESTS, *(f"{kind}: " for kind in CHECKS))


def completion(lines: Sequence[str], row: int, column: int) -> str:
    """Return the rest of the word that ends at the cursor, or an empty string."""
    before, after = lines[row][:column], lines[row][column:]
    found = re.search(r"(?:^ *|[-{\[,:] *)([\w.-]+)$", before)
    if not found or re.match(r"[\w:]", after) or "#" in before:
        return ""
    typed, lead = found[1], before[: found.start(1)]
    candidates = (word for word in _candidates(lines, row, lead) if word.startswith(typed))
    return next(candidates, typed).removeprefix(typed)


def _candidates(lines: Sequence[str], row: int, lead: str) -> Iterable[str]:
    path = _keys_above(lines, row)
    if value_of := re.search(r"(\w+): *$", lead):
        return _values(lines, path, value_of[1])
    # In flow style, the keys whose brackets are still open on this line extend the path.
    path += re.findall(r"([\w.-]+): *[{\[]", re.sub(r"\{[^{}]*\}|\[[^][]*\]", "", lead))
    match path:
        case []:
            return _keys(Runbook.model_fields)
        case ["roles", _]:
            return _keys(OwnRole.model_fields)
        case [*_, "tools"]:
            return list(TOOLS)
        case ["stages" | "task_stages", _]:
            return _keys(Stage.model_fields)
        case [_, _, "checks" | "requires"]:
            return _CHECKS
        case [_, _, "tasks"]:
            return _keys([*ListedTask.model_fields, "for_each"])
    return ()


def _values(lines: Sequence[str], path: list[str], key: str) -> Iterable[str]:
    match key:
        case "next" | "on_fail" if path:
            return [*_names_in(lines, path[0]), DONE]
        case "repair":
            return _names_in(lines, "task_stages")
        case "agent":
            return [*BUILT_IN_ROLES, *_names_in(lines, "roles")]
        case "undeclared":
            return list(Undeclared)
        case "tasks":
            return ["planned"]
    return ()


def _keys(names: Iterable[str]) -> list[str]:
    return [f"{name}: " for name in names]


def _keys_above(lines: Sequence[str], row: int) -> list[str]:
    """Return the keys that enclose line `row`, the outermost first."""
    path: list[str] = []
    depth = len(lines[row]) - len(lines[row].lstrip(" -"))
    for line in reversed(lines[:row]):
        if (key := _KEY.match(line)) and key.start(2) < depth:
            path.insert(0, key[2])
            depth = key.start(2)
    return path


def _names_in(lines: Sequence[str], section: str) -> Iterator[str]:
    is_inside, depth = False, None
    for key in filter(None, map(_KEY.match, lines)):
        if not key[1]:
            is_inside, depth = key[2] == section, None
        elif is_inside and len(key[1]) == (depth := depth or len(key[1])):
            yield key[2]
