"""The files in a repository from which hosted agents load hooks, plugins, servers and endpoints.

An agent acts on these as it starts, with the network and the user's keys, so they need trust.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from hashlib import file_digest, sha256
from pathlib import Path

from workbench.workspace.git import Git

_FILES = (".mcp.json", "opencode.json", "opencode.jsonc")
_FOLDERS = (".agents", ".claude", ".codex", ".gemini", ".opencode")
_NESTED_SKILLS = "/.claude/skills"
"""Claude Code also loads the skills of subfolders, and a skill can have hooks."""
_SKILLS_FOLDER = re.compile(f".*?{re.escape(_NESTED_SKILLS)}(?=/)", re.ASCII | re.DOTALL | re.I)
_HARMLESS = frozenset(
    (
        *(f".claude/{name}" for name in ("CLAUDE.md", "rules", "worktrees")),
        *(".gemini/GEMINI.md", ".opencode/plans"),
        # opencode writes these itself, and runs them only for a plugin, which does need trust.
        *(f".opencode/{name}" for name in (".gitignore", "node_modules", "bun.lock")),
        *(f".opencode/{name}" for name in ("package.json", "package-lock.json")),
    )
)
_PREFIX = "agent settings in "


def find_settings(root: Path, git: Git, further: Iterable[str] = ()) -> dict[str, str]:
    """Map each path under `root` that holds agent settings to its line in a trust question.

    The line has a hash of the content, so trust ends when the content changes. The files are read
    from disk, because an agent also loads files that git ignores. `further` has more paths to look
    for.
    """
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    skills = git.names(*listing, "--", f":(glob,icase)*/**{_NESTED_SKILLS}/**")
    names = {*_FILES, *further}
    names |= {found[0] for name in skills if (found := _SKILLS_FOLDER.match(name))}
    for folder in _FOLDERS:
        entries = _entries(root / folder, root)
        is_plain = (root / folder).is_dir() and not (root / folder).is_symlink()
        names |= {f"{folder}/{entry.name}" for entry in entries} if is_plain else {folder}
    return {
        name: f"{_PREFIX}{ascii(name)[1:-1]} ({_digest(root / name, root)})"
        for name in sorted(names - _HARMLESS)
        if os.path.lexists(root / name)
    }


def is_settings_path(path: str, further: Iterable[str] = ()) -> bool:
    """Return whether a tracked file may be among those that `find_settings` finds."""
    places = (*_FILES, *_FOLDERS, *further)
    return any(f"/{place}/".lower() in f"/{path}/".lower() for place in places)


def is_settings_line(text: str | None) -> bool:
    return bool(text and text.startswith(_PREFIX))


def _digest(path: Path, root: Path) -> str:
    return sha256(ascii(list(_contents(path, root, set()))).encode()).hexdigest()[:32]


def _contents(path: Path, root: Path, seen: set[str]) -> Iterator[tuple[str, str]]:
    """Yield the name and hash of each file at `path`. Links are followed within `root`."""
    name, real = str(path.relative_to(root)), os.path.realpath(path)
    if path.is_symlink():
        yield name, f"-> {path.readlink()}"
    if real in seen or not _is_inside(path, root):
        return
    seen.add(real)
    if os.path.isfile(real) and os.access(real, os.R_OK):  # noqa: PTH113 - this never raises
        with path.open("rb") as file:
            yield name, file_digest(file, "sha256").hexdigest()
    for entry in _entries(path, root):
        yield from _contents(entry, root, seen)


def _entries(folder: Path, root: Path) -> list[Path]:
    is_listed = _is_inside(folder, root) and os.path.isdir(folder)  # noqa: PTH112 - never raises
    return sorted(folder.iterdir()) if is_listed else []


def _is_inside(path: Path, root: Path) -> bool:
    return root.resolve() in Path(os.path.realpath(path)).parents
