"""Choosing the files that a tool's `path` names. A glob means the same here as in a claim."""

from __future__ import annotations

import os
import re
from pathlib import Path

from workbench.agents.tools.base import ToolError
from workbench.agents.tools.output import file_name
from workbench.agents.tools.paths import refuse_credentials, relative, resolved
from workbench.events import globs
from workbench.events.resources import Resource, ResourceKind
from workbench.text import counted, listed
from workbench.workspace.credentials import credential_paths
from workbench.workspace.environments import borrowed
from workbench.workspace.objects import LINK, SUBMODULE
from workbench.workspace.worktree import Worktree

MAX_UNTRACKED_FILES = 50_000
"""The most files that are taken from one ignored folder or submodule."""
_CACHE_FOLDER = re.compile(r"(^|/)(__pycache__|\.\w+_cache|\.hypothesis)$")


class Selection:
    """The files that a path or a glob names, by their paths from the repository's root."""

    def __init__(self, worktree: Worktree, path: str | None = None) -> None:
        """Select the files, or raise `ToolError` with the reason why `path` names none."""
        self.worktree = worktree
        self.files: dict[str, Path] = {}
        """Each file, with the root that it is under: the worktree's, or the checkout's."""
        self.notes: list[str] = []
        """What the model must be told about files that are not included."""
        self._links: dict[str, Path] = {}
        self._listings: dict[str, tuple[Path, list[str]]] = {}
        self._resources = _resources(worktree, path or ".")
        problems: dict[str, None] = {}
        for resource in self._resources:
            try:
                self._add(resource)
            except ToolError as problem:
                problems[str(problem)] = None
        self._suggest_wider_globs()
        if path and not self.files:
            reasons = list(problems)[:4] or [f"No file matches {path}."]
            raise ToolError(" ".join([*reasons, *(self.notes or self.skipped())]))
        self.notes += list(problems)[:4]

    def skipped(self) -> list[str]:
        """Return notes on the ignored paths and the links that could hold more of the files."""
        worktree, notes = self.worktree, []
        untracked = {*worktree.repository.environments, *worktree.untracked()}
        ignored = [p for p in sorted(untracked) if not _CACHE_FOLDER.search(p) and self._reaches(p)]
        links = [
            name
            for name, root in sorted(self._links.items())
            if name in self.files or (self._reaches(name) and os.access(f"{root}/{name}/", os.F_OK))
        ]
        for what, paths in (("Ignored paths", ignored), ("Links", links)):
            if paths:
                names = listed(map(file_name, paths), 3)
                notes.append(f"{what} are left out unless `path` starts with one: {names}.")
        return notes

    def _reaches(self, path: str) -> bool:
        """Return whether the selection starts above the folder `path`, and could extend into it."""
        folder = Resource(path, kind=ResourceKind.DIRECTORY)
        return any(len(r.key) < len(folder.key) and r.overlaps(folder) for r in self._resources)

    def _add(self, resource: Resource) -> None:
        if (start := "/".join(resource.key)) not in self._listings:
            self._listings[start] = self._list(start)
        root, names = self._listings[start]
        if resource.kind is ResourceKind.GLOB:
            names = [name for name in names if globs.matches(resource.path, name)]
        self.files |= dict.fromkeys(names, root)

    def _suggest_wider_globs(self) -> None:
        """Add a note for each glob that misses files only because `*` stays within a folder."""
        for resource in self._resources:
            if resource.kind is not ResourceKind.GLOB:
                continue
            _, names = self._listings.get("/".join(resource.key), (None, []))
            others = [name for name in names if name not in self.files]
            *folders, last = resource.path.split("/")
            wider = [] if "**" in (*folders, last) else ["/".join([*folders, "**", last])]
            for glob in wider if self.files else [*wider, f"{resource.path}/**"]:
                if more := sum(globs.matches(glob, name) for name in others):
                    count = counted(more, "more file" if self.files else "file")
                    self.notes.append(f"`*` stays within one folder: {glob} selects {count}.")
                    break

    def _list(self, start: str) -> tuple[Path, list[str]]:
        """Return the root that the file or folder `start` is under, and the files in `start`."""
        worktree, checkout = self.worktree, self.worktree.repository.root
        if environment := _environment_holding(worktree, start):
            target = _installed_path(checkout, environment, start)
            return checkout, self._walk(checkout, start, target)
        target = resolved(worktree, start or ".")
        if start and not (worktree.files / start).exists():
            raise ToolError(_why_missing(worktree, start))
        if target == start and (tracked := self._tracked(start)) is not None:
            return worktree.files, tracked
        return worktree.files, self._walk(worktree.files, start, target)

    def _tracked(self, start: str) -> list[str] | None:
        """Return the tracked files in `start` and in its submodules, or None if git has none."""
        pathspec = [f":(literal){start}"] if start else []
        if not (rows := self.worktree.git.names("ls-files", "-z", "--stage", "--", *pathspec)):
            return None
        names = []
        for row in rows:
            name = row.partition("\t")[2]
            if not row.startswith(SUBMODULE):
                names.append(name)
            elif inside := self._walk(self.worktree.files, name, name):
                names += inside
            else:
                self.notes.append(f"The submodule {name} is not checked out.")
            if row.startswith(LINK):
                self._links[name] = self.worktree.files
        return names

    def _walk(self, root: Path, start: str, target: str) -> list[str]:
        """Return the files that are on disk in `start`, up to a limit, without credentials.

        `target` is `start` with its links followed.
        """
        top = Path(os.path.realpath(root / target))
        if not top.is_dir():
            return [target] if top.is_file() else []
        hidden, names = set(map(str, credential_paths())), []
        pending = [(str(top), start)]
        while pending:
            folder, prefix = pending.pop()
            try:
                entries = _entries(folder)
            except OSError:
                self.notes.append(f"{prefix} cannot be read.")
                continue
            for entry in entries:
                name = f"{prefix}/{entry.name}".removeprefix("/")
                if entry.path in hidden:
                    self.notes.append(f"{name} holds the user's credentials, and is left out.")
                elif entry.is_symlink():
                    names.append(name)
                    self._links[name] = root
                elif entry.is_dir():
                    pending.append((entry.path, name))
                elif entry.is_file():
                    names.append(name)
            if len(names) > MAX_UNTRACKED_FILES:
                del names[MAX_UNTRACKED_FILES:]
                self.notes.append(
                    f"Only {len(names):,} of the files in {start} are included. "
                    "Start `path` with a folder inside it."
                )
                break
        return sorted(names)


