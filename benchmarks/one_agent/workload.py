"""The project that both sides work on, and the changes that they are asked to make."""

from __future__ import annotations

import os
import shlex
import sys
from pathlib import Path

from pydantic import BaseModel
from ruamel.yaml import YAML

PYTHON = shlex.quote(os.path.realpath(sys.executable))
TEST = f"{PYTHON} -m unittest -q"


class Edit(BaseModel, extra="forbid"):
    path: str
    old: str
    new: str


class Change(BaseModel, extra="forbid"):
    """Something that a user asks for, with all that a model would write to do it."""

    id: str
    title: str
    request: str
    """Its paragraph of the goal."""
    summary: str
    """What its coder finishes with."""
    reads: list[str] = []
    """The files that a model has to have seen in order to make it."""
    search: str | None = None
    """The pattern that finds the lines to edit, if those lines are all that it has to see."""
    is_trivial: bool = False
    """Whether it can do without a tester."""
    claims: dict[str, list[str]]
    """The fields of its task that name resources, such as `writes`."""
    edits: list[Edit]
    tests: dict[str, str] = {}
    """The test files that it adds, by path."""
    probe: str = "import trail.report"
    """The Python code with which its tester tries an edge case."""


_HERE, _YAML = Path(__file__).parent, YAML(typ="safe")
FILES: dict[str, str] = _YAML.load(_HERE / "project.yaml")
CHANGES = {id: Change(id=id, **rest) for id, rest in _YAML.load(_HERE / "changes.yaml").items()}
