"""Remembering that the user trusts a repository's commands, until those commands change."""

from __future__ import annotations

import os
from hashlib import sha256
from pathlib import Path

from workbench.events import QuestionAsked
from workbench.events.settings import Settings
from workbench.sessions.scheduler.approvals import trust_question
from workbench.workspace.folders import state_folder
from workbench.workspace.sandbox import why_unconfined


def remember(store: Path, asked: QuestionAsked) -> None:
    mark = _marker_file(store, asked)
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.touch()


def is_remembered(store: Path, settings: Settings, *, sandboxed: bool) -> bool:
    asked = trust_question(settings, sandboxed=sandboxed)
    return asked is not None and _marker_file(store, asked).exists()


def is_trust_needed(store: Path, settings: Settings, command: str) -> bool:
    """Return whether an engine would ask for trust before it ran the setup and `command`."""
    sandboxed = not why_unconfined(settings.sandbox)
    to_run = tuple(
        text
        for text in settings.from_repository
        if text in (settings.setup, command, *settings.openings.values())
    )
    only_those = settings.model_copy(update={"from_repository": to_run})
    is_needed = trust_question(only_those, sandboxed=sandboxed) is not None
    return is_needed and not is_remembered(store, settings, sandboxed=sandboxed)


def _marker_file(store: Path, asked: QuestionAsked) -> Path:
    """Return the file whose existence records the user's trust.

    `store` is the store's folder. The file is kept outside that folder, so that a copied repository
    cannot arrive already trusted.
    """
    digest = sha256(os.fsencode(f"{store}\0{asked.text}")).hexdigest()
    return state_folder() / "trusted" / digest
