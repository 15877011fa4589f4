"""Reading customization files. A repository needs trust to refer to a file outside itself."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from workbench.text import printable
from workbench.workspace.file_text import FileText
from workbench.workspace.files import children
from workbench.workspace.repository import Repository
from workbench.workspace.secrets import Secrets

MAX_CHARACTERS = 100_000


@dataclass(frozen=True)
class Document:
    path: Path
    """The file's path, with symlinks resolved."""
    source: str
    """The path that is shown to the user."""
    text: str
    """The content, with LF line endings. Secrets are masked unless `is_masked` was false."""
    is_personal: bool
    """Whether the file is from the user's personal folders, and so needs no trust."""


@dataclass
class Reader:
    """Reads files from the checkout and the home folder, and collects notices for the user."""

    repository: Repository
    secrets: Secrets
    is_trusted: Callable[[str], bool]
    notices: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    """The requests that were refused for lack of trust. Each is a line that starts with a verb."""

    def allows(self, request: str) -> bool:
        """Return whether the user trusts `request`. If not, add it to `withheld`."""
        request = self.secrets.mask(printable(request).replace("\n", "\\n"))
        if not (is_trusted := self.is_trusted(request)) and request not in self.withheld:
            self.withheld.append(request)
        return is_trusted

    def note(self, source: str, line: int, problem: str) -> None:
        self.notices.append(f"{source}:{line}: {problem}")

    def source_of(self, file: Path) -> str:
        if file.is_relative_to(root := self.repository.root):
            return printable(file.relative_to(root).as_posix())
        is_at_home = file.is_relative_to(home := Path.home())
        return printable(f"~/{file.relative_to(home)}" if is_at_home else str(file))

    def read(
        self,
        file: Path,
        *,
        is_personal: bool = False,
        importer: Document | None = None,
        is_masked: bool = True,
    ) -> Document | None:
        """Read a text file. Return None if it is missing, unreadable or not allowed."""
        source, real = self.source_of(file), Path(os.path.realpath(file))
        if not is_file(real):
            if os.path.islink(file):  # noqa: PTH114
                self.note(source, 1, "This link does not point to a file, so it is skipped.")
            return None
        if not is_personal and (importer or real != file) and self._is_private(real):
            how = f"{importer.source} imports" if importer else f"{source} links to"
            if not self.allows(f"read {self.source_of(real)}, which {how}"):
                return None
        text = self._text(real, source, is_masked=is_masked)
        return None if text is None else Document(real, source, text, is_personal)

    def _is_private(self, file: Path) -> bool:
        """Return whether a file is outside the checkout, or is untracked and may hold a secret."""
        repository = self.repository
        if not file.is_relative_to(repository.root) or file.is_relative_to(repository.common):
            return True
        if file.suffix.lower() == ".md":
            return False
        return not repository.git.ask("ls-files", "--", f":(literal){file}")

    def _text(self, file: Path, source: str, *, is_masked: bool) -> str | None:
        try:
            with file.open("rb") as stream:
                decoded = FileText.decode(stream.read(8 * MAX_CHARACTERS))
        except OSError as error:
            self.note(source, 1, f"This file cannot be read, so it is skipped: {error.strerror}.")
            return None
        if not decoded:
            self.note(source, 1, "This file is not text, so it is skipped.")
            return None
        text = printable(decoded.content)
        text = self.secrets.mask(text) if is_masked else text
        if len(text) > MAX_CHARACTERS:
            text = text[:MAX_CHARACTERS].rpartition("\n")[0] or text[:MAX_CHARACTERS]
            problem = (
                f"Only {MAX_CHARACTERS:,} characters are read, so the text after this line is "
                "skipped. Split the file."
            )
            self.note(source, text.count("\n") + 1, problem)
        return text.rstrip()


def is_file(path: Path) -> bool:
    """Return whether `path` is a file. Unlike `Path.is_file`, never raise a permission error."""
    return os.path.isfile(path)  # noqa: PTH113


def named(folder: Path, name: str) -> list[Path]:
    """Return the entries of a folder that have this name, in any letter case."""
    return [entry for entry in children(folder) if entry.name.casefold() == name.casefold()]


def markdown_files(folder: Path, depth: int = 4) -> list[Path]:
    """Return the Markdown files in a folder, and then those in the folders below it."""
    entries = [entry for entry in children(folder) if not entry.name.startswith(".")]
    files = [entry for entry in entries if entry.suffix.lower() == ".md"]
    # Symlinks to folders can form a cycle, so they are followed only at the top level.
    folders = (e for e in entries if depth and (depth == 4 or not e.is_symlink()))
    return [*files, *(file for below in folders for file in markdown_files(below, depth - 1))]


def claude_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def codex_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()
