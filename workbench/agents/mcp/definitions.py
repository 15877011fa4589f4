"""Giving a server's tools names and schemas that every provider accepts."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from workbench.agents.tools.base import ToolDefinition
from workbench.text import clip

_MAX_NAME = 64
_COMBINATORS = ("allOf", "anyOf", "oneOf")
_NOT_AT_THE_TOP = (*_COMBINATORS, "not", "enum", "const")
"""OpenAI refuses a tool whose schema has one of these at its top level. Anthropic refuses some."""


def adapted(server: str, tools: Sequence[ToolDefinition]) -> dict[str, ToolDefinition]:
    """Return the tools as a model is offered them, by the names that the server uses."""
    names = _names(server, [tool.name for tool in tools])
    return {tool.name: _definition(names[tool.name], tool) for tool in tools}


def _names(server: str, own_names: Sequence[str]) -> dict[str, str]:
    """Map the server's tool names to names that providers accept.

    Names that would clash end in a hash, which does not depend on the order of the list.
    """
    names = {
        own: re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}__{own}")[:_MAX_NAME] for own in own_names
    }
    uses = Counter(names.values())
    for own, name in names.items():
        if uses[name] > 1 and name != f"{server}__{own}":
            suffix = "_" + sha256(own.encode(errors="replace")).hexdigest()[:8]
            names[own] = name[: _MAX_NAME - len(suffix)] + suffix
    return names


def _definition(name: str, tool: ToolDefinition) -> ToolDefinition:
    """Move what a provider would refuse into the description. The server still enforces it."""
    schema, description = tool.parameters, clip(tool.description, 2000)
    if rules := {key: schema[key] for key in _NOT_AT_THE_TOP if key in schema}:
        description += f"\n\nThe arguments must also match: {clip(json.dumps(rules), 2000)}"
    kept = {key: value for key, value in schema.items() if key not in (*rules, "$schema")}
    parameters = kept | {"type": "object", "properties": _properties(schema)}
    return ToolDefinition(name, description, parameters)


def _properties(schema: dict[str, Any]) -> dict[str, Any]:
    """Return the properties of all of a schema's alternatives, each in any form that it has."""
    forms: dict[str, list[Any]] = {}
    for part in _parts(schema):
        properties = part.get("properties")
        for name, form in properties.items() if isinstance(properties, dict) else ():
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
    return {
        name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in forms.items()
    }


def _parts(schema: dict[str, Any]) -> list[dict[str, Any]]:
    """Return `schema` and the schemas that it combines, with local references followed."""
    parts = [schema]
    for part in parts:  # the list grows as it is read
        lists = (part[key] for key in _COMBINATORS if isinstance(part.get(key), list))
        for inner in (_target(schema, part.get("$ref")), *(one for each in lists for one in each)):
            if isinstance(inner, dict) and inner not in parts:
                parts.append(inner)
    return parts


def _target(schema: dict[str, Any], reference: object) -> object:
    """Return the schema that a local `$ref` points to, or None."""
    if not (isinstance(reference, str) and reference.startswith("#/")):
        return None
    found: object = schema
    for key in reference.split("/")[1:]:
        found = found.get(key) if isinstance(found, dict) else None
    return found
