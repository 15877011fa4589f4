"""The data of a file, in a form that is the same for every format."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from workbench.events.resources import join_keys
from workbench.regions.parse.outline import TOP

KeyPath = tuple[str, ...]


class Scalar(NamedTuple):
    """A single value. Unlike Python's own, `1`, `1.0` and `true` differ, and NaN equals itself."""

    kind: str
    text: str


Value: TypeAlias = "dict[str, Value] | list[Value] | Scalar"

BLANK = Scalar("blank", "")
"""The value of a YAML key that has nothing after its colon."""


def from_python(value: object) -> Value:
    if isinstance(value, dict):
        return {key: from_python(member) for key, member in value.items()}
    if isinstance(value, list):
        return [from_python(item) for item in value]
    return value if isinstance(value, Scalar) else Scalar(type(value).__name__, str(value))


def without_duplicates(pairs: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    """Return the pairs as a mapping, or raise `ValueError` if a key is repeated."""
    mapping: dict[str, Value] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {key!r} is repeated")
        mapping[key] = value
    return mapping


def lookup(data: Value | None, path: KeyPath) -> Value | None:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def name_of(path: KeyPath) -> str:
    """Return the name of a key's region."""
    return join_keys(path) if path else TOP
