"""Finding the projects in a tree. A workspace is one project, at its root."""

from __future__ import annotations

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from workbench.workspace.dependencies.manifests import (
    LOCKFILES,
    Manifest,
    ecosystem_of,
    is_requirements,
    parse,
)
from workbench.workspace.objects import FOLDER, Objects

_NON_PROJECT_FOLDER = re.compile(
    r"""(^|/) ( \.[^/]* | node_modules | _* (
          ([^/]*[-_])? (fixtures? | examples?) | samples? | vendor(ed)? | third[-_]?party
        | tests? ([-_]?data)?
    ) _* ) (/|$)""",
    re.VERBOSE | re.IGNORECASE,
)
_REQUIREMENTS_FOLDER = re.compile(r"(^|/)(requirements|tests?|docs?)$")
"""The requirements files in such a folder belong to the project above it."""

_Files = Mapping[str, Manifest]
"""The manifests and lockfiles that one folder has for one ecosystem, by their paths from it."""
_Listing = tuple[tuple[str, str], ...]
"""The paths of manifests and lockfiles, with their blob ids."""


class Project(NamedTuple):
    folder: str
    ecosystem: str
    files: _Files
    members: Mapping[str, _Files]
    """The other folders of its workspace, by their paths from the repository's root."""
    digest: str

    @property
    def key(self) -> tuple[str, str]:
        return self.folder, self.ecosystem


def find_projects(paths: Iterable[str], read: Callable[[str], Manifest]) -> list[Project]:
    """Return the projects among `paths`. `read` is called for the manifests and lockfiles."""
    found: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for path in paths:
        if ecosystem := ecosystem_of(path):
            folder = posixpath.dirname(path)
            if is_requirements(path):
                folder = _REQUIREMENTS_FOLDER.sub("", folder)
            found[ecosystem][folder][path.removeprefix(folder).lstrip("/")] = path
    projects = (
        project
        for ecosystem, folders in found.items()
        for project in _Ecosystem(ecosystem, folders, read).projects()
    )
    return sorted(projects, key=lambda project: project.key)


def is_within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


class ProjectIndex:
    """Finds the projects in a repository's trees, and caches what it reads by object id."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._listing = lru_cache(maxsize=2**17)(self._list)
        self._manifest = lru_cache(maxsize=2**13)(self._read)
        self._projects = lru_cache(maxsize=32)(self._find)

    def projects(self, tree: str) -> list[Project]:
        return self._projects(self._listing(tree, ""))

    def _list(self, tree: str, prefix: str) -> _Listing:
        found: list[tuple[str, str]] = []
        for name, entry in self._objects.folder(tree).items():
            if entry.mode == FOLDER and name != "node_modules":
                found += self._listing(entry.id, f"{prefix}{name}/")
            elif entry.is_file and ecosystem_of(prefix + name):
                found.append((prefix + name, entry.id))
        return tuple(found)

    def _find(self, listing: _Listing) -> list[Project]:
        ids = dict(listing)
        return find_projects(ids, lambda path: self._manifest(posixpath.basename(path), ids[path]))

    def _read(self, name: str, id: str) -> Manifest:
        whole = Manifest({"blob": id})
        if name in LOCKFILES:
            return whole
        return parse(name, self._objects.read(id).decode("utf-8-sig", errors="replace")) or whole


@dataclass(frozen=True)
class _Ecosystem:
    name: str
    folders: Mapping[str, Mapping[str, str]]
    """For each folder, a map from its files' relative paths to their paths from the root."""
    read: Callable[[str], Manifest]

    def projects(self) -> Iterator[Project]:
        taken: set[str] = set()
        for folder in sorted(self.folders):  # a workspace comes before the folders inside it
            is_only_locks = self.folders[folder].keys() <= LOCKFILES.keys()
            if folder in taken or is_only_locks or _NON_PROJECT_FOLDER.search(folder):
                continue
            members = {member: self._files(member) for member in self._members(folder)}
            taken.update(members)
            digest = self._digest(self._with_local_dependencies([folder, *members]))
            yield Project(folder, self.name, self._files(folder), members, digest)

    def _files(self, folder: str) -> _Files:
        return {name: self.read(path) for name, path in self.folders[folder].items()}

    def _members(self, root: str) -> list[str]:
        lists = [each.members for each in self._files(root).values() if each.members is not None]
        if not lists:
            return []
        globs = [glob for each in lists for glob in each]

        def matching(patterns: Iterable[str]) -> set[str]:
            parts = [_joined(root, pattern).split("/") for pattern in patterns]
            return {
                f for f in self.folders if any(_matches_glob(f.split("/"), each) for each in parts)
            }

        members = matching(glob for glob in globs if not glob.startswith("!"))
        if self.name == "cargo":  # a path dependency is a member without being listed
            local = self._with_local_dependencies([root, *members])
            members |= {folder for folder in local if is_within(folder, root)}
        return sorted(members - matching(g[1:] for g in globs if g.startswith("!")) - {root})

    def _with_local_dependencies(self, folders: Sequence[str]) -> set[str]:
        """Return `folders` and those that they depend on by path, directly or not."""
        found, pending = set(folders), list(folders)
        while pending:
            folder = pending.pop()
            paths = (path for each in self._files(folder).values() for path in each.local_paths())
            new = {_joined(folder, path) for path in paths} & self.folders.keys() - found
            found |= new
            pending += new
        return found

    def _digest(self, folders: Iterable[str]) -> str:
        declares = {
            folder: {name: m.declares for name, m in self._files(folder).items() if m.declares}
            for folder in folders
        }
        text = json.dumps(declares, sort_keys=True)
        if self.name == "python":  # spaces are not significant in a requirement
            text = text.replace(" ", "")
        return sha256(text.encode()).hexdigest()


def _joined(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def _matches_glob(path: Sequence[str], glob: Sequence[str]) -> bool:
    """Return whether the parts of a path match those of a glob, where `**` is any number."""
    if not glob:
        return not path
    if glob[0] == "**":
        return any(_matches_glob(path[skipped:], glob[1:]) for skipped in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], glob[0]) and _matches_glob(path[1:], glob[1:])
