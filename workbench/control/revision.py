"""Rewriting a text file, unless it has changed since it was read."""

from __future__ import annotations

import difflib
from dataclasses import dataclass
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.workspace.file_text import FileText
from workbench.workspace.files import replacing


@dataclass(frozen=True)
class Revision:
    path: Path
    stored: bytes | None
    """The file's content when the revision was started, or None if there was no file."""
    before: str
    after: str

    def diff(self) -> str:
        old, new = (text.splitlines(keepends=True) for text in (self.before, self.after))
        return "".join(difflib.unified_diff(old, new, str(self.path), str(self.path)))

    def save(self) -> None:
        """Write the new text, keeping the file's encoding and line endings."""
        if stored_at(self.path) != self.stored:
            raise WorkbenchError(
                f"{self.path} has changed since it was read, so it was not overwritten.",
                "Try again.",
            )
        form = FileText.decode(self.stored or b"") or FileText("")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            content = form.encode(self.after.replace("\n", form.ending))
        except UnicodeEncodeError as error:
            cause = f"{self.path} is in {form.encoding}, which cannot hold the new text."
            raise WorkbenchError(cause, "Convert the file to UTF-8.") from error
        with replacing(self.path) as file:
            file.write(content)


def stored_at(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None
