"""Validating a document against a pydantic model, with errors reported in plain language."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from workbench.events.settings import matches
from workbench.runbooks.model import CHECKS, TAGS, TESTS
from workbench.runbooks.parser import Document, KeyPath
from workbench.text import one_line, suggestion

_Model = TypeVar("_Model", bound=BaseModel)

_EXPECTED = {
    "string_type": "text",
    "string_pattern_mismatch": "some text",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "tuple_type": "a list, such as [one, two]",
    "dict_type": "a mapping of names to values",
    "model_type": "a mapping of keys to values",
    "writes": "nothing, tests, non-tests, anything, or a list of patterns",
}
_ALTERNATIVES = {
    "tasks": "a list of tasks, or {for_each: GLOB}",
    "writes": "a list of patterns, such as [docs/]",
}


def load_validated(document: Document, model: type[_Model]) -> _Model | None:
    """Return the document as a `model`, or report its problems and return None."""
    try:
        return model.model_validate(document.data)
    except ValidationError as invalid:
        for error in invalid.errors():
            if error["type"] == "missing" and _is_misspelt(error):
                continue  # the misspelt key is reported instead, with a suggestion
            at_key = error["type"] in ("extra_forbidden", "missing")
            document.report(path_of(error), _explained(error, model), key=at_key)
        return None


def path_of(error: ErrorDetails) -> KeyPath:
    named, inner = error["loc"][:3], error["loc"][3:]  # a stage's name may look like a tag
    return (*named, *(step for step in inner if step not in TAGS))


def _is_misspelt(missing: ErrorDetails) -> bool:
    return bool(get_close_matches(str(missing["loc"][-1]), missing["input"], cutoff=0.75))


def _explained(error: ErrorDetails, model: type[BaseModel]) -> str:
    path, given, context = path_of(error), error["input"], error.get("ctx", {})
    key = next((step for step in reversed(path) if isinstance(step, str)), None)
    name = "The file" if key is None else f"'{key}'"
    subject = f"Each entry of {name}" if path and isinstance(path[-1], int) else name
    match error["type"]:
        case "extra_forbidden":
            return _unknown_key(str(key), given, _keys(_schema_of(model), path[:-1]))
        case "missing":
            return f"The key {name} is missing. Add it."
        case "check":
            return _unknown_check(given)
        case "value_error":
            return f"In {name}: {context['error']}."
        case "literal_error" | "enum":
            other = f" It can also be {_ALTERNATIVES[key]}." if key in _ALTERNATIVES else ""
            return f"{subject} must be {context['expected']}, not {_shown(given)}.{other}"
        case "too_short":
            return f"{subject} is empty. Give it at least one entry."
        case "too_long":
            return f"{subject} can have {context['max_length']} entries at most. Remove some."
        case kind if kind in _EXPECTED:
            quote = " Put it in quotes." if kind == "string_type" and given is not None else ""
            return f"{subject} must be {_EXPECTED[kind]}, not {_shown(given)}.{quote}"
    return f"{subject} {error['msg'].replace('Input should', 'must')}."


def _unknown_key(key: str, value: object, allowed: list[str]) -> str:
    if key in allowed:  # the key is valid in another of the forms allowed here
        return f"Each check must be a separate list entry. Start a new entry for '{key}'."
    if value is None and ":" in key:
        advice = "Put a space after the colon."
    elif value is None and not get_close_matches(key, allowed):
        advice = "If this text is part of a value that has a comma, put that value in quotes."
    else:
        advice = suggestion(key, allowed)
    return f"'{key}' is not a valid key here. {advice}"


def _unknown_check(given: object) -> str:
    word = next(iter(given), "") if isinstance(given, dict) else given
    if word == TESTS:
        return f"The check '{TESTS}' takes no value. For another command, write {{run: ...}}."
    if word in CHECKS:
        return f"The check '{word}' needs a value. Write it as {{{word}: ...}}."
    if not word or not isinstance(word, str):
        return f"A check must be '{TESTS}' or a mapping such as {{run: ...}}, not {_shown(word)}."
    if " " in word:
        return f"{_shown(word)} is not a check. For a command, write {{run: ...}}."
    return f"{_shown(word)} is not a check. {suggestion(word, (TESTS, *CHECKS))}"


def _shown(value: object) -> str:
    if value is None or value in ("", [], {}):
        return "empty"
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return f"'{one_line(str(value), 40)}'"


@cache
def _schema_of(model: type[BaseModel]) -> Mapping[str, Any]:
    return model.model_json_schema()


def _keys(schema: Mapping[str, Any], path: KeyPath) -> list[str]:
    """Return the keys that the schema allows in the mapping at `path`."""

    def choices(node: Any) -> Iterator[Mapping[str, Any]]:
        if isinstance(node, dict):
            yield node
            yield from choices(schema["$defs"].get(node.get("$ref", "").rpartition("/")[2]))
            for option in (*node.get("anyOf", ()), *node.get("oneOf", ())):
                yield from choices(option)

    nodes = list(choices(schema))
    for step in path:
        inner = (
            node.get("items")
            if isinstance(step, int)
            else node.get("properties", {}).get(step, node.get("additionalProperties"))
            for node in nodes
        )
        nodes = [choice for node in inner for choice in choices(node)]
    return [key for node in nodes for key in node.get("properties", ())]


def pattern_fault(pattern: str) -> str | None:
    """Return an error message if a gitignore pattern can never match, or else None.

    A rule with such a pattern would have no effect.
    """
    if pattern.startswith(("./", "../")):
        return f"'{pattern}' matches nothing. Start a path from the repository's root with '/'."
    if re.search(r"\\\w", pattern):
        return f"'{pattern}' matches nothing. Put '/' between folders, on Windows too."
    try:
        matches([pattern], "")
    except (ValueError, re.error):
        return f"'{pattern}' is not a valid pattern. Write it as in .gitignore."
    return None
