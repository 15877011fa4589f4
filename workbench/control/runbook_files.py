"""Creating runbook files, and keeping the draft of a runbook that is being edited."""

from __future__ import annotations

import json
import re
from hashlib import sha256
from pathlib import Path

from workbench.control.revision import Revision, stored_at
from workbench.errors import WorkbenchError
from workbench.runbooks import library
from workbench.runbooks.editing import CannotEdit, renamed
from workbench.runbooks.source import normalize_name, read_text
from workbench.workspace.files import replacing
from workbench.workspace.repository import Repository

_GUIDE = """\
# `stages` runs once for each goal. `task_stages` runs once for each task, which then lands.
# A stage has one action (agent, run, ask or tasks), with `requires` before it and `checks` after.
# `workbench runbook check` finds mistakes, and `workbench runbook graph` draws the stages.
"""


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
