"""Detecting the command that runs a repository's tests, or those of one project in it."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any

from pathspec import GitIgnoreSpec
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from workbench.events.settings import matches
from workbench.workspace.dependencies.manifests import LOCKFILES, Manifest, parse
from workbench.workspace.dependencies.projects import Project, find_projects, is_within
from workbench.workspace.dependencies.python import PythonProject, virtual_env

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
_SINGLE_FILE = "tests.py"

_Key = tuple[str, str]
"""A folder and an ecosystem."""


@dataclass(frozen=True)
class Suites:
    root: Path
    paths: Set[str]
    text: Callable[[str], str]
    """Returns a tracked file's text, which is empty if there is no such file."""

    def command(self, start: str = "") -> str | None:
        """Return the command for a user who is in the folder `start`. It is run at the root."""
        around = (folder for folder, _ in self._owners if folder and is_within(start, folder))
        for folder in sorted(set(around), key=len, reverse=True):
            if found := self._combined_command(
                owner for key, owner in self._owners.items() if key[0] == folder
            ):
                return found
        inner = {owner for owner in self._owners.values() if owner[0]}
        return self._root_command(inner) or self._combined_command(inner) or self._python()

    def _root_command(self, inner: Set[_Key]) -> str | None:
        """Return the command for the root's own suite, if it has one beside those of `inner`."""
        manifests = (command for name, command in _BY_MANIFEST.items() if name in self.paths)
        if found := self._node() or self._cargo() or self._go() or next(manifests, None):
            return found
        separate = [folder for folder, ecosystem in inner if ecosystem == "python"]
        if any(not any(is_within(test, each) for each in separate) for test in self._python_tests):
            return self._python()
        has_target = re.search(r"^test\s*:", self.text("Makefile"), re.MULTILINE)
        return "make test" if has_target else None

    def _combined_command(self, projects: Iterable[_Key]) -> str | None:
        """Return a command that runs the suite of each of these projects that has one."""
        commands = [command for owner in sorted(projects) if (command := self._in_folder(*owner))]
        if len(commands) > 1:
            return _all_of([f"({command})" for command in commands])
        return commands[0] if commands else None

    def _in_folder(self, folder: str, ecosystem: str) -> str | None:
        prefix = f"{folder}/" if folder else ""
        paths = {path.removeprefix(prefix) for path in self.paths if path.startswith(prefix)}
        inner = Suites(self.root / folder, paths, lambda path: self.text(prefix + path))
        detectors = {"node": inner._node, "cargo": inner._cargo, "go": inner._go}
        command = detectors.get(ecosystem, inner._python)()
        if not (command and folder):
            return command
        steps = [shlex.join(["cd", folder if folder[0].isalnum() else f"./{folder}"])]
        if ecosystem == "python" and not inner._has_python_environment():
            steps.append('PATH="$PWD/.venv/bin:$PATH"')  # where `setup` would make one
        return " && ".join([*steps, f"({command})" if ";" in command else command])

    @cached_property
    def _projects(self) -> dict[_Key, Project]:
        def read(path: str) -> Manifest:
            name = posixpath.basename(path)
            return (None if name in LOCKFILES else parse(name, self.text(path))) or Manifest()

        return {project.key: project for project in find_projects(self.paths, read)}

    @cached_property
    def _owners(self) -> dict[_Key, _Key]:
        """The project whose suite covers each project and each member of a workspace."""
        return {
            (folder, project.ecosystem): (self._test_folder(project), project.ecosystem)
            for project in self._projects.values()
            for folder in (project.folder, *project.members)
        }

    def _test_folder(self, project: Project) -> str:
        """Return the folder from which a project is tested.

        A Python project with no environment is tested with the project around it, since pytest
        descends into folders. If it is the repository's only project, it is tested from the root.
        """
        if project.ecosystem != "python":
            return project.folder
        parents = [str(parent) for parent in PurePosixPath(project.folder).parents]
        folders = [project.folder, *("" if parent == "." else parent for parent in parents)]
        with_venv = (folder for folder in folders if virtual_env(self.root / folder))
        with_poetry = (folder for folder in folders if self._uses_poetry(folder))
        outermost = (folder for folder in folders[::-1] if (folder, "python") in self._projects)
        return next(chain(with_venv, with_poetry, outermost if len(self._projects) > 1 else [""]))

    def _uses_poetry(self, folder: str = "") -> bool:
        project = self._projects.get((folder, "python"))
        is_poetry = project and PythonProject(project, self.root).tool == "poetry"
        return bool(is_poetry and shutil.which("poetry"))

    def _has_python_environment(self) -> bool:
        return bool(virtual_env(self.root)) or self._uses_poetry()

    def _cargo(self) -> str | None:
        return "cargo test --workspace --no-fail-fast" if "Cargo.toml" in self.paths else None

    def _go(self) -> str | None:
        """Return a `go test` command that names each module, since `./...` stays in one module."""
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

    @cached_property
    def _python_tests(self) -> list[str]:
        usual = [path for path in self.paths if matches(("test_*.py", "*_test.py"), path)]
        has_tests = re.search(r"^\s*(async )?def test", self.text(_SINGLE_FILE), re.MULTILINE)
        return sorted([*usual, _SINGLE_FILE] if has_tests else usual)

    def _python(self) -> str | None:
        if not (tests := self._python_tests):
            return None
        python, pytest, has_pytest = "python3", self._pytest(), bool(shutil.which("pytest"))
        if venv := virtual_env(self.root):
            python = f"{venv}/bin/python"
            if (self.root / venv / "bin/pytest").exists():
                return f"{python} -m {pytest}"
        elif self._uses_poetry():
            python, pytest = "poetry run python", f"poetry run {pytest}"
            has_pytest = "pytest" in self.text("pyproject.toml")
        if has_pytest or not all("unittest" in self.text(path) for path in tests[:20]):
            return pytest
        searches = sorted({self._discovery(PurePosixPath(path)) for path in tests})
        return _all_of([f"{python} -m unittest {options}".strip() for options in searches])

    def _pytest(self) -> str:
        """Return the pytest command, with `tests.py` added unless `python_files` is configured."""
        settings = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
        has_chosen = any("python_files" in self.text(name) for name in settings)
        if _SINGLE_FILE in self._python_tests and not has_chosen:
            return f"pytest -q -o 'python_files={_SINGLE_FILE} test_*.py *_test.py'"
        return "pytest -q"

    def _discovery(self, test: PurePosixPath) -> str:
        """Return the options that let unittest find `test`. It descends only into packages."""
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
