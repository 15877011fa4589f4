"""Remembering that the user trusts a repository's commands, for as long as those stay the same."""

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
    mark = _mark(store, asked)
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.touch()


def is_remembered(store: Path, settings: Settings, *, sandboxed: bool) -> bool:
    asked = trust_question(settings, sandboxed=sandboxed)
    return asked is not None and _mark(store, asked).exists()


def is_trust_needed(store: Path, settings: Settings, command: str) -> bool:
    """Whether an engine would ask for trust before it ran the setup and then `command`."""
    sandboxed = not why_unconfined(settings.sandbox)
    to_run = tuple(text for text in settings.from_repository if text in (settings.setup, command))
    only_those = settings.model_copy(update={"from_repository": to_run})
    is_needed = trust_question(only_those, sandboxed=sandboxed) is not None
    return is_needed and not is_remembered(store, settings, sandboxed=sandboxed)


def _mark(store: Path, asked: QuestionAsked) -> Path:
    """`store` is the store's folder. The mark is kept outside it, or a copy could bring its own."""
    digest = sha256(os.fsencode(f"{store}\0{asked.text}")).hexdigest()
    return state_folder() / "trusted" / digest
