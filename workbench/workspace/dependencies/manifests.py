"""Extracting the dependency declarations from package manifests."""

from __future__ import annotations

import ast
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from configparser import ConfigParser
from configparser import Error as ConfigError
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

LOCKFILES = {
    **dict.fromkeys(("uv.lock", "poetry.lock"), "python"),
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml"), "node"),
    **dict.fromkeys(("yarn.lock", "bun.lock", "bun.lockb", ".yarnrc.yml"), "node"),
    "Cargo.lock": "cargo",
    **dict.fromkeys(("go.sum", "go.work.sum"), "go"),
}
"""The files in which any change counts, with their ecosystems. `.yarnrc.yml` can pin versions."""

_REQUIREMENTS = re.compile(r"(^|/)(requirements/[^/]*|[^/]*(requirements|constraints)[^/]*)\.txt$")
_LOCAL_PATH = re.compile(r"(?:^(?:file|link|portal):|(?:^|^-e |=> )(?=\.))([^\[;]+)")
_PNPM = ("overrides", "catalog", "catalogs", "patchedDependencies", "packageExtensions")
_PACKAGE_JSON = (
    *("name", "dependencies", "devDependencies", "optionalDependencies", "peerDependencies"),
    *("dependenciesMeta", "peerDependenciesMeta", "overrides", "resolutions", "packageManager"),
    *(f"pnpm.{key}" for key in _PNPM),
)
_PYPROJECT = (
    *("project.name", "project.requires-python", "project.dependencies"),
    *("project.optional-dependencies", "dependency-groups", "build-system.requires"),
    *("tool.uv.sources", "tool.uv.index", "tool.uv.dev-dependencies", "tool.uv.default-groups"),
    *("tool.uv.override-dependencies", "tool.uv.constraint-dependencies", "tool.uv.conflicts"),
    *("tool.uv.exclude-dependencies", "tool.poetry.name", "tool.poetry.dependencies"),
    *("tool.poetry.dev-dependencies", "tool.poetry.group", "tool.poetry.extras"),
    *("tool.poetry.source", "tool.setuptools.dynamic.dependencies"),
    *("tool.setuptools.dynamic.optional-dependencies", "build-system.build-backend"),
)
_CARGO = (
    *("package.name", "dependencies", "dev-dependencies", "build-dependencies", "target"),
    *("dev_dependencies", "build_dependencies", "workspace.dependencies", "patch", "replace"),
)
_SETUP_ARGUMENTS = {
    "install_requires": "project.dependencies",
    "extras_require": "project.optional-dependencies",
}


@dataclass(frozen=True)
class Manifest:
    declares: dict[str, Any] = field(default_factory=dict)
    """The settings that affect dependencies, by dotted key. Python's use `pyproject.toml` keys."""
    members: tuple[str, ...] | None = None
    """The globs of a workspace's members, with `!` before those that exclude."""

    def local_paths(self) -> Iterator[str]:
        """Yield the paths of the dependencies that are given by a path."""
        return _local_paths(self.declares)


def ecosystem_of(path: str) -> str | None:
    """Return the ecosystem of a manifest or a lockfile, or None for any other file."""
    name = path.rpartition("/")[2]
    if name in _READERS:
        return _READERS[name][0]
    return "python" if is_requirements(path) else LOCKFILES.get(name)


def is_requirements(path: str) -> bool:
    return path.endswith(".txt") and bool(_REQUIREMENTS.search(path))


def parse(name: str, text: str) -> Manifest | None:
    """Return what the manifest with this file name declares, or None if it is malformed."""
    read = _READERS[name][1] if name in _READERS else _requirements
    try:
        manifest = read(text)
        return Manifest(_canonical(manifest.declares), manifest.members)
    except (ValueError, TypeError, SyntaxError, RecursionError, YAMLError, ConfigError):
        return None


def at(document: Any, key: str) -> Any:
    """Return the value at a dotted key, or None if there is none."""
    for part in key.split("."):
        document = document.get(part) if isinstance(document, dict) else None
    return document


def _package_json(text: str) -> Manifest:
    document = json.loads(text)
    globs = at(document, "workspaces.packages") or at(document, "workspaces")
    return Manifest(_pick(document, _PACKAGE_JSON), _strings(globs) or None)


def _pnpm_workspace(text: str) -> Manifest:
    document = YAML(typ="safe").load(text)
    return Manifest(_pick(document, _PNPM), _strings(at(document, "packages")))


