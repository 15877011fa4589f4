"""What a repository's own files say about how to work in it."""

from __future__ import annotations

import json
import posixpath
import re
import shutil
from collections.abc import Iterator

from workbench.events.settings import matches
from workbench.workspace.repository import Repository
from workbench.workspace.submodules import submodules

_BY_MANIFEST = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "pom.xml": "mvn --offline --quiet test",
    "gradlew": "./gradlew --offline test",
    ".rspec": "bundle exec rspec",
}
_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run"}


class RepositoryFacts:
    def __init__(self, repository: Repository, commit: str) -> None:
        self._repository, self._commit = repository, commit
        self.paths = {path for path, _ in repository.objects.walk(commit)}

    def test_command(self) -> str | None:
        manifests = (command for name, command in _BY_MANIFEST.items() if name in self.paths)
        has_target = re.search(r"^test\s*:", self._text("Makefile"), re.MULTILINE)
        fallback = "make test" if has_target else None
        return self._node() or next(manifests, None) or self._python() or fallback

    def lint_command(self) -> str | None:
        """What the repository's hooks or CI are likely to run."""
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
        """The files that git is told to merge by keeping both sides' lines."""
        return [pattern for pattern, value in self._attribute("merge") if value == "union"]

    def filters(self) -> dict[str, str]:
        """The files that git stores otherwise than they are on disk, with the filter's name."""
        return dict(self._attribute("filter"))

    def unfetched_submodules(self) -> list[str]:
        found = submodules(self._repository, self._commit)
        return [submodule.path for submodule in found if not submodule.repository]

    def _attribute(self, name: str) -> Iterator[tuple[str, str]]:
        """Each pattern, from the repository's root, that is given a value for the attribute."""
        for path in sorted(p for p in self.paths if posixpath.basename(p) == ".gitattributes"):
            for words in map(str.split, self._text(path).splitlines()):
                for key, _, value in (word.partition("=") for word in words[1:]):
                    if key == name and value and not words[0].startswith("#"):
                        below = words[0].lstrip("/") if "/" in words[0] else f"**/{words[0]}"
                        yield posixpath.join("/", posixpath.dirname(path), below), value

    def _node(self) -> str | None:
        try:
            script = json.loads(self._text("package.json"))["scripts"]["test"]
        except (ValueError, KeyError, TypeError):
            return None
        runner = next((name for lock, name in _RUNNERS.items() if lock in self.paths), "npm")
        return None if "no test specified" in str(script) else f"{runner} test"

    def _python(self) -> str | None:
        tests = [path for path in self.paths if matches(("test_*.py", "*_test.py"), path)]
        if not tests:
            return None
        root = self._repository.root
        venv = next((n for n in (".venv", "venv") if (root / n / "bin/python").exists()), None)
        python = f"{venv}/bin/python" if venv else "python3"
        if venv and (root / venv / "bin/pytest").exists():
            return f"{python} -m pytest -q"
        if shutil.which("pytest") or not all("unittest" in self._text(path) for path in tests[:20]):
            return "pytest -q"
        if all(p.startswith("tests/") for p in tests) and "tests/__init__.py" not in self.paths:
            return f"{python} -m unittest discover -s tests"
        return f"{python} -m unittest"

    def _text(self, path: str) -> str:
        content = self._repository.objects.file(self._commit, path) or b""
        return content.decode("utf-8-sig", errors="replace")
