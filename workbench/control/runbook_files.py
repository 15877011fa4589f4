"""Writing runbook files: a new one, a revision, and a draft that is being edited."""

from __future__ import annotations

import difflib
import json
import re
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.runbooks import library
from workbench.runbooks.editing import CannotEdit, renamed
from workbench.runbooks.source import normalize_name, read_text
from workbench.workspace.file_text import FileText
from workbench.workspace.files import replacing
from workbench.workspace.repository import Repository

_GUIDE = """\
# `stages` runs once for each goal. `task_stages` runs once for each task, which then lands.
# A stage has one action (agent, run, ask or tasks), with `requires` before it and `checks` after.
# `workbench runbook check` finds mistakes, and `workbench runbook graph` draws the stages.
"""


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


def new_runbook(name: str, template: str, root: Path | None, *, for_user: bool) -> Path:
    name = re.sub(r"\.ya?ml$", "", normalize_name(name))
    if not re.fullmatch(r"\w[\w-]*", name):
        raise WorkbenchError(
            f"'{name}' cannot be a runbook's name.", "Use letters, digits, '_' and '-'."
        )
    folder = library.places(root)["user" if for_user else "repository"]
    if existing := library.in_folder(folder).get(name):
        raise WorkbenchError(
            f"{existing} already exists.", "Edit that file, or choose another name."
        )
    try:
        text = renamed(library.load(template, root).text.removeprefix(_GUIDE), name)
    except CannotEdit as error:
        raise WorkbenchError(f"In {template}, {error}", "Copy the file by hand.") from error
    path = folder / f"{name}.yaml"
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write((_GUIDE + text).encode())
    return path


class Draft:
    """A runbook that is being edited. Unsaved text is stored, so that it survives a restart."""

    def __init__(self, repository: Repository, name: str) -> None:
        source = library.locate(name, repository.root, repository.folder)
        own = repository.root / library.IN_REPOSITORY / source.name
        self.path = own if source.is_relative_to(library.BUILT_IN) else source
        """Where the draft is saved. For a built-in runbook, this is a copy in the repository."""
        self._source = source
        self._draft_file = repository.state_folder / "drafts" / _digest(bytes(self.path))
        self.text = self.saved = self._read()
        self._base_digest = _digest(stored_at(self.path))
        if self._draft_file.exists():
            self._base_digest, self.text = json.loads(self._draft_file.read_bytes())

    @property
    def is_unsaved(self) -> bool:
        return self.text != self.saved

    @property
    def is_outdated(self) -> bool:
        """Whether the file has changed on disk since this draft was started."""
        return _digest(stored_at(self.path)) != self._base_digest

    def keep(self, text: str) -> None:
        """Store `text` as the draft, without changing the runbook's file."""
        self.text = text
        if not self.is_unsaved:
            self._draft_file.unlink(missing_ok=True)
            return
        self._draft_file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self._draft_file) as file:
            file.write(json.dumps([self._base_digest, text]).encode())

    def save(self) -> None:
        Revision(self.path, stored_at(self.path), self.saved, self.text).save()
        self.revert()

    def revert(self) -> None:
        """Discard the unsaved text, and read the file again."""
        self.saved, self._base_digest = self._read(), _digest(stored_at(self.path))
        self.keep(self.saved)

    def _read(self) -> str:
        found = next((path for path in (self.path, self._source) if path.exists()), None)
        return read_text(found) if found else ""


def _digest(content: bytes | None) -> str:
    return "" if content is None else sha256(content).hexdigest()
