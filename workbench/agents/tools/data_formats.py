"""Finding the error that an edit introduces in a JSON, TOML, YAML or notebook file."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from workbench.text import one_line

_MAX_CHARACTERS = 256 * 1024
"""The limit for TOML and YAML, whose parsers are written in Python."""
_MAX_YAML_SECONDS = 1.0
_MAX_TOML_DOTS = 100

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|//.*|/\*(?s:.*?)(?:\*/|\Z)")
_STRING_OR_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")
_STRING_OR_CONSTANT = re.compile(rf"{_STRING}|(NaN|Infinity)")
_ALLOWS_COMMENTS = re.compile(
    r"""(?: (?:^|/) (?: \.(?:vscode|devcontainer|zed)/.* | \.[^/]*rc[^/]*
            | [^/]*(?:[tj]sconfig|devcontainer|language-configuration|-color-theme)[^/]*
            | api-extractor[^/]* | (?:app|launch)settings[^/]*
            | biome | cspell | deno | nx | pyrightconfig | rush | tsdoc | tslint | turbo | typedoc
        ) \.json | \.jsonc ) $""",
    re.VERBOSE,
)
_TEMPLATE_TAG = re.compile(r"(?<!\$)\{\{-?\s*[\w.$/#(]|\{%|<%")
_QUOTED = re.compile(rf"{_STRING}|'[^'\n]*'")


@dataclass(frozen=True)
class FormatError:
    format: str
    reason: str
    line: int | None = None


_Check = Callable[[str], FormatError | None]


def is_data_file(path: str) -> bool:
    return bool(_checks(path))


def new_format_error(path: str, before: str, after: str) -> FormatError | None:
    """Return the error in `after`, under the strictest rules of its format that `before` met.

    Return None for a template, and for text that is too large or too deep to check quickly.
    """
    if not (before.strip() or after.strip()):
        return None
    with suppress(RecursionError):
        for check in _checks(path):
            if not (error := check(after)):
                return None
            if not before.strip() or not check(before):
                return None if _is_template(path, after, error) else error
    return None


def _checks(path: str) -> tuple[_Check, ...]:
    """Return the checks for a file, the strictest first."""
    if _ALLOWS_COMMENTS.search(path.lower()):
        return (_commented_json_error,)
    match PurePosixPath(path).suffix.lower():
        case ".json" | ".geojson" | ".webmanifest":
            return _json_error, _commented_json_error
        case ".jsonl" | ".ndjson":
            return (_json_lines_error,)
        case ".ipynb":
            return _notebook_error, _commented_json_error
        case ".toml":
            return (_toml_error,)
        case ".yaml" | ".yml":
            return _yaml_error, partial(_yaml_error, check_names=False)
    return ()


def _is_template(path: str, text: str, error: FormatError) -> bool:
    """Return whether the error is likely to be due to the tags of a template language."""
    if "template" in path.lower() and _TEMPLATE_TAG.search(text):
        return True
    line = error.line or 0
    near = text.split("\n")[max(line - 2, 0) : line]
    return any(_TEMPLATE_TAG.search(_QUOTED.sub("", row)) for row in near)


def _json_error(text: str, *, allow_nan: bool = False) -> FormatError | None:
    constants: list[str] = []
    try:
        json.loads(text, parse_int=str, parse_constant=constants.append)
    except json.JSONDecodeError as error:
        return FormatError("JSON", error.msg.removesuffix(" at"), error.lineno)
    if allow_nan or not constants:
        return None
    start = next(found.start() for found in _STRING_OR_CONSTANT.finditer(text) if found[1])
    return FormatError("JSON", f"{constants[0]} is not a value", text.count("\n", 0, start) + 1)


def _commented_json_error(text: str) -> FormatError | None:
    """Check JSON that may have comments, trailing commas and NaN."""
    for pattern in (_STRING_OR_COMMENT, _STRING_OR_LAST_COMMA):
        text = pattern.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
    return _json_error(text, allow_nan=True) if text.strip() else None


def _json_lines_error(text: str) -> FormatError | None:
    decoder = json.JSONDecoder(parse_int=str)
    for number, line in enumerate(text.split("\n"), 1):
        try:
            decoder.decode(line.strip() or "0")
        except json.JSONDecodeError as error:
            return FormatError("JSON Lines", error.msg.removesuffix(" at"), number)
    return None


def _notebook_error(text: str) -> FormatError | None:
    if error := _json_error(text, allow_nan=True):
        return error
    match json.loads(text, parse_int=float):
        case {"worksheets": list()}:  # version 3 of the format
            return None
        case {"cells": list(cells), "nbformat": float()}:
            reason = next(_cell_errors(cells), None)
        case _:
            reason = "it needs a list of `cells` and an `nbformat` number"
    return FormatError("notebook JSON", reason) if reason else None


def _cell_errors(cells: list[object]) -> Iterator[str]:
    for number, cell in enumerate(cells, 1):
        match cell:
            case {"cell_type": str(kind), "source": str() | list(), **rest}:
                if kind == "code" and not isinstance(rest.get("outputs"), list):
                    yield f"cell {number} needs a list of `outputs`"
            case _:
                yield f"cell {number} needs a `cell_type` and a `source`"


def _toml_error(text: str) -> FormatError | None:
    import tomllib

    if len(text) > _MAX_CHARACTERS:
        return None
    if any(line.count(".") > _MAX_TOML_DOTS for line in text.split("\n")):
        return None  # the time to parse a dotted key is quadratic in its depth
    try:
        tomllib.loads(text)
    except ValueError as error:
        reason, _, place = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", place)
        return FormatError("TOML", reason, int(line[1]) if line else text.rstrip().count("\n") + 1)
    return None


def _yaml_error(text: str, *, check_names: bool = True) -> FormatError | None:
    """Return the first error in the YAML parser's events, if there is one.

    No value is built, so no alias is expanded and every tag is accepted.
    """
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError
    from ruamel.yaml.reader import ReaderError

    if len(text) > _MAX_CHARACTERS:
        return None
    try:
        events = _until_deadline(YAML(typ="safe", pure=True).parse(text))
        errors = list(_name_errors(events))
    except MarkedYAMLError as error:
        reason, mark = error.problem or error.context, error.problem_mark or error.context_mark
        if error.problem and error.context and error.context_mark:
            reason = f"{reason}, {error.context} from line {error.context_mark.line + 1}"
        return FormatError("YAML", str(reason), mark.line + 1 if mark else None)
    except ReaderError as error:
        return FormatError("YAML", error.reason, text.count("\n", 0, error.position) + 1)
    except (AssertionError, ValueError, OverflowError):  # such as an unknown %YAML version
        return None
    return errors[0] if errors and check_names else None


def _until_deadline(events: Iterable[Any]) -> Iterator[Any]:
    deadline = time.thread_time() + _MAX_YAML_SECONDS
    for event in events:
        if time.thread_time() > deadline:
            return
        yield event


@dataclass
class _Collection:
    """A YAML mapping or sequence that the parser has not finished."""

    is_mapping: bool
    children: int = 0
    keys: set[tuple[str, bool]] = field(default_factory=set)


def _name_errors(events: Iterable[Any]) -> Iterator[FormatError]:
    """Yield an error for each repeated key, and for each alias that has no anchor."""
    from ruamel.yaml import events as yaml

    anchors: set[str] = set()
    stack = [_Collection(is_mapping=False)]
    for event in events:
        if isinstance(event, yaml.DocumentStartEvent):
            anchors.clear()
        elif isinstance(event, yaml.CollectionEndEvent):
            stack.pop()
        elif isinstance(event, yaml.NodeEvent):
            parent, line = stack[-1], event.start_mark.line + 1
            is_key = parent.is_mapping and parent.children % 2 == 0
            parent.children += 1
            if not isinstance(event, yaml.AliasEvent):
                anchors.add(event.anchor)
            elif event.anchor not in anchors:
                yield FormatError("YAML", f"the alias *{event.anchor} has no anchor", line)
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append(_Collection(isinstance(event, yaml.MappingStartEvent)))
            elif is_key and isinstance(event, yaml.ScalarEvent) and event.value != "<<":
                if (key := (event.value, bool(event.style))) in parent.keys and not event.tag:
                    yield FormatError("YAML", f"the key '{one_line(key[0])}' is repeated", line)
                parent.keys.add(key)