def _resources(worktree: Worktree, path: str) -> list[Resource]:
    """Parse `path` as a plan's claim is parsed. A path that exists is taken literally."""
    name = relative(worktree, path)
    if any(os.path.lexists(root / name) for root in (worktree.files, worktree.repository.root)):
        return [Resource(name, kind=ResourceKind.DIRECTORY)]
    text = f"./{name}/" if path.endswith("/") else f"./{name}"
    try:
        resources = [Resource.parse(each) for each in globs.expand_braces(text)]
    except ValueError as error:
        raise ToolError(f"{error}.") from error
    if symbols := [resource for resource in resources if resource.symbol]:
        raise ToolError(f"`path` cannot be a symbol here. Give its file, {symbols[0].path}.")
    return resources


def _environment_holding(worktree: Worktree, name: str) -> str | None:
    """Return the checkout's environment that `name` is in, unless the worktree has its own."""
    for environment in worktree.repository.environments:
        if f"{name}/".startswith(f"{environment}/"):
            is_linked = (worktree.files / environment).is_symlink()
            return environment if is_linked or environment in borrowed(worktree) else None
    return None


def _installed_path(checkout: Path, environment: str, name: str) -> str:
    """Return `name` with its links followed. It must be in `environment`, and not a credential."""
    folder, target = (Path(os.path.realpath(checkout / path)) for path in (environment, name))
    refuse_credentials(name, target)
    if not target.is_relative_to(folder):
        if target.is_relative_to(checkout):
            raise ToolError(f"{name} is a link to {target.relative_to(checkout)}. Give that path.")
        raise ToolError(f"{name} is a link that leads outside the repository.")
    if not target.exists():
        raise ToolError(f"{name} does not exist.")
    return str(environment / target.relative_to(folder))


def _why_missing(worktree: Worktree, name: str) -> str:
    if os.path.lexists(worktree.repository.root / name) and any(
        f"{name}/".startswith(f"{ignored}/") for ignored in worktree.repository.ignored
    ):
        return f"{name} is ignored by git, so it is only in the user's checkout and cannot be read."
    if "[" in name:
        return f"{name} does not exist. Brackets are ordinary characters: use `?` or `{{a,b}}`."
    return f"{name} does not exist. list_files with `**/{Path(name).name}` looks in every folder."


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted((e for e in entries if e.name != ".git"), key=lambda entry: entry.name)
