"""Installing a Python project's dependencies with uv, Poetry or pip."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from workbench.workspace.dependencies.manifests import at, is_requirements
from workbench.workspace.dependencies.projects import Project

_EXTRAS, _GROUPS = "project.optional-dependencies", "dependency-groups"
_FOR_TESTS = re.compile(r"(\b|_)(tests?|testing|dev|develop|development)(\b|_)", re.IGNORECASE)
_MAIN_REQUIREMENTS = re.compile(r"requirements(/(base|common|main|requirements))?\.txt")
_TOOL_KEY = re.compile(r"tool\.(uv|poetry)\.")
_REQUIREMENT = re.compile(r"\s*([\w.-]*)\s*(?:\[(.*?)\])?")


def virtual_env(folder: Path) -> str | None:
    """Return the name of the virtual environment in a folder of the checkout, if it has one."""
    return next((n for n in (".venv", "venv") if (folder / n / "bin/python").exists()), None)


class PythonProject:
    def __init__(self, project: Project, root: Path) -> None:
        self._project, self._root = project, root

    @property
    def tool(self) -> str:
        """The installer: `uv`, `poetry` or `pip`. The lockfile decides, or else the settings."""
        files = self._project.files
        manifest = files.get("pyproject.toml")
        if not manifest:
            return "pip"
        locked = (tool for tool in ("uv", "poetry") if f"{tool}.lock" in files)
        named = (found[1] for key in manifest.declares if (found := _TOOL_KEY.match(key)))
        return next(locked, None) or next(named, "pip" if manifest.members is None else "uv")

    def install_steps(self) -> list[str]:
        steps = {"uv": self._uv, "poetry": self._poetry, "pip": self._pip}[self.tool]()
        if steps and self._uses_undeclared_pytest():
            pytest = shlex.quote(f"{self._venv}/bin/pytest")
            steps += [] if self._define_add() in steps else [self._define_add()]
            steps.append(f"{{ [ -e {pytest} ] || add pytest; }}")
        return steps

    def _uv(self) -> list[str]:
        conflicting = [item for each in self._items("tool.uv.conflicts") for item in _list(each)]
        options = [
            f"--{kind}={name}"
            for kind, key in {"extra": _EXTRAS, "group": _GROUPS}.items()
            for name in self._wanted(self._lists(key))
            if not any(at(item, kind) == name for item in conflicting)
        ]
        sync = shlex.join(["uv", "sync", "--inexact", "--all-packages", *options])
        return ["unset UV_FROZEN UV_LOCKED", f"UV_PROJECT_ENVIRONMENT={self._quoted_venv} {sync}"]

    def _poetry(self) -> list[str]:
        extras = self._lists(_EXTRAS) | self._lists("tool.poetry.extras")
        groups = self._lists(_GROUPS) | {
            name: list(at(group, "dependencies") or ())
            for name, group in self._entries("tool.poetry.group")
            if isinstance(at(group, "dependencies"), dict)
        }
        options = [f"--extras={name}" for name in self._wanted(extras)]
        options += [f"--with={name}" for name in self._wanted(groups)]
        if self._venv == ".venv":  # Poetry prefers an active environment, then one in its own path
            choose = [
                "unset VIRTUAL_ENV CONDA_PREFIX",
                "export POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true"
                " POETRY_VIRTUALENVS_PATH=.venv",
            ]
        else:
            choose = [self._create_venv(), f'export VIRTUAL_ENV="$PWD"/{self._quoted_venv}']
        return [
            *choose,
            # Poetry 1 needs `--no-update` to keep the locked versions, and Poetry 2 refuses it.
            "{ poetry lock -n --no-update 2>/dev/null || poetry lock -n; }",
            shlex.join(["poetry", "install", "-n", "--no-root", *options]),
            "{ poetry install -n --only-root || true; }",  # an application may not be a package
        ]

    def _pip(self) -> list[str]:
        """Return the steps for pip.

        Each requirements file is installed separately, because a file with hashes cannot be
        combined with unhashed requirements.
        """
        files = {
            name: manifest.declares.get("requirements", [])
            for name, manifest in self._project.files.items()
            if is_requirements(name) and "constraints" not in name
        }
        chosen = [name for name in files if _MAIN_REQUIREMENTS.fullmatch(name)]
        chosen += [name for name in self._wanted(files) if name not in chosen]
        extras, groups = self._wanted(self._lists(_EXTRAS)), self._wanted(self._lists(_GROUPS))
        listed = [each for name in groups for each in self._lists(_GROUPS)[name]]
        if self._must_be_built():
            rest = ["-e", f".[{','.join(extras)}]" if extras else ".", *self._expand(listed)]
        else:
            required = self._items("project.dependencies")
            optional = [each for name in extras for each in self._lists(_EXTRAS)[name]]
            rest = self._expand([*required, *optional, *listed])
        runs = [["-r", name] for name in chosen] + ([rest] if rest else [])
        adds = [shlex.join(["add", *run]) for run in runs]
        return [self._create_venv(), self._define_add(), *adds] if adds else []

    def _create_venv(self) -> str:
        venv = self._quoted_venv
        create = f"python3 -m venv {venv} && echo '*' > {venv}/.gitignore"
        return f"{{ [ -x {venv}/bin/python ] || {{ {create}; }}; }}"

    def _define_add(self) -> str:
        """Define the shell function `add`, a `pip install` that also works without pip installed.

        The function prefers pip to uv, because uv does not read pip's settings.
        """
        python = f"{self._quoted_venv}/bin/python"
        return (
            f"add() {{ if {python} -c 'import pip' 2>/dev/null; "
            f'then {python} -m pip install --no-input "$@"; '
            f'elif command -v uv >/dev/null; then uv pip install --python {python} "$@"; '
            f'else {python} -m ensurepip && {python} -m pip install --no-input "$@"; fi; }}'
        )

    def _must_be_built(self) -> bool:
        """Return whether to install the project itself, as the user's environment suggests."""
        builds = self._values("build-system.requires") or self._values("build-system.build-backend")
        is_package = "setup.py" in self._project.files or builds
        is_left_out = self._installed and self._own_name and self._own_name not in self._installed
        return bool(self._values("dynamic") or (is_package and not is_left_out))

    def _uses_undeclared_pytest(self) -> bool:
        is_used = "pytest" in self._installed if self._installed else shutil.which("pytest")
        declarations = json.dumps(list(self._declarations()))
        return bool(is_used and not re.search(r'"pytest[^\w-]', declarations))

    def _wanted(self, lists: dict[str, list[Any]]) -> list[str]:
        """Return the names of the extras or groups to install.

        These are the ones for tests, and those of which the user has at least half the packages. An
        environment does not record which extras and groups it was created with.
        """

        def is_installed(requirements: list[Any]) -> bool:
            names = {_name(each) for each in requirements if str(each)[:1].isalnum()} - {
                self._own_name
            }
            return 2 * len(names & self._installed) >= len(names) > 0

        return sorted(n for n, each in lists.items() if _FOR_TESTS.search(n) or is_installed(each))

    def _expand(self, requirements: Iterable[Any]) -> list[str]:
        """Return `requirements` with references to the project's groups and extras expanded."""
        seen, found, pending = [], [], list(requirements)
        while pending:
            if (each := pending.pop(0)) in seen:
                continue
            seen.append(each)
            if not isinstance(each, str):
                pending += self._lists(_GROUPS).get(str(at(each, "include-group")), [])
            elif _name(each) == self._own_name:
                for extra in re.findall(r"[\w.-]+", _REQUIREMENT.findall(each)[0][1]):
                    pending += self._lists(_EXTRAS).get(extra, [])
            else:
                found.append(each)
        return found

    @cached_property
    def _venv(self) -> str:
        """The relative path of the nearest environment at or above the project, or else `.venv`."""
        folder = PurePosixPath(self._project.folder)
        for holder in (folder, *folder.parents):
            if name := virtual_env(self._root / holder):
                return posixpath.relpath(f"/{holder}/{name}", f"/{folder}")
        return ".venv"

    @property
    def _quoted_venv(self) -> str:
        return shlex.quote(self._venv)

    @cached_property
    def _installed(self) -> set[str]:
        """The names of the packages in the user's environment."""
        venv = Path(posixpath.normpath(self._root / self._project.folder / self._venv))
        records = venv.glob("lib/*/site-packages/*.dist-info")
        return {_name(record.name.partition("-")[0]) for record in records}

    @cached_property
    def _own_name(self) -> str | None:
        return next((_name(str(name)) for name in self._values("project.name")), None)

    def _declarations(self) -> Iterator[dict[str, Any]]:
        for files in (self._project.files, *self._project.members.values()):
            yield from (manifest.declares for manifest in files.values())

    def _values(self, key: str) -> list[Any]:
        return [declares[key] for declares in self._declarations() if key in declares]

    def _items(self, key: str) -> list[Any]:
        return [item for value in self._values(key) for item in _list(value)]

    def _entries(self, key: str) -> Iterator[tuple[str, Any]]:
        for table in self._values(key):
            yield from table.items() if isinstance(table, dict) else ()

    def _lists(self, key: str) -> dict[str, list[Any]]:
        """Return the lists of requirements in a table, such as the extras, by name."""
        lists: dict[str, list[Any]] = {}
        for name, requirements in self._entries(key):
            lists.setdefault(name, []).extend(_list(requirements))
        return lists


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _name(requirement: str) -> str:
    """Return the normalised name of the package that a requirement asks for."""
    return re.sub(r"[-_.]+", "-", _REQUIREMENT.findall(requirement)[0][0]).lower()
