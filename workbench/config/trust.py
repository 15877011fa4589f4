"""Checking whether the user has trusted the current version of a repository's commands."""

from __future__ import annotations

from pathlib import Path

from workbench.events.settings import Settings
from workbench.sessions.scheduler.approvals import trust_question
from workbench.workspace.sandbox import why_unconfined
from workbench.workspace.trust import has_trust


def is_remembered(store: Path, settings: Settings, *, sandboxed: bool) -> bool:
    asked = trust_question(settings, sandboxed=sandboxed)
    return asked is not None and has_trust(store, asked.text)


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
