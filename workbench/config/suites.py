"""Detecting the command that runs all of a repository's tests."""

from __future__ import annotations

import json
import re
import shlex
import shutil
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from pathspec import GitIgnoreSpec
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from workbench.events.settings import matches

_BY_MANIFEST = {
    "pom.xml": "mvn --offline --quiet test",
    "gradlew": "./gradlew --offline test",
    ".rspec": "bundle exec rspec",
}
_MANAGERS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun run",
}
_IN_EVERY_PACKAGE = {
    "npm": "npm test --workspaces --if-present",
    "pnpm": "pnpm --recursive --no-bail test",
}
_RUNS_PACKAGES = re.compile(
    r"\b(turbo|lerna|nx|wsrun|workspaces?)\b|\b(p?npm|bun)\b.* (-r|--recursive|--?ws|--filter)\b"
)
_PLACEHOLDER = "no test specified"
_ROOT = PurePosixPath()


@dataclass(frozen=True)
class Suites:
    root: Path
    paths: Set[str]
    text: Callable[[str], str]
    """Returns a tracked file's text, which is empty if there is no such file."""

    def command(self) -> str | None:
        manifests = (command for name, command in _BY_MANIFEST.items() if name in self.paths)
        has_target = re.search(r"^test\s*:", self.text("Makefile"), re.MULTILINE)
        fallback = "make test" if has_target else None
        found = self._node() or self._cargo() or self._go() or next(manifests, None)
        return found or self._python() or fallback

    def _cargo(self) -> str | None:
        return "cargo test --workspace --no-fail-fast" if "Cargo.toml" in self.paths else None

    def _go(self) -> str | None:
        """`./...` stops at the edge of a module, so each module of a workspace is named."""
        work = re.sub(r"//.*", "", self.text("go.work"))
        uses = re.findall(r"^\s*use\s*(?:\(([^)]*)\)|(.+))", work, re.MULTILINE)
        names = re.findall(r'"([^"]+)"|(\S+)', " ".join(block or line for block, line in uses))
        folders = (PurePosixPath(quoted or bare) for quoted, bare in names)
        modules = [folder for folder in folders if str(folder / "go.mod") in self.paths]
        if modules:
            return shlex.join(["go", "test", *(f"./{module / '...'}" for module in modules)])
        return "go test ./..." if "go.mod" in self.paths else None

    def _node(self) -> str | None:
        manager = next((name for file, name in _MANAGERS.items() if file in self.paths), "npm")
        scripts = {folder: self._test_script(folder) for folder in (_ROOT, *self._packages())}
        tested = [folder for folder, text in scripts.items() if text and _PLACEHOLDER not in text]
        if not tested:
            return None
        if tested == [_ROOT] or _RUNS_PACKAGES.search(scripts[_ROOT]):
            return f"{manager} test"
        has_placeholder = any(
            _PLACEHOLDER in scripts[folder] for folder in scripts.keys() - {_ROOT}
        )
        if manager in _IN_EVERY_PACKAGE and not has_placeholder:
            own = [f"{manager} test"] if _ROOT in tested else []
            return _all_of([*own, _IN_EVERY_PACKAGE[manager]])
        return _all_of([f"(cd {shlex.quote(f'./{each}')} && {manager} test)" for each in tested])

    def _packages(self) -> list[PurePosixPath]:
        """Return the folders of the packages in an npm, pnpm, Yarn or Bun workspace."""
        try:
            declared = YAML(typ="safe").load(self.text("pnpm-workspace.yaml"))
        except YAMLError:
            declared = None
        declared = declared or self._manifest(_ROOT).get("workspaces")
        globs = declared.get("packages") if isinstance(declared, dict) else declared
        patterns = [
            "!" * glob.startswith("!") + str("/" / PurePosixPath(glob.lstrip("!"), "package.json"))
            for glob in (map(str, globs) if isinstance(globs, list) else ())
        ]
        try:
            members = GitIgnoreSpec.from_lines([*patterns, "!**/node_modules/**"])
        except ValueError:
            return []
        manifests = (path for path in self.paths if path.endswith("/package.json"))
        return sorted(PurePosixPath(path).parent for path in members.match_files(manifests))

    def _test_script(self, folder: PurePosixPath) -> str:
        scripts = self._manifest(folder).get("scripts")
        return str(scripts.get("test") or "") if isinstance(scripts, dict) else ""

    def _manifest(self, folder: PurePosixPath) -> dict[str, Any]:
        try:
            manifest = json.loads(self.text(str(folder / "package.json")))
        except ValueError:
            return {}
        return manifest if isinstance(manifest, dict) else {}

    def _python(self) -> str | None:
        tests = sorted(path for path in self.paths if matches(("test_*.py", "*_test.py"), path))
        if not tests:
            return None
        venv = next((n for n in (".venv", "venv") if (self.root / n / "bin/python").exists()), None)
        python = f"{venv}/bin/python" if venv else "python3"
        if venv and (self.root / venv / "bin/pytest").exists():
            return f"{python} -m pytest -q"
        if shutil.which("pytest") or not all("unittest" in self.text(path) for path in tests[:20]):
            return "pytest -q"
        searches = sorted({self._discovery(PurePosixPath(path)) for path in tests})
        return _all_of([f"{python} -m unittest {options}".strip() for options in searches])

    def _discovery(self, test: PurePosixPath) -> str:
        """Return the options with which unittest finds `test`. It only descends into packages."""
        start = test.parent
        while start != _ROOT and str(start / "__init__.py") in self.paths:
            start = start.parent
        options = [] if start == _ROOT else ["-s", str(start)]
        options += [] if test.name.startswith("test") else ["-p", "*_test.py"]
        return shlex.join(["discover", *options]) if options else ""


def _all_of(commands: Sequence[str]) -> str:
    """Return a command that runs each of `commands`, and fails at the end if any has failed."""
    if len(commands) == 1:
        return commands[0]
    return f"status=0; {''.join(f'{each} || status=1; ' for each in commands)}exit $status"
