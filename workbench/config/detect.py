"""Detecting test commands, lint commands and git attributes from a repository's files."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from workbench.config.suites import Suites
from workbench.workspace.repository import Repository
from workbench.workspace.submodules import submodules


class RepositoryFacts:
    def __init__(self, repository: Repository, commit: str) -> None:
        self._repository, self._commit = repository, commit
        self.paths = {path for path, _ in repository.objects.walk(commit)}

    def test_command(self) -> str | None:
        root, folder = self._repository.root, self._repository.folder
        start = folder.relative_to(root).as_posix() if folder.is_relative_to(root) else ""
        return Suites(root, self.paths, self._text).command(start)

    def lint_command(self) -> str | None:
        """Return the lint command that the repository's hooks or CI probably run."""
        folder = ".venv/bin/" if (self._repository.root / ".venv/bin/ruff").exists() else ""
        has_ruff = "[tool.ruff" in self._text("pyproject.toml") or "ruff.toml" in self.paths
        found = {
            "make lint": re.search(r"^lint\s*:", self._text("Makefile"), re.MULTILINE),
            "npm run lint": re.search(r'"lint"\s*:', self._text("package.json")),
            f"{folder}ruff check .": has_ruff,
            "pre-commit run --all-files": ".pre-commit-config.yaml" in self.paths,
        }
        return next((command for command, is_there in found.items() if is_there), None)

    def union_patterns(self) -> list[str]:
        """Return the patterns of the files that have `merge=union` in .gitattributes."""
        return [pattern for pattern, value in self._attribute("merge") if value == "union"]

    def filters(self) -> dict[str, str]:
        """Return the name of the git filter for each pattern that has one in .gitattributes."""
        return dict(self._attribute("filter"))

    def unfetched_submodules(self) -> list[str]:
        found = submodules(self._repository, self._commit)
        return [submodule.path for submodule in found if not submodule.repository]

    def _attribute(self, name: str) -> Iterator[tuple[str, str]]:
        """Yield each pattern that sets the attribute, relative to the root, with its value."""
        for path in sorted(p for p in self.paths if posixpath.basename(p) == ".gitattributes"):
            for words in map(str.split, self._text(path).splitlines()):
                for key, _, value in (word.partition("=") for word in words[1:]):
                    if key == name and value and not words[0].startswith("#"):
                        below = words[0].lstrip("/") if "/" in words[0] else f"**/{words[0]}"
                        yield posixpath.join("/", posixpath.dirname(path), below), value

    def _text(self, path: str) -> str:
        content = self._repository.objects.file(self._commit, path) or b""
        return content.decode("utf-8-sig", errors="replace")
