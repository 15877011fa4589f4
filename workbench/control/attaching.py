"""Storing the files that are attached to a goal or a message."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from workbench import events
from workbench.errors import WorkbenchError
from workbench.events.messages import Attached
from workbench.events.settings import Settings
from workbench.workspace.refs import Pin
from workbench.workspace.repository import Repository
from workbench.workspace.secrets import Secrets

Files = Iterable[str | os.PathLike[str]]


def attach(
    repository: Repository, session: str, settings: Settings, tree: str, text: str, files: Files
) -> tuple[Attached | None, list[events.Noted]]:
    """Store `files` and the files that `text` mentions. Return them, and notices of any skipped."""
    if isinstance(files, str | os.PathLike):
        raise WorkbenchError("`attach` must be a list of paths.", f"Give [{os.fspath(files)!r}].")
    if not ((paths := list(map(Path, files))) or "@" in text):
        return None, []
    from workbench.agents.attachments import Attachments

    with repository.staged() as staged:
        attachments = Attachments(staged, Secrets(staged, settings.key_variables), tree)
        if attached := attachments.collect(text, paths):
            Pin(staged, session).keep_objects(image.blob for image in attached.images)
    return attached, [events.Noted(text=notice) for notice in attachments.notices]


def goal_added(repository: Repository, text: str, attached: Attached | None) -> events.GoalAdded:
    is_below = repository.root in repository.folder.parents
    folder = repository.folder.relative_to(repository.root).as_posix() if is_below else None
    return events.GoalAdded(text=text, attached=attached, folder=folder)
