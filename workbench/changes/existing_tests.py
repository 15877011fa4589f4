"""Separating a change's tests from its code, to run old tests on new code and the reverse."""

from __future__ import annotations

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from workbench.changes.added_tests import only_adds_tests, patches_on_import
from workbench.changes.merging import Fallback, merge_trees
from workbench.events.evidence import OldTests
from workbench.events.plans import Task
from workbench.events.settings import Settings, matches
from workbench.regions.parse.reader import outline
from workbench.workspace.objects import Difference, Entry, Objects

RUNNER_FILES = (
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "setup.cfg"),
    *("noxfile.py", "sitecustomize.py", "usercustomize.py"),
    *("/pytest.py", "/pytest/", "/unittest.py", "/unittest/"),  # `python -m` would run these
    *("jest.config.*", "jest.setup.*", "setupTests.*", "__mocks__/", ".mocharc*", ".npmrc"),
    *("vitest.config.*", "vitest.setup.*", "vitest.workspace.*", "vite.config.*"),
    *(".rspec", "phpunit.xml*", "/.cargo/config*", "nextest.toml"),
)
"""The files that configure a test runner, and nothing else of the project."""

_RECIPES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile"),
    "rake": ("Rakefile",),
}
_SCRIPT = re.compile(
    r"(?:\b(?:sh|bash|python[\d.]*|node|ruby|perl)['\"]?\s+(?:-\S+\s+)*|(?<![\w./])\./)([\w./-]+)"
    r"|([\w./-]+\.sh)\b"
)
_PACKAGE_KEYS = ("jest", "vitest", "mocha", "ava")
_RUST_TEST = re.compile(rb"^#\[(cfg\(test\)|(\w+::)*test\b)", re.MULTILINE)


def old_tests_for(
    objects: Objects, settings: Settings, task: Task, head: str, tree: str
) -> OldTests | None:
    """Return `tree`, which is `task` merged onto `head`, with the tests that it has changed undone.

    Return None if it has changed none. The tests that a revert, a sync or a merge brings are the
    user's choice, so only what an agent did to them during a repair counts.
    """
    contested: set[str] = set()
    if chore := task.chore:
        given = merge_trees(objects, settings, chore.base, head, chore.tree, Fallback.LINES)
        head, contested = given.tree, {conflict.path for conflict in given.conflicts}
    scripts = _scripts(objects, head, settings.test or "")
    restored: dict[str, Entry | None] = {}
    changed = []
    for change in objects.differences(head, tree):
        if change.path in contested:
            continue
        if change.path in scripts or matches(RUNNER_FILES, change.path):
            restored[change.path] = change.before
            changed.append(change.path)
        elif settings.is_test_file(change.path):
            restored[change.path] = change.before
            changed += [change.path] if _affects_old_tests(objects, change) else []
        elif entry := _with_old_test_part(objects, change):
            restored[change.path] = entry
            changed.append(change.path)
    if not (changed and settings.test):
        return None
    return OldTests(tree=objects.with_entries(tree, restored), paths=tuple(changed))


def with_new_tests(objects: Objects, settings: Settings, base: str, tree: str) -> str:
    """Return the tree of the commit `base` with the test files of `tree`."""
    changes = objects.differences(base, tree)
    tests = {path: new for path, _, new in changes if settings.is_test_file(path)}
    return objects.with_entries(objects.commit(base).tree, tests)


def _affects_old_tests(objects: Objects, change: Difference) -> bool:
    path, old, new = change
    if not (new and new.is_file) or (old and old.mode != new.mode):
        return True
    after = objects.read(new.id)
    if old or posixpath.basename(path) in ("conftest.py", "__init__.py"):
        return not only_adds_tests(path, objects.read(old.id) if old else b"", after)
    return patches_on_import(after)


def _scripts(objects: Objects, head: str, command: str) -> set[str]:
    """Return the files through which the test command starts its runner."""
    found = set(_named_in(command))
    texts = [objects.file(head, path) or b"" for path in found if not path.endswith((".py", ".js"))]
    inner = [text.decode(errors="replace") for text in texts]
    inner += map(str, _test_scripts(_parsed(objects.file(head, "package.json"))).values())
    # A script may run the program under test too, and that must stay as the task has it.
    launchers = (path for text in inner for path in _named_in(text))
    return found | {path for path in launchers if re.search("test|check|[Mm]akefile", path)}


def _named_in(command: str) -> Iterator[str]:
    """Yield the scripts and recipe files, such as a Makefile, that `command` may run."""
    for program, files in _RECIPES.items():
        if re.search(rf"\b{program}\b", command):
            yield from files
    for found in _SCRIPT.finditer(command):
        yield posixpath.normpath(found[1] or found[2])


def _with_old_test_part(objects: Objects, change: Difference) -> Entry | None:
    """Return a file that mixes tests with other content, with its test part restored.

    Return None if the test part has not changed, or if the file is of any other kind.
    """
    path, old, new = change
    name = posixpath.basename(path)
    is_mixed = name in ("package.json", "pyproject.toml") or name.endswith(".rs")
    if not (is_mixed and new and new.is_file) or (old and not old.is_file):
        return None
    before, after = objects.read(old.id) if old else b"", objects.read(new.id)
    if name == "pyproject.toml":
        content = before if _runner_tables(before) != _runner_tables(after) else None
    elif name == "package.json":
        content = _with_old_scripts(before, after) if old else None
    else:
        content = _with_old_rust_tests(path, before, after)
    return None if content is None else Entry(new.mode, objects.write(content))


def _runner_tables(pyproject: bytes) -> list[object]:
    try:
        tools = tomllib.loads(pyproject.decode(errors="replace")).get("tool", {})
        return [tools.get("pytest"), tools.get("tox")]
    except (ValueError, AttributeError, RecursionError):
        return [pyproject]


def _with_old_scripts(before: bytes, after: bytes) -> bytes | None:
    """Restore a package's test settings, and keep the dependencies that its new code may need."""
    old, new = _parsed(before), _parsed(after)
    scripts = new.get("scripts")
    restored = {key: value for key, value in new.items() if key not in _PACKAGE_KEYS}
    restored |= {key: old[key] for key in _PACKAGE_KEYS if key in old}
    if _test_scripts(old) != _test_scripts(new):
        others = scripts if isinstance(scripts, dict) else {}
        kept = {name: text for name, text in others.items() if name not in _test_scripts(new)}
        restored["scripts"] = kept | _test_scripts(old)
    return None if restored == new else json.dumps(restored, indent=2).encode()


def _parsed(package: bytes | None) -> dict[str, Any]:
    try:
        content = json.loads(package or b"")
    except (ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _test_scripts(package: dict[str, Any]) -> dict[str, object]:
    scripts = package.get("scripts")
    named = scripts.items() if isinstance(scripts, dict) else ()
    return {name: text for name, text in named if "test" in name}


def _with_old_rust_tests(path: str, before: bytes, after: bytes) -> bytes | None:
    (_, old_tests), (code, new_tests) = _split_rust(path, before), _split_rust(path, after)
    if not old_tests or only_adds_tests(path, old_tests, new_tests):
        return None
    return code + b"\n" + old_tests


def _split_rust(path: str, source: bytes) -> tuple[bytes, bytes]:
    """Return a Rust file's code, and the tests that are in the same file."""
    if not (parsed := outline(path, source)):
        return source, b""
    code, tests = list(parsed.lines), []
    for region in parsed.root.members:
        if _RUST_TEST.search(text := parsed.text(region)):
            tests.append(text)
            code[region.start : region.end] = [b""] * (region.end - region.start)
    return b"".join(code), b"\n".join(tests)