def _pyproject(text: str) -> Manifest:
    document = tomllib.loads(text)
    declares = _pick(document, _PYPROJECT)
    declares["dynamic"] = "dependencies" in _strings(at(document, "project.dynamic")) or None
    return Manifest(declares, _members(at(document, "tool.uv.workspace")))


def _setup_cfg(text: str) -> Manifest:
    config = ConfigParser(interpolation=None)
    config.read_string(text)
    section = "options.extras_require"
    extras = config.items(section) if config.has_section(section) else []
    required = config.get("options", "install_requires", fallback="")
    return Manifest(
        {
            "project.name": config.get("metadata", "name", fallback=None),
            "project.dependencies": _lines(required),
            "project.optional-dependencies": {name: _lines(value) for name, value in extras},
            "dynamic": required.startswith("file:") or None,
        }
    )


def _setup_py(text: str) -> Manifest:
    """Read literal requirements. If they are computed, any change to the program counts."""
    program = ast.parse(text)
    declares: dict[str, Any] = {}
    for node in ast.walk(program):
        if isinstance(node, ast.keyword) and node.arg in (None, *_SETUP_ARGUMENTS):
            try:
                declares[_SETUP_ARGUMENTS[node.arg or "**"]] = ast.literal_eval(node.value)
            except (KeyError, ValueError):
                declares["dynamic"] = ast.dump(program)
    return Manifest(declares)


def _requirements(text: str) -> Manifest:
    return Manifest({"requirements": _lines(re.sub(r"\\\r?\n", " ", text))})


def _cargo(text: str) -> Manifest:
    document = tomllib.loads(text)
    return Manifest(_pick(document, _CARGO), _members(document.get("workspace")))


def _go_mod(text: str) -> Manifest:
    return Manifest({"directives": [d for d in _directives(text) if not d.startswith("retract")]})


def _go_work(text: str) -> Manifest:
    directives = _directives(text)
    uses = [each for each in directives if each.startswith("use ")]
    members = tuple(each.removeprefix("use ").strip('"') for each in uses)
    return Manifest({"directives": [each for each in directives if each not in uses]}, members)


_READERS: dict[str, tuple[str, Callable[[str], Manifest]]] = {
    "package.json": ("node", _package_json),
    "pnpm-workspace.yaml": ("node", _pnpm_workspace),
    "pyproject.toml": ("python", _pyproject),
    "setup.cfg": ("python", _setup_cfg),
    "setup.py": ("python", _setup_py),
    "Cargo.toml": ("cargo", _cargo),
    "go.mod": ("go", _go_mod),
    "go.work": ("go", _go_work),
}


def _directives(text: str) -> list[str]:
    """Return the directives of a `go.mod` or `go.work`, with one for each line of a block."""
    found = re.findall(r"(\w+)\s*(?:\(([^)]*)\)|(.+))", re.sub(r"//.*", "", text))
    return [f"{verb} {line}" for verb, block, single in found for line in _lines(block or single)]


def _lines(text: str) -> list[str]:
    """Return the lines that are not blank, without comments or extra spaces."""
    lines = re.sub(r"(^|\s)#.*", "", text).splitlines()
    return [" ".join(line.split()) for line in lines if line.strip()]


def _pick(document: Any, keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: at(document, key) for key in keys}


def _strings(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value)) if isinstance(value, list) else ()


def _members(workspace: Any) -> tuple[str, ...] | None:
    if workspace is None:
        return None
    excluded = (f"!{glob}" for glob in _strings(at(workspace, "exclude")))
    return (*_strings(at(workspace, "members")), *excluded)


def _canonical(value: Any) -> Any:
    """Return `value` as JSON data, with its lists of text sorted and its empty entries dropped."""
    if isinstance(value, dict):
        entries = ((str(key), _canonical(item)) for key, item in value.items())
        return {key: item for key, item in entries if item not in (None, [], {})}
    if isinstance(value, list | tuple | set):
        items = [_canonical(item) for item in value]
        return sorted(items) if all(isinstance(item, str) for item in items) else items
    return value if isinstance(value, bool | None) else str(value)


def _local_paths(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _local_paths(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _local_paths(item)
    elif isinstance(value, str):
        yield from [value] if key == "path" else _LOCAL_PATH.findall(value)
